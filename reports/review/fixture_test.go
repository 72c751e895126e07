package review

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	sim "unmoor.dev/unmoor/internal/testing/sim/forge"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/spec"
)

const hostile = "x`` @everyone #1 <img src=x> [a](http://evil.example) --> | </details>\r\n/close\n```\x1b[31m"

var quiet = slog.New(slog.DiscardHandler)

func noEnv(string) string { return "" }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.3000s", part, text)
		}
	}
}

func resource(kind inventory.Kind, name string, action record.Action) record.Entry {
	return record.Entry{Ref: inventory.Ref{Kind: kind, ID: "id-" + name}, Name: name, Action: action, Why: "it has the marker", Outcome: record.OutcomePending}
}

func removal(name string, state record.State, tokens ...string) record.Removal {
	r := record.Removal{ID: name + "-1", Cluster: name, State: state, Summary: "It is " + string(state) + ".", Resources: []record.Entry{
		resource(inventory.Server, name+"-node", record.ActionDelete),
		resource(inventory.FloatingIP, name+"-api", record.ActionDelete),
		resource(inventory.Volume, name+"-data", record.ActionKeep),
	}}
	r.FirstReported = time.Date(2026, 3, 12, 9, 30, 0, 0, time.UTC)
	r.Due = r.FirstReported.Add(time.Hour)
	r.Resources[0].Size = inventory.Size{Cores: 4, MemoryMB: 8192}
	r.Resources[1].Addresses = []string{"203.0.113.7"}
	r.Resources[2].Size.StorageGB, r.Resources[2].Why = 50, "it holds data"
	for _, token := range tokens {
		r.Holds = append(r.Holds, record.Hold{Kind: "protected", Reason: "it is protected", Token: token})
	}
	return r
}

// finished returns a removal as it is once its plan has been carried out.
func finished(r record.Removal, commit string) record.Removal {
	r.State, r.Summary, r.Commit.Hash = record.Deleted, "Nothing of it is left.", commit
	r.Resources = append([]record.Entry{}, r.Resources...)
	for i, e := range r.Resources {
		r.Resources[i].Outcome = record.OutcomeKept
		if e.Action == record.ActionDelete {
			r.Resources[i].Outcome = record.OutcomeDeleted
		}
	}
	return r
}

func report(removals ...record.Removal) *record.Report {
	r := &record.Report{Fleet: "east", Time: time.Now()}
	for _, one := range removals {
		r.Clusters = append(r.Clusters, record.ClusterReport{Name: one.Cluster, State: one.State, Removals: []record.Removal{one}})
	}
	return r
}

func history(declared ...string) *spec.History {
	h := &spec.History{Fleet: spec.Fleet{Metadata: spec.Metadata{Name: "east"}}}
	h.Fleet.Spec.GracePeriod.Duration = time.Hour
	for _, name := range declared {
		h.Declared = append(h.Declared, spec.Declaration{Cluster: spec.Cluster{Metadata: spec.Metadata{Name: name}, Spec: spec.ClusterSpec{
			OnRemove: spec.OnRemoveDelete, OpenStack: &spec.OpenStack{Cloud: "lab", Provisioner: spec.Kops, Volumes: spec.Keep},
		}}})
	}
	return h
}

// removing is the preview of a request that makes these removals.
func removing(removals ...record.Removal) Preview {
	names := rowsOf(removals, func(r record.Removal) string { return r.Cluster })
	return Preview{Base: report(), Merged: report(removals...), BaseHistory: history(names...), MergedHistory: history(), Head: "abc"}
}

func leftover(n int) record.Finding {
	return record.Finding{Type: record.Leftover, Ref: inventory.Ref{Kind: inventory.LoadBalancer, ID: fmt.Sprint("lb-", n)},
		Name: hostile, Reason: "its members have gone", Token: fmt.Sprint("token-", n), Proposable: true}
}

func onEachForge(t *testing.T, test func(*testing.T, *sim.Server, *forge.Forge)) {
	for _, kind := range []string{"github", "gitlab", "gitea"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := sim.Start(kind)
			t.Cleanup(s.Close)
			s.With(func(s *sim.State) { s.Requests = []*sim.Request{{From: "topic"}} })
			f, err := forge.Detect(forge.Options{Kind: kind, RepoURL: s.RepoURL(), Token: sim.Token, Number: 1}, noEnv)
			check(t, err)
			test(t, s, f)
		})
	}
}

// checkout is a working copy, made with real Git.
type checkout struct {
	t   *testing.T
	dir string
}

func newCheckout(t *testing.T) checkout {
	c := checkout{t, t.TempDir()}
	c.git("init", "-q", "-b", "main")
	return c
}

func (c checkout) git(args ...string) string {
	c.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", c.dir, "-c", "user.name=Platform team", "-c", "user.email=team@example.com"}, args...)...)
	cmd.Env = append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	if err != nil {
		c.t.Fatalf("git %s: %v\n%s", args[0], err, out)
	}
	return strings.TrimSpace(string(out))
}

func (c checkout) commit(name, text string) string {
	c.t.Helper()
	check(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o600))
	c.git("add", name)
	c.git("commit", "-qm", "Write "+name)
	return c.git("rev-parse", "HEAD")
}
