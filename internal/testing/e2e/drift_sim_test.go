//go:build !lab

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestWhatPeopleMadeOrKeptIsNoDrift(t *testing.T) {
	w := New(t)
	clusters := []*stage.Cluster{
		w.Kops("kops.example", stage.Small), w.Magnum("magnum", stage.Layout{Workers: 1}), w.Stack("heat", stage.StackLayout{Workers: 1, API: true}),
		w.CAPO("fleet", "capo", stage.Small), w.OpenShift("shift", stage.Small), w.Gardener("garden", "shoot", stage.Small), w.Tagged("tagged", stage.Small),
	}
	for _, c := range clusters {
		c.Service(stage.Service{Name: "web", Group: true})
		c.Service(stage.Service{Name: "idle", Cluster: c.ProviderName, NoMembers: true})
		c.Claim("spare", stage.Server{})
	}
	people := w.As("people")
	lan := people.LAN("office", "10.7.0.0/24")
	pet := people.Server(stage.ServerSpec{Label: stage.Named("kubernetes-master"), Subnet: lan})
	people.Port(stage.PortSpec{Subnet: lan})
	people.Volume(stage.Named("pvc-archive"))
	people.SecurityGroup(stage.Named("nodes.office"))
	people.LoadBalancer(stage.BalancerSpec{Label: stage.Named("api.office"), Subnet: lan})
	people.FloatingIP(stage.Label{}, stage.Port{})
	people.FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/paused from cluster kubernetes"}, stage.Port{})
	// A cluster made by hand, which only its Services give away.
	people.LoadBalancer(stage.BalancerSpec{
		Label: stage.Named("kube_service_byhand_default_web"), Subnet: lan, Listeners: []stage.Listener{{Name: "web", Port: 80, Members: []stage.Port{pet.Port}}},
	})
	people.FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/paused from cluster byhand"}, stage.Port{})

	keeper, released := w.Kops("keeper", stage.Small), Declaration(w.Kops("released", stage.Small))
	keeper.VolumeOwner, keeper.Declared.FloatingIPs, released.Spec.OnRemove = keeper.Name, spec.Keep, spec.OnRemoveRelease
	keeper.Claim("db", keeper.Workers[0])
	keeper.Service(stage.Service{Name: "web", Cluster: keeper.Name})
	w.Write(released)
	w.Declare(append(clusters, keeper)...)
	w.Remove("keeper", "released")
	w.Run("apply").Expect(0, record.Deleted, "keeper").Expect(0, record.Released, "released").expectFindings()
	w.Run("plan").Expect(0, "").expectFindings()
}

func TestUndeclaredClustersAreShownWithYAMLThatAdoptsThem(t *testing.T) {
	w := New(t)
	w.Kops("kops.example", stage.Small).Service(stage.Service{Name: "web", Group: true})
	w.Magnum("magnum", stage.Layout{Workers: 1}).Service(stage.Service{Name: "web"})
	w.OpenShift("shift", stage.Small)
	w.Gardener("garden", "shoot", stage.Small)
	w.CAPO("fleet", "capo", stage.Small)
	w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: "edge", Works: []hubstage.Work{{Name: "app"}}}))
	w.check(w.Hub.AddCAPI(t.Context(), hubstage.CAPI{Namespace: "team", Name: "lab"}))
	ghost, lacking := Declaration(w.Bystander()), Declaration(w.Kops("lacking", stage.Layout{}))
	ghost.Metadata.Name, ghost.Spec.OpenStack, ghost.Spec.Hub = "ghost", nil, &spec.Hub{Context: HubContext, ManagedCluster: "ghost"}
	lacking.Spec.Nodes = []spec.Node{{Name: "gw-1"}}
	w.Write(ghost, lacking)
	w.Commit("Delete what may be", Fleet("{drift: {minAge: 0s, delete: [server, network, port, volume, load-balancer, work]}}"))

	run := w.Run("apply").Expect(0, "")
	adoptions := gittest.Files{}
	for _, f := range run.Report.Findings {
		if f.Type != record.Undeclared {
			continue
		}
		adoptions[Path(f.Name)] = string(spec.Marshal(*f.Adopt))
		if f.Proposable || f.Adopt.Spec.OpenStack != nil && f.Adopt.Spec.OpenStack.Provisioner != spec.Magnum && f.Size.Cores == 0 {
			t.Errorf("%s is proposable, or has no size: %+v", f.Name, f)
		}
	}
	if len(adoptions) != 7 || len(run.Report.Findings) != 9 || len(w.Writes()) > 0 {
		t.Errorf("want 7 undeclared, 2 missing and no write; got %+v and %v", run.Report.Findings, w.Writes())
	}
	w.Commit("Adopt them", adoptions)
	w.Run("plan").Expect(0, "").expectFindings(inventory.Ref{Kind: "cluster", ID: "ghost"}, inventory.Ref{Kind: inventory.Node, ID: "lacking/gw-1"})
}

