package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// cause is why a claimed resource stays. Of several, the first counts.
type cause int

const (
	goes     cause = iota
	keepsake       // for good, by rule or by wish
	shared         // for good: a declared cluster claims it too
	stuck          // until a person frees it
	stranger       // until the stranger leaves
)

// fate is what becomes of a claimed resource.
type fate struct {
	cause  cause
	reason string
	// by names what is at the bottom of it, such as the stranger.
	by string
}

// keepPolicy is what a removal must leave, whoever owns it.
type keepPolicy struct {
	deleteData    bool
	keepAddresses bool
	keep          []string // IDs and addresses
	// rival returns the fate of what another cluster claims as well.
	rival func(*claim) fate
	// waived is the keepsakes that a token lets the provisioner's own delete take.
	waived map[inventory.Ref]bool
}

func (k keepPolicy) lists(r *inventory.Resource) bool {
	return slices.ContainsFunc(k.keep, func(kept string) bool {
		return strings.EqualFold(kept, r.ID) || r.Kind == inventory.KeyPair && kept == r.Name ||
			(r.Kind == inventory.FloatingIP || r.Kind == inventory.Port) &&
				slices.ContainsFunc(r.Addresses, func(a inventory.Address) bool { return strings.EqualFold(a.IP.String(), kept) })
	})
}

func hasKeepMarker(r *inventory.Resource) bool {
	_, janitors := r.Metadata["janitor.capi.azimuth-cloud.com/keep"]
	_, ours := r.Metadata[keepMark]
	return janitors || ours || r.HasTag(keepMark)
}

// verdict is the fate of each claim of an estate.
type verdict struct {
	*estate
	policy keepPolicy
	fates  map[inventory.Ref]fate
}

// judge applies rules 3 and 4: first what stays for its own sake, then all that this needs.
func judge(e *estate, policy keepPolicy) *verdict {
	v := &verdict{estate: e, policy: policy, fates: make(map[inventory.Ref]fate, len(e.claims))}
	for _, c := range e.claims {
		v.fates[c.Ref] = v.ownFate(c)
	}
	for changed := true; changed; {
		changed = false
		for _, c := range e.claims {
			if v.going(c.Resource) {
				v.fates[c.Ref] = v.inheritedFate(c)
				changed = changed || !v.going(c.Resource)
			}
		}
	}
	return v
}

func (v *verdict) going(r *inventory.Resource) bool {
	if r.Foreign {
		// Octavia keeps a load balancer's inner ports in a project of its own.
		return slices.ContainsFunc(v.Objects(r, inventory.PartOf, inventory.LoadBalancer), v.going)
	}
	f, claimed := v.fates[r.Ref]
	return claimed && f.cause == goes
}

func (v *verdict) ownFate(c *claim) fate {
	kept := func(reason string) fate { return fate{keepsake, reason, describe(c.Resource)} }
	if rival := v.policy.rival(c); rival.cause != goes {
		return rival
	}
	switch {
	case c.tenure == reserved || c.tenure == borrowed || c.tenure == retained:
		return kept("")
	case c.Phase == inventory.Locked:
		return fate{stuck, "it is locked: unlock it", describe(c.Resource) + " is locked"}
	case c.Phase == inventory.SoftDeleted:
		return fate{stuck, "it is only soft-deleted: force its deletion, or wait until the cloud reclaims it", describe(c.Resource) + " is only soft-deleted"}
	case v.policy.waived[c.Ref]:
		return fate{}
	case v.policy.lists(c.Resource):
		return kept("it is listed under keep")
	case hasKeepMarker(c.Resource):
		return kept("it carries a keep marker")
	case c.tenure == data && !v.policy.deleteData:
		return kept("data stays, unless volumes is delete")
	case c.Kind == inventory.FloatingIP && v.policy.keepAddresses:
		return kept("floatingIPs is keep")
	case c.Kind == inventory.SecurityGroup && c.Name == "default":
		return kept("it is the project's default group")
	case c.Status == "error_deleting":
		// Cinder refuses a second delete.
		return fate{stuck, "its deletion failed: have an administrator reset its state", describe(c.Resource) + " is in error_deleting"}
	}
	return fate{}
}

