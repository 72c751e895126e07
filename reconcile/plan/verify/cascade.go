package verify

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// Taken is a resource that a step would delete, and the snapshot that has it.
type Taken struct {
	Resource *inventory.Resource
	In       *owner.Snapshot
}

// cascade collects what goes with a delete.
type cascade struct {
	input Input
	all   []Taken
	seen  map[inventory.Ref]bool
	// spared is the volumes and ports that an earlier step stops from dying with their server, and marked those that it hides from the janitor.
	spared, marked map[inventory.Ref]bool
}

// takenBy returns all that a step would delete.
func takenBy(step *order.Step, in Input) []Taken {
	c := &cascade{input: in, seen: map[inventory.Ref]bool{}, spared: map[inventory.Ref]bool{}, marked: map[inventory.Ref]bool{}}
	for _, before := range step.After {
		if before.Verb == inventory.Spare {
			c.spared[before.Target.Ref] = true
		}
		if before.Verb == inventory.Mark && before.Tag == owner.JanitorKeepMark {
			c.marked[before.Target.Ref] = true
		}
	}
	switch step.Verb {
	case inventory.Delete:
		c.add(in.Snapshots[step.System], step.Target)
	case inventory.Shrink:
		c.add(in.Snapshots[step.System], step.Other)
	}
	return c.all
}

func (c *cascade) add(s *owner.Snapshot, resources ...*inventory.Resource) {
	for _, r := range resources {
		if c.seen[r.Ref] {
			continue
		}
		c.seen[r.Ref], c.all = true, append(c.all, Taken{r, s})
		for _, edge := range s.In(r) {
			forwards := edge.Rel == inventory.PointsAt && edge.Other.Kind == inventory.PortForwarding
			if forwards || edge.Rel == inventory.PartOf || edge.Rel == inventory.DiesWith && !c.spared[edge.Other.Ref] {
				c.add(s, edge.Other)
			}
		}
		for _, edge := range s.Out(r) {
			// A port that is only blocked is to go in the end anyway.
			byNova := r.Kind == inventory.Server && owner.MayDieWithServer(edge.Other) && !c.spared[edge.Other.Ref] && c.isKept(edge.Other)
			if byNova || edge.Rel == inventory.Made && !c.hasAnotherOwner(s, edge.Other) {
				c.add(s, edge.Other)
			}
		}
		c.addByController(s, r)
	}
}

func (c *cascade) isKept(r *inventory.Resource) bool {
	return slices.ContainsFunc(c.input.Removal.Resources, func(e record.Entry) bool { return e.Ref == r.Ref && e.Outcome == record.OutcomeKept })
}

// hasAnotherOwner is true of a Kubernetes object that the garbage collector leaves, since one of its owners stays.
func (c *cascade) hasAnotherOwner(s *owner.Snapshot, r *inventory.Resource) bool {
	return r.Object != nil && slices.ContainsFunc(s.In(r), func(edge inventory.Edge) bool { return edge.Rel == inventory.Made && !c.seen[edge.Other.Ref] })
}

// addByController adds what a controller deletes in its turn, which no link shows.
func (c *cascade) addByController(s *owner.Snapshot, r *inventory.Resource) {
	switch r.Kind {
	case inventory.Namespace:
		c.add(s, s.InNamespace(r.Name)...)
	case inventory.ManagedCluster:
		c.add(s, inventory.Only(s.InNamespace(r.Name), inventory.AddOn)...)
		c.add(s, lists.Where(inventory.Only(s.InNamespace(r.Name), inventory.Work), func(work *inventory.Resource) bool { return owner.ManagedClusterOf(work) == r.Name })...)
	case inventory.MagnumCluster:
		c.add(s, lists.Where(s.OfKind(inventory.LoadBalancer), func(balancer *inventory.Resource) bool {
			return strings.HasSuffix(balancer.Description, " "+r.ID)
		})...)
	case inventory.CAPIObject, inventory.CAPICluster:
		address, inCloud := owner.CloudSide.Address(c.input.Removal.Declaration.Cluster.Spec)
		if cloud := c.input.Snapshots[address]; inCloud && cloud.Listed() && r.Object.CAPI != nil {
			c.addByProvider(cloud, s, r)
		}
	}
}
