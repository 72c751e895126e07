package soak

import (
	"os"
	"slices"
	"strings"
	"time"

	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
)

const hubContext = "hub"

// registration is a cluster's ManagedCluster, and what others have in its namespace.
type registration struct {
	name string
	// before is all that the hub had under that name, and stays what must outlast the cluster.
	before, stays []string
	pruned        bool
}

// openHub starts the hub, when a case first needs one.
func (w *world) openHub() {
	if w.hub != nil {
		return
	}
	w.hubServer = simhub.New(simhub.Options{})
	w.check(os.WriteFile(w.kubeconfig, w.hubServer.Kubeconfig(hubContext), 0o600))
	var err error
	w.hub, err = hubstage.New(w.hubServer.Config())
	w.check(err)
	w.hub.Resync = time.Minute // A case lasts hours on its own clock.
}

func (w *world) closeHub() {
	if w.hub != nil {
		w.check(w.hub.Close())
		w.hubServer.Close()
	}
}

func (w *world) onHub(name string) []string {
	left, err := w.hub.Left(w.t.Context(), name)
	w.check(err)
	return left
}

// register puts a cluster on the hub. Its namespace may hold something of another's, or be marked to keep.
func (w *world) register(c *cluster) {
	w.openHub()
	const longest = 50 // The name must fit a label.
	dashed := strings.ReplaceAll(c.Name, ".", "-")
	ctx, name := w.t.Context(), w.name(dashed[:min(len(dashed), longest)]+"-edge")
	managed := hubstage.Cluster{Name: name, Works: []hubstage.Work{{Name: "app"}}, AddOns: []hubstage.AddOn{{Name: "metrics", Registers: w.oneIn(2)}}}
	w.check(w.hub.AddCluster(ctx, managed))
	_, err := w.hub.PlayOCM(managed)
	w.check(err)
	time.Sleep(time.Second) // The controllers add their finalizers and works.
	own, namespace := w.onHub(name), hubstage.Key{Kind: hubstage.Namespace, Name: name}

	guest := pick(w.dice, "nothing else", "nothing else", "a ConfigMap", "a Cluster", "a keep label")
	switch guest {
	case "a ConfigMap":
		_, err = w.hub.Create(ctx, hubstage.Object{Key: hubstage.Key{Kind: hubstage.ConfigMap, Namespace: name, Name: "runbook"}})
	case "a Cluster":
		err = w.hub.AddCAPI(ctx, hubstage.CAPI{Namespace: name, Name: "lodger", Workers: []hubstage.Machine{{Name: "lodger-1"}}})
	case "a keep label":
		_, err = w.hub.Patch(ctx, namespace, hubstage.Fields{"metadata": hubstage.Fields{"labels": hubstage.Fields{"unmoor-keep": "true"}}})
	}
	w.check(err)
	c.onHub = &registration{name: name, before: w.onHub(name)}
	if guest != "nothing else" {
		c.onHub.stays = where(c.onHub.before, func(line string) bool { return line == namespace.String() || !slices.Contains(own, line) })
	}
	w.tell("  %s is ManagedCluster %s, whose namespace has %s", c.Name, name, guest)
}

// prune deletes a removed cluster's ManagedCluster, as Flux does at the merge.
func (w *world) prune(c *cluster) {
	w.check(w.hub.Delete(w.t.Context(), hubstage.Key{Kind: hubstage.ManagedCluster, Name: c.onHub.name}))
	c.onHub.pruned = true
	w.tell("the ManagedCluster of %s is pruned", c.Name)
}

// expectHub checks that the hub has all that must stay and, if the removals are over, no more.
func (w *world) expectHub(over bool) {
	w.t.Helper()
	for _, c := range where(w.clusters, func(c *cluster) bool { return c.onHub != nil }) {
		want, left := c.onHub.before, w.onHub(c.onHub.name)
		if w.hasGone(c.Name) || c.onHub.pruned {
			want = c.onHub.stays
		}
		if lost := where(want, func(line string) bool { return !slices.Contains(left, line) }); len(lost) > 0 {
			w.fail("nothing of another owner may be deleted on the hub", lost...)
		}
		// The hub leaves the lease in a namespace that stays.
		more := where(left, func(line string) bool {
			return !slices.Contains(want, line) && (len(want) == 0 || !strings.HasPrefix(line, "Lease "))
		})
		if over && w.hasGone(c.Name) && len(more) > 0 && w.recordOf(c.alias).State != record.Blocked {
			w.fail("once faults end, the cluster must have left the hub", more...)
		}
	}
}