func TestATokenDeletesAnUndeclaredClusterAndHubLeftovers(t *testing.T) {
	w := New(t)
	stray := w.Kops("stray", stage.Small)
	stray.Service(stage.Service{Name: "web"})
	stray.Claim("db", stray.Workers[0])
	home := Declaration(w.Bystander())
	home.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "home"}
	w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: "home", Works: []hubstage.Work{{Name: "app"}}}))
	w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: "lost", AddOns: []hubstage.AddOn{{Name: "metrics", Hook: true}}, Works: []hubstage.Work{{Name: "app"}}}))
	lost := hubstage.Key{Kind: hubstage.ManagedCluster, Name: "lost"}
	_, err := w.Hub.Patch(t.Context(), lost, hubstage.Fields{"metadata": hubstage.Fields{"finalizers": nil}})
	w.check(err)
	w.check(w.Hub.Delete(t.Context(), lost))
	w.Write(home)
	before, homeBefore := w.State(), w.OnHub("home")

	var tokens []string
	for _, f := range w.Run("apply").Expect(0, "").Report.Findings {
		tokens = append(tokens, f.Token)
	}
	if len(tokens) != 7 {
		t.Errorf("%d findings, want a cluster, an add-on, two works, two bindings and a signing request", len(tokens))
	}
	w.Approve(tokens...)
	w.Run("apply").Expect(0, "").expectFindings()
	w.ExpectRemoved(before, "stray")
	w.ExpectNoRefusals()
	left := strings.Join(w.OnHub("lost"), "\n")
	if strings.Contains(left, "ManifestWork") || strings.Contains(left, "AddOn") || !slices.Equal(homeBefore, w.OnHub("home")) {
		t.Errorf("the hub has %v", w.OnHub("lost", "home"))
	}
	// Only now can the namespace go without hanging on their finalizers.
	for _, f := range w.Run("apply").Expect(0, "").Report.Findings {
		w.Approve(f.Token)
	}
	w.Run("apply").Expect(0, "")
	w.expectOnHub("lost")
	w.Run("plan").Expect(0, "").expectFindings()
}

// remains stages a kops cluster whose servers were deleted by hand.
func (w *World) remains(name string) *stage.Cluster {
	c := w.Kops(name, stage.Small)
	c.Service(stage.Service{Name: "web", Cluster: name, Group: true})
	c.VolumeOwner = name
	for _, server := range c.Servers() {
		w.DeleteServer(server)
	}
	return c
}

func TestLeftoversThatDependOnEachOtherGoInOnePass(t *testing.T) {
	w := New(t)
	data := w.remains("dead.example").Claim("db", stage.Server{})
	w.Declare(w.Kops("live", stage.Small))
	before := w.State()

	var tokens []string
	var dataToken string
	for _, f := range w.Run("apply").Expect(0, "").Report.Findings {
		if f.Proposable {
			tokens = append(tokens, f.Token)
		} else if dataToken = f.Token; f.Ref != data || f.Size.StorageGB != 1 {
			t.Errorf("only the data volume is not proposable, but got %+v", f)
		}
	}
	tip := w.onReportsBranch("rev-parse", "", "")
	w.Run("apply").Expect(0, "")
	if len(w.Writes()) > 0 || tip != w.onReportsBranch("rev-parse", "", "") {
		t.Errorf("findings alone made a commit, or the requests %v", w.Writes())
	}

	w.Approve(tokens...)
	w.Run("apply").Expect(0, "").expectFindings(data)
	w.ExpectRemoved(before, "dead.example")
	w.Approve(dataToken)
	w.Run("apply").Expect(0, "").expectFindings()
	w.ExpectRemoval(before, stage.Removal{Owners: []string{"dead.example"}, Volumes: true})
	w.ExpectNoRefusals()
}

