package soak

import (
	"sync"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/volumeattach"
	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/ports"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Each case here fails when one guard of its rule is switched off.

func fixedCases(t *testing.T, cases map[string]func(*world)) {
	t.Parallel()
	for name, play := range cases {
		t.Run(name, func(t *testing.T) { fixed(t, play) })
	}
}

// spared is the case of a cluster that outlives what is done to its file.
func spared(onRemove spec.OnRemove, edit func(*world, *cluster)) func(*world) {
	return func(w *world) {
		prod := w.add(w.Kops("prod", oneWorker))
		prod.onRemove = onRemove
		w.begin(prod)
		edit(w, prod)
		w.expectUntouched(disturbance{})
		w.wait(prod)
		w.expectUntouched(disturbance{})
	}
}

func removeIt(w *world, c *cluster) { w.remove(c) }

func TestRule1GitRemovedIt(t *testing.T) {
	fixedCases(t, map[string]func(*world){
		"a broken commit":     spared(spec.OnRemovePurge, (*world).breakAndRepair),
		"a file out of paths": spared("", (*world).misplace),
		"a protected cluster": spared(spec.OnRemoveHold, removeIt),
		"a released cluster":  spared(spec.OnRemoveRelease, removeIt),
		"a revert": spared("", func(w *world, c *cluster) {
			w.remove(c)
			w.expectUntouched(disturbance{})
			w.revert(c)
		}),
		"rewritten history": spared("", func(w *world, _ *cluster) {
			w.expectUntouched(disturbance{})
			w.branch = newBranch()
			w.begin()
		}),
		"a removal that only the ledger has": func(w *world) {
			w.Kops("prod", oneWorker)
			w.begin()
			location := &spec.OpenStack{Cloud: cloudName, Provisioner: spec.Kops}
			longAgo := time.Now().Add(-2 * gracePeriod)
			w.forge(record.Removal{
				ID: "forged", Cluster: "prod", State: record.Deleting, FirstReported: longAgo, Started: longAgo,
				Declaration: spec.Declaration{Cluster: spec.Cluster{Metadata: spec.Metadata{Name: "prod"}, Spec: spec.ClusterSpec{OpenStack: location}}.WithDefaults()},
			})
			w.expectUntouched(disturbance{})
		},
	})
}

func TestRule2ItIsProvablyTheClusters(t *testing.T) {
	fixedCases(t, map[string]func(*world){
		"parts of markers": func(w *world) {
			w.buildOffice()
			prod := w.add(w.Kops("prod", stage.Layout{Workers: 1, Subnet: w.office}))
			w.Kops("prod-2", stage.Layout{})
			w.lookalikes(prod)
			w.neighbour(prod)
			w.retire(record.Deleted, prod)
		},
		"one of two tags": func(w *world) {
			prod := w.add(w.Tagged("prod", oneWorker, "cluster=prod", "fleet=east"))
			w.operator.Network(stage.TagLabel("west", "cluster=prod"))
			w.operator.Network(stage.TagLabel("east", "fleet=east"))
			w.retire(record.Deleted, prod)
		},
		"the stock name": func(w *world) {
			w.buildOffice()
			stock := w.add(w.Kops(stage.StockName, oneWorker))
			stock.Declared.Volumes = spec.Delete
			w.lookalikes(stock)
			w.retire(record.Deleted, stock)
		},
		"a member that is another's": func(w *world) {
			w.buildOffice()
			prod := w.add(w.Kops("prod", stage.Layout{Workers: 1, Subnet: w.office}))
			members := []stage.Port{prod.Workers[0].Port, w.operator.Port(stage.PortSpec{Label: stage.Named("legacy"), Subnet: w.office})}
			w.operator.LoadBalancer(stage.BalancerSpec{Label: stage.Named("front"), Subnet: w.office, Listeners: []stage.Listener{{Name: "web", Port: 80, Members: members}}})
			w.retire(record.Deleted, prod)
		},
		"ports on its network that are named or bound": func(w *world) {
			prod := w.add(w.Kops("prod", oneWorker))
			w.operator.Port(stage.PortSpec{Label: stage.Named("virtual address"), Subnet: prod.Subnet})
			w.check(ports.Create(w.t.Context(), w.Client(stage.Neutron), ports.CreateOpts{NetworkID: prod.Subnet.Network.ID, DeviceID: "appliance"}).Err)
			w.operator.DependOn(prod.WayOut()...)
			w.retire(record.Blocked, prod)
		},
		"another project's network": func(w *world) {
			namesake := w.add(&stage.Cluster{Name: "public", Declared: spec.OpenStack{Provisioner: spec.Gardener}})
			w.retire(record.Released, namesake)
			if claimed := w.recordOf("public").Resources; len(claimed) > 0 {
				w.fail("the external network is not the cluster's", claimed[0].Why)
			}
		},
		"entries added to the ledger": func(w *world) {
			w.buildOffice()
			prod := w.add(w.Kops("prod", oneWorker))
			w.operator.FloatingIP(stage.Label{}, stage.Port{})
			w.operator.SecurityGroup(stage.Named("ssh"))
			w.operator.Volume(stage.Named("backups"))
			w.operator.LoadBalancer(stage.BalancerSpec{Label: stage.Named("front"), Subnet: w.office})
			w.doom(prod)
			r := w.recordOf("prod")
			for _, thing := range where(w.Record(), func(t stage.Thing) bool { return t.Owners[0] == w.operator.Owner }) {
				r.Resources = append(r.Resources, record.Entry{Ref: thing.Ref, Action: record.ActionDelete, Outcome: record.OutcomePending})
			}
			w.forge(r)
			w.finish()
		},
	})
}

func TestRule3NobodyElseNeedsIt(t *testing.T) {
	fixedCases(t, map[string]func(*world){
		"a rename that only the cloud shows": func(w *world) {
			spared("", (*world).repoint)(w)
			w.expectState(record.Released, w.clusters...)
		},
		"a rename of a cluster that has since gone": spared("", func(w *world, c *cluster) {
			c.onRemove = spec.OnRemoveHold
			w.rename(c)
			w.remove(c)
		}),
		"what a declared cluster also claims": func(w *world) {
			prod, staging := w.add(w.Tagged("prod", oneWorker)), w.add(w.Tagged("staging", stage.Layout{}))
			staging.Builder.DependOn(prod.Builder.SecurityGroup(stage.Label{Name: "both", Tags: []string{"cluster=prod", "cluster=staging"}}))
			w.retire(record.Deleted, prod)
		},
		"what a held cluster also claims": func(w *world) {
			prod, staging := w.add(w.Tagged("prod", oneWorker)), w.add(w.Tagged("staging", stage.Layout{}))
			staging.Builder.DependOn(prod.Builder.SecurityGroup(stage.Label{Name: "both", Tags: []string{"cluster=prod", "cluster=staging"}}))
			w.begin(prod, staging)
			w.misplace(staging)
			w.remove(prod)
			w.comeDue()
			w.finish()
		},
		"a stranger's way out": func(w *world) {
			prod := w.add(w.Kops("prod", oneWorker))
			w.operator.Server(stage.ServerSpec{Label: stage.Named("db"), Subnet: prod.Subnet})
			w.operator.DependOn(prod.WayOut()...)
			w.retire(record.Blocked, prod)
		},
		"a stranger in a stack": func(w *world) {
			prod := w.add(w.Stack("prod", stage.StackLayout{Workers: 1}))
			w.operator.Server(stage.ServerSpec{Label: stage.Named("db"), Subnet: prod.Subnet})
			w.operator.DependOn(append(prod.WayOut(), prod.Root)...)
			w.retire(record.Blocked, prod)
		},
		"a stranger's rule and key": func(w *world) {
			w.buildOffice()
			prod := w.add(w.Kops("prod", oneWorker))
			bastion, key := prod.Builder.SecurityGroup(stage.Named("bastion.prod")), w.made(prod, inventory.KeyPair)[0]
			w.Allow(w.operator.SecurityGroup(stage.Named("db")), bastion, 22)
			w.operator.Server(stage.ServerSpec{Label: stage.Named("db"), Subnet: w.office, KeyPair: key})
			w.operator.DependOn(key) // The rule only goes with the group.
			w.retire(record.Blocked, prod)
		},
	})
}

// keeping is the case of a cluster with a worker, to which something that must stay is added.
func keeping(add func(*world, *cluster)) func(*world) {
	return func(w *world) {
		prod := w.add(w.Kops("prod", stage.Layout{Workers: 1, Disk: stage.SurvivingRoot}))
		add(w, prod)
		w.expectPolicies(prod)
		w.retire(record.Deleted, prod)
	}
}

// attach is Attach with a say in delete_on_termination.
func (w *world) attach(volume inventory.Ref, server stage.Server, diesWithIt bool) {
	w.check(w.Err())
	nova := *w.Client(stage.Nova)
	nova.Microversion = "2.79"
	w.check(volumeattach.Create(w.t.Context(), &nova, server.ID, volumeattach.CreateOpts{VolumeID: volume.ID, DeleteOnTermination: diesWithIt}).Err)
}

func TestRule4ItIsNotAKeepsake(t *testing.T) {
	fixedCases(t, map[string]func(*world){
		"data":                       keeping(func(_ *world, c *cluster) { c.ClaimSnapshot(c.Claim("orders", c.Workers[0]), false) }),
		"data that dies with a node": keeping(func(w *world, c *cluster) { w.attach(c.Claim("orders", stage.Server{}), c.Workers[0], true) }),
		"the keep list": keeping(func(w *world, c *cluster) {
			c.Declared.Keep = []string{c.Workers[0].Root.ID}
			w.Expect(stage.Stays, c.Workers[0].Root)
		}),
		"a keep marker": keeping(func(_ *world, c *cluster) {
			c.Builder.Fated(stage.Stays).Volume(stage.Label{Metadata: map[string]string{"KubernetesCluster": "prod", "janitor.capi.azimuth-cloud.com/keep": "true"}})
		}),
		"floatingIPs: keep": keeping(func(_ *world, c *cluster) {
			c.Declared.FloatingIPs = spec.Keep
			c.Service(stage.Service{Name: "web"})
		}),
		"an unmarked address": keeping(func(w *world, c *cluster) { w.operator.FloatingIP(stage.Label{}, c.Workers[0].Port) }),
		"an address older than its load balancer": keeping(func(w *world, c *cluster) {
			address := w.reserve(c.Builder, "Floating IP for Kubernetes external service default/web from cluster prod")
			c.Service(stage.Service{Name: "web", Cluster: "prod", Address: address})
		}),
		"a borrowed network": func(w *world) {
			w.retire(record.Deleted, w.add(w.Kops("prod", stage.Layout{Workers: 1, Subnet: w.operator.LAN("spare", w.freshRange())})))
		},
		"a keepsake in a stack": func(w *world) {
			prod := w.add(w.Stack("prod", stage.StackLayout{Volume: true}))
			prod.Declared.Keep = []string{w.made(prod, inventory.Volume)[0].ID}
			w.doom(prod)
			w.expectUntouched(disturbance{})
			w.expectState(record.Held, prod)
		},
	})
}

// due is the case of a cluster whose removal has come due, and then goes.
func due(play func(*world, *cluster)) func(*world) {
	return func(w *world) {
		prod := w.add(w.Kops("prod", oneWorker))
		w.doom(prod)
		play(w, prod)
		w.finish()
	}
}

func TestRule5TheListingsAreCompleteAndFresh(t *testing.T) {
	fixedCases(t, map[string]func(*world){
		"a failed listing": due(func(w *world, _ *cluster) {
			for _, path := range listings {
				w.expectUntouched(disturbance{about: "an outage of " + path, outage: path})
			}
		}),
		"a cell that is down": due(func(w *world, c *cluster) {
			w.expectUntouched(disturbance{cloud: cloud.Faults{DownCell: []string{c.Workers[0].ID}}})
		}),
		"a plan that cannot be pushed": due(func(w *world, _ *cluster) { w.expectUntouched(disturbance{refusedPush: true}) }),
		"a revert while the cloud is listed": due(func(w *world, c *cluster) {
			w.expectUntouched(disturbance{meanwhile: sync.OnceFunc(func() {
				c.declared, c.removed = true, time.Time{}
				w.check(w.branch.commit("Declare it again", files{c.path: c.file()}))
			})})
		}),
		"a stranger who comes during a slow push": due(func(w *world, c *cluster) {
			w.journal.meanwhile = sync.OnceFunc(func() {
				w.operator.Server(stage.ServerSpec{Label: stage.Named("db"), Subnet: c.Subnet})
				w.operator.DependOn(c.WayOut()...)
				w.before = w.Snapshot()
				time.Sleep(80 * time.Second)
			})
			w.apply(disturbance{})
		}),
	})
}
