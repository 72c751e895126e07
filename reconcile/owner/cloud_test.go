package owner_test

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// relations is what a test expects: each claimed resource's relation, by its ID. All else is unclaimed.
type relations map[string]owner.Relation

func expectClaims(t *testing.T, claims *owner.Claims, want relations) {
	t.Helper()
	got := relations{}
	for _, claim := range claims.List {
		got[claim.ID] = claim.Relation
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("claims (-want +got):\n%s", diff)
	}
}

// taggedCluster is a network, a subnet, a server and its port, known by the tag a.
func taggedCluster() []*inventory.Resource {
	return []*inventory.Resource{
		f.New(inventory.Network, "net", f.Tagged("a")), f.Subnet("sub", "net"),
		f.New(inventory.Server, "vm", f.Tagged("a")), f.Port("vm-port", "net", "sub", f.OnServer("vm"), f.At("10.0.0.5", "sub")),
	}
}

func serviceBalancer(id, name, subnet, memberPort string) []*inventory.Resource {
	return []*inventory.Resource{
		f.New(inventory.LoadBalancer, id, f.Named(name), f.Link(inventory.Uses, inventory.Subnet, subnet), f.Created(time.Hour)),
		f.New(inventory.Pool, id+"-pool", f.Link(inventory.PartOf, inventory.LoadBalancer, id)),
		f.New(inventory.Member, id+"-member", f.Link(inventory.PartOf, inventory.Pool, id+"-pool"), f.Link(inventory.PointsAt, inventory.Port, memberPort)),
	}
}

func TestWhatHangsOffAClusterIsClaimedWithIt(t *testing.T) {
	type resources = []*inventory.Resource
	office := resources{
		f.New(inventory.Network, "office"), f.Subnet("desks", "office"),
		f.New(inventory.Server, "pc"), f.Port("pc-port", "office", "desks", f.OnServer("pc")),
	}
	const allocated = "Floating IP for Kubernetes external service default/web from cluster kubernetes"
	web := append(serviceBalancer("web", "kube_service_kubernetes_default_web", "sub", "vm-port"),
		f.Port("vip", "net", "sub", f.Link(inventory.PartOf, inventory.LoadBalancer, "web")))
	webClaims := relations{"web": owner.Own, "web-pool": owner.Own, "web-member": owner.Own, "vip": owner.Own}
	and := func(a, b relations) relations {
		both := maps.Clone(a)
		maps.Copy(both, b)
		return both
	}
	for name, c := range map[string]struct {
		more resources
		want relations
	}{
		"nothing of a neighbour":                        {nil, nil},
		"not what another project has tagged alike":     {resources{f.New(inventory.Network, "theirs", f.Tagged("a"), f.Foreign)}, nil},
		"not a tag that only begins alike":              {resources{f.New(inventory.Server, "other", f.Tagged("a-2"))}, nil},
		"an idle, nameless port on its network":         {resources{f.Port("idle", "net", "sub")}, relations{"idle": owner.Own}},
		"not a named port on its network":               {resources{f.Port("vpn", "net", "sub", f.Named("vpn"))}, nil},
		"not the port of a stranger on its network":     {resources{f.Port("guest", "net", "sub", f.OnServer("pc"))}, nil},
		"a named port elsewhere is retained":            {resources{f.Port("extra", "office", "desks", f.Named("extra"), f.OnServer("vm"))}, relations{"extra": owner.Retained}},
		"a root volume is its own":                      {resources{f.New(inventory.Volume, "root", f.LinkFrom(inventory.BootsFrom, inventory.Server, "vm"))}, relations{"root": owner.Own}},
		"an attached volume is data":                    {resources{f.New(inventory.Volume, "db", f.OnServer("vm"))}, relations{"db": owner.Data}},
		"a claim's volume is data, whatever its marker": {resources{f.New(inventory.Volume, "pvc", f.Tagged("a"), f.Meta(owner.CSIClusterKey, "kubernetes"))}, relations{"pvc": owner.Data}},
		"a snapshot is data, whatever its marker":       {resources{f.New(inventory.Snapshot, "snap", f.Tagged("a"))}, relations{"snap": owner.Data}},
		"not a claim under the stock name":              {resources{f.New(inventory.Volume, "pvc", f.Meta(owner.CSIClusterKey, "kubernetes"))}, nil},
		"an unmarked address is reserved":               {resources{f.New(inventory.FloatingIP, "ip", f.Link(inventory.PointsAt, inventory.Port, "vm-port"))}, relations{"ip": owner.Reserved}},
		"a route to its port":                           {resources{f.New(inventory.Route, "pods", f.Link(inventory.PointsAt, inventory.Port, "vm-port"))}, relations{"pods": owner.Own}},
		"a Service's load balancer on its subnet":       {web, webClaims},
		"the address allocated for that": {
			append(slices.Clone(web), f.New(inventory.FloatingIP, "ip", f.Described(allocated), f.Created(2*time.Hour), f.Link(inventory.PointsAt, inventory.Port, "vip"))),
			and(webClaims, relations{"ip": owner.Own}),
		},
		"an address that is older than its load balancer is reserved": {
			append(slices.Clone(web), f.New(inventory.FloatingIP, "ip", f.Described(allocated), f.Link(inventory.PointsAt, inventory.Port, "vip"))),
			and(webClaims, relations{"ip": owner.Reserved}),
		},
		"not a load balancer on its subnet that serves a stranger": {serviceBalancer("web", "kube_service_kubernetes_default_web", "sub", "pc-port"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			claims := owner.InCloud(f.Cloud(slices.Concat(taggedCluster(), office, c.more)...), f.ByTags("a"), owner.Prior{})
			expectClaims(t, claims, and(relations{"net": owner.Own, "sub": owner.Own, "vm": owner.Own, "vm-port": owner.Own}, c.want))
		})
	}
}

