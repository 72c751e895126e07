//go:build !lab

package e2e

import (
	"slices"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What stays because something else does.

func TestWhatIsKeptKeepsWhatItWouldGoWith(t *testing.T) {
	for name, build := range map[string]func(w *World, prod *stage.Cluster) []inventory.Ref{
		"a DNS record": func(w *World, prod *stage.Cluster) []inventory.Ref {
			address := prod.Service(stage.Service{Name: "web"}).Address
			prod.Declared.Keep = []string{"shop.example.org"}
			return []inventory.Ref{prod.Builder.RegisteredRecord(w.Zone("example.org"), "shop.example.org", address.Address, prod.Name), address.Ref}
		},
		"a load balancer with a DNS name": func(w *World, prod *stage.Cluster) []inventory.Ref {
			balancer := prod.Service(stage.Service{Name: "web"})
			prod.Declared.Keep = []string{balancer.ID}
			return []inventory.Ref{prod.Builder.RegisteredRecord(w.Zone("example.org"), "shop.example.org", balancer.Address.Address, prod.Name)}
		},
		"an address with a DNS name": func(w *World, prod *stage.Cluster) []inventory.Ref {
			address := prod.Service(stage.Service{Name: "web"}).Address
			prod.Declared.Keep = []string{address.Address}
			return []inventory.Ref{prod.Builder.RegisteredRecord(w.Zone("example.org"), "shop.example.org", address.Address, prod.Name)}
		},
		"a port forwarding": func(w *World, prod *stage.Cluster) []inventory.Ref {
			operator := w.As("operator")
			forwarding := operator.PortForwarding(operator.FloatingIP(stage.Label{}, stage.Port{}), prod.Workers[0].Port, 22)
			prod.Declared.Keep = []string{forwarding.ID}
			return []inventory.Ref{forwarding, prod.Workers[0].Port.Ref}
		},
		"a port with a route": func(_ *World, prod *stage.Cluster) []inventory.Ref {
			prod.Declared.Keep = []string{prod.Workers[0].Port.ID}
			return []inventory.Ref{prod.Builder.Route(prod.Router, "192.168.0.0/24", prod.Workers[0].Port.Address)}
		},
		"a group's rule": func(w *World, _ *stage.Cluster) []inventory.Ref {
			group := w.staged("prod", inventory.SecurityGroup)
			w.byHand(stage.Neutron, "POST", map[string]any{"security_group_rule": map[string]string{
				"security_group_id": w.As("operator").SecurityGroup(stage.Named("db")).ID, "direction": "ingress", "remote_group_id": group.ID, "description": "unmoor-keep",
			}}, "security-group-rules")
			return []inventory.Ref{group}
		},
		"a stranger's route to beyond the cluster": func(w *World, prod *stage.Cluster) []inventory.Ref {
			operator, lan, router := office(w)
			operator.Route(router, "192.0.2.0/24", operator.Uplink(prod.Router, lan).Address)
			return []inventory.Ref{prod.Router}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := w.Kops("prod", stage.Layout{Workers: 1})
			stay := build(w, prod)
			w.Declare(prod, w.Bystander())
			w.Remove("prod")
			w.Run("apply")
			w.ExpectLeft(stay...)
			w.ExpectGone(prod.Workers[0].Ref)
		})
	}
}

func TestARemovalThatKeepsEverythingEndsAsReleased(t *testing.T) {
	w := New(t)
	_, lan, _ := office(w)
	prod := w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan})
	prod.Declared.Keep = []string{prod.Workers[0].ID}
	w.Declare(prod, w.Bystander())
	before := w.State()
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Released, "prod")
	w.ExpectState(before)
}

func TestAKeptStackOrMagnumClusterStaysWhole(t *testing.T) {
	for name, build := range map[string]func(*World) *stage.Cluster{
		"Magnum": func(w *World) *stage.Cluster { return w.Magnum("prod", stage.Small) },
		"Heat":   func(w *World) *stage.Cluster { return w.Stack("prod", stage.StackLayout{Workers: 1, API: true}) },
	} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			prod := build(w)
			prod.Service(stage.Service{Name: "web"})
			prod.Declared.Keep = []string{prod.Root.ID}
			w.Declare(prod, w.Bystander())
			before := w.State()
			w.Remove("prod")
			w.Run("apply").Expect(0, record.Released, "prod")
			w.ExpectState(before)
		})
	}
}