// inheritedFate looks for something that stays and needs c.
func (v *verdict) inheritedFate(c *claim) fate {
	var result fate
	for _, needer := range v.neededBy(c) {
		f, claimed := v.fates[needer.Ref]
		if !claimed || v.byRef[needer.Ref].tenure == borrowed {
			f = fate{cause: stranger, by: v.nameStranger(needer)}
		} else if f.cause == shared {
			f.cause = stranger
		}
		if v.policy.waived[c.Ref] && f.cause == keepsake {
			continue
		}
		if result.cause == goes || f.cause < result.cause {
			result = f
		}
	}
	switch result.cause {
	case keepsake:
		result.reason = result.by + " stays, and needs it"
	case stuck:
		result.reason = result.by
	case stranger:
		result.reason = result.by + " still needs it"
	}
	if result.cause == goes {
		return v.attachedElsewhere(c)
	}
	return result
}

// neededBy returns what stays and cannot do without c.
func (v *verdict) neededBy(c *claim) []*inventory.Resource {
	var needers []*inventory.Resource
	for _, edge := range v.In(c.Resource) {
		switch edge.Rel {
		case inventory.Uses, inventory.BootsFrom, inventory.Refers, inventory.PartOf:
			if v.freedBy(edge.Other) == nil {
				needers = append(needers, edge.Other)
			}
		case inventory.Made:
			if v.policy.lists(edge.Other) {
				needers = append(needers, edge.Other)
			}
		}
	}
	for _, edge := range v.Out(c.Resource) {
		switch {
		case edge.Rel == inventory.PartOf && (c.part || v.keptWhole(c, edge.Other)),
			edge.Rel == inventory.PointsAt && (c.Kind == inventory.FloatingIP || c.Kind == inventory.PortForwarding):
			needers = append(needers, edge.Other)
		case c.Kind == inventory.RouterInterface && edge.Other.Kind == inventory.Subnet:
			needers = append(needers, v.routedOut(c.Resource, edge.Other)...)
		}
	}
	return where(needers, func(r *inventory.Resource) bool { return !v.going(r) })
}

// keptWhole reports whether listing a thing under keep covers that part of it. A
// router's routes are not covered, nor the cluster's subnet in a borrowed network.
func (v *verdict) keptWhole(part *claim, whole *inventory.Resource) bool {
	return v.policy.lists(whole) && part.Kind != inventory.Route && (part.Kind != inventory.Subnet || v.owns(whole))
}

// routedOut returns what reaches the outside through a router's interface on a subnet.
func (v *verdict) routedOut(leg, subnet *inventory.Resource) []*inventory.Resource {
	isNextHop := func(a inventory.Address) bool { return slices.Contains(subnet.NextHops, a.IP) }
	if !v.owns(subnet) && len(subnet.NextHops) > 0 && !slices.ContainsFunc(leg.Addresses, isNextHop) {
		// The subnet's machines go another way, but those behind this router may come through here.
		var legs []*inventory.Resource
		for _, router := range v.Objects(leg, inventory.Uses, inventory.Router) {
			legs = append(legs, v.Subjects(router, inventory.Uses, inventory.RouterInterface)...)
		}
		return legs
	}
	users := v.Subjects(subnet, inventory.Uses, inventory.LoadBalancer)
	for _, port := range v.Subjects(subnet, inventory.Uses, inventory.Port) {
		if port.Device != "" || v.owns(subnet) {
			users = append(users, port)
		}
	}
	if v.policy.lists(subnet) {
		users = append(users, subnet)
	}
	users = append(users, where(v.Objects(subnet, inventory.PartOf, inventory.Network), func(network *inventory.Resource) bool {
		return v.owns(network) && v.policy.lists(network)
	})...)
	return users
}

