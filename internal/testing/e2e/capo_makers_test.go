//go:build lab && makers

package e2e

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// importCAPO runs import, and returns its declarations by their ID in the cloud, unprotected and named as their owners.
func (w *World) importCAPO(clusters []capoCluster, args ...string) []spec.Cluster {
	w.t.Helper()
	w.Dir = w.Checkout.Dir
	w.Run(append([]string{"import", "--cloud", CloudName}, args...)...).prints(0)
	folder, err := gitrepo.ValidateDir(w.Checkout.Dir)
	w.check(err)
	w.Checkout.Git("clean", "-fdq")
	var imported []spec.Cluster
	for _, c := range clusters {
		for _, d := range folder.Declared {
			if cloud := d.Cluster.Spec.OpenStack; cloud != nil && cloud.ID == c.Namespace+"-"+c.Name {
				d.Cluster.Metadata.Name, d.Cluster.Spec.OnRemove = c.Owner, spec.OnRemoveDelete
				imported = append(imported, d.Cluster)
			}
		}
	}
	if len(imported) != len(clusters) {
		w.t.Fatalf("import declared %+v, want a file for each of %d clusters", folder.Declared, len(clusters))
	}
	return imported
}

// expectNoFindingsButClusters passes over undeclared Clusters, since the hub has those of other scenarios too.
func (r Result) expectNoFindingsButClusters() {
	r.world.t.Helper()
	for _, f := range r.Report.Findings {
		if f.Kind != inventory.CAPICluster {
			r.world.t.Errorf("a false alarm: %s %s: %s", f.Kind, f.Name, f.Reason)
		}
	}
}

func TestRealCAPOLosesANodeAndThenTheClusterBesideItsNamesake(t *testing.T) {
	w := New(t)
	ours := capoCluster{
		Owner: "ours", Namespace: lab.Unique("team-a"), Name: "app", ControlPlane: machineName("app-control-plane"),
		Workers: 2, Balancer: true, Bastion: true, RootVolumes: true,
	}
	theirs := capoCluster{Owner: "theirs", Namespace: lab.Unique("team-b"), Name: "app", Workers: 1}
	capo := w.startCAPO(ours.Namespace, theirs.Namespace)
	capo.make(theirs)
	made := capo.make(ours)
	w.SaveRecording(Scene{
		Name: "capo", Makers: capo.versions, Clusters: []spec.Cluster{ours.declaration(), theirs.declaration()},
		OnHub: []string{ours.Namespace, theirs.Namespace},
	})
	workers := named(made, inventory.Server, "-md-0-")
	leaving, staying := workers[0], workers[1]
	capo.workload(ours, made, Workload{
		Groups: true, Services: []WorkloadService{{Name: "web", Port: 80}}, Claims: []WorkloadClaim{{Name: "data", Server: staying.ID}},
	})
	neighbours := capo.objectsIn(theirs.Namespace)

	declared := w.importCAPO([]capoCluster{ours, theirs}, "--context", HubContext)
	w.Write(withNodes(declared[0], leaving.Name, staying.Name), declared[1])
	w.Run("apply").Expect(0, record.Declared, "ours", "theirs").expectNoFindingsButClusters()

	before := w.State()
	without := stateWithout(before, leaving.Ref, named(made, inventory.Port, leaving.Name)[0].Ref, named(made, inventory.Volume, leaving.Name)[0].Ref)
	w.Write(withNodes(declared[0], staying.Name))
	w.Run("apply").Expect(0, record.Declared, "ours").expectNodes("ours", record.Deleted, leaving.Name)
	w.ExpectState(without)

	before = w.State()
	w.Run("plan").Expect(0, record.Declared, "ours", "theirs").expectNoFindingsButClusters()
	w.Remove("ours")
	w.Run("apply").Expect(0, record.Deleted, "ours").expectNoFindingsButClusters()
	w.ExpectRemoved(before, "ours")
	if left := capo.objectsIn(ours.Namespace); len(left) > 0 {
		t.Errorf("the hub still has %v", left)
	}
	if left := capo.objectsIn(theirs.Namespace); !slices.Equal(left, neighbours) {
		t.Errorf("the namesake has %v, want %v", left, neighbours)
	}
}

// One of its two workers finds no host, since their group forbids them to share the lab's only one.
func TestRealCAPOIsSweptWithItsControllersStoppedForGood(t *testing.T) {
	w := New(t)
	group := w.As("people").AntiAffinityGroup("workers")
	ours := capoCluster{
		Owner: "ours", Namespace: lab.Unique("fleet"), Name: "prod", ControlPlane: machineName("prod-control-plane"),
		Workers: 2, Balancer: true, Bastion: true, RootVolumes: true, ServerGroup: group.ID,
	}
	sibling := capoCluster{Owner: "sibling", Namespace: ours.Namespace, Name: "prod-2", Workers: 1}
	capo := w.startCAPO(ours.Namespace)
	capo.make(sibling)
	made := capo.make(ours)
	if state := w.State(); !slices.ContainsFunc(made, func(t stage.Thing) bool { return state[t.Ref].Status == "ERROR" }) {
		t.Fatal("every server found a host")
	}
	capo.workload(ours, made, Workload{Groups: true, Services: []WorkloadService{{Name: "web", Port: 80}}, Claims: []WorkloadClaim{{Name: "spare"}}})
	w.SaveRecording(Scene{
		Name: "capo-unfinished", Makers: capo.versions, Clusters: []spec.Cluster{ours.declaration(), sibling.declaration()}, OnHub: []string{ours.Namespace},
	})
	capo.killCore()
	capo.killProvider()

	declared, cloudOnly := ours.declaration(), w.importCAPO([]capoCluster{ours, sibling})[1]
	declared.Spec.OpenStack.Volumes = spec.Delete
	w.Write(declared, cloudOnly, hubOnly("not-yet-built"))
	before := w.State()
	w.Remove("ours")
	w.lift(w.Run("apply").heldFor("ours", record.HoldProvider, "webhook"))
	// The objects on the hub stay, and keep the removal open.
	w.Run("apply").Expect(1, record.Failed, "ours")
	w.ExpectRemoval(before, stage.Removal{Owners: []string{"ours"}, Volumes: true})

	w.Remove("sibling")
	w.Run("apply", "--cluster", "sibling").Expect(0, record.Deleted, "sibling").ExpectListed("sibling")
	w.ExpectRemoval(before, stage.Removal{Owners: []string{"ours", "sibling"}, Volumes: true})
}

