package soak

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/routers"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestWhatOnlyLooksLikeTheClustersStays(t *testing.T) {
	fixedCases(t, map[string]func(*world){
		"a load balancer that reaches its member through the cluster's subnet": func(w *world) {
			prod := w.add(w.Kops("prod", oneWorker))
			remote := stage.Listener{Name: "sql", Port: 5432, Members: []stage.Port{{Address: "192.0.2.7", Subnet: prod.Subnet}}}
			w.operator.LoadBalancer(stage.BalancerSpec{Label: stage.Named("orders-db"), Subnet: prod.Subnet, Listeners: []stage.Listener{remote}})
			w.operator.DependOn(prod.WayOut()...)
			w.retire(record.Blocked, prod)
		},
		"a guest's memberless load balancer on its subnet": func(w *world) {
			prod := w.add(w.Kops("prod", oneWorker))
			guest := w.Kops("guest", stage.Layout{Workers: 1, Subnet: prod.Subnet})
			guest.Service(stage.Service{Name: "idle", NoMembers: true})
			guest.Builder.DependOn(prod.WayOut()...)
			w.retire(record.Blocked, prod)
		},
		"the claims of a neighbour whose volume driver has the same name": func(w *world) {
			prod, other := w.add(w.Kops("prod", oneWorker)), w.Kops("other", oneWorker)
			prod.Declared.Volumes, other.VolumeOwner = spec.Delete, "prod"
			other.Claim("attached", other.Workers[0])
			other.Claim("detached", stage.Server{})
			w.retire(record.Deleted, prod)
		},
		"the certificate of a load balancer that is kept": func(w *world) {
			w.buildOffice()
			prod := w.add(w.Kops("prod", stage.Layout{Workers: 1, Subnet: w.office}))
			balancer := prod.Ingress(stage.Service{Name: "shop", Cluster: "prod", Internal: true}, "tls")
			prod.Declared.Keep = []string{balancer.ID}
			w.doom(prod)
			w.pass(disturbance{}, (*reconcile.Pass).Apply)
			if _, stays := w.look()[w.made(prod, inventory.Secret)[0]]; !stays {
				w.fail("a kept load balancer keeps its certificate")
			}
		},
		"a network of the same name": func(w *world) {
			w.buildOffice()
			w.operator.LAN("prod", w.freshRange())
			w.retire(record.Deleted, w.add(w.Kops("prod", stage.Layout{Workers: 1, Subnet: w.office})))
		},
		"a borrowed subnet whose name ends as kops's would": func(w *world) {
			host := w.CAPO("fleet", "eu.prod", stage.Layout{})
			w.retire(record.Deleted, w.add(w.Kops("prod", stage.Layout{Workers: 1, Subnet: host.Subnet})))
		},
		"the idle key pair of a-b, beside a.b": func(w *world) {
			w.Kops("a-b", stage.Layout{})
			w.retire(record.Deleted, w.add(w.Kops("a.b", oneWorker)))
		},
		"a server in the workers' group of Cluster API": func(w *world) {
			prod := w.add(w.CAPO("fleet", "prod", oneWorker))
			groups := w.made(prod, inventory.SecurityGroup)
			port := w.operator.Port(stage.PortSpec{Label: stage.Named("db-0"), Subnet: prod.Subnet, Groups: groups})
			w.operator.Server(stage.ServerSpec{Label: stage.Named("db"), Port: port})
			w.operator.DependOn(append(prod.WayOut(), groups...)...)
			w.retire(record.Blocked, prod)
		},
	})
}

