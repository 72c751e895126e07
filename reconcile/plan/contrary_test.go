package plan_test

import (
	"errors"
	"slices"
	"testing"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestTagsThatCoverServersWithNoNetworkInCommonAreHeld(t *testing.T) {
	apart := func(more ...*inventory.Resource) *fleet {
		fl := newFleet(t, slices.Concat(small("a", f.Tagged("prod")), small("b", f.Tagged("prod")), more)...)
		fl.declare("prod", f.ByTags("prod"))
		fl.pass()
		fl.remove("prod")
		return fl
	}
	fl := apart()
	fl.approve(tokenOf(fl.expect(fl.pass()["prod"], record.Held, record.HoldBroad)))
	fl.expect(fl.pass()["prod"], record.Deleting)

	// A gateway joins the two, and the teardown takes it first.
	fl = apart(f.New(inventory.Server, "gateway", f.Tagged("prod")),
		f.Port("in-a", "a-net", "a-sub", f.OnServer("gateway")), f.Port("in-b", "b-net", "b-sub", f.OnServer("gateway")))
	fl.begin(fl.expect(fl.pass()["prod"], record.Deleting), "gateway", "in-a", "in-b")
	fl.expect(fl.pass()["prod"], record.Deleting)
}

func TestARoutersInterfaceOnASubnetThatCannotBeSeenStays(t *testing.T) {
	fl := newFleet(t, f.New(inventory.Router, "router", f.Tagged("prod")),
		f.New(inventory.RouterInterface, "theirs", f.Link(inventory.Uses, inventory.Router, "router"), f.Link(inventory.Uses, inventory.Subnet, "hidden")))
	fl.declare("prod", f.ByTags("prod"))
	fl.pass()
	fl.remove("prod")
	fl.expectActions(fl.expect(fl.pass()["prod"], record.Blocked), actions{"router": record.ActionKeep, "theirs": record.ActionKeep})
}

func TestAServicesAddressGoesOnlyIfTheLiveServiceDoesNotAskToKeepIt(t *testing.T) {
	service := func(ip, keep string) inventory.Listing {
		r := f.Object(inventory.LiveService, "Service", "default", "web", f.At(ip, ""))
		r.Object.Annotations["loadbalancer.openstack.org/keep-floatingip"] = keep
		return inventory.Listing{Resources: []*inventory.Resource{r}}
	}
	kept, plain := service("198.51.100.1", "true"), service("198.51.100.1", "false")
	down := inventory.Listing{Unknown: map[inventory.Kind]error{inventory.LiveService: errors.New("no answer")}}
	for name, c := range map[string]struct {
		passes []inventory.Listing
		want   record.Action
	}{
		"it asks":                        {[]inventory.Listing{kept}, record.ActionDetach},
		"it does not":                    {[]inventory.Listing{plain}, record.ActionDelete},
		"another Service asks":           {[]inventory.Listing{service("198.51.100.2", "true")}, record.ActionDelete},
		"it no longer asks":              {[]inventory.Listing{kept, plain}, record.ActionDelete},
		"the API has never answered":     {[]inventory.Listing{down}, record.ActionDetach},
		"the API answers at last":        {[]inventory.Listing{down, plain}, record.ActionDelete},
		"it asked before the API died":   {[]inventory.Listing{kept, down}, record.ActionDetach},
		"it did not before the API died": {[]inventory.Listing{plain, down}, record.ActionDelete},
	} {
		fl := newFleet(t, append(small("prod"),
			f.New(inventory.LoadBalancer, "lb", f.Named("kube_service_kubernetes_default_web"), f.Link(inventory.Uses, inventory.Subnet, "prod-sub")),
			f.New(inventory.Port, "vip", f.Link(inventory.PartOf, inventory.LoadBalancer, "lb")),
			f.New(inventory.FloatingIP, "ip", f.At("198.51.100.1", ""), f.Link(inventory.PointsAt, inventory.Port, "vip"),
				f.Described("Floating IP for Kubernetes external service default/web from cluster kubernetes")))...)
		cluster := f.ByTags("prod")
		cluster.Context = "prod"
		api, _ := owner.NodesAddress(cluster)
		fl.declare("prod", cluster)
		fl.pass()
		fl.remove("prod")
		var removal record.Removal
		for _, listing := range c.passes {
			in := fl.input()
			in.Snapshots[api] = owner.NewSnapshot(api, "prod", inventory.NewGraph(listing), fl.now)
			plans, _ := plan.New(in).Plans(in.Targets)
			removal = plans[0].Target.Removal
			fl.ledger.Removals[removal.ID] = removal
		}
		if i := slices.IndexFunc(removal.Resources, func(e record.Entry) bool { return e.ID == "ip" }); i < 0 || removal.Resources[i].Action != c.want {
			t.Errorf("%s: want the action %s on the address in %+v", name, c.want, removal.Resources)
		}
	}
}

func TestAKeyPairThatAClusterInAnotherProjectListsStays(t *testing.T) {
	listing := func(cloud string) spec.ClusterSpec {
		cluster := f.Made(spec.IDs, cloud)
		cluster.OpenStack.Cloud, cluster.OpenStack.IDs = cloud, []string{"deploy"}
		return cluster
	}
	there := record.Address{Type: record.CloudSystem, Name: "there"}
	here := f.Cloud(f.New(inventory.KeyPair, "user/deploy", f.Named("deploy")))
	snapshots := owner.Snapshots{f.CloudAddress: here, there: owner.NewSnapshot(there, "other project", inventory.NewGraph(inventory.Listing{}), f.Epoch)}
	declared := owner.NewGroup(snapshots, []*owner.Cluster{{Name: "twin", Spec: listing(there.Name)}})
	if user := declared.KeyPairUser(here, here.All()[0], "prod", listing(f.CloudAddress.Name)); user != "twin" {
		t.Errorf("the key pair's other user is %q, want twin", user)
	}
}

func TestManifestsThatGoAreASlipIfHelmHasTakenOver(t *testing.T) {
	for name, c := range map[string]struct {
		fromManifests bool
		release       string
		holds         []record.HoldKind
	}{
		"from manifests":          {true, "", nil},
		"from manifests, to Helm": {true, "prod", []record.HoldKind{record.HoldSlip}},
		"from Helm's values":      {false, "prod", nil},
	} {
		t.Run(name, func(t *testing.T) {
			fl := newFleet(t)
			fl.hub = []*inventory.Resource{f.Object(inventory.CAPICluster, "Cluster", "fleet", "prod")}
			fl.hub[0].Object.Annotations["meta.helm.sh/release-name"] = c.release
			fl.declare("prod", spec.ClusterSpec{Hub: &spec.Hub{Context: f.HubAddress.Name, CAPI: &spec.CAPI{Namespace: "fleet", Name: "prod"}}})
			fl.remove("prod").FromManifests = c.fromManifests
			if c.holds != nil {
				fl.approve(tokenOf(fl.expect(fl.pass()["prod"], record.Held, c.holds...)))
			}
			fl.expect(fl.pass()["prod"], record.Deleting)
		})
	}
}

func TestAKeyPairStaysWhileAServerInAnotherProjectUsesIt(t *testing.T) {
	for used, want := range map[string]record.Action{"deploy": record.ActionKeep, "other": record.ActionDelete} {
		fl := newFleet(t, append(small("a"), f.New(inventory.KeyPair, "deploy"))...)
		fl.elsewhere = []*inventory.Resource{f.New(inventory.Server, "theirs", f.Link(inventory.Refers, inventory.KeyPair, used))}
		cluster := f.ByTags("a")
		cluster.OpenStack.IDs = []string{"deploy"}
		fl.declare("a", cluster)
		fl.remove("a")
		fl.expectActions(fl.expect(fl.pass()["a"], record.Deleting), allOf("a", actions{"deploy": want}))
	}
}
