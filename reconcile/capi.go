package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const capiClusterLabel = "cluster.x-k8s.io/cluster-name"

// attributeCAPI finds a Cluster and its descendants, by owner reference and by label.
func attributeCAPI(p *picture, ref spec.CAPI, past past) *estate {
	found := newEstate(p, past)
	inNamespace := func(r *inventory.Resource) bool { return r.Object.Namespace == ref.Namespace }
	for _, cluster := range where(p.Named(inventory.CAPICluster, ref.Name), inNamespace) {
		found.claim(cluster, made, "is the declared Cluster").root = true
		found.claimAll(p.Objects(cluster, inventory.Refers, inventory.CAPIObject), "is named by the Cluster")
	}
	found.claimAll(where(only(p.Marked(capiClusterLabel+"="+ref.Name), inventory.CAPIObject), inNamespace), "carries the Cluster's label")
	found.claimAll(found.recorded(inventory.CAPIObject), "descended from the Cluster when that could still be seen")
	for i := 0; i < len(found.claims); i++ { //nolint:intrange // the claims grow meanwhile
		owner := found.claims[i].Resource
		found.claimAll(p.Objects(owner, inventory.Made, inventory.CAPIObject), "is owned by "+describe(owner))
	}
	for _, c := range found.claims {
		owners := slices.Concat(p.Subjects(c.Resource, inventory.Made, inventory.CAPIObject), p.Subjects(c.Resource, inventory.Made, inventory.CAPICluster))
		ownerless := !slices.ContainsFunc(c.Links, func(link inventory.Link) bool { return link.Rel == inventory.Made })
		if !c.root && (!every(owners, found.owns) || ownerless && strings.HasSuffix(c.Object.Kind, "Template")) {
			c.tenure, c.why = retained, c.why+", but is shared, and no controller deletes it with the Cluster"
		}
	}
	return found
}

// descent is the deletion of a Cluster, which its controllers carry down to every descendant.
type descent struct {
	verdict *verdict
	steps   []*Step
	// lead is the step that stands for the controllers' work, or nil when there is none to wait for.
	lead              *Step
	blocked           fate
	suppliedAddresses []string
	// lingering names what the controllers have had their time for.
	lingering []string
}

func (d *draft) planDescent(e *estate) descent {
	result := descent{verdict: judge(e, d.policy(e.picture))}
	result.suppliedAddresses = d.addressesSpared()
	var paused, secrets []string
	for _, c := range where(e.claims, func(c *claim) bool { return c.tenure == made }) {
		if f := result.verdict.fates[c.Ref]; f.cause != goes {
			result.blocked = cmp.Or(result.blocked, fate{stranger, "its delete would take " + describe(c.Resource) + ", which others need", f.by})
		}
		if detail := c.Object.CAPI; detail != nil {
			result.suppliedAddresses = append(result.suppliedAddresses, detail.SuppliedAddresses...)
			if detail.Paused {
				paused = append(paused, describe(c.Resource))
			}
			if detail.MissingSecret != "" {
				secrets = append(secrets, detail.MissingSecret)
			}
			if detail.SelfHosted {
				d.hold(HoldHost, "The cluster runs its own Cluster API controllers, which would die halfway. Move the Cluster to another first.", c.ID)
			}
		}
		verb := Await
		if c.root {
			verb = inventory.Delete
		}
		result.steps = append(result.steps, newStep(e.picture, verb, c.Resource))
	}
	if len(result.steps) == 0 {
		return result
	}
	if len(paused) > 0 {
		d.hold(HoldPaused, fmt.Sprintf("%s is paused, so no controller would act on a delete. Unpause it, unless it is being moved.", some(paused)))
	}
	if len(secrets) > 0 {
		d.hold(HoldProvider, fmt.Sprintf("The provider cannot delete anything without its credentials Secret %s. Restore it.", some(secrets)), "secret")
	}
	if !hasLiveCluster(e) {
		if d.approves(d.token(HoldProvider)) {
			d.stuck, result.steps = append(d.stuck, culprits(e)...), nil
			return result
		}
		if since := d.lastMove(e); !since.IsZero() && d.now.Sub(since) > d.patience() {
			result.lingering = culprits(e)
		}
	}
	result.lead = result.steps[0]
	for _, step := range result.steps[1:] {
		if result.lead.Verb != Await {
			// The Cluster goes last, and a descendant may outlive it; each is waited for.
			step.follow(result.lead)
		}
	}
	if result.blocked.cause != goes {
		d.strangers = append(d.strangers, result.blocked.by)
	}
	return result
}