func TestNoTokenOrPolicyTakesWhatAStrangerNeeds(t *testing.T) {
	w := New(t)
	dead := w.Kops("dead", stage.Layout{Workers: 1, API: true})
	dead.VolumeOwner = dead.Name
	w.DeleteServer(dead.Workers[0])
	w.As("people").Server(stage.ServerSpec{Label: stage.Named("squatter"), Subnet: dead.Subnet})
	data := dead.Claim("db", stage.Server{})
	home := w.Bystander()
	home.Declared.Keep = []string{dead.API.Address.Address}
	w.Expect(stage.Stays, append(dead.WayOut(), dead.API.Address.Ref)...)
	w.Declare(home)
	before := w.State()

	var tokens []string
	for _, f := range w.Run("plan").Report.Findings {
		if f.Kind == inventory.Network || f.Kind == inventory.Router {
			tokens = append(tokens, f.Token)
		}
	}
	w.Approve(tokens...)
	if cleanups := w.Run("apply").Expect(3, "").Report.Cleanups; len(cleanups) != 2 || len(w.Writes()) > 0 {
		t.Errorf("want two blocked cleanups and no write; got %+v and %v", cleanups, w.Writes())
	}

	w.Commit("Delete all kinds", Fleet(fmt.Sprintf("{drift: {minAge: 0s, delete: %s}}", strings.ReplaceAll(fmt.Sprint(spec.LeftoverKinds), " ", ", "))))
	w.Run("apply").Expect(0, "")
	w.ExpectRemoved(before, "dead")
	w.ExpectNoWritesTo(data)
	w.ExpectNoRefusals()
}

func TestThePolicyWaitsKeepsItsCapAndOutlivesTheLastCluster(t *testing.T) {
	w := New(t)
	var addresses []inventory.Ref
	for i := range 13 {
		about := fmt.Sprintf("Floating IP for Kubernetes external service default/web-%d from cluster gone", i)
		addresses = append(addresses, w.As("orphans").FloatingIP(stage.Label{Description: about}, stage.Port{}).Ref)
	}
	last := Declaration(w.Kops("last", stage.Layout{}))
	elsewhere := spec.Cluster{APIVersion: apiVersion, Kind: "Cluster", Metadata: spec.Metadata{Name: "edge"}}
	elsewhere.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "edge"}
	w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{Name: "edge"}))
	w.Write(last, elsewhere)
	w.Commit("Delete old addresses", Fleet("{gracePeriod: 0s, drift: {minAge: 1h, delete: [floating-ip]}}"))
	w.Remove("last")
	first := w.Run("apply").Expect(0, record.Deleted, "last")
	ignored := first.Report.Findings[0]
	first.expectFindings(addresses...)
	before := w.State()

	w.ForgetCache()
	w.Commit("Wait no longer", Fleet("{drift: {minAge: 1ms, delete: [floating-ip], ignore: ["+ignored.Token+"]}}"))
	run := w.Run("apply").Expect(0, "")
	if gone, left := len(before)-len(w.State()), run.Report.Findings; gone != 10 || len(left) != 2 || !left[0].FirstSeen.Equal(ignored.FirstSeen) {
		t.Errorf("one pass deleted %d and left %+v, want 10, and 2 as old as before", gone, left)
	}
	w.Run("apply").Expect(0, "").expectFindings()
	w.Expect(stage.Stays, ignored.Ref)
	w.ExpectRemoved(before, "orphans")
}

func TestThePolicyLeavesAnAddressThatALiveClusterMayHaveKept(t *testing.T) {
	w := New(t)
	prod := w.Kubespray("prod", stage.Layout{Workers: 1})
	kept := prod.Builder.FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/web from cluster cluster.local"}, stage.Port{})
	w.Declare(prod)
	w.Commit("Clean up", Fleet("{drift: {minAge: 0s, delete: [floating-ip]}}"))
	before := w.State()
	for range 2 {
		w.Run("apply").Expect(0, record.Declared, "prod").expectFindings(kept.Ref)
	}
	w.ExpectState(before)
}
