//go:build !lab

package e2e

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servers"
	"github.com/gophercloud/gophercloud/v2/openstack/containerinfra/v1/clusters"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What looks like drift, or like the removed cluster, and is wanted.

const (
	everyLeftover = "minAge: 0s, delete: [load-balancer, floating-ip, security-group, port, server-group, key-pair, volume, network, subnet, router, secret]"
	expiringPRs   = "{gracePeriod: 0s, drift: {expire: [{cloud: " + CloudName + ", name: 'pr-*', after: 1ms}]}}"
)

// byHand changes something in the cloud as its owner would.
func (w *World) byHand(api stage.API, method string, body map[string]any, path ...string) {
	w.t.Helper()
	client, options := w.Client(api), &gophercloud.RequestOpts{OkCodes: []int{200, 201, 202, 204}}
	if body != nil {
		options.JSONBody = body
	}
	_, err := client.Request(w.t.Context(), method, client.ServiceURL(path...), options)
	w.check(err)
	w.SimCloud.Settle()
}

func (w *World) bareMagnum(name string, labels map[string]string) {
	w.t.Helper()
	w.check(clusters.Create(w.t.Context(), w.Client(stage.Magnum), clusters.CreateOpts{
		Name: name, ClusterTemplateID: "kubernetes", MasterCount: new(1), NodeCount: new(1), Labels: labels,
	}).Err)
	w.SimCloud.Settle()
}

// tokenOf returns that of the finding with an ID or a name.
func (w *World) tokenOf(text string) string {
	w.t.Helper()
	findings := w.Run("plan").Report.Findings
	i := slices.IndexFunc(findings, func(f record.Finding) bool { return f.ID == text || f.Name == text })
	if i < 0 {
		w.t.Fatalf("%s is not among the findings %+v", text, findings)
	}
	return findings[i].Token
}

// expectLeftAlone makes two passes under those settings.
func (w *World) expectLeftAlone(fleet string, refs ...inventory.Ref) {
	w.t.Helper()
	w.Commit("Configure", Fleet(fleet))
	w.Run("apply")
	w.Run("apply")
	after := w.State()
	for _, ref := range refs {
		if _, left := after[ref]; !left {
			w.t.Errorf("%v has gone", ref)
		}
	}
}

func (w *World) orphanAddress() stage.FloatingIP {
	return w.As("old").FloatingIP(stage.Label{Description: "Floating IP for Kubernetes external service default/web from cluster old"}, stage.Port{})
}

func TestADoubleThatOutlivesTheDeclaredClusterIsHeld(t *testing.T) {
	w := New(t)
	mine := w.Magnum("test", stage.Layout{Workers: 1})
	w.Declare(mine, w.Bystander())
	w.Run("apply")
	w.bareMagnum("test", nil)
	w.Run("apply")
	w.byHand(stage.Magnum, http.MethodDelete, nil, "clusters", mine.Root.ID)
	w.Run("apply")
	before := w.State()

	w.Remove("test")
	w.Run("apply").Expect(3, record.Held, "test").expectHold("test", record.HoldRoot)
	w.ExpectState(before)
}

func TestAServerMadeHalfwayThroughATeardownIsHeld(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 2})
	w.byHand(stage.Nova, http.MethodPost, map[string]any{"lock": nil}, "servers", prod.Workers[0].ID, "action")
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Approve(w.Run("apply").heldFor("prod", record.HoldProtected).Token)
	w.Run("apply").Expect(1, record.Failed, "prod")
	w.SimCloud.SetClockOffset(time.Minute)
	again := w.As("next").Server(stage.ServerSpec{Label: stage.TagLabel("nodes-new", "KubernetesCluster=prod"), Subnet: prod.Subnet})

	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldRoot)
	w.ExpectNoWritesTo(again.Ref)
}

func TestAnAddressIsHeldWhenItsRecordCanNoLongerBeListed(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.As("web").RecordSet(w.Zone("example.org"), "shop.example.org", prod.Service(stage.Service{Name: "web", Cluster: "prod"}).Address.Address)
	w.Commit("Wait", Fleet("{}"))
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Waiting, "prod")

	w.Commit("Hurry", Fleet(Eager))
	w.SimCloud.SetFaults(cloud.Faults{ForbiddenServices: []cloud.Service{cloud.Designate}})
	w.Run("apply").Expect(3, record.Held, "prod").expectHold("prod", record.HoldCredentials)
}

