//go:build !lab

package e2e

import (
	"slices"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// staged returns the first thing of a kind that an owner made.
func (w *World) staged(owner string, kind inventory.Kind) inventory.Ref {
	return w.Record()[slices.IndexFunc(w.Record(), func(t stage.Thing) bool { return t.Kind == kind && t.Owners[0] == owner })].Ref
}

func TestKubesprayRunTwiceWithOneNameIsHeld(t *testing.T) {
	w := New(t)
	twin := w.As("twin")
	group := twin.SecurityGroup(stage.Label{Name: "prod-k8s", Description: "prod - Kubernetes"})
	twin.Server(stage.ServerSpec{
		Label: stage.Label{Name: "prod-k8s-node-nf-1", Metadata: map[string]string{"kubespray_groups": "kube_node"}},
		Port:  twin.Port(stage.PortSpec{Subnet: twin.LAN("existing", "10.9.0.0/24"), Groups: []inventory.Ref{group}}),
	})
	w.Declare(w.Kubespray("prod", stage.Layout{Workers: 1}), w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(3, record.Held, "prod")
	w.ExpectState(before)
}

func TestKubesprayLeavesAnAddressThatWasGivenToAService(t *testing.T) {
	w := New(t)
	prod := w.Kubespray("prod", stage.Layout{Workers: 1})
	prod.Service(stage.Service{Name: "web", Address: w.As("operator").FloatingIP(stage.Label{}, stage.Port{})})
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
}

func TestAClusterThatWasSeenDeclaredDoesNotExpireAfterATypo(t *testing.T) {
	w := New(t)
	shop := Declaration(w.Kops("pr-2", stage.Layout{Workers: 1}))
	shop.Metadata.Name, shop.Spec.OpenStack.ID = "shop", "pr-2"
	w.Write(shop)
	w.Commit("Expire", Fleet("{gracePeriod: 0s, drift: {expire: [{cloud: "+CloudName+", name: 'pr-*', after: 1s}]}}"))
	before := w.State()
	w.Run("apply").Expect(0, record.Declared, "shop")
	time.Sleep(time.Second) // Clouds tell the time in seconds.

	shop.Spec.OpenStack.ID = "pr2"
	w.Write(shop)
	for range 2 {
		w.Run("apply").Expect(0, record.Declared, "shop")
	}
	w.ExpectState(before)
}

func TestSomebodysSpareSubnetKeepsTheNetwork(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	spare := w.As("stranger").Subnet(stage.Named("db"), prod.Subnet.Network, "10.9.0.0/24")
	w.Declare(prod, w.Bystander())
	w.Run("apply")

	w.Remove("prod")
	for range 2 {
		w.Run("apply").Expect(3, record.Blocked, "prod")
	}
	w.ExpectNoWritesTo(spare.Ref, spare.Network)
}

func TestAStrangersLeaseKeepsTheNamespace(t *testing.T) {
	w := New(t)
	w.ManagedCluster(hubstage.Cluster{Name: "prod"})
	lease := hubstage.Key{Kind: hubstage.Lease, Namespace: "prod", Name: "my-operator"}
	_, err := w.Hub.Create(t.Context(), hubstage.Object{Key: lease})
	w.check(err)
	w.declareAndRemove(hubOnly("prod"))

	w.Run("apply").Expect(0, record.Deleted, "prod")
	if left := w.OnHub("prod"); !slices.Contains(left, lease.String()) {
		t.Errorf("the hub has only %v", left)
	}
}

func TestAKeptDNSNameStaysWithItsRegistration(t *testing.T) {
	w := New(t)
	zone := w.Zone("shop.example")
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.As("dns").RegisteredRecord(zone, "www.shop.example", prod.Service(stage.Service{Name: "web"}).Address.Address, "prod")
	prod.Declared.Keep = []string{"www.shop.example"}
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	for _, thing := range w.Doomed("dns") {
		w.ExpectNoWritesTo(thing.Ref)
	}
	if len(w.Doomed("dns")) < 2 {
		t.Fatal("no record was staged with its registration")
	}
}

func TestAStackStaysForAListenerThatWasAddedByHand(t *testing.T) {
	w := New(t)
	prod := w.Stack("prod", stage.StackLayout{Workers: 1, API: true})
	balancer := w.staged("prod", inventory.LoadBalancer)
	w.As("stranger").Listen(stage.LoadBalancer{Ref: balancer}, stage.Listener{Name: "mail", Port: 25, Members: []stage.Port{{Address: "192.0.2.7", Subnet: prod.Subnet}}})
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").Expect(3, record.Blocked, "prod")
	w.ExpectNoWritesTo(prod.Root, balancer)
}

func TestThePolicyLeavesAStaleServiceWhereAClusterStillRuns(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	prod := w.Kops("prod", stage.Layout{ControlPlane: 1, Workers: 1, Subnet: subnet})
	web := prod.Service(stage.Service{Name: "web"})
	w.Declare(prod)
	w.Commit("Clean up", Fleet("{drift: {minAge: 0s, delete: [load-balancer, floating-ip]}}"))
	worker, neutron := prod.Workers[0], w.Client(stage.Neutron)
	w.DeleteServer(worker)
	_, err := neutron.Delete(t.Context(), neutron.ServiceURL("ports", worker.Port.ID), nil)
	w.check(err)
	before := w.State()

	w.Run("apply")
	if findings := w.Run("apply").Report.Findings; !slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Ref == web.Ref }) {
		t.Errorf("the load balancer is not among the findings %v", findings)
	}
	w.ExpectState(before)
}

