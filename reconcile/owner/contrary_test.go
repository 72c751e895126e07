package owner_test

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

type things = []*inventory.Resource

func spanning(cidr string) f.Option {
	return func(r *inventory.Resource) { r.Range = netip.MustParsePrefix(cidr) }
}

// kopsProd is the kops cluster prod.example on a network of its own, beside an office with one machine.
func kopsProd(more ...*inventory.Resource) *owner.Snapshot {
	const id = "prod.example"
	return f.Cloud(append(things{
		f.New(inventory.Network, "net", f.Named(id), f.Tagged(id)), f.Subnet("sub", "net", spanning("10.0.0.0/24")),
		f.New(inventory.SecurityGroup, "masters", f.Named("masters."+id)),
		f.New(inventory.Server, "vm", f.Meta("KubernetesCluster", id)),
		f.Port("vm-port", "net", "sub", f.OnServer("vm"), f.At("10.0.0.5", "sub"), f.Link(inventory.Uses, inventory.SecurityGroup, "masters")),
		f.New(inventory.Network, "office"), f.Subnet("desks", "office", spanning("10.9.0.0/24")),
		f.New(inventory.Server, "pc"), f.Port("pc-port", "office", "desks", f.OnServer("pc"), f.At("10.9.0.5", "desks")),
	}, more...)...)
}

// Where a member leads.
var (
	toNode     = []f.Option{f.At("10.0.0.5", "sub"), f.Link(inventory.PointsAt, inventory.Port, "vm-port")}
	toLostNode = []f.Option{f.At("10.0.0.6", "sub")}
	toStranger = []f.Option{f.At("10.9.0.5", "desks"), f.Link(inventory.PointsAt, inventory.Port, "pc-port")}
	toNobody   = []f.Option{f.At("10.9.0.6", "desks")}
	toOutside  = []f.Option{f.At("192.0.2.7", "")}
)

// balancer is "it", with one pool, whose members all name the subnet that it is on.
func balancer(name, subnet string, age time.Duration, members ...[]f.Option) things {
	on := f.Link(inventory.Uses, inventory.Subnet, subnet)
	all := things{
		f.New(inventory.LoadBalancer, "it", f.Named(name), on, f.Created(age)),
		f.New(inventory.Pool, "pool", f.Link(inventory.PartOf, inventory.LoadBalancer, "it")),
	}
	for i, options := range members {
		all = append(all, f.New(inventory.Member, strings.Repeat("m", i+1), append(slices.Clone(options), on, f.Link(inventory.PartOf, inventory.Pool, "pool"))...))
	}
	return all
}

func it(kind inventory.Kind, options ...f.Option) things {
	return things{f.New(kind, "it", options...)}
}

const unclaimed = "unclaimed"

func relationOfIt(claims *owner.Claims) string {
	for _, claim := range claims.List {
		if claim.ID == "it" {
			return claim.Relation.String()
		}
	}
	return unclaimed
}

// expectIt checks how "it" stands to prod.example among each set of things.
func expectIt(t *testing.T, want map[string]map[string]things) {
	t.Helper()
	for relation, cases := range want {
		for name, more := range cases {
			if got := relationOfIt(owner.InCloud(kopsProd(more...), f.Made(spec.Kops, "prod.example"), owner.Prior{})); got != relation {
				t.Errorf("%s is %s, want %s", name, got, relation)
			}
		}
	}
}

func TestALoadBalancerIsNotTheClustersAgainstTheEvidence(t *testing.T) {
	const api, stock, ours, others = "api.prod.example", "kube_service_kubernetes_default_web", "kube_service_prod.example_default_web", "kube_service_other_default_web"
	emptyPool := f.New(inventory.Pool, "spare", f.Link(inventory.PartOf, inventory.LoadBalancer, "it"))
	otherCluster := f.New(inventory.Server, "theirs", f.Meta("openshiftClusterID", "other"))
	expectIt(t, map[string]map[string]things{
		"own": {
			"the API's":                            balancer(api, "desks", 0, toNode),
			"the API's, whose servers have gone":   balancer(api, "desks", 0, toLostNode, toNobody),
			"a hand-made one for the nodes alone":  balancer("web", "desks", 0, toNode, toLostNode),
			"a Service's on another subnet":        balancer(stock, "desks", 0, toNode, toLostNode),
			"a Service's with a stale member":      balancer(stock, "sub", 0, toNode, toNobody),
			"a Service's under a name of its own":  balancer(others, "sub", 0, toNode),
			"a Service's that names it, and empty": balancer(ours, "desks", 0),
		},
		"disputed": {
			"the API's name, serving a successor":  balancer(api, "desks", 0, toStranger),
			"the API's name, serving both":         balancer(api, "sub", 0, toNode, toStranger),
			"the API's name, serving the outside":  balancer(api, "sub", 0, toOutside),
			"the API's name, and older":            balancer(api, "desks", -time.Second, toNode),
			"hand-made, with a member outside":     balancer("web", "desks", 0, toNode, toOutside),
			"hand-made, with an empty pool":        append(balancer("web", "desks", 0, toNode), emptyPool),
			"hand-made, and older":                 balancer("web", "desks", -time.Hour, toNode),
			"its Service's name, a member outside": balancer(ours, "desks", 0, toOutside),
		},
		unclaimed: {
			"a neighbour's Service on its subnet":       balancer(stock, "sub", 0, toStranger),
			"a Service on its subnet, out of sight":     balancer(stock, "sub", 0, toOutside),
			"an empty Service of another on its subnet": balancer(others, "sub", 0),
			"a stale Service of another on its subnet":  balancer(others, "sub", 0, toLostNode),
			"a Service that names a live cluster":       append(balancer(others, "sub", 0, toNode), otherCluster),
		},
	})
}