// addressesSpared returns the floating IPs that an earlier plan left alone. Only
// the infrastructure object says which the user supplied, and it goes before the sweep.
func (d *draft) addressesSpared() (ids []string) {
	for _, entry := range d.record.Resources {
		if d.started() && entry.Kind == inventory.FloatingIP && entry.Action != ActionDelete && entry.Outcome != OutcomeBlocked {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

func hasLiveCluster(e *estate) bool {
	return slices.ContainsFunc(e.owned(inventory.CAPICluster), func(r *inventory.Resource) bool { return r.Phase != inventory.Deleting })
}

// machinesLost reports whether a Cluster that was seen has been deleted, and has no Machine left.
func machinesLost(e *estate) bool {
	if e == nil || hasLiveCluster(e) || slices.ContainsFunc(e.owned(inventory.CAPIObject), isMachine) {
		return false
	}
	return e.alive() || slices.ContainsFunc(e.past.roots, func(root inventory.Ref) bool { return root.Kind == inventory.CAPICluster })
}

// lastMove is when the controllers last began a deletion, or a load balancer was cleared out of their way.
func (d *draft) lastMove(e *estate) time.Time {
	moves := []time.Time{{}}
	for _, r := range e.owned(inventory.CAPICluster, inventory.CAPIObject) {
		moves = append(moves, r.Object.DeletedAt)
	}
	// With nothing left that is being deleted, only the record has a clock.
	idle := every(moves, time.Time.IsZero)
	if idle {
		moves = append(moves, d.record.Started)
	}
	for _, step := range d.record.Steps {
		if step.Kind == inventory.LoadBalancer || idle && step.Kind == inventory.CAPICluster {
			moves = append(moves, step.Finished)
		}
	}
	return slices.MaxFunc(moves, time.Time.Compare)
}

// culprits names what the rest of a Cluster's tree waits for: the ends of the
// branches that are being deleted, and what no owner will ever delete.
func culprits(e *estate) []string {
	all := e.owned(inventory.CAPICluster, inventory.CAPIObject)
	blamed := where(all, func(r *inventory.Resource) bool {
		if r.Phase == inventory.Deleting {
			return !slices.ContainsFunc(e.Objects(r, inventory.Made, inventory.CAPIObject), e.owns)
		}
		return len(e.Subjects(r, inventory.Made, inventory.CAPIObject))+len(e.Subjects(r, inventory.Made, inventory.CAPICluster)) == 0
	})
	if len(blamed) == 0 {
		blamed = all
	}
	names := make([]string, len(blamed))
	for i, r := range blamed {
		names[i] = describeStuck(r)
	}
	return names
}

// holdIfLingering asks a person, unless the controllers may only be waiting for one of the cloud's steps.
func (d *draft) holdIfLingering(descent descent, steps []*Step) {
	clearing := slices.ContainsFunc(steps, func(s *Step) bool { return s.Target.Object == nil && !s.Later })
	if len(descent.lingering) > 0 && !clearing {
		d.hold(HoldProvider, fmt.Sprintf("Cluster API has not finished with %s. Look at its controllers; unmoor never removes their finalizers. Approving sweeps the cloud without them.", some(descent.lingering)))
	}
}

// overdue reports whether an object has outlived its deletion by too long.
func (d *draft) overdue(r *inventory.Resource, patience time.Duration) bool {
	return !r.Object.DeletedAt.IsZero() && d.now.Sub(r.Object.DeletedAt) > patience
}

func (d descent) entries() []Entry {
	var entries []Entry
	for _, c := range d.verdict.claims {
		if d.blocked.cause != goes && d.verdict.going(c.Resource) {
			d.verdict.fates[c.Ref] = d.blocked
		}
		entry := d.verdict.entry(c)
		if d.lead != nil && d.lead.Target.Kind == inventory.CAPICluster && !c.root && entry.Action == ActionDelete {
			entry.With = d.lead.Target.Ref
		}
		entries = append(entries, entry)
	}
	return entries
}