func TestAMagnumClusterThatIsSpokenForDoesNotExpire(t *testing.T) {
	w := New(t)
	w.bareMagnum("pr-1", map[string]string{inventory.KeepMark: "true"})
	byUUID := func(name string, c *stage.Cluster) spec.Cluster {
		d := Declaration(c)
		d.Metadata.Name, d.Spec.OpenStack.ID = name, c.Root.ID
		return d
	}
	one := stage.Layout{Workers: 1}
	short, misplaced, copied := byUUID("a", w.Magnum("pr-2", one)), byUUID("b", w.Magnum("pr-3", one)), byUUID("c", w.Magnum("pr-4", one))
	short.Spec.OpenStack.ID, copied.Spec.OpenStack.Provisioner = short.Spec.OpenStack.ID[:35], spec.Kops
	w.Write(short, copied)
	w.Commit("Misplace", gittest.Files{"cluster/b.yaml": string(spec.Marshal(misplaced))})
	before := w.State()

	w.expectLeftAlone(expiringPRs)
	w.ExpectState(before)
}

func TestThePolicyLeavesARunningClustersLoadBalancerWhoseWorkersHaveGone(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	prod := w.Kubespray("prod", stage.Layout{ControlPlane: 1, Workers: 1, Subnet: subnet})
	balancer := prod.Service(stage.Service{Name: "web", Cluster: "cluster.local"})
	w.Declare(prod)
	w.DeleteServer(prod.Workers[0])
	w.byHand(stage.Neutron, http.MethodDelete, nil, "ports", prod.Workers[0].Port.ID)
	w.tokenOf(balancer.ID)

	w.expectLeftAlone("{drift: {"+everyLeftover+"}}", balancer.Ref, balancer.Address.Ref)
}

func TestThePolicyLeavesWhatIsSpokenFor(t *testing.T) {
	t.Parallel()
	ignoring := func(token string) string { return "{drift: {" + everyLeftover + ", ignore: [" + token + "]}}" }
	for name, scenario := range map[string]func(w *World){
		"an ignored network's way out": func(w *World) {
			dead := w.remains("dead")
			w.expectLeftAlone(ignoring(w.tokenOf(dead.Subnet.Network.ID)), dead.WayOut()...)
		},
		"an ignored address that is tagged later": func(w *World) {
			address := w.orphanAddress()
			fleet := ignoring(w.tokenOf(address.ID))
			w.expectLeftAlone(fleet, address.Ref)
			w.As("old").Tag(address.Ref, "team=payments")
			w.expectLeftAlone(fleet+"\n", address.Ref)
		},
		"an ignored cluster that is scaled to nothing": func(w *World) {
			theirs := w.Kops("theirs", stage.Small)
			fleet := ignoring(w.tokenOf("theirs"))
			w.expectLeftAlone(fleet)
			for _, server := range theirs.Servers() {
				w.DeleteServer(server)
			}
			before := w.State()
			w.expectLeftAlone(fleet + "\n")
			w.ExpectState(before)
		},
		"a cluster whose file is misplaced": func(w *World) {
			w.Commit("Misplace", gittest.Files{"cluster/parked.yaml": string(spec.Marshal(Declaration(w.remains("parked"))))})
			before := w.State()
			w.expectLeftAlone("{drift: {" + everyLeftover + "}}")
			w.ExpectState(before)
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			w.Declare(w.Bystander())
			scenario(w)
		})
	}
}

func TestATokenLapsesOnceItsAddressIsInUseAgain(t *testing.T) {
	w := New(t)
	_, subnet, _ := office(w)
	address := w.orphanAddress()
	w.Declare(w.Bystander())
	approved := "{approve: [" + w.tokenOf(address.ID) + "]}"
	w.Associate(address, w.As("web").Server(stage.ServerSpec{Label: stage.Named("vpn"), Subnet: subnet}).Port)
	w.expectLeftAlone(approved, address.Ref)
	w.byHand(stage.Neutron, http.MethodPut, map[string]any{"floatingip": map[string]any{"port_id": nil}}, "floatingips", address.ID)
	w.expectLeftAlone(approved+"\n", address.Ref)

	w.expectLeftAlone("{}", address.Ref)
	w.expectLeftAlone(approved)
	w.ExpectGone(address.Ref)
}

