package hub_test

import (
	"slices"
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
)

func (w *world) happened(event string) bool { return slices.Contains(w.stage.Events(), event) }

func TestAHubThatCleansUpRunsHooksAndThenDeletesWorksByPriority(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.play(hubstage.Cluster{
			AddOns: []hubstage.AddOn{{Name: "logs", Hook: true}, {Name: "scan", Hook: true, Host: w.name + "-host"}},
			Works:  []hubstage.Work{{Name: "crds", Priority: 100}, {Name: "app"}},
		})
		w.delete(w.find(inventory.ManagedCluster, w.name))
		w.await("deleting ManagedCluster @", "ran ManifestWork @/addon-logs-pre-delete", "gone ManagedClusterAddOn @/logs",
			"uninstalled ManifestWork @/app", "gone ManifestWork @/app", "deleting ManifestWork @/crds", "gone ManagedCluster @")
		w.await("ran ManifestWork @-host/addon-scan-pre-delete-hosting-@", "gone ManifestWork @-host/addon-scan-deploy-0-hosting-@")
		w.await("gone RoleBinding @/open-cluster-management:managedcluster:@:work")
		left, err := w.stage.Left(w.ctx, w.name)
		w.must(err)
		w.equal([]string{"CertificateSigningRequest " + w.name + "-agent", "Lease " + w.name + "/managed-cluster-lease", "Namespace " + w.name}, left)

		namespace := w.find(inventory.Namespace, w.name)
		w.delete(namespace)
		w.eventually(func() bool { return len(w.poll(namespace)) == 0 })
	})
}

func TestWithADeadAgentOnlyUnfinalizeFreesTheCluster(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.play(hubstage.Cluster{Cleanup: hubstage.CleanupOff, Works: works(1)}).SetAgent(false)
		work := w.find(inventory.Work, "work-0")
		w.delete(work)
		w.delete(w.find(inventory.ManagedCluster, w.name))
		w.await("deleting RoleBinding @/open-cluster-management:managedcluster:@:work")
		w.equal(1, len(w.poll(work)))
		w.do(inventory.Operation{Verb: inventory.Unfinalize, Target: work, Finalizers: []string{hubstage.WorkFinalizer}})
		w.await("gone ManifestWork @/work-0", "gone ManagedCluster @")
		w.equal(false, w.happened("uninstalled ManifestWork "+w.name+"/work-0"))
	})
}

func TestTheTaintStopsPlacementsThatDoNotTolerateIt(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.play(hubstage.Cluster{Cleanup: hubstage.CleanupOff, AddOns: []hubstage.AddOn{{Name: "meek", Placed: true}, {Name: "bold", Placed: true, Tolerant: true}}})
		cluster, bold := w.find(inventory.ManagedCluster, w.name), w.find(inventory.AddOn, "bold")
		w.do(inventory.Operation{Verb: inventory.Taint, Target: cluster})
		w.await("tainted ManagedCluster @", "gone ManagedClusterAddOn @/meek")
		w.delete(bold)
		w.eventually(func() bool { return slices.Equal(w.names(w.list(inventory.AddOn).All()), []string{"add-on bold"}) })
		w.equal(0, len(w.poll(bold)))
		w.delete(cluster)
		w.await("gone ManagedCluster @")
	})
}
