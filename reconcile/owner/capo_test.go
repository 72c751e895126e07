package owner_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/spec"
)

const byCAPO = "Created by cluster-api-provider-openstack cluster "

func capoNetwork(full string) *inventory.Resource {
	return f.New(inventory.Network, full, f.Named("k8s-clusterapi-cluster-"+full))
}

func capoGroup(full string) *inventory.Resource {
	return f.New(inventory.SecurityGroup, full, f.Named("k8s-cluster-"+full+"-secgroup-worker"))
}

func capoAddress(full string, options ...f.Option) *inventory.Resource {
	return f.New(inventory.FloatingIP, full, append(options, f.Named(""), f.Described(byCAPO+full))...)
}

// capoMachine is a server and its port, which is described for a cluster and wears those clusters' groups.
func capoMachine(described, network string, groups ...string) []*inventory.Resource {
	return serverWithPort("app-m-x7k2p", described, network, groups...)
}

func serverWithPort(name, described, network string, groups ...string) []*inventory.Resource {
	options := []f.Option{f.Named(name + "-0"), f.Described(described), f.OnServer(name)}
	for _, group := range groups {
		options = append(options, f.Link(inventory.Uses, inventory.SecurityGroup, group))
	}
	return []*inventory.Resource{f.New(inventory.Server, name), f.Port("port", network, "subnet", options...)}
}

func TestAPortGoesByItsNetworkAndGroups(t *testing.T) {
	type resources = []*inventory.Resource
	both := resources{capoNetwork("a-app"), capoGroup("a-app"), capoNetwork("b-app"), capoGroup("b-app")}
	for name, c := range map[string]struct {
		project, machine resources
		onHub            bool // the Cluster's objects name the server
		ours             bool
	}{
		"its network and its group":          {both, capoMachine(byCAPO+"app", "a-app", "a-app"), false, true},
		"a namesake's network and group":     {both, capoMachine(byCAPO+"app", "b-app", "b-app"), false, false},
		"its group on a borrowed network":    {both, capoMachine(byCAPO+"app", "office", "a-app"), false, true},
		"its group on a namesake's network":  {both, capoMachine(byCAPO+"app", "b-app", "a-app"), false, true},
		"a namesake's group on its network":  {both, capoMachine(byCAPO+"app", "a-app", "b-app"), false, false},
		"the groups of both":                 {both, capoMachine(byCAPO+"app", "a-app", "a-app", "b-app"), false, false},
		"the groups of both, and the hub":    {both, capoMachine(byCAPO+"app", "a-app", "a-app", "b-app"), true, true},
		"a namesake's, whatever the hub has": {both, capoMachine(byCAPO+"app", "b-app", "b-app"), true, false},
		"its network, with no group":         {both, capoMachine(byCAPO+"app", "a-app"), false, true},
		"its network, which a namesake may borrow": {
			resources{capoNetwork("a-app"), capoAddress("b-app")}, capoMachine(byCAPO+"app", "a-app"), false, false,
		},
		"its API's address": {
			resources{capoAddress("a-app", f.Link(inventory.PointsAt, inventory.Port, "port"))}, capoMachine(byCAPO+"app", "office"), false, true,
		},
		"nothing but the name":              {nil, capoMachine(byCAPO+"app", "office"), false, false},
		"the name, and the hub":             {nil, capoMachine(byCAPO+"app", "office"), true, true},
		"the full name, as before v0.11":    {nil, capoMachine(byCAPO+"a-app", "office"), false, true},
		"another Cluster's name":            {both, capoMachine(byCAPO+"db", "a-app", "a-app"), false, false},
		"a Cluster called as its full name": {resources{capoGroup("c-a-app")}, capoMachine(byCAPO+"a-app", "office", "c-a-app"), false, false},
		"a description of the user's":       {both, capoMachine("primary", "a-app", "a-app"), false, true},
		"no description":                    {both, capoMachine("", "a-app", "a-app"), false, false},
		"a name that a person chose":        {both, serverWithPort("app-redis", "cache", "a-app", "a-app"), false, false},
	} {
		for _, id := range []string{"a-app", "a/app"} {
			t.Run(name+" as "+strings.ReplaceAll(id, "/", " "), func(t *testing.T) {
				var prior owner.Prior
				if c.onHub {
					prior.Machines = []inventory.Ref{c.machine[0].Ref}
				}
				claims := owner.InCloud(f.Cloud(slices.Concat(c.project, c.machine)...), f.Made(spec.CAPO, id), prior)
				if got := claims.Owns(c.machine[0]); got != c.ours || !c.ours && claims.Owns(c.machine[1]) {
					t.Errorf("the server is the cluster's: %t, and the port: %t; want %t", got, claims.Owns(c.machine[1]), c.ours)
				}
			})
		}
	}
}