func TestEachMakerClaimsByItsExactMarker(t *testing.T) {
	for provisioner, marker := range map[spec.Provisioner]func(cluster string) *inventory.Resource{
		spec.Kops:      func(c string) *inventory.Resource { return f.New(inventory.Server, c, f.Meta("KubernetesCluster", c)) },
		spec.OpenShift: func(c string) *inventory.Resource { return f.New(inventory.Server, c, f.Meta("openshiftClusterID", c)) },
		spec.Gardener: func(c string) *inventory.Resource {
			return f.New(inventory.Server, c, f.Meta("kubernetes.io-cluster-"+c, "1"))
		},
		spec.CAPO: func(c string) *inventory.Resource {
			return f.New(inventory.Network, c, f.Named("k8s-clusterapi-cluster-"+c))
		},
		spec.Heat: func(c string) *inventory.Resource { return f.New(inventory.Stack, c) },
	} {
		t.Run(string(provisioner), func(t *testing.T) {
			s := f.Cloud(marker("ns-prod"), marker("ns-prod-2"), marker("eu.ns-prod"), marker("ns"))
			claims := owner.InCloud(s, f.Made(provisioner, "ns-prod"), owner.Prior{})
			expectClaims(t, claims, relations{"ns-prod": owner.Own})
			if roots := claims.Roots(); len(roots) != 1 {
				t.Errorf("it has %d roots, want that one", len(roots))
			}
		})
	}
}

func TestTheStrongerClaimWinsInEitherOrder(t *testing.T) {
	for name, c := range map[string]struct{ strong, weak owner.Claim }{
		"proof beats circumstance":  {owner.Claim{Why: "strong"}, owner.Claim{Doubt: owner.Circumstantial}},
		"data beats a disk":         {owner.Claim{Why: "strong", Relation: owner.Data}, owner.Claim{}},
		"retaining beats deleting":  {owner.Claim{Why: "strong", Relation: owner.Retained, Doubt: owner.Remote}, owner.Claim{}},
		"owning beats only tagging": {owner.Claim{Why: "strong", Doubt: owner.Remote}, owner.Claim{Relation: owner.Borrowed}},
	} {
		for _, order := range [][]owner.Claim{{c.strong, c.weak}, {c.weak, c.strong}} {
			r := f.New(inventory.Volume, "v")
			claims := owner.NewClaims(f.Cloud(r), owner.Prior{})
			for _, claim := range order {
				claims.Add(r, claim)
			}
			if len(claims.List) != 1 || claims.On(r).Why != "strong" {
				t.Errorf("%s: got %+v", name, claims.On(r))
			}
		}
	}
}

func TestTheRecordAloneClaimsNothing(t *testing.T) {
	strangers := []*inventory.Resource{
		f.New(inventory.Server, "pc"), f.New(inventory.FloatingIP, "ip"), f.New(inventory.LoadBalancer, "lb"), f.New(inventory.SecurityGroup, "sg"),
	}
	forged := record.Removal{ID: "r", Started: f.Epoch}
	for _, r := range strangers {
		forged.Resources = append(forged.Resources, record.Entry{Ref: r.Ref, Action: record.ActionDelete})
	}
	expectClaims(t, owner.InCloud(f.Cloud(strangers...), f.Made(spec.Kops, "prod"), owner.PriorOf(forged)), nil)
}