func TestANeighboursServiceWithNoMembersKeepsASharedLoadBalancer(t *testing.T) {
	for _, maker := range []string{"prod", "green"} {
		t.Run(maker, func(t *testing.T) {
			w := New(t)
			_, lan, _ := office(w)
			prod, green := w.Tagged("prod", stage.Layout{Workers: 1, Subnet: lan}), w.Tagged("green", stage.Layout{Workers: 1, Subnet: lan})
			web, mail := stage.Service{Name: "web", Editable: true}, stage.Service{Name: "mail", Port: 25, NoMembers: true, Editable: true}
			var balancer stage.LoadBalancer
			if maker == "prod" {
				balancer = prod.Service(web)
				green.Share(balancer, mail)
			} else {
				balancer = green.Service(mail)
				prod.Share(balancer, web)
			}
			w.Declare(prod, green)
			w.Remove("prod")
			w.Run("apply").Expect(0, record.Deleted, "prod")
			after, listeners := w.State(), 0
			for ref := range after {
				if ref.Kind == inventory.Listener {
					listeners++
				}
			}
			if _, left := after[balancer.Address.Ref]; !left || listeners != 1 {
				t.Errorf("the address is left: %v, and %d listeners", left, listeners)
			}
		})
	}
}

func TestAnAddressThatOneRemovalKeptOutlivesTheNextCluster(t *testing.T) {
	w := New(t)
	blue, green := w.Kops("blue", stage.Layout{Workers: 1}), w.Kops("green", stage.Layout{Workers: 1})
	next := green.Service(stage.Service{Name: "web", Editable: true})
	w.byHand(stage.Neutron, "DELETE", nil, "floatingips", next.Address.ID)
	address := blue.Service(stage.Service{Name: "web"}).Address
	blue.Declared.FloatingIPs = spec.Keep
	w.Declare(blue, green, w.Bystander())
	w.Remove("blue")
	w.Run("apply").Expect(0, record.Deleted, "blue")

	w.Associate(address, next.VIP)
	w.Remove("green")
	w.Run("apply").Expect(0, record.Deleted, "green")
	w.ExpectLeft(address.Ref)
}

func TestANeighboursKeepListOutlastsItsOwnRemoval(t *testing.T) {
	w := New(t)
	blue, green := w.Kops("blue", stage.Layout{Workers: 1}), w.Kops("green", stage.Layout{Workers: 1})
	volume := blue.Claim("pg", blue.Workers[0])
	blue.Declared.Volumes, green.Declared.Keep = spec.Delete, []string{volume.ID}
	w.As("operator").Server(stage.ServerSpec{Label: stage.Named("stranger"), Subnet: blue.Subnet})
	w.Declare(blue, green, w.Bystander())
	w.Remove("blue", "green")
	w.Run("apply").Expect(3, record.Deleted, "green")
	w.Run("apply").Expect(3, record.Blocked, "blue")
	w.ExpectLeft(volume)
}

func TestTheGatewayOfASubnetThatADeclaredClusterBorrowsBlocks(t *testing.T) {
	w := New(t)
	prod, operator := w.Kops("prod", stage.Layout{Workers: 1}), w.As("operator")
	annex := operator.LAN("annex", "10.9.0.0/24")
	operator.Interface(prod.Router, annex)
	w.Declare(prod, w.Kops("parked", stage.Layout{Subnet: annex}))
	w.Remove("prod")
	w.Run("apply").Expect(3, record.Blocked, "prod")
	w.ExpectLeft(prod.Router)
}

func TestTheSnapshotsOfANeighboursVolumeAndOfAnImageStay(t *testing.T) {
	w := New(t)
	blue, green := w.Tagged("blue", stage.Layout{Workers: 1, Disk: stage.RootVolume}), w.Tagged("green", stage.Layout{Workers: 1, CIDR: "10.4.0.0/24"})
	moved := blue.Builder.Volume(stage.TagLabel("postgres", "cluster=blue"))
	w.Attach(moved, green.Workers[0])
	copies := []inventory.Ref{
		green.Builder.VolumeSnapshot(stage.Named("nightly"), moved), green.Builder.Backup(stage.Named("weekly"), moved, false),
		green.Builder.VolumeSnapshot(stage.Named("snapshot for golden"), blue.Workers[0].Root),
	}
	blue.Declared.Volumes = spec.Delete
	w.Declare(blue, green)
	w.Remove("blue")
	w.Run("apply").Expect(0, record.Deleted, "blue")
	w.ExpectNoWritesTo(copies...)
}

func TestTheKeepListOfAClusterThatAnotherFleetReleasedCounts(t *testing.T) {
	w := New(t)
	prod, next := w.Kops("prod", stage.Layout{Workers: 1}), Declaration(w.Kops("next", stage.Layout{Workers: 1}))
	volume := prod.Claim("db", prod.Workers[0])
	prod.Declared.Volumes, next.Spec.OpenStack.Keep, next.Spec.OnRemove = spec.Delete, []string{volume.ID}, spec.OnRemoveRelease
	w.Commit("West", gittest.Files{
		"west/unmoor.yaml": "apiVersion: unmoor.dev/v1\nkind: Fleet\nmetadata: {name: west}\n", "west/" + Path("next"): string(spec.Marshal(next)),
	})
	w.Declare(prod, w.Bystander())
	w.Commit("Release", gittest.Files{"west/" + Path("next"): gittest.Gone})
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectLeft(volume)
}

