package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/uuid"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestAShelvedServerAndForgottenAttachmentsHoldNothingUp(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1, Disk: stage.SurvivingRoot})
	prod.Declared.Volumes, prod.VolumeOwner = spec.Delete, "prod"
	node := prod.Workers[0]
	prod.Builder.Reserve(prod.Claim("forgotten", stage.Server{}), node.ID)
	prod.Builder.Reserve(prod.Claim("of-a-former-node", stage.Server{}), uuid.NewString())
	prod.VolumeOwner = stage.StockName
	prod.Claim("shelved", node)
	prod.Builder.Reserve(prod.Claim("forgotten-and-anonymous", stage.Server{}), node.ID)
	w.Shelve(node)
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	run := w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoval(before, stage.Removal{Owners: []string{"prod"}, Volumes: true})
	if why := run.Entry("prod", node.Root).Why; !strings.Contains(why, "root volume") {
		t.Errorf("the shelved server's disk %s, want it known as the root volume", why)
	}
	w.ExpectNoRefusals()
}

func TestOpenShiftsEgressPortAndPoolGoAndASuppliedPortLosesItsGroup(t *testing.T) {
	w := New(t)
	operator := w.As("operator")
	prod := w.OpenShift("prod", stage.Layout{Workers: 1, Subnet: operator.LAN("machines", "10.0.0.0/24")})
	id, b := prod.Declared.ID, prod.Builder
	label := func(name string) stage.Label { return stage.TagLabel(id+"-"+name, "openshiftClusterID="+id) }
	egress := func(by stage.Builder, server string) {
		by.Port(stage.PortSpec{Label: stage.Named("egressip"), Subnet: prod.Subnet, DeviceOwner: "OpenShiftEgressIP", Device: "OpenShiftEgressIP_" + server})
	}
	egress(b, prod.Workers[0].ID)
	egress(operator, uuid.NewString())
	b.SubnetPool(label("kuryr-pod-subnetpool"), "10.128.0.0/14")
	groups := []inventory.Ref{b.SecurityGroup(label("vips")), operator.SecurityGroup(stage.Named("office"))}
	supplied := operator.Port(stage.PortSpec{Label: stage.Named("api"), Subnet: prod.Subnet, Groups: groups})
	b.Tag(supplied.Ref, id+"-dual-stack-vips-port")
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	run := w.Run("apply").Expect(0, record.Deleted, "prod")
	run.ExpectListed("prod")
	run.ExpectAction("prod", record.ActionUntag, supplied.Ref)
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
}

func TestAShootsIPv6SubnetsAndBastionGoFromABorrowedNetwork(t *testing.T) {
	w := New(t)
	network := w.As("operator").Network(stage.Named("shoots"))
	shoot := func(name, block string) *stage.Cluster {
		c := w.Gardener("garden", name, stage.Layout{Network: network, CIDR: "10.0." + block + ".0/24"})
		id, b := c.Declared.ID, c.Builder
		for i, suffix := range []string{"-ipv6", "-ipv6-pod", "-ipv6-svc"} {
			b.SubnetV6(stage.Named(id+suffix), network, "fd00:"+block+":"+"123"[i:i+1]+"::/64")
		}
		bastion := id + "-cli-bastion-1a2b3"
		group := b.SecurityGroup(stage.Named(bastion + "-sg"))
		server := b.Server(stage.ServerSpec{Label: stage.Named(bastion), Port: b.Port(stage.PortSpec{Subnet: c.Subnet, Groups: []inventory.Ref{group}})})
		b.FloatingIP(stage.Label{Description: bastion}, server.Port)
		b.FloatingIP(stage.Label{Description: bastion}, stage.Port{})
		return c
	}
	var prod, sibling *stage.Cluster
	stage.Together(func() { prod = shoot("prod", "1") }, func() { sibling = shoot("prod-2", "2") })
	w.Declare(prod, sibling)
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
}

func TestPortsOfLoadBalancersThatHaveGoneGoWithTheSubnet(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{})
	leave := func(b stage.Builder, subnet stage.Subnet) {
		gone := uuid.NewString()
		for _, port := range []stage.PortSpec{
			{Label: stage.Named("octavia-lb-" + gone), DeviceOwner: "Octavia", Device: "lb-" + gone},
			{Label: stage.Named("ovn-lb-vip-" + uuid.NewString())},
			{Label: stage.Named("ovn-lb-hm-" + subnet.ID), DeviceOwner: "ovn-lb-hm:distributed", Device: "ovn-lb-hm-" + subnet.ID},
		} {
			port.Subnet = subnet
			b.Port(port)
		}
	}
	bystander := w.Bystander()
	leave(prod.Builder, prod.Subnet)
	leave(bystander.Builder, bystander.Subnet)
	w.Declare(prod, bystander)
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectListed("prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoRefusals()
}

func TestAStrangersRuleGoesWithTheGroupThatItAdmits(t *testing.T) {
	w := New(t)
	prod, team := w.Tagged("prod", stage.Layout{}), w.As("database team")
	ours, theirs := prod.Builder.SecurityGroup(stage.TagLabel("clients", prod.Declared.Tags...)), team.SecurityGroup(stage.Named("orders-db"))
	w.Allow(theirs, ours, 5432)
	w.Allow(theirs, theirs, 5432)
	w.Declare(prod, w.Bystander())
	before := w.State()
	rules := before[theirs].Rules
	rule := inventory.Ref{Kind: inventory.GroupRule, ID: rules[slices.IndexFunc(rules, func(r stage.Rule) bool { return r.Remote == ours })].ID}

	w.Remove("prod")
	if e := w.Run("plan").Entry("prod", rule); e.Action != record.ActionDelete || e.With != ours || !strings.Contains(e.Name, "orders-db") {
		t.Errorf("the plan has %+v, want the rule of orders-db to go with the cluster's group", e)
	}
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectNoWritesTo(theirs)
}

func TestOnlyTheClustersOwnRecordsGoAndAnyOtherKeepsItsAddress(t *testing.T) {
	w := New(t)
	domain := lab.Unique("dns") + ".example"
	zone, prod, operator := w.Zone(domain), w.Gardener("garden", "prod", stage.Layout{}), w.As("operator")
	id := prod.Declared.ID
	allocate := func(b stage.Builder, service string) stage.FloatingIP {
		name := "kube_service_" + id + "_default_" + service
		lb := prod.Builder.LoadBalancer(stage.BalancerSpec{Label: stage.Named(name), Subnet: prod.Subnet})
		return b.FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/" + service + " from cluster " + id}, lb.VIP)
	}
	web, shop := allocate(prod.Builder, "web"), allocate(prod.Builder.Fated(stage.Stays), "shop")
	prod.Builder.RegisteredRecord(zone, "web."+domain, web.Address, id)
	operator.RegisteredRecord(zone, "shop."+domain, shop.Address, id+"-2")
	operator.RegisteredRecord(zone, "moved."+domain, "192.0.2.7", id) // to a successor with the same owner
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	run := w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	if e := run.Entry("prod", shop.Ref); e.Action != record.ActionDetach || !strings.Contains(e.Why, "shop."+domain) {
		t.Errorf("the report has %+v, want the address detached and its record named", e)
	}
}