// freedBy returns the port whose deletion detaches an address, or nil.
func (v *verdict) freedBy(r *inventory.Resource) *inventory.Resource {
	if r.Kind == inventory.FloatingIP {
		for _, port := range where(v.Objects(r, inventory.PointsAt, inventory.Port), v.going) {
			return port
		}
	}
	return nil
}

// attachedElsewhere catches a tie to something that the listing does not show.
func (v *verdict) attachedElsewhere(c *claim) fate {
	for _, link := range c.Links {
		unseen := v.Get(link.Ref) == nil && v.past.actions[link.Ref] != ActionDelete
		if unseen && (c.Kind == inventory.Volume && link.Kind == inventory.Server || c.Kind == inventory.FloatingIP && link.Rel == inventory.PointsAt) {
			by := fmt.Sprintf("%s %s", link.Kind, link.ID)
			return fate{stranger, "it is attached to " + by + ", which is not the cluster's", by}
		}
	}
	return fate{}
}

// nameStranger names the server or load balancer behind a port, address or member.
func (v *verdict) nameStranger(r *inventory.Resource) string {
	for _, edge := range v.Out(r) {
		if !v.owns(edge.Other) && (edge.Rel == inventory.PartOf || edge.Rel == inventory.PointsAt && r.Kind == inventory.FloatingIP) {
			return v.nameStranger(edge.Other)
		}
	}
	for _, server := range v.Subjects(r, inventory.Uses, inventory.Server) {
		if !v.owns(server) {
			r = server
		}
	}
	if r.Label() == r.ID {
		return describe(r)
	}
	return fmt.Sprintf("%s (%s)", describe(r), r.ID)
}

// obstacles sorts what a provisioner's own delete must not take: keepsakes,
// which a token can give up, and the first of the rest, which nothing can.
func (v *verdict) obstacles(takes []*inventory.Resource) (keepsakes []*inventory.Resource, other fate) {
	for _, r := range takes {
		switch f, claimed := v.fates[r.Ref]; {
		case !claimed || v.byRef[r.Ref].tenure == borrowed || f.cause == shared:
			by := cmp.Or(f.by, v.nameStranger(r))
			other = cmp.Or(other, fate{stranger, "its delete would take " + describe(r) + ", which others need", by})
		case f.cause == keepsake:
			keepsakes = append(keepsakes, r)
		case f.cause != goes:
			other = cmp.Or(other, fate{f.cause, "its delete would take " + describe(r) + ", which must stay for now", f.by})
		}
	}
	return keepsakes, other
}

// entry is the line of the report for a claim.
func (v *verdict) entry(c *claim) Entry {
	entry := entryFor(c.Resource, ActionDelete, c.why)
	f := v.fates[c.Ref]
	if f.reason != "" {
		entry.Why += "; " + f.reason
	}
	switch {
	case f.cause == goes:
	case f.cause == stuck:
		entry.Outcome, entry.Detail = OutcomeUnfinished, f.reason
	case f.cause == stranger:
		entry.Action, entry.Outcome = ActionKeep, OutcomeBlocked
	case f.cause == keepsake && len(c.tags) > 0:
		entry.Action = ActionUntag
	case v.freedBy(c.Resource) != nil:
		entry.Action = ActionDetach
	default:
		entry.Action, entry.Outcome = ActionKeep, OutcomeKept
	}
	return entry
}

func entryFor(r *inventory.Resource, action Action, why string) Entry {
	entry := Entry{Ref: r.Ref, Name: r.Label(), Action: action, Why: why, Outcome: OutcomePending, Size: r.Size}
	if action == ActionKeep {
		entry.Outcome = OutcomeKept
	}
	for _, address := range r.Addresses {
		entry.Addresses = append(entry.Addresses, address.IP.String())
	}
	return entry
}