func TestADeclaredNeighbourKeepsOnlyWhatItNeeds(t *testing.T) {
	fixedCases(t, map[string]func(*world){
		"a-b and the key pair of a.b": func(w *world) {
			w.add(w.Kops("a-b", oneWorker))
			w.retire(record.Deleted, w.add(w.Kops("a.b", oneWorker)))
		},
		"the router that a cluster is plugged into": func(w *world) {
			host := w.add(w.Kops("host", oneWorker))
			guest := w.add(w.Gardener("garden", "guest", stage.Layout{Workers: 1, Router: host.Router, CIDR: w.freshRange()}))
			guest.PodRoutes(96)
			w.retire(record.Deleted, guest)
		},
		"the network in which a cluster made its subnet": func(w *world) {
			host := w.add(w.Kops("host", oneWorker))
			w.retire(record.Deleted, w.add(w.Gardener("garden", "guest", stage.Layout{Workers: 1, Network: host.Subnet.Network, CIDR: w.freshRange()})))
		},
		"a guest's nameless subport": func(w *world) {
			host := w.add(w.Kops("host", stage.Layout{}))
			guest := w.add(w.Tagged("guest", stage.Layout{Subnet: host.Subnet}))
			w.trunk(guest)
			w.retire(record.Deleted, guest)
		},
		"the router of a-b, on whose subnet a.b lives": func(w *world) {
			host := w.Kops("a-b", stage.Layout{})
			w.retire(record.Deleted, w.add(w.Kops("a.b", stage.Layout{Workers: 1, Subnet: host.Subnet})))
		},
		"the router of a guest whose ports have gone": func(w *world) {
			host := w.add(w.Kops("host", stage.Layout{}))
			guest := w.add(w.Kops("guest", stage.Layout{Workers: 1, Router: host.Router, CIDR: w.freshRange()}))
			w.doom(guest)
			w.apply(disturbance{outage: "/remove_router_interface"})
			w.finish()
		},
		"a Service of the same name": func(w *world) {
			other, prod := w.add(w.Kops("other", oneWorker)), w.add(w.Kops("prod", oneWorker))
			other.Service(stage.Service{Name: "web"})
			prod.Service(stage.Service{Name: "web", Group: true})
			w.doom(prod)
			w.apply(disturbance{cloud: cloud.Faults{Forbidden: ids(w.made(prod, inventory.SecurityGroup))}})
			w.finish()
		},
		"a guest's load balancer on its subnet": func(w *world) {
			host := w.add(w.Kops("host", stage.Layout{}))
			guest := w.add(w.Kops("guest", stage.Layout{Workers: 1, Subnet: host.Subnet}))
			lb := guest.Service(stage.Service{Name: "web"})
			w.doom(guest)
			w.apply(disturbance{cloud: cloud.Faults{Forbidden: []string{lb.ID}}})
			w.finish()
		},
	})
}

func ids(refs []inventory.Ref) (ids []string) {
	for _, ref := range refs {
		ids = append(ids, ref.ID)
	}
	return ids
}

func TestARouterThatIsNobodysGatewayGoes(t *testing.T) {
	fixed(t, func(w *world) {
		w.buildOffice()
		w.operator.Server(stage.ServerSpec{Label: stage.Named("db"), Subnet: w.office})
		prod := w.add(w.Kops("prod", oneWorker))
		uplink := prod.Builder.Port(stage.PortSpec{Subnet: w.office})
		w.check(routers.AddInterface(w.t.Context(), w.Client(stage.Neutron), prod.Router.ID, routers.AddInterfaceOpts{PortID: uplink.ID}).Err)
		w.doom(prod)
		w.pass(disturbance{}, (*reconcile.Pass).Apply)
		w.expectState(record.Deleted, prod)
	})
}

func TestAKeptNetworkKeepsItsWayOut(t *testing.T) {
	fixed(t, keeping(func(w *world, c *cluster) {
		c.Declared.Keep = []string{c.Subnet.Network.ID}
		w.Expect(stage.Stays, c.WayOut()...)
	}))
}

func TestKeepingABorrowedNetworkDoesNotKeepTheClustersSubnetInIt(t *testing.T) {
	fixed(t, func(w *world) {
		network := w.operator.Network(stage.Named("lent"))
		prod := w.add(w.Kops("prod", stage.Layout{Network: network}))
		prod.Declared.Keep = []string{network.ID}
		w.retire(record.Deleted, prod)
	})
}

