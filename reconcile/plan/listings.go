package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// requireCompleteListings is rule 5. It reports whether the removal's systems on those sides were
// listed completely, and holds it if one is no longer the system on record. If not, the draft says why.
func requireCompleteListings(d *draft, neighbours owner.Groups, sides ...owner.Side) bool {
	for _, side := range sides {
		address, has := side.Address(d.spec())
		if !has {
			continue
		}
		s := d.snapshots[address]
		if lockedOut(s) {
			if !holdUnverified(d, s.Err.Error(), record.Released) && !errors.Is(s.Err, inventory.ErrCredentials) {
				d.problems = append(d.problems, s.Err.Error())
			}
			return false
		}
		d.problems = append(d.problems, s.Gaps(requiredKinds(s, side, d.removal, neighbours))...)
		if side == owner.CloudSide && s.Listed() && d.removal.Kind() != record.OfNode {
			noteNotLookedAt(d, s)
		}
		if side == owner.CloudSide && s.Listed() {
			holdIfEvidenceLost(d, s)
		}
		if move := describeMove(d, side, address); move != "" {
			accepted := d.hold(record.HoldMoved, words.Capitalise(move)+". Point it back, or approve to go on where it leads now.", s.Identity)
			d.moved[address.Type] = accepted
			if !accepted {
				continue
			}
		}
		if s.Identity != "" {
			*side.Identity(&d.removal.Placement) = s.Identity
			d.removal.Placement.Cloud = cmp.Or(s.Project, d.removal.Placement.Cloud)
		}
	}
	d.complete = len(d.problems) == 0
	return d.complete
}

// lockedOut reports whether asking a system again will not help.
func lockedOut(s *owner.Snapshot) bool {
	return errors.Is(s.Err, inventory.ErrCredentials) || errors.Is(s.Err, inventory.ErrNotConfigured)
}

// describeMove says how a side's address has come to lead to another system than the one on record, if it has.
func describeMove(d *draft, side owner.Side, address record.Address) string {
	recorded, now := *side.Identity(&d.removal.Placement), d.snapshots.Identity(address)
	if recorded == "" || now == "" || recorded == now {
		return ""
	}
	return fmt.Sprintf("%s now leads to %s, but the cluster was seen in %s", address, now, recorded)
}

// kindsToRemove is what a side needs by each of a removal's declarations, and to find its roots on record.
func kindsToRemove(side owner.Side, removal record.Removal) []inventory.Kind {
	var kinds []inventory.Kind
	for _, cluster := range lists.Where(removal.Declarations(), side.In) {
		kinds = append(kinds, side.Needs(cluster)...)
	}
	for _, root := range removal.Placement.Roots {
		if owner.SideOfRoot(root.Kind) == side {
			kinds = append(kinds, root.Kind)
		}
	}
	return kinds
}

// asksStacks is true of a whole cluster's removal: a stack may have made what is only tied to the cluster.
func asksStacks(removal record.Removal) bool {
	return removal.Kind() != record.OfNode && slices.ContainsFunc(removal.Declarations(), owner.CloudSide.In)
}

// requiredKinds is a side's needs, with what it takes to know the neighbours' claims.
func requiredKinds(s *owner.Snapshot, side owner.Side, removal record.Removal, neighbours owner.Groups) []inventory.Kind {
	kinds := kindsToRemove(side, removal)
	if side != owner.CloudSide || !s.Listed() {
		return kinds
	}
	if asksStacks(removal) && !errors.Is(s.Unknown(inventory.Stack), inventory.ErrForbidden) {
		kinds = append(kinds, inventory.Stack)
	}
	return append(kinds, neighbours.Needs(s)...)
}

// noteNotLookedAt records the kinds that the cloud lacks or forbids. That is a problem only if some of them were to be deleted.
func noteNotLookedAt(d *draft, s *owner.Snapshot) {
	d.removal.NotLookedAt = lists.SortedSet(lists.Where(owner.CloudSide.Needs(d.spec()), s.NotLookedAt))
	for _, entry := range d.removal.Resources {
		open := entry.Action == record.ActionDelete && entry.Outcome != record.OutcomeDeleted && entry.Outcome != record.OutcomeUnverified
		if open && s.NotLookedAt(entry.Kind) {
			d.problems = append(d.problems, fmt.Sprintf("%s: %s %s was to be deleted, but that kind can no longer be listed", s.Address, entry.Kind, entry.Label()))
		}
	}
}

// holdIfEvidenceLost holds a removal that may no longer list a kind which can keep something, and of which an earlier plan saw some.
func holdIfEvidenceLost(d *draft, s *owner.Snapshot) {
	seen := &d.removal.Memory.Evidence
	for _, kind := range []inventory.Kind{inventory.RecordSet, inventory.Stack} {
		switch {
		case len(s.OfKind(kind)) > 0:
			*seen = lists.SortedSet(append(slices.Clip(*seen), kind))
		case slices.Contains(*seen, kind) && (s.Absent(kind) || errors.Is(s.Unknown(kind), inventory.ErrForbidden)):
			d.hold(record.HoldCredentials, fmt.Sprintf("An earlier plan could list the kind %s, which shows what others need, and this one cannot. "+
				"Restore that right. Approving deletes all that the plan shows.", kind), string(kind))
		}
	}
}

// holdUnverified holds a removal that cannot be looked for or, with its token, closes it in that state.
func holdUnverified(d *draft, cause string, state record.State) (closed bool) {
	if !d.hold(record.HoldCredentials, "It cannot be looked for: "+cause+". If that is for good, approving closes the removal unverified, and deletes nothing.") {
		return false
	}
	entries := slices.Clone(d.removal.Resources)
	for _, root := range d.removal.Placement.Roots {
		if !hasEntry(entries, root) {
			entries = append(entries, record.Entry{Ref: root, Name: root.ID, Action: record.ActionDelete, Why: "was on record as a root", Outcome: record.OutcomePending})
		}
	}
	for i, entry := range entries {
		if entry.Action == record.ActionDelete && entry.Outcome != record.OutcomeDeleted {
			entries[i].Outcome = record.OutcomeUnverified
		}
	}
	d.removal.Resources = entries
	d.setState(state, "Closed unverified: it could not be looked for, and what is listed may still exist.")
	return true
}