func TestWhatHasTheClustersNameAndIsOlderStays(t *testing.T) {
	t.Parallel()
	for name, borrows := range map[string]bool{"a borrowed network and its router": true, "an idle router and group": false} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			team, layout := w.As("operator"), stage.Layout{Workers: 1}
			w.SimCloud.SetClockOffset(-48 * time.Hour)
			if router := team.Router(stage.Named("prod")); borrows {
				layout.Subnet = team.Subnet(stage.Named("servers"), team.Network(stage.Named("prod")), "10.9.0.0/24")
				team.Interface(router, layout.Subnet)
			} else {
				layout.Subnet = team.LAN("office", "10.9.0.0/24")
				team.SecurityGroup(stage.Named("bastion.prod"))
			}
			w.SimCloud.SetClockOffset(0)
			w.Declare(w.Kops("prod", layout), w.Bystander())
			before := w.State()

			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod")
			w.ExpectRemoved(before, "prod")
		})
	}
}

func TestAClusterStaysWhileItOwnsAnothersCredentials(t *testing.T) {
	w := New(t)
	a, b := w.capiClusterIn("a", "fleet", "a", stage.Layout{Workers: 1}).play(false), w.capiClusterIn("b", "fleet", "b", stage.Layout{Workers: 1}).play(false)
	cluster, err := w.Hub.Get(t.Context(), a.key(hubstage.CAPICluster, ""))
	w.check(err)
	secret := a.key(hubstage.Secret, "-cloud-config")
	_, err = w.Hub.Patch(t.Context(), secret, hubstage.Fields{"metadata": hubstage.Fields{"ownerReferences": []hubstage.Fields{
		{"apiVersion": cluster.GetAPIVersion(), "kind": "Cluster", "name": "a", "uid": string(cluster.GetUID())},
	}}})
	w.check(err)
	_, err = w.Hub.Patch(t.Context(), b.key(hubstage.OpenStackCluster, ""), hubstage.Fields{"spec": hubstage.Fields{"identityRef": hubstage.Fields{"name": secret.Name}}})
	w.check(err)
	w.Write(a.declaration(), b.declaration(), Declaration(w.Bystander()))
	before := w.State()

	w.Remove("a")
	w.Run("apply").Expect(3, record.Blocked, "a")
	w.ExpectState(before)

	w.Remove("b")
	w.Run("apply").Expect(0, record.Deleted, "a", "b")
	w.ExpectRemoved(before, "a", "b")
}

func TestAVolumeOfAnUndeclaredStackStaysThoughItIsAttached(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.Stack("archive", stage.StackLayout{Volume: true})
	lent := w.staged("archive", inventory.Volume)
	w.Attach(lent, prod.Workers[0])
	w.Attach(prod.Builder.Volume(stage.Named("scratch")), prod.Workers[0])
	prod.Declared.Volumes = spec.Delete
	w.Declare(prod, w.Bystander())
	w.Run("apply")
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").expectKeptBecause("prod", lent, "stack archive lists it")
	w.ExpectRemoved(before, "prod")
}

