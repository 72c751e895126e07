//go:build !lab

package e2e

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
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