func TestAClusterDoesNotExpireIfItIsIgnoredByNameOrHasAMarkedServer(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-72 * time.Hour)
	w.Declare(w.Bystander())
	w.Kops("pr-1.example", stage.Layout{Workers: 1})
	w.Kops("pr-10.example", stage.Layout{Workers: 1})
	marked := w.Kops("pr-2.example", stage.Layout{Workers: 2})
	_, err := servers.UpdateMetadata(t.Context(), w.Client(stage.Nova), marked.Workers[0].ID, servers.MetadataOpts{"unmoor-keep": "true"}).Extract()
	w.check(err)
	before := w.State()

	w.Commit("Let them expire", Fleet(`{gracePeriod: 0s, drift: {ignore: [pr-1], expire: [{cloud: lab, name: "pr-*", after: 8h}]}}`))
	w.Run("apply")
	w.Run("apply").prints(3, "is marked to be kept")
	w.ExpectRemoved(before, "pr-10.example")
}

func TestAnEntryOfIgnoreThatMayMeanAClusterKeepsItFromExpiring(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-72 * time.Hour)
	w.Declare(w.Bystander())
	w.CAPO("pr", "shop", stage.Layout{Workers: 1})
	for _, name := range []string{"pr-1", "pr-2", "pr-demo-1"} {
		w.Kops(name, stage.Layout{Workers: 1})
	}
	before := w.State()
	token := w.tokenOfFinding(func(f record.Finding) bool { return f.Name == "pr-1" })

	ignore := token[:len(token)-1] + `, "pr-demo-*", pr/shop`
	w.Commit("Let them expire", Fleet(`{gracePeriod: 0s, drift: {ignore: [`+ignore+`], expire: [{cloud: lab, name: "pr-*", after: 8h}]}}`))
	w.Run("apply")
	w.Run("apply")
	w.ExpectRemoved(before, "pr-2")
}

func TestDataThatIsListedUnderIgnoreHoldsItsCluster(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	volume := prod.Claim("db", stage.Server{})
	prod.Declared.Volumes = spec.Delete
	w.Commit("Ignore it", Fleet("{gracePeriod: 0s, drift: {ignore: ["+volume.ID+"]}}"))
	w.declareAndRemove(Declaration(prod))
	w.Run("apply").expectHold("prod", record.HoldProtected)
}

func TestALaterServerWithACopiedMarkerIsHeldUnlessAControllerNamedIt(t *testing.T) {
	for ending, want := range map[string]record.State{"-postgres": record.Held, "-infra-0-x7k2p": record.Deleted} {
		t.Run(ending, func(t *testing.T) {
			w := New(t)
			w.SimCloud.SetClockOffset(-48 * time.Hour)
			prod := w.OpenShift("prod", stage.Layout{Workers: 1})
			w.SimCloud.SetClockOffset(-time.Hour)
			w.As("team").Server(stage.ServerSpec{Label: stage.TagLabel(prod.Declared.ID+ending, "openshiftClusterID="+prod.Declared.ID), Subnet: prod.Subnet})
			w.SimCloud.SetClockOffset(0)
			w.declareAndRemove(Declaration(prod))
			w.Run("apply").Expect(map[record.State]int{record.Held: 3}[want], want, prod.Name)
		})
	}
}

func TestAStoppedServerDoesNotCountTowardsTheMinimum(t *testing.T) {
	w := New(t)
	edge := w.Tagged("edge", stage.Layout{Workers: 2})
	w.Write(withNodes(Declaration(edge), "edge-worker-1", "edge-worker-2"))
	w.Run("apply")
	w.check(w.SimCloud.SetStatus(edge.Workers[1].ID, "SHUTOFF"))

	w.Write(withNodes(Declaration(edge), "edge-worker-2"))
	w.Run("apply").expectHold("edge", record.HoldMinimum)
}