func TestRealCAPOSparesAReservedEndpointOnlyOnceItIsNamed(t *testing.T) {
	w := New(t)
	reserved := w.As("people").FloatingIP(stage.Label{}, stage.Port{})
	c := capoCluster{Owner: "prod", Namespace: lab.Unique("fleet"), Name: "prod", Balancer: true, Endpoint: reserved.Address}
	w.startCAPO(c.Namespace).make(c)
	w.declareAndRemove(c.declaration())
	before := w.State()

	w.Run("apply").heldFor("prod", record.HoldKeepsake, reserved.Address)
	w.ExpectState(before)
	w.kubectl(nil, "patch", "openstackcluster", c.Name, "-n", c.Namespace, "--type", "merge", "-p", `{"spec": {"apiServerFloatingIP": "`+reserved.Address+`"}}`)
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", record.ActionDetach, reserved.Ref)
	w.ExpectRemoved(before, "prod")
}

// Flux applies the manifests. It prunes the first cluster at the merge, and leaves the second to unmoor.
func TestRealCAPOManifestsGoFromImportToAReviewedRemoval(t *testing.T) {
	w := New(t)
	namespace, name := lab.Unique("fleet"), lab.Unique("prod")
	pruned := capoCluster{Owner: name, Namespace: namespace, Name: name, Workers: 1}
	left := capoCluster{Owner: name + "-2", Namespace: namespace, Name: name + "-2", Workers: 1}
	capo, flux := w.startCAPO(namespace), w.startFlux(namespace)
	w.startFromNothing()
	forge := newTrialForge(w)
	w.Checkout.Write(gittest.Files{"fleet/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings, namespace: " + namespace + "}\n"})
	add := func(c capoCluster) []stage.Thing {
		return capo.makeBy(c, func() {
			w.Checkout.Write(gittest.Files{"fleet/" + c.Name + ".yaml": string(capo.manifests(c))})
			w.pushAll("Add " + c.Name)
			flux.sync()
		})
	}
	capo.workload(pruned, add(pruned), Workload{Services: []WorkloadService{{Name: "web", Port: 80}}})
	add(left)
	before := w.State()

	w.Run("init").prints(0, "created  unmoor.yaml")
	// The hub has other tests' clusters too, and they get files.
	w.Run("import", "--cloud", CloudName, "--context", HubContext).prints(0, "updated  unmoor.yaml", "manifests:")
	w.Checkout.Git("add", "unmoor.yaml")
	w.Checkout.Git("clean", "--force", "-d", "--quiet")
	w.Run("validate").prints(0, "with 2 clusters")
	w.editByHand("unmoor.yaml", "suspend: true", "suspend: false")
	w.editByHand("unmoor.yaml", "gracePeriod: 1h", "gracePeriod: 0s")
	w.editByHand("unmoor.yaml", "allowEmpty: false", "allowEmpty: true")
	w.pushAll("Adopt unmoor")
	w.Run("apply").Expect(0, record.Declared, pruned.Name, left.Name).expectNoFindingsButClusters()

	remove := func(c capoCluster, says string) {
		branch := "remove-" + c.Name
		w.Checkout.Git("checkout", "--quiet", "-b", branch)
		w.Checkout.Git("rm", "--quiet", "fleet/"+c.Name+".yaml")
		w.pushAll("Remove " + c.Name)
		w.Run("approve", regexp.MustCompile(`protected-[0-9a-f]+`).FindString(w.Run("plan", "--head", branch).Stdout)).prints(0, "updated  unmoor.yaml")
		w.pushAll("Approve")
		expectWords(t, "the comment", forge.review(branch), "Removes 1 cluster", c.Name, says)
		forge.merge()
		flux.sync()
		w.Checkout.Git("checkout", "--quiet", "-B", "main", "FETCH_HEAD")
	}
	remove(pruned, "Flux")
	// The provider takes the machine, and then sticks on the Service's load balancer.
	w.Eventually("the machine has gone", func() bool {
		return !slices.ContainsFunc(capo.objectsIn(namespace), func(object string) bool {
			return strings.HasPrefix(object, "machine.") && strings.Contains(object, pruned.Name+"-md-")
		})
	})
	w.Run("apply").Expect(0, record.Deleted, pruned.Name)
	w.ExpectRemoved(before, pruned.Name)
	forge.expectOutcome()

	flux.stopPruning()
	remove(left, "deleted by the first pass after the merge")
	w.ExpectRemoved(before, pruned.Name)
	w.Run("apply").Expect(0, record.Deleted, left.Name).ExpectListed(left.Name)
	w.ExpectRemoved(before, pruned.Name, left.Name)
	if objects := capo.objectsIn(namespace); len(objects) > 0 {
		t.Errorf("the hub still has %v", objects)
	}
}
