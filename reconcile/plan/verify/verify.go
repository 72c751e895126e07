// Package verify is the last check before anything is written. It takes a finished plan and the
// snapshots, works out for itself what each step would take, and refuses the plan if that
// includes anything that must stay.
//
// It knows nothing of how a plan is made, and must not import the packages that decide: a
// mistake there is then not repeated here.
package verify

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Input is a plan, and all that it is checked against.
type Input struct {
	Removal   record.Removal
	Steps     []*order.Step
	Snapshots owner.Snapshots
	Fleet     spec.FleetSpec
	// Others is the clusters that must lose nothing: the declared, the released, and those whose removal waits.
	Others owner.Groups
	// Dropped is what other fleets have removed. Only their keep lists count.
	Dropped owner.Groups
	Now     time.Time
}

// Steps is the steps of a plan that has passed. Only Verify makes one that has any.
type Steps struct {
	all   []*order.Step
	takes map[*order.Step][]Taken
}

// All returns the steps, also those that are left to a later plan.
func (s Steps) All() []*order.Step { return s.all }

// Takes returns what a step deletes: its target, and all that goes with that.
func (s Steps) Takes(step *order.Step) []Taken { return s.takes[step] }

// ErrRefused is wrapped by each error of Verify.
var ErrRefused = errors.New("the last check refused the plan")

// Verify checks each step that could run on these snapshots.
func Verify(in Input) (Steps, error) {
	c := newChecker(in)
	verified := Steps{all: in.Steps, takes: map[*order.Step][]Taken{}}
	for _, step := range in.Steps {
		if step.Later || !step.Calls() {
			continue
		}
		s := in.Snapshots[step.System]
		if !s.Listed() || s.Get(step.Target.Ref) == nil {
			return Steps{}, fmt.Errorf("%w: %s was not listed", ErrRefused, step.Target.Describe())
		}
		if step.Target.Foreign {
			return Steps{}, fmt.Errorf("%w: %s is in another project", ErrRefused, step.Target.Describe())
		}
		for _, t := range takenBy(step, in) {
			if why := cmp.Or(c.whyNotNow(), c.whyItStays(t)); why != "" {
				return Steps{}, fmt.Errorf("%w: to %s %s would take %s, %s", ErrRefused, step.Verb, step.Target.Describe(), t.Resource.Describe(), why)
			}
			verified.takes[step] = append(verified.takes[step], t)
		}
	}
	return verified, nil
}

type checker struct {
	in      Input
	actions map[inventory.Ref]record.Action
	// givenUp is the IDs of the keepsakes that an approved token names.
	givenUp []string
	keep    map[*owner.Snapshot][]string
}

func newChecker(in Input) *checker {
	c := &checker{in: in, actions: map[inventory.Ref]record.Action{}, keep: map[*owner.Snapshot][]string{}}
	for _, entry := range in.Removal.Resources {
		c.actions[entry.Ref] = entry.Action
	}
	if ids := in.Removal.Memory.GivenUp; slices.Contains(in.Fleet.Approve, in.Removal.Token(record.HoldKeepsake, ids...)) {
		c.givenUp = ids
	}
	return c
}

// whyNotNow says why the removal may delete nothing at all, or nothing.
func (c *checker) whyNotNow() string {
	switch r := c.in.Removal; {
	case len(r.Holds) > 0 || r.State != record.Deleting && r.State != record.Blocked:
		return "but the removal is held, or not due"
	case c.in.Fleet.Suspend:
		return "but the fleet is suspended"
	case r.Due.IsZero() || r.Due.After(c.in.Now):
		return "but the grace period is not over"
	case r.Declaration.Cluster.Spec.OnRemove == spec.OnRemoveRelease:
		return "but the cluster is released"
	}
	return ""
}

// whyItStays says why a resource must not be deleted, or nothing.
func (c *checker) whyItStays(t Taken) string {
	r := t.Resource
	if r.Foreign {
		// Octavia keeps a load balancer's inner ports in a project of its own.
		if len(t.In.Objects(r, inventory.PartOf, inventory.LoadBalancer)) > 0 {
			return ""
		}
		return "which is in another project"
	}
	if other := c.claimant(t); other != "" {
		return "which cluster " + other + " claims"
	}
	action, listed := c.actions[r.Ref]
	switch {
	case listed && action != record.ActionDelete:
		return "which the plan keeps"
	case !listed && c.needsLine(r):
		return "which the plan does not list"
	case slices.Contains(c.givenUp, r.ID):
		return ""
	case r.MarkedToKeep():
		return "which is marked to keep"
	case c.onKeepList(t):
		return "which is listed under keep"
	case c.keepsData() && owner.HoldsData(r) && len(t.In.Subjects(r, inventory.BootsFrom, inventory.Server)) == 0:
		return "which is data"
	}
	return ""
}

// needsLine is false for what controllers make and drop as they go, for a port's forwardings, and for the rules between the cluster's own security groups.
func (c *checker) needsLine(r *inventory.Resource) bool {
	_, inOwnGroup := c.actions[inventory.Ref{Kind: inventory.SecurityGroup, ID: r.Parent}]
	return !slices.Contains([]inventory.Kind{inventory.Object, inventory.CAPIObject, inventory.PortForwarding}, r.Kind) && (r.Kind != inventory.GroupRule || !inOwnGroup)
}

// claimant names another cluster that is proved to have the resource.
func (c *checker) claimant(t Taken) string {
	self := cmp.Or(c.in.Removal.Cluster, c.in.Removal.Subject())
	for _, group := range c.in.Others {
		for _, by := range group.On(t.In).Of(t.Resource) {
			if by.Cluster.Name != self && by.Claim.Doubt == owner.Proved && !by.Unsure {
				return by.Cluster.Name
			}
		}
	}
	return ""
}

func (c *checker) onKeepList(t Taken) bool {
	keep, known := c.keep[t.In]
	if !known {
		keep = slices.Concat(c.in.Others, c.in.Dropped).KeepLists(t.In)
		if cloud := c.in.Removal.Declaration.Cluster.Spec.OpenStack; cloud != nil {
			keep = append(keep, cloud.Keep...)
		}
		c.keep[t.In] = keep
	}
	names := []string{t.Resource.ID}
	if kind := t.Resource.Kind; kind == inventory.FloatingIP || kind == inventory.Port {
		names = append(names, t.Resource.IPs()...)
	}
	return slices.ContainsFunc(keep, func(kept string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, kept) })
	})
}

// keepsData is false for a finding, whose token names the very thing.
func (c *checker) keepsData() bool {
	r := c.in.Removal
	cluster := r.Declaration.Cluster.Spec
	return (r.Kind() != record.OfFinding || r.Finding.Type == record.Undeclared) &&
		cluster.OnRemove != spec.OnRemovePurge && (cluster.OpenStack == nil || cluster.OpenStack.Volumes != spec.Delete)
}
