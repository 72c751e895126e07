package stage_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
)

func connect(t *testing.T, options cloud.Options) *stage.Project {
	t.Helper()
	t.Parallel()
	sim := cloud.New(options)
	account := sim.AddProject("team")
	p, err := stage.Connect(t.Context(), gophercloud.AuthOptions{
		IdentityEndpoint: sim.AuthURL(), Username: account.User, Password: account.Password, DomainName: "Default", TenantID: account.ID,
	}, sim.Transport())
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func snapshot(t *testing.T, p *stage.Project) stage.State {
	t.Helper()
	state := p.Snapshot()
	if err := p.Err(); err != nil {
		t.Fatal(err)
	}
	return state
}

// A thing that is missing from either would escape every scenario's comparison.
func TestTheRecordAndTheSnapshotHoldTheSameThings(t *testing.T) {
	p := connect(t, cloud.Options{PageLimit: 2, DHCPPorts: true})
	layout := stage.Layout{ControlPlane: 1, Workers: 2, API: true, Disk: stage.RootVolume, Zone: p.Zone("example")}
	operators := p.As("operator").SecurityGroup(stage.Named("monitoring"))
	unrecorded := snapshot(t, p)
	delete(unrecorded, operators)

	magnum := p.Magnum("magnum", layout)
	magnum.NodeGroup("gpu", 1)
	for _, c := range []*stage.Cluster{
		p.Kops("kops.example", layout), p.Tagged("tagged", layout), p.CAPO("fleet", "capo", layout), p.OpenShift("openshift", layout),
		p.Gardener("garden", "shoot", layout), magnum,
		p.Stack("heat", stage.StackLayout{Workers: 2, API: true, Volume: true, Retained: true, External: operators}),
	} {
		if err := p.Err(); err != nil {
			t.Fatal(err)
		}
		c.Share(c.Service(stage.Service{Name: "web", Group: true}), stage.Service{Name: "mail", Port: 25})
		c.Ingress(stage.Service{Name: "shop"}, "tls")
		c.ClaimSnapshot(c.Claim("data", c.Workers[0]), true)
		c.PodRoutes(96)
		bastion := c.Builder.Server(stage.ServerSpec{Label: stage.Named("bastion"), Subnet: c.Subnet})
		c.Builder.PortForwarding(c.Builder.FloatingIP(stage.Label{}, stage.Port{}), bastion.Port, 22)
	}

	state := snapshot(t, p)
	for _, thing := range p.Record() {
		if _, listed := state[thing.Ref]; !listed {
			t.Errorf("on record but not listed: %+v", thing)
		}
		delete(state, thing.Ref)
	}
	if diff := cmp.Diff(unrecorded, state); diff != "" {
		t.Errorf("listed but not on record:\n%s", diff)
	}
}

func TestTheReferenceClusterHas45Resources(t *testing.T) {
	p := connect(t, cloud.Options{})
	p.Reference("reference.example")
	state, got := snapshot(t, p), map[inventory.Kind]int{}
	for _, thing := range p.Record() {
		if _, listed := state[thing.Ref]; listed && !thing.Part {
			got[thing.Kind]++
		}
	}
	want := map[inventory.Kind]int{
		inventory.Server: 9, inventory.Port: 9, inventory.Volume: 6, inventory.ServerGroup: 6, inventory.LoadBalancer: 4, inventory.FloatingIP: 4,
		inventory.SecurityGroup: 3, inventory.KeyPair: 1, inventory.Network: 1, inventory.Subnet: 1, inventory.Router: 1,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestWithoutAClusterTheProjectIsAsItWasBeforeIt(t *testing.T) {
	p := connect(t, cloud.Options{})
	operator := p.As("operator")
	subnet, router := operator.LAN("office", "10.9.0.0/24"), operator.Router(stage.Named("office"))
	operator.Interface(router, subnet)
	layout := stage.Layout{Workers: 1, Subnet: subnet, Router: router}
	shared := p.Kops("green", layout).Service(stage.Service{Name: "web"})
	layout.API, layout.APIAddress = true, operator.FloatingIP(stage.Label{}, stage.Port{})
	before := snapshot(t, p)

	blue := p.Kops("blue", layout)
	blue.Share(shared, stage.Service{Name: "mail", Port: 25})
	blue.PodRoutes(96)
	claim := blue.Claim("data", blue.Workers[0])
	after := snapshot(t, p)

	if diff := cmp.Diff(before, p.Without(after, stage.Removal{Owners: []string{"blue"}, Volumes: true})); diff != "" {
		t.Error(diff)
	}
	if volume, kept := p.Without(after, stage.Removal{Owners: []string{"blue"}})[claim]; !kept || volume.Links != nil {
		t.Errorf("the claim's volume is %+v, want it kept and detached", volume)
	}
	if _, kept := p.Without(after, stage.Removal{Owners: []string{"green"}})[shared.Ref]; !kept {
		t.Error("a shared load balancer goes with its maker, want it kept for its other user")
	}
}

func TestTheFirstErrorSticks(t *testing.T) {
	p := connect(t, cloud.Options{Without: []cloud.Service{cloud.Barbican}})
	p.As("prod").Secret("tls")
	p.Kops("prod", stage.Small).Service(stage.Service{Name: "web"})
	if err := p.Err(); err == nil || !strings.Contains(err.Error(), "no barbican") {
		t.Errorf("got %v, want the missing service named", err)
	}
	if made := p.Record(); len(made) > 0 {
		t.Errorf("made %v after the error", made)
	}
}