func TestAVolumeThatWasGivenTheMakersMarkerIsData(t *testing.T) {
	w := New(t)
	kops, shift := w.Kops("prod", stage.Layout{ControlPlane: 1}), w.OpenShift("shift", stage.Layout{Workers: 1})
	team := w.As("operator")
	w.Attach(team.Volume(stage.TagLabel("postgres", "KubernetesCluster=prod")), kops.ControlPlane[0])
	team.Volume(stage.TagLabel("copy-of-etcd", "KubernetesCluster=prod", "k8s.io/etcd/main=a/a"))
	team.Volume(stage.TagLabel("archive", "openshiftClusterID="+shift.Declared.ID))
	w.Declare(kops, shift, w.Bystander())
	before := w.State()

	w.Remove("prod", "shift")
	w.Run("apply").Expect(0, record.Deleted, "prod", "shift")
	w.ExpectRemoved(before, "prod", "shift")
}

func TestAnUndeclaredNamesakeOfAnotherMakerKeepsWhatBearsTheName(t *testing.T) {
	t.Parallel()
	for _, removed := range []string{"prod", "capi"} {
		t.Run(removed, func(t *testing.T) {
			w := New(t)
			goes, stays := w.Kops("prod", stage.Layout{Workers: 1}), w.As("capi").CAPO("fleet", "prod", stage.Layout{Workers: 1})
			if stays.Declared.ID = "fleet/prod"; removed == "capi" {
				goes, stays = stays, goes
			}
			stays.VolumeOwner = "prod"
			stays.Claim("postgres", stage.Server{})
			stays.Service(stage.Service{Name: "idle", Cluster: "prod", NoMembers: true})
			goes.Declared.Volumes = spec.Delete
			w.Declare(goes, w.Bystander())
			w.Run("apply")
			before := w.State()

			w.Remove(goes.Name)
			w.Run("apply").Expect(0, record.Deleted, goes.Name)
			w.ExpectRemoved(before, removed)
		})
	}
}

func TestWhatOnlyServesTheClusterStaysIfAnothersStackListsIt(t *testing.T) {
	w := New(t)
	subnet := w.Stack("edge", stage.StackLayout{API: true}).Subnet
	w.SimCloud.SetClockOffset(-time.Minute) // A load balancer that is older than the cluster would stay for that.
	prod := w.Kops("prod", stage.Layout{Workers: 1, Subnet: subnet})
	w.SimCloud.SetClockOffset(0)
	edge := stage.LoadBalancer{Ref: w.staged("edge", inventory.LoadBalancer)}
	w.As("edge").Listen(edge, stage.Listener{Name: "web", Port: 80, Members: []stage.Port{prod.Workers[0].Port}})
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").expectKeptBecause("prod", edge.Ref, "stack edge lists it")
	w.ExpectNoWritesTo(edge.Ref)
}

func TestDataThatWasKeptDoesNotGoWithALaterClusterOfThatName(t *testing.T) {
	w := New(t)
	first := &stage.Cluster{Builder: w.As("first"), Name: "first", VolumeOwner: "prod"}
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	archive := first.Claim("archive", stage.Server{})
	first.ShareClaim("files", inventory.Ref{})
	w.SimCloud.SetClockOffset(0)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	scratch := prod.Claim("scratch", stage.Server{})
	prod.Declared.Volumes = spec.Delete
	w.Declare(prod, w.Bystander())
	w.Run("apply")

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").expectKeptBecause("prod", archive, "older than the cluster")
	for _, thing := range w.Record() {
		if thing.Owners[0] == "first" {
			w.ExpectNoWritesTo(thing.Ref)
		}
	}
	w.ExpectGone(scratch)
}

func TestAnAddressStaysIfTwoClustersWouldDescribeItSo(t *testing.T) {
	w := New(t)
	dotted, other := w.Kops("a.b", stage.Layout{Workers: 1}), w.Kops("a-b", stage.Layout{})
	address := other.Builder.FloatingIP(stage.Label{Description: "fip-nodes-1-1-a-b"}, stage.Port{})
	w.Declare(dotted, w.Bystander())

	w.Remove("a.b")
	w.Run("apply").Expect(0, record.Deleted, "a.b")
	w.ExpectNoWritesTo(address.Ref)
}

func TestAnothersSubnetOnTheClustersNetworkStaysWithTheirRouter(t *testing.T) {
	w := New(t)
	prod, team := w.Kops("prod", stage.Layout{Workers: 1}), w.As("operator")
	transit := team.Subnet(stage.Named("vpn-transit"), prod.Subnet.Network, "10.7.0.0/24")
	uplink := team.Interface(team.Router(stage.Named("vpn")), transit)
	w.Declare(prod, w.Bystander())

	w.Remove("prod")
	w.Run("apply")
	w.ExpectLeft(transit.Ref, uplink)
	w.ExpectGone(prod.Workers[0].Ref)
}