func TestATaggedLoadBalancerThatServesAStrangerIsDisputedToo(t *testing.T) {
	tagged := balancer("api", "desks", 0, toStranger)
	tagged[0].Tags = []string{"prod.example"}
	if got := relationOfIt(owner.InCloud(kopsProd(tagged...), f.ByTags("prod.example"), owner.Prior{})); got != "disputed" {
		t.Errorf("it is %s", got)
	}
}

func TestARecordIsTheClustersOnlyIfItLeadsThere(t *testing.T) {
	api := func(ip string, options ...f.Option) things {
		return it(inventory.RecordSet, append(options, f.Named("api.prod.example."), f.At(ip, ""))...)
	}
	address := func(port string) *inventory.Resource {
		return f.New(inventory.FloatingIP, "ip", f.At("198.51.100.1", ""), f.Link(inventory.PointsAt, inventory.Port, port))
	}
	expectIt(t, map[string]map[string]things{
		"own": {
			"to a node": api("10.0.0.5"), "to where a node was": api("10.0.0.6"), "to the placeholder": api("203.0.113.123"),
			"to an address on a node": append(api("198.51.100.1"), address("vm-port")),
		},
		"disputed": {
			"to a stranger": api("10.9.0.5"), "to the outside": api("192.0.2.7"), "to both": api("10.0.0.5", f.At("10.9.0.5", "")),
			"to an address on a stranger": append(api("198.51.100.1"), address("pc-port")),
			"an older one":                api("10.0.0.5", f.Created(-time.Hour)),
		},
	})
}

func TestKopsClaimsWhatItLeavesAndNotWhatLooksAlike(t *testing.T) {
	const id = "prod.example"
	cluster := func(name string) *inventory.Resource { return f.New(inventory.SecurityGroup, "nodes."+name) }
	address := func(description string, options ...f.Option) things {
		return it(inventory.FloatingIP, append(options, f.Described(description))...)
	}
	subnet := func(name string, options ...f.Option) things {
		return things{f.Subnet("it", "office", append(options, f.Named(name), f.Tagged(id))...)}
	}
	worn := func(name string, options ...f.Option) things {
		return it(inventory.SecurityGroup, append(options, f.Named(name), f.LinkFrom(inventory.Uses, inventory.Port, "vm-port"))...)
	}
	expectIt(t, map[string]map[string]things{
		"own": {
			"a bastion":                      it(inventory.Server, f.Meta("k8s", id), f.Meta("KopsRole", "Bastion")),
			"a former node's address":        address("fip-batch-1-prod-example"),
			"the group of an empty group":    it(inventory.ServerGroup, f.Named(id+"-spare")),
			"the API's group by public name": worn("k8s.shop.example"),
			"a subnet with a dot":            subnet("rack.7." + id),
		},
		"disputed": {
			"a server with only k8s":         it(inventory.Server, f.Meta("k8s", id)),
			"an address of an earlier build": address("fip-batch-1-prod-example", f.Created(-time.Hour)),
		},
		"retained": {
			"a detached address of a Service": address("Floating IP for Kubernetes external service default/web from cluster " + id),
		},
		"borrowed": {
			"the subnet of eu.prod, by its tag":   subnet("nova.eu."+id, f.Tagged("eu."+id)),
			"the subnet of eu.prod, by its group": append(subnet("nova.eu."+id), cluster("eu."+id)),
			"an older subnet with a dot":          subnet("rack.7."+id, f.Created(-time.Hour)),
		},
		unclaimed: {
			"an address of eu.prod":             address("fip-nodes-1-eu-prod-example"),
			"an address of eu-1.prod":           append(address("fip-nodes-1-eu-1-prod-example"), cluster("eu-1."+id)),
			"an address that could be a-b's":    append(address("fip-nodes-1-prod-example"), cluster("prod-example")),
			"an address in use":                 address("fip-batch-1-prod-example", f.Link(inventory.PointsAt, inventory.Port, "pc-port")),
			"the empty group of prod.example-2": append(it(inventory.ServerGroup, f.Named(id+"-2-spare")), cluster(id+"-2")),
			"a group with a stranger in it":     it(inventory.ServerGroup, f.Named(id+"-db"), f.LinkFrom(inventory.Refers, inventory.Server, "pc")),
			"a user's group with a plain name":  worn("monitoring"),
			"a user's group with a description": worn("ssh.example", f.Described("ssh.example")),
			"a user's group from long before":   worn("ssh.example", f.Created(-time.Hour)),
			"a group that a stranger wears too": worn("ssh.example", f.LinkFrom(inventory.Uses, inventory.Port, "pc-port")),
		},
	})
	bare := f.Cloud(f.New(inventory.Server, "vm", f.Meta("KubernetesCluster", "prod")), f.New(inventory.ServerGroup, "it", f.Named("prod-db")))
	if got := relationOfIt(owner.InCloud(bare, f.Made(spec.Kops, "prod"), owner.Prior{})); got != unclaimed {
		t.Errorf("the empty group prod-db is %s, though prod is only a word", got)
	}
}

