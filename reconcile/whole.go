package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"errors"
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// whole reports whether every system of the removal was seen whole, and still
// is the one on record. If not, the draft says why.
func (d *draft) whole(wanted ...side) bool {
	c := d.target.spec()
	for _, s := range wanted {
		address, ok := s.address(c)
		if !ok {
			continue
		}
		p := d.world[address]
		if lockedOut(p) {
			if !d.holdUnverified(p.err.Error(), Released) && !errors.Is(p.err, inventory.ErrCredentials) {
				d.problems = append(d.problems, p.err.Error())
			}
			return false
		}
		d.problems = append(d.problems, p.gaps(d.needsOn(p, s, c))...)
		if move := d.move(s, address); move != "" {
			reason := capitalised(move) + ". Point it back, or approve to go on where it leads now."
			if d.moved[address.Type] = d.hold(HoldMoved, reason, p.identity); !d.moved[address.Type] {
				continue
			}
		}
		if p.identity != "" {
			*s.in(&d.record.Placement) = p.identity
		}
	}
	d.pictured = len(d.problems) == 0
	return d.pictured
}

// lockedOut reports whether asking a system again will not help.
func lockedOut(p *picture) bool {
	return errors.Is(p.err, inventory.ErrCredentials) || errors.Is(p.err, inventory.ErrNotConfigured)
}

// move says how a side's address has come to lead to another system than the one on record, if it has.
func (d *draft) move(s side, address Address) string {
	recorded, now := *s.in(&d.record.Placement), d.world.identity(address)
	if recorded == "" || now == "" || recorded == now {
		return ""
	}
	return fmt.Sprintf("%s now leads to %s, but the cluster was seen in %s", address, now, recorded)
}

// needsOn is a side's needs, with what it takes to know the neighbours' claims.
func (d *draft) needsOn(p *picture, s side, c spec.ClusterSpec) []inventory.Kind {
	needs := s.needs(c)
	if s != cloudSide || !p.listed() {
		return needs
	}
	needs = append(needs, neighboursNeeds(d.rosters(), p.identity)...)
	// Barbican turns away users who lack its own role; they have made no secrets.
	if errors.Is(p.Unknown(inventory.Secret), inventory.ErrForbidden) {
		needs = where(needs, func(kind inventory.Kind) bool { return kind != inventory.Secret })
	}
	return needs
}

// holdUnverified holds a removal that cannot be looked for or, with its token, closes it in that state.
func (d *draft) holdUnverified(cause string, state State) (closed bool) {
	if !d.hold(HoldCredentials, "It cannot be looked for: "+cause+". If that is for good, approving closes the removal unverified, and deletes nothing.") {
		return false
	}
	entries := slices.Clone(d.record.Resources)
	for _, root := range d.record.Placement.Roots {
		if !slices.ContainsFunc(entries, func(e Entry) bool { return e.Ref == root }) {
			entries = append(entries, Entry{Ref: root, Name: root.ID, Action: ActionDelete, Why: "was on record as a root", Outcome: OutcomePending})
		}
	}
	for i, entry := range entries {
		if entry.Action == ActionDelete && entry.Outcome != OutcomeDeleted {
			entries[i].Outcome = OutcomeUnverified
		}
	}
	d.record.Resources = entries
	d.close(state, "Closed unverified: it could not be looked for, and what is listed may still exist.")
	return true
}