func TestAnUnfinishedMachineGoesByItsNames(t *testing.T) {
	type resources = []*inventory.Resource
	port := func(id, network string) *inventory.Resource {
		return f.Port(id, network, "subnet", f.Named("app-m-0"), f.Described(byCAPO+"app"), f.Created(time.Hour))
	}
	server := f.New(inventory.Server, "server", f.Named("app-m"), f.In(inventory.Broken), f.Created(2*time.Hour))
	root := func(options ...f.Option) *inventory.Resource {
		return f.New(inventory.Volume, "root", append([]f.Option{f.Named("app-m-root"), f.Described("Root volume for app-m"), f.Created(2 * time.Hour)}, options...)...)
	}
	for name, c := range map[string]struct {
		more resources
		want []string
	}{
		"a server that found no host":            {resources{server, root(f.LinkFrom(inventory.BootsFrom, inventory.Server, "server"))}, []string{"server", "root"}},
		"a disk whose server was never made":     {resources{root()}, []string{"root"}},
		"not a disk that is older than the port": {resources{root(f.Created(0))}, nil},
		"not a disk on a stranger's server":      {resources{root(f.OnServer("pc")), f.New(inventory.Server, "pc")}, nil},
		"not a server that has another port":     {resources{server, root(), f.Port("own", "office", "desks", f.OnServer("server"))}, nil},
		"not what may be a namesake's":           {resources{server, root(), capoNetwork("b-app"), port("theirs", "b-app")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			claims := owner.InCloud(f.Cloud(append(c.more, capoNetwork("a-app"), port("port", "a-app"))...), f.Made(spec.CAPO, "a-app"), owner.Prior{})
			want := relations{"a-app": owner.Own, "port": owner.Own}
			for _, id := range c.want {
				want[id] = owner.Own
			}
			expectClaims(t, claims, want)
		})
	}
}

func TestTheClustersNameProvesADetachedClaimOnlyIfItIsItsAlone(t *testing.T) {
	type resources = []*inventory.Resource
	claim := f.New(inventory.Volume, "claim", f.Meta(owner.CSIClusterKey, "app"))
	for name, c := range map[string]struct {
		more  resources
		inGit []owner.CAPOID
		ours  bool
	}{
		"alone":                 {nil, []owner.CAPOID{{Full: "a-app", Name: "app"}}, true},
		"a namesake's network":  {resources{capoNetwork("b-app")}, nil, false},
		"a namesake's port":     {resources{f.Port("other", "office", "desks", f.Described(byCAPO+"app"))}, nil, false},
		"a namesake in Git":     {nil, []owner.CAPOID{{Full: "b-app"}}, false},
		"a longer name in Git":  {nil, []owner.CAPOID{{Full: "a-my-app", Name: "my-app"}}, true},
		"a claim on a stranger": {resources{f.New(inventory.Server, "pc"), f.New(inventory.Volume, "db", f.Meta(owner.CSIClusterKey, "app"), f.OnServer("pc"))}, nil, false},
		"a longer name":         {resources{capoNetwork("a-my-app"), f.Port("other", "a-my-app", "desks", f.Described(byCAPO+"my-app"))}, nil, true},
	} {
		t.Run(name, func(t *testing.T) {
			project := slices.Concat(c.more, capoMachine(byCAPO+"app", "a-app"), resources{capoNetwork("a-app"), claim})
			claims := owner.InCloud(f.Cloud(project...), f.Made(spec.CAPO, "a-app"), owner.Prior{OtherCAPOs: c.inGit})
			if got := claims.On(claim) != nil && claims.On(claim).Relation == owner.Data; got != c.ours {
				t.Errorf("the claim is the cluster's data: %t, want %t", got, c.ours)
			}
		})
	}
}

func TestTheProviderTakesTheAddressesOfTheAPIAndTheBastion(t *testing.T) {
	type resources = []*inventory.Resource
	on := func(port string) *inventory.Resource {
		return f.New(inventory.FloatingIP, "on "+port, f.Link(inventory.PointsAt, inventory.Port, port))
	}
	project, objects := resources{capoNetwork("a-app")}, resources{f.Object(inventory.CAPICluster, "Cluster", "a", "app")}
	for _, name := range []string{"app-cp", "app-worker", "app-bastion"} {
		project = append(project, f.New(inventory.Server, name), on(name+"-0"),
			f.Port(name+"-0", "a-app", "subnet", f.Named(name+"-0"), f.Described(byCAPO+"app"), f.OnServer(name)))
	}
	machine := f.Object(inventory.CAPIObject, "Machine", "a", "cp", f.Meta("cluster.x-k8s.io/cluster-name", "app"), f.Meta("cluster.x-k8s.io/control-plane", ""))
	machine.Object.CAPI.ServerID = "app-cp"
	hub := owner.InCAPI(f.Hub(append(objects, machine)...), spec.CAPI{Namespace: "a", Name: "app"}, owner.Prior{})
	balancer := resources{
		f.New(inventory.LoadBalancer, "k8s-clusterapi-cluster-a-app-kubeapi"), on("vip"),
		f.Port("vip", "a-app", "subnet", f.Link(inventory.PartOf, inventory.LoadBalancer, "k8s-clusterapi-cluster-a-app-kubeapi")),
	}
	for name, c := range map[string]struct {
		more resources
		want []string
	}{
		"with a load balancer": {balancer, []string{"on app-bastion-0", "on vip"}},
		"without":              {nil, []string{"on app-bastion-0", "on app-cp-0"}},
	} {
		cloud := owner.InCloud(f.Cloud(slices.Concat(project, c.more)...), f.Made(spec.CAPO, "a-app"), owner.Prior{})
		got := lists.SortedSet(lists.Map(owner.CAPIManager(cloud, hub, "app", objects[0]).Besides, (*inventory.Resource).Label))
		if !slices.Equal(got, c.want) {
			t.Errorf("%s it takes the addresses %q, want %q", name, got, c.want)
		}
	}
}