func TestAKeepListCountsWhileItsClusterIsHeldOrReleased(t *testing.T) {
	for _, onRemove := range []spec.OnRemove{spec.OnRemoveHold, spec.OnRemoveRelease} {
		t.Run(string(onRemove), func(t *testing.T) {
			fixed(t, func(w *world) {
				prod, other := w.add(w.Kops("prod", stage.Layout{API: true})), w.add(w.Kops("other", oneWorker))
				other.onRemove, other.Declared.Keep = onRemove, []string{prod.API.Address.Address}
				w.Expect(stage.Stays, prod.API.Address.Ref)
				w.begin(prod, other)
				w.remove(prod, other)
				w.apply(disturbance{})
				w.wait(nil)
				w.finish()
			})
		})
	}
}

func TestManyPlansArePushedInBatchesAndNoClusterIsForgottenBeforeItsOwn(t *testing.T) {
	fixed(t, func(w *world) {
		const clusters, plansPerPush = 40, 32
		for range clusters {
			w.add(w.Tagged(w.name("c"), stage.Layout{})).onRemove = spec.OnRemovePurge
		}
		w.begin(w.clusters...)
		w.apply(disturbance{})
		w.remove(w.clusters...)
		w.finish()
		forgotten := 0
		for _, update := range w.journal.saves {
			if plans := where(update.Removals, func(r record.Removal) bool { return r.State == record.Deleting }); len(plans) > plansPerPush {
				w.fail("a push has too many plans", update.Summary)
			}
			for _, name := range update.Forget {
				if forgotten++; !slices.ContainsFunc(update.Removals, func(r record.Removal) bool { return r.Cluster == name }) {
					w.fail("a cluster's record must go with the push that has its removal", name)
				}
			}
		}
		if forgotten != clusters {
			w.fail("each cluster's record must be dropped once", fmt.Sprint(forgotten))
		}
	})
}

func TestTwoRemovedClustersTakeWhatTheyShared(t *testing.T) {
	fixed(t, func(w *world) {
		host := w.add(w.Kops("host", oneWorker))
		guest := w.add(w.Kops("guest", stage.Layout{Workers: 1, Subnet: host.Subnet}))
		guest.Builder.DependOn(host.WayOut()...)
		guest.Share(host.Service(stage.Service{Name: "web", Editable: true}), stage.Service{Name: "mail", Port: 25})
		w.retire(record.Deleted, host, guest)
	})
}

func TestAGuestsLoadBalancerIsNotTakenForItsHosts(t *testing.T) {
	fixed(t, func(w *world) {
		host := w.add(w.Kops("host", oneWorker))
		guest := w.add(w.Kops("guest", stage.Layout{Workers: 1, Subnet: host.Subnet}))
		guest.Builder.DependOn(host.WayOut()...)
		guest.Service(stage.Service{Name: "web", Cluster: "guest"})
		w.retire(record.Blocked, host)
	})
}

func TestAHeldNeighboursPlanIsBroughtUpToDateInTheSamePass(t *testing.T) {
	fixed(t, func(w *world) {
		host := w.add(w.Kops("host", oneWorker))
		guest := w.add(w.Kops("guest", stage.Layout{Workers: 1, Subnet: host.Subnet}))
		w.begin(host, guest)
		w.misplace(host)
		w.remove(guest)
		w.comeDue()
		w.finish()
	})
}

func TestAVolumeThatCinderFailedToDeleteIsNamedAndNotAskedForAgain(t *testing.T) {
	fixed(t, func(w *world) {
		prod := w.add(w.Tagged("prod", stage.Layout{}))
		prod.Declared.Volumes = spec.Delete
		volume := prod.Builder.Volume(stage.TagLabel("scratch", prod.Declared.Tags...))
		w.check(w.sim.SetStatus(volume.ID, "error_deleting"))
		w.doom(prod)
		for _, write := range w.apply(disturbance{}).writes {
			if strings.HasPrefix(write, http.MethodDelete) && strings.Contains(write, volume.ID) {
				w.fail("Cinder refuses a second delete", write)
			}
		}
		if r := w.recordOf("prod"); r.State != record.Failed || !strings.Contains(r.Summary, "scratch") {
			w.fail("the removal must fail and name the volume", r.Summary)
		}
		w.resetVolumes()
		w.finish()
	})
}
