//go:build !lab

package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// forEachRecording runs a test on a World for each of the recordings.
func forEachRecording(t *testing.T, test func(w *World, clusters []spec.Cluster)) {
	t.Parallel()
	paths, err := filepath.Glob(recordingPath("*"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
		t.Run(name, func(t *testing.T) {
			w := New(t)
			test(w, w.Replay(name).Clusters)
		})
	}
}

// identities says which clusters the declarations mean, whatever they are called.
func identities(clusters []spec.Cluster) []string {
	var all []string
	for _, c := range clusters {
		var parts []string
		if cloud := c.Spec.OpenStack; cloud != nil {
			parts = append(parts, fmt.Sprint(cloud.Provisioner, " ", cloud.ID))
		}
		if hub := c.Spec.Hub; hub != nil {
			parts = append(parts, fmt.Sprint("managed ", hub.ManagedCluster, ", capi ", hub.CAPI))
		}
		all = append(all, strings.Join(parts, ", "))
	}
	return slices.Sorted(slices.Values(all))
}

func TestImportDeclaresWhatTheRealMakersMade(t *testing.T) {
	forEachRecording(t, func(w *World, clusters []spec.Cluster) {
		w.importAll().prints(0)
		folder, err := gitrepo.ValidateDir(w.Checkout.Dir)
		w.check(err)
		var imported []spec.Cluster
		for _, d := range folder.Declared {
			imported = append(imported, d.Cluster)
		}
		if diff := cmp.Diff(identities(clusters), identities(imported)); diff != "" {
			w.t.Errorf("the declarations differ (-want, +imported):\n%s", diff)
		}
	})
}

func TestWhatTheRealMakersMadeIsNoDrift(t *testing.T) {
	forEachRecording(t, func(w *World, clusters []spec.Cluster) {
		w.Write(clusters...)
		w.Run("plan").Expect(0, "").expectFindings()
	})
}

func TestAPlanTakesJustWhatTheRealMakerMadeForThatCluster(t *testing.T) {
	forEachRecording(t, func(w *World, clusters []spec.Cluster) {
		for _, c := range clusters {
			name := c.Metadata.Name
			w.Write(clusters...)
			w.Remove(name)
			plan, doomed := w.Run("plan"), w.Doomed(name)
			if report := plan.Cluster(name); report.State != record.Deleting && len(clusters) > 1 {
				w.t.Errorf("%s is %s: %s", name, report.State, report.Summary)
			}
			for _, thing := range w.Record() {
				entry := plan.Entry(name, thing.Ref)
				goes := slices.ContainsFunc(doomed, func(d stage.Thing) bool { return d.Ref == thing.Ref })
				if !thing.Part && goes != (entry.Action == record.ActionDelete) {
					w.t.Errorf("without %s, %s %s of %v has the action %q because %q", name, thing.Kind, thing.Name, thing.Owners, entry.Action, entry.Why)
				}
			}
		}
	})
}

func TestTheStageMarksAsTheRealKopsAndCloudProviderDo(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod.example", stage.Layout{ControlPlane: 1, Workers: 1, API: true, Disk: stage.RootVolume})
	prod.Service(stage.Service{Name: "web", Cluster: prod.Name, Group: true})
	prod.Claim("orders", prod.Workers[0])
	const notStaged = `^.*(?:bastion|utility-|-spare|route ").*$`
	w.ExpectStagedAsRecorded("kops", "prod.example", notStaged, `(control-plane-|nodes-)(?:nova|1)`, `(server "[a-z-]+)\*-\w{6}`, `(?:\w\w_){15}\w\w`, `\w{8}(?:-\w{4}){3}-\w{12}`)
}
