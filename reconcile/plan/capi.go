package plan

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// capiDeletion is the deletion of a Cluster, which its controllers carry down to every descendant.
type capiDeletion struct {
	decisions *decide.Decisions
	steps     []*order.Step
	// lead is the step that stands for the controllers' work, or nil when there is none to wait for.
	lead *order.Step
	// blocked says why the Cluster must not be deleted yet.
	blocked decide.Decision
	// suppliedAddresses are the floating IPs that the user gave, which the provider leaves.
	suppliedAddresses []string
	// stalled names what the controllers have not finished with in good time.
	stalled []string
}

func planCAPI(d *draft, claims *owner.Claims, policy decide.Policy) capiDeletion {
	result := capiDeletion{decisions: decide.All(claims, policy)}
	if len(owner.InfrastructureClusters(claims)) == 0 {
		result.suppliedAddresses = addressesSpared(d.removal)
	}
	var paused, secrets []string
	for _, r := range claims.Owned(inventory.CAPICluster, inventory.CAPIObject, inventory.Object) {
		if decision := result.decisions.For(r); decision.Stays() {
			result.blocked = cmp.Or(result.blocked,
				decide.Decision{Keep: decide.UsedByOther, Why: "its delete would take " + r.Describe() + ", which others need", By: decision.By})
		}
		for _, other := range lists.Where(claims.Objects(r, inventory.Made, inventory.CAPICluster), func(other *inventory.Resource) bool { return !claims.Owns(other) }) {
			result.blocked = cmp.Or(result.blocked, decide.Decision{Keep: decide.UsedByOther, Why: "its delete would take " + other.Describe(), By: other.Describe()})
		}
		if r.Kind == inventory.Object {
			continue
		}
		if detail := r.Object.CAPI; detail != nil {
			result.suppliedAddresses = append(result.suppliedAddresses, detail.SuppliedAddresses...)
			if detail.Paused {
				paused = append(paused, r.Describe())
			}
			if detail.MissingSecret != "" {
				secrets = append(secrets, detail.MissingSecret)
			}
			if detail.SelfHosted {
				d.hold(record.HoldHost, "The cluster runs its own Cluster API controllers, which would die halfway. Move the Cluster to another first.", r.ID)
			}
		}
		verb := order.Await
		if claims.On(r).Root {
			verb = inventory.Delete
		}
		result.steps = append(result.steps, order.NewStep(claims.Snapshot, verb, r))
	}
	if len(result.steps) == 0 {
		return result
	}
	if len(paused) > 0 {
		d.hold(record.HoldPaused, fmt.Sprintf("%s is paused, so no controller would act on a delete. Unpause it, unless it is being moved.", words.Some(paused)))
	}
	if len(secrets) > 0 {
		d.hold(record.HoldProvider, fmt.Sprintf("The provider cannot delete anything without its credentials Secret %s. Restore it.", words.Some(secrets)), "secret")
	}
	if holdIfCAPIDown(d, claims) || !hasLiveCluster(claims) && d.approved(d.token(record.HoldProvider)) {
		d.stuck, result.steps = append(d.stuck, stuckObjects(claims)...), nil
		return result
	}
	if since := lastProgress(d.removal, claims); !hasLiveCluster(claims) && !since.IsZero() && d.now.Sub(since) > d.patience() {
		result.stalled = stuckObjects(claims)
	}
	result.lead = result.steps[0]
	if result.lead.Verb != order.Await {
		// The Cluster goes last, and a descendant may outlive it; each is waited for.
		for _, step := range result.steps[1:] {
			step.Follow(result.lead)
		}
	}
	d.addObstacle(result.blocked)
	return result
}

// holdIfProviderTakesKeepsakes is for a Cluster that is declared without its cloud. It looks for the machines in each project that was listed.
func holdIfProviderTakesKeepsakes(p *Planner, d *draft, capi *owner.Claims, supplied []string) {
	machines, whole := owner.MachineServers(capi), d.spec()
	whole.OpenStack = &spec.OpenStack{Provisioner: spec.CAPO}
	var keepsakes []*inventory.Resource
	for _, address := range d.snapshots.Addresses() {
		s := d.snapshots[address]
		if !s.Listed() || !slices.ContainsFunc(machines, func(server inventory.Ref) bool { return s.Get(server) != nil }) {
			continue
		}
		m := owner.CAPIManager(owner.InCloud(s, whole, owner.Prior{Machines: machines}), capi, whole.Hub.CAPI.Name, nil)
		policy := decide.Policy{Keep: p.keepLists(s)}
		keepsakes = append(keepsakes, lists.Where(slices.Concat(m.Takes, m.Besides), func(r *inventory.Resource) bool {
			return (policy.Keeps(r) || owner.HoldsData(r)) && !decide.Policy{Keep: supplied}.Lists(r)
		})...)
	}
	if len(keepsakes) > 0 {
		holdForKeepsakes(d, keepsakes, fmt.Sprintf("The provider's own delete would take %s, which unmoor would keep. Approving gives them up.",
			words.Some(lists.SortedSet(lists.Map(keepsakes, (*inventory.Resource).Describe)))))
	}
}