func TestALongNamedKopsClusterIsFoundByItsPortsAlone(t *testing.T) {
	const id, tag = "a-cluster-whose-name-does-not-fit-into-a-tag.example", "KubernetesCluster=a-cluster-whose-name-does-not-fit-i-nughm0"
	s := f.Cloud(f.New(inventory.SecurityGroup, "nodes."+id), f.New(inventory.SecurityGroup, "nodes."+id+"-2"), f.New(inventory.Port, "port", f.Tagged(tag)))
	if found := owner.Discover(s, nil); len(found) != 1 || found[0].Cluster.Spec.OpenStack.ID != id {
		t.Errorf("found %v, want only %s", found, id)
	}
}

func TestAnAddressThatWasAllocatedForAnotherServiceIsReserved(t *testing.T) {
	const about = "Kubernetes external service default/web from cluster "
	for allocatedBy, want := range map[string]string{"prod.example": "own", "before-the-rename": "own", "other": "reserved"} {
		s := kopsProd(
			f.New(inventory.LoadBalancer, "lb", f.Named("kube_service_prod.example_default_web"), f.Described(about+"before-the-rename")),
			f.Port("vip", "net", "sub", f.Link(inventory.PartOf, inventory.LoadBalancer, "lb")),
			f.New(inventory.FloatingIP, "it", f.Described("Floating IP for "+about+allocatedBy), f.Link(inventory.PointsAt, inventory.Port, "vip")))
		if got := relationOfIt(owner.InCloud(s, f.Made(spec.Kops, "prod.example"), owner.Prior{})); got != want {
			t.Errorf("allocated by %s, it is %s, want %s", allocatedBy, got, want)
		}
	}
}

func TestWhatPeopleTagOrListIsDataUnlessAServerBootsFromIt(t *testing.T) {
	listed := f.Made(spec.IDs, "prod")
	listed.OpenStack.IDs = []string{"vm", "db", "loose", "root"}
	s := f.Cloud(
		f.New(inventory.Server, "vm", f.Tagged("a"), f.LinkFrom(inventory.Made, inventory.Stack, "prod")), f.New(inventory.Stack, "prod"),
		f.New(inventory.Volume, "root", f.Tagged("a"), f.LinkFrom(inventory.Made, inventory.Stack, "prod"), f.LinkFrom(inventory.BootsFrom, inventory.Server, "vm")),
		f.New(inventory.Volume, "db", f.Tagged("a"), f.LinkFrom(inventory.Made, inventory.Stack, "prod"), f.OnServer("vm")),
		f.New(inventory.Volume, "loose", f.Tagged("a"), f.LinkFrom(inventory.Made, inventory.Stack, "prod")))
	want := relations{"vm": owner.Own, "root": owner.Own, "db": owner.Data, "loose": owner.Data}
	expectClaims(t, owner.InCloud(s, f.ByTags("a"), owner.Prior{}), want)
	expectClaims(t, owner.InCloud(s, listed, owner.Prior{}), want)

	begun := owner.PriorOf(record.Removal{Started: f.Epoch, Resources: []record.Entry{{Ref: inventory.Ref{Kind: inventory.Volume, ID: "loose"}, Action: record.ActionDelete}}})
	asBootDisk := maps.Clone(want)
	asBootDisk["loose"] = owner.Own
	expectClaims(t, owner.InCloud(s, f.ByTags("a"), begun), asBootDisk)

	want["prod"] = owner.Own
	expectClaims(t, owner.InCloud(s, f.Made(spec.Heat, "prod"), owner.Prior{}), want)
}

