//go:build !lab

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestRunsThatOverlapOrLackTheAddressSendEachMessageOnce(t *testing.T) {
	d := newDrill(t, "a", "b")
	chat := d.newChat()
	d.configure("gracePeriod: 1h, reports: {url: 'https://reports.example/'}")
	d.Kops("stray", stage.Layout{Workers: 1})
	d.before = d.State()
	d.Run("plan")
	chat.expect()
	d.record()
	if found := chat.expect("findings")[0]; found.URL != "https://reports.example/drift.html" || !strings.Contains(found.Text, "stray") {
		t.Errorf("got %+v", found)
	}

	// As from a laptop.
	address := d.Env["UNMOOR_WEBHOOK"]
	delete(d.Env, "UNMOOR_WEBHOOK")
	d.Remove("a")
	d.Run("apply").Expect(0, record.Waiting, "a")
	d.put(Path("a"), kopsFile("a", ""))
	d.Run("apply").Expect(0, record.Declared, "a")

	d.Env["UNMOOR_WEBHOOK"] = address
	d.Remove("b")
	var runs []*Process
	for range 3 {
		d.ForgetCache()
		runs = append(runs, d.Start("apply"))
	}
	for _, run := range runs {
		run.Wait().Expect(0, record.Waiting, "b")
	}
	d.expectQuiet(0)
	chat.expect("a waiting", "a cancelled", "b waiting")

	d.Env["UNMOOR_WEBHOOK"] = strings.TrimPrefix(address, "http://")
	d.expectSays(d.Run("apply"), 2, "UNMOOR_WEBHOOK", "https://")
}

func TestApplyWritesMetricsThatNameTheCluster(t *testing.T) {
	d := newDrill(t, "prod", "dev")
	file := filepath.Join(t.TempDir(), "unmoor.prom")
	written := func() string {
		text, err := os.ReadFile(file)
		d.check(err)
		return string(text)
	}
	d.configure("gracePeriod: 1h")
	d.put(Path("prod"), kopsFile("prod", spec.OnRemoveHold))
	d.Remove("prod", "dev")
	d.Run("apply", "--metrics-file", file).Expect(3, record.Held, "prod")
	expectWords(t, "the metrics", written(), `unmoor_open_removals{cluster="prod",state="held"} 1`, `unmoor_open_removals{cluster="dev",state="waiting"} 1`,
		`unmoor_removal_due_timestamp_seconds{cluster="dev"} `, "unmoor_api_requests_total{")
	success := regexp.MustCompile(`(?m)^unmoor_last_success_timestamp_seconds [1-9].*\n`).FindString(written())
	if success == "" || strings.Contains(written(), "go_goroutines") {
		t.Errorf("no success, or Go's own metrics, in:\n%s", written())
	}

	d.put("unmoor.yaml", "spec: [")
	d.expectSays(d.Run("apply", "--metrics-file", file), 2, "unmoor.yaml")
	if !strings.Contains(written(), success) || strings.Contains(written(), "unmoor_open_removals") {
		t.Errorf("a failed pass must keep the last success, and nothing else:\n%s", written())
	}

	d.check(os.WriteFile(file, []byte("mine\n"), 0o600))
	d.expectSays(d.Run("apply", "--metrics-file", file), 2, "would be overwritten")
	if written() != "mine\n" {
		t.Errorf("another's file was overwritten")
	}
}