func TestAStrangersEmptySubnetKeepsItsGatewayUntilItIsUnplugged(t *testing.T) {
	w := New(t)
	prod, team := w.Kops("prod", stage.Layout{Workers: 1}), w.As("team")
	lan := team.LAN("lan", "10.9.0.0/24")
	gateway := team.Interface(prod.Router, lan)
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	for range 2 {
		w.Run("apply").Expect(3, record.Blocked, "prod")
	}
	w.ExpectLeft(gateway, prod.Router)

	w.byHand(stage.Neutron, "PUT", map[string]any{"subnet_id": lan.ID}, "routers", prod.Router.ID, "remove_router_interface")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectGone(prod.Router)
}

func TestAMarkedNetworkKeepsTheClustersRouterAsItsWayOut(t *testing.T) {
	w := New(t)
	prod, team := w.Kops("prod", stage.Layout{Workers: 1}), w.As("team")
	lan := team.LAN("lan", "10.9.0.0/24")
	gateway := team.Interface(prod.Router, lan)
	team.Tag(lan.Network, inventory.KeepMark)
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectLeft(gateway, prod.Router)
}

func TestAnExpiryThatKeepsEverythingEndsAsReleased(t *testing.T) {
	w := New(t)
	expired, next := w.Kops("pr-7", stage.Layout{Workers: 1}), w.Kops("next", stage.Layout{Workers: 1})
	next.Declared.Keep = []string{expired.Workers[0].Name}
	w.Declare(next)
	w.Commit("Expire", Fleet("{gracePeriod: 0s, drift: {expire: [{cloud: "+CloudName+", name: 'pr-*', after: 1s}]}}"))
	time.Sleep(2 * time.Second) // Clouds tell the time in seconds.
	var states []record.State
	for range 2 {
		for _, cleanup := range w.Run("apply").Report.Cleanups {
			states = append(states, cleanup.State)
		}
	}
	if !slices.Contains(states, record.Released) || slices.Contains(states, record.Deleted) {
		t.Errorf("the cleanup was %v, want released", states)
	}
	w.ExpectLeft(expired.Workers[0].Ref)
}

func TestAContainerThatStaysKeepsItsSegments(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 1})
	prod.Declared.Volumes = spec.Delete
	prod.Builder.Container(stage.Named("archive"), "big")
	segments := prod.Builder.Container(stage.TagLabel("archive_segments", "cluster=prod"), "big/1")
	w.Declare(prod, w.Bystander())
	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectLeft(segments)
}

func TestCopiesOfAnEtcdVolumeAreData(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{ControlPlane: 1})
	var copies []inventory.Ref
	for _, name := range []string{"copy-of-a.etcd-main.prod", "Copy of a.etcd-main.prod", "backup.a.etcd-main.prod", "a.etcd-main.prod"} {
		copies = append(copies, w.As("operator").Volume(stage.TagLabel(name, "KubernetesCluster=prod", "k8s.io/etcd/main=a/a")))
	}
	w.Declare(prod, w.Bystander())
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectRemoved(before, "prod")
	w.ExpectLeft(copies...)
}

func TestATaggedAddressGoesWithANodeOnlyIfItNamesIt(t *testing.T) {
	w := New(t)
	prod := w.Tagged("prod", stage.Layout{Workers: 3})
	shared, own := stage.TagLabel("", "cluster=prod"), stage.TagLabel("", "cluster=prod")
	own.Description = prod.Workers[2].Name
	failedOver, itsOwn := prod.Builder.FloatingIP(shared, prod.Workers[1].Port), prod.Builder.FloatingIP(own, prod.Workers[2].Port)
	declared := Declaration(prod)
	for _, worker := range prod.Workers {
		declared.Spec.Nodes = append(declared.Spec.Nodes, spec.Node{Name: worker.Name})
	}
	w.Write(declared)
	w.Run("apply")

	declared.Spec.Nodes = declared.Spec.Nodes[:1]
	w.Write(declared)
	w.Run("apply")
	w.ExpectGone(prod.Workers[1].Ref, itsOwn.Ref)
	w.ExpectLeft(failedOver.Ref)
}

func TestAnothersVolumeKeepsTheCopiesThatHaveTheClustersMarker(t *testing.T) {
	w := New(t)
	w.SimCloud.SetClockOffset(-48 * time.Hour)
	volume := w.As("team").Volume(stage.Named("warehouse"))
	w.SimCloud.SetClockOffset(0)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.Attach(volume, prod.Workers[0])
	snapshot := prod.ClaimSnapshot(volume, true)
	backup := prod.Builder.Backup(stage.Label{Name: "snapshot-77aa", Metadata: map[string]string{owner.CSIClusterKey: "prod"}}, volume, false)
	prod.Declared.Volumes = spec.Delete
	w.declareAndRemove(Declaration(prod))

	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", record.ActionKeep, volume, snapshot, backup)
	w.ExpectNoWritesTo(snapshot, backup)
}