func TestListedIDsAddToAnyProvisioner(t *testing.T) {
	cluster := f.Made(spec.Kops, "prod.example")
	cluster.OpenStack.IDs = []string{"it", "login"}
	for want, cases := range map[string]map[string]things{
		"own": {
			"an unmarked address": it(inventory.FloatingIP), "a key pair, by its name": it(inventory.KeyPair, f.Named("login")),
			"a server in doubt": it(inventory.Server, f.Meta("k8s", "prod.example")), "a load balancer for the outside": balancer("web", "desks", 0, toOutside),
		},
		"disputed": {"a load balancer that serves a stranger": balancer("web", "desks", 0, toStranger)},
		unclaimed:  {"another project's": it(inventory.Network, f.Foreign), "a stack": it(inventory.Stack)},
	} {
		for name, more := range cases {
			if got := relationOfIt(owner.InCloud(kopsProd(more...), cluster, owner.Prior{})); got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
	}
}

func TestKubespraysNamesCountOnlyWhereLinksConfirmThem(t *testing.T) {
	wears := func(group string) f.Option { return f.Link(inventory.Uses, inventory.SecurityGroup, group) }
	machine := func(id, name, group string, options ...f.Option) things {
		return things{f.New(inventory.Server, id, append(options, f.Named(name))...), f.Port(id+"-port", "net", "sub", f.Named(name), f.OnServer(id), wears(group))}
	}
	inventoried := f.Meta("kubespray_groups", "kube_node")
	prod := append(machine("vm", "prod-k8s-node-1", "prod-k8s", inventoried),
		f.New(inventory.SecurityGroup, "prod-k8s", f.Described("prod - Kubernetes")), f.New(inventory.SecurityGroup, "prod-k8s-k8s", f.Described("prod-k8s - Kubernetes")),
		f.New(inventory.Network, "net"), f.Subnet("sub", "net", f.Named("prod-internal-network")))
	address := func(options ...f.Option) things {
		return it(inventory.FloatingIP, append([]f.Option{f.Named(""), f.Link(inventory.PointsAt, inventory.Port, "vm-port")}, options...)...)
	}
	lent := func(options ...f.Option) things {
		return append(it(inventory.Network, options...), f.Subnet("sub", "it", f.Named("prod-internal-network")))
	}
	for want, cases := range map[string]map[string]things{
		"own": {
			"a node": machine("it", "prod-k8s-node-db", "prod-k8s", inventoried), "its network": lent(), "an address made with it": address(f.Created(time.Minute)),
			"its server group": it(inventory.ServerGroup, f.Named("k8s-node-srvgrp"), f.LinkFrom(inventory.Refers, inventory.Server, "vm")),
		},
		"reserved": {
			"an address from before": address(f.Created(-time.Minute)), "an address from later": address(f.Created(time.Hour)), "a described one": address(f.Described("shop")),
			"a later node's address": append(address(f.Created(time.Hour)), f.Port("vm-port", "net", "sub", f.Named("prod-k8s-node-1"), f.OnServer("vm"), wears("prod-k8s"), f.Created(time.Hour))),
		},
		unclaimed: {
			"a node of prod-k8s":           machine("it", "prod-k8s-k8s-node-1", "prod-k8s-k8s", inventoried),
			"a stranger in its group":      machine("it", "prod-k8s-database", "prod-k8s"),
			"a group with only the name":   it(inventory.SecurityGroup, f.Named("prod-bastion")),
			"a router with only the name":  it(inventory.Router, f.Named("prod-router")),
			"a subnet with only the name":  it(inventory.Subnet, f.Named("prod-internal-network")),
			"an empty server group":        it(inventory.ServerGroup, f.Named("k8s-etcd-srvgrp")),
			"an older network":             lent(f.Created(-time.Hour)),
			"a network with other subnets": append(lent(), f.Subnet("theirs", "it")),
		},
	} {
		for name, more := range cases {
			if got := relationOfIt(owner.InCloud(f.Cloud(slices.Concat(prod, more)...), f.Made(spec.Kubespray, "prod"), owner.Prior{})); got != want {
				t.Errorf("%s is %s, want %s", name, got, want)
			}
		}
	}
}