// addressesSpared returns the floating IPs that an earlier plan left alone. Only
// the infrastructure object says which the user supplied, and it goes before the sweep.
func addressesSpared(removal record.Removal) (ids []string) {
	for _, entry := range removal.Resources {
		if removal.Begun() && entry.Kind == inventory.FloatingIP && entry.Action != record.ActionDelete && entry.Outcome != record.OutcomeBlocked {
			ids = append(ids, entry.ID)
		}
	}
	return ids
}

func hasLiveCluster(claims *owner.Claims) bool {
	return !lists.Every(claims.Owned(inventory.CAPICluster), inventory.IsDeleting)
}

func isMachine(r *inventory.Resource) bool { return r.Object.Kind == "Machine" }

// machinesLost reports whether a Cluster that was seen has been deleted, and has no Machine left.
func machinesLost(claims *owner.Claims) bool {
	if claims == nil || hasLiveCluster(claims) || slices.ContainsFunc(claims.Owned(inventory.CAPIObject), isMachine) {
		return false
	}
	return claims.Alive() || claims.Prior.HadRoot(inventory.CAPICluster)
}

// lastProgress is when the controllers last began a deletion, or a load balancer was cleared out of their way.
func lastProgress(removal record.Removal, claims *owner.Claims) time.Time {
	times := []time.Time{{}}
	for _, r := range claims.Owned(inventory.CAPICluster, inventory.CAPIObject) {
		times = append(times, r.Object.DeletedAt)
	}
	// With nothing left that is being deleted, only the record has a clock.
	idle := lists.Every(times, time.Time.IsZero)
	if idle {
		times = append(times, removal.Started)
	}
	for _, step := range removal.Steps {
		if step.Kind == inventory.LoadBalancer || idle && step.Kind == inventory.CAPICluster {
			times = append(times, step.Finished)
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

// stuckObjects names what the rest of a Cluster's tree waits for: the deepest objects that are being
// deleted. If that is only the Cluster, it may be waiting for what no owner will ever delete.
func stuckObjects(c *owner.Claims) []string {
	all := c.Owned(inventory.CAPICluster, inventory.CAPIObject)
	stuck := lists.Where(all, func(r *inventory.Resource) bool {
		return r.Phase == inventory.Deleting && !slices.ContainsFunc(c.Objects(r, inventory.Made, inventory.CAPIObject), inventory.IsDeleting)
	})
	if len(inventory.Only(stuck, inventory.CAPIObject)) == 0 {
		stuck = append(stuck, lists.Where(c.Owned(inventory.CAPIObject), func(r *inventory.Resource) bool {
			return len(c.Subjects(r, inventory.Made, inventory.CAPIObject))+len(c.Subjects(r, inventory.Made, inventory.CAPICluster)) == 0
		})...)
	}
	if len(stuck) == 0 {
		stuck = all
	}
	return lists.Map(stuck, (*inventory.Resource).DescribeStuck)
}

// holdIfCAPIStalled asks a person, unless the controllers may only be waiting for one of the cloud's steps.
func holdIfCAPIStalled(d *draft, deletion capiDeletion, steps []*order.Step) {
	if len(deletion.stalled) > 0 && !slices.ContainsFunc(steps, clearsTheWay) {
		d.hold(record.HoldProvider, fmt.Sprintf("Cluster API has not finished with %s. Look at its controllers; unmoor never removes their finalizers. Approving sweeps the cloud without them.", words.Some(deletion.stalled)))
	}
}

func (c capiDeletion) entries() []record.Entry {
	if c.blocked.Stays() {
		c.decisions.Overrule(c.blocked, c.decisions.Going()...)
	}
	return lists.Map(c.decisions.Claims.List, func(claim *owner.Claim) record.Entry {
		entry := c.decisions.Entry(claim)
		if c.lead != nil && c.lead.Target.Kind == inventory.CAPICluster && !claim.Root && entry.Action == record.ActionDelete {
			entry.With = c.lead.Target.Ref
		}
		return entry
	})
}
