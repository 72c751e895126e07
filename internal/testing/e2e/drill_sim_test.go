//go:build !lab

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// drill is a World for trying the guards: a few bare clusters, declared beside a bystander.
type drill struct {
	*World
	clusters map[string]*stage.Cluster
	before   stage.State
}

// newDrill reaches the repository by its path, which costs far less than HTTP.
func newDrill(t *testing.T, names ...string) *drill {
	t.Helper()
	d := &drill{World: New(t), clusters: map[string]*stage.Cluster{}}
	d.Env["UNMOOR_REPO"] = d.Remote.Dir
	d.Checkout.Git("remote", "set-url", "origin", d.Remote.Dir)
	files := gittest.Files{}
	for _, name := range append(names, "bystander") {
		d.clusters[name] = d.Kops(name, stage.Layout{})
		files[Path(name)] = kopsFile(name, "")
	}
	d.Commit("Declare clusters", files)
	d.before = d.State()
	return d
}

func (d *drill) overHTTP() *drill {
	d.Env["UNMOOR_REPO"] = d.RepoURL
	return d
}

func kopsFile(name string, onRemove spec.OnRemove) string {
	text := fmt.Sprintf("apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: %s}\nspec:\n  openstack: {cloud: lab, provisioner: kops}\n", name)
	if onRemove != "" {
		text += "  onRemove: " + string(onRemove) + "\n"
	}
	return text
}

func (d *drill) put(path, text string) {
	d.t.Helper()
	d.Commit("Edit "+path, gittest.Files{path: text})
}

// configure commits a fleet with those settings.
func (d *drill) configure(format string, args ...any) {
	d.t.Helper()
	d.Commit("Configure the fleet", Fleet("{"+fmt.Sprintf(format, args...)+"}"))
}

func (d *drill) approve(tokens ...string) {
	d.t.Helper()
	d.configure("gracePeriod: 0s, approve: [%s]", strings.Join(tokens, ", "))
}

// record has a pass put the declared clusters on record.
func (d *drill) record() {
	d.t.Helper()
	d.Run("apply").Expect(0, record.Declared)
}

func (d *drill) remoteRefs() string { return d.Remote.Git("for-each-ref") }

func (d *drill) expectUntouched() {
	d.t.Helper()
	if writes := d.Writes(); len(writes) > 0 {
		d.t.Errorf("unmoor asked the cloud for %v, want no change", writes)
	}
}

// expectQuiet checks that one more pass ends with that code, and writes nothing anywhere.
func (d *drill) expectQuiet(code int) Result {
	d.t.Helper()
	refs, writes := d.remoteRefs(), len(d.Writes())
	run := d.Run("apply").Expect(code, record.Declared)
	if d.remoteRefs() != refs {
		d.t.Errorf("a pass with no news pushed:\n%s", d.Remote.Git("show", reportsBranch, "--", "ledger"))
	}
	if again := d.Writes()[writes:]; len(again) > 0 {
		d.t.Errorf("a pass with no news asked the cloud for %v", again)
	}
	return run
}

// expectHeld makes a pass that must hold the cluster for exactly those reasons, and returns their tokens.
func (d *drill) expectHeld(cluster string, kinds ...record.HoldKind) []string {
	d.t.Helper()
	writes := len(d.Writes())
	tokens := d.tokensOf(d.Run("apply").Expect(3, record.Held, cluster), cluster, kinds...)
	if more := d.Writes()[writes:]; len(more) > 0 {
		d.t.Errorf("a held removal asked the cloud for %v", more)
	}
	return tokens
}

func (d *drill) tokensOf(run Result, cluster string, want ...record.HoldKind) (tokens []string) {
	d.t.Helper()
	var kinds []record.HoldKind
	for _, hold := range run.Cluster(cluster).Holds {
		kinds, tokens = append(kinds, hold.Kind), append(tokens, hold.Token)
	}
	if diff := cmp.Diff(want, kinds); diff != "" {
		d.t.Fatalf("the holds of %s differ (-want, +got):\n%s%s", cluster, diff, run.digest())
	}
	return tokens
}

// expectDeletes makes a pass that must delete those clusters, and nothing else since d.before.
func (d *drill) expectDeletes(clusters ...string) {
	d.t.Helper()
	run := d.Run("apply").Expect(0, record.Deleted, clusters...)
	for _, name := range clusters {
		run.ExpectListed(name)
	}
	d.ExpectRemoved(d.before, clusters...)
}

// expectWholePlan checks that a report shows all that would go with a cluster.
func (d *drill) expectWholePlan(run Result, cluster string) {
	d.t.Helper()
	for _, thing := range d.Doomed(cluster) {
		run.ExpectAction(cluster, record.ActionDelete, thing.Ref)
	}
}

// removalOf returns the cluster's most urgent removal.
func (d *drill) removalOf(run Result, cluster string) record.Removal {
	d.t.Helper()
	removals := run.Cluster(cluster).Removals
	if len(removals) == 0 {
		d.t.Fatalf("the report has no removal of %s\n%s", cluster, run.digest())
	}
	return removals[0]
}

// expectSays checks a run's exit code, and that its output has each of the phrases.
func (d *drill) expectSays(run Result, code int, phrases ...string) {
	d.t.Helper()
	said := run.Stdout + run.Stderr
	if run.Code != code || slices.ContainsFunc(phrases, func(phrase string) bool { return !strings.Contains(said, phrase) }) {
		d.t.Errorf("exit code %d, want %d and the words %q; the output is:\n%.2000s", run.Code, code, phrases, said)
	}
}

// editReports commits to the reports branch by hand.
func (d *drill) editReports(edit func(path, text string) string) {
	d.t.Helper()
	clone := gittest.New(d.t)
	clone.Git("pull", "--quiet", d.Remote.Dir, reportsBranch)
	files := gittest.Files{}
	for _, path := range strings.Fields(clone.Git("ls-files", "ledger*")) {
		files[path] = edit(path, clone.Git("show", "HEAD:"+path))
	}
	clone.Commit("Edit the ledger", files)
	clone.Git("push", "--quiet", d.Remote.Dir, "HEAD:"+reportsBranch)
}
