package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// systemOf says in which kind of system a kind of resource lives.
func systemOf(kind inventory.Kind) SystemType {
	switch {
	case kind == inventory.Node:
		return NodesSystem
	case kind == inventory.EtcdMember:
		return EtcdSystem
	case slices.Contains(ocmKinds, kind) || kind == inventory.CAPICluster || kind == inventory.CAPIObject:
		return HubSystem
	}
	return CloudSystem
}

// lookup finds a resource in the target's systems. Known is false when they cannot tell.
func (d *draft) lookup(ref inventory.Ref) (r *inventory.Resource, known bool) {
	for _, address := range d.target.addresses() {
		if address.Type != systemOf(ref.Kind) {
			continue
		}
		p := d.world[address]
		if !p.listed() || p.Unknown(ref.Kind) != nil {
			return nil, false
		}
		if r = p.Get(ref); r != nil {
			return r, true
		}
		known = true
	}
	return nil, known
}

// mergeEntries joins what is planned now with what earlier plans listed, so
// that the record of a teardown holds everything that went.
func (d *draft) mergeEntries() {
	merged := slices.Clone(d.entries)
	position := make(map[inventory.Ref]int, len(merged))
	for i, entry := range merged {
		position[entry.Ref] = i
	}
	for _, earlier := range d.target.record.Resources {
		i, current := position[earlier.Ref]
		switch {
		case !d.started():
		case !current:
			merged = append(merged, d.settled(earlier))
		case merged[i].Outcome == OutcomeKept && (earlier.Action == ActionDetach || earlier.Action == ActionUntag):
			merged[i] = d.settled(earlier)
		case merged[i].Action == earlier.Action:
			// The first proof says the most, and the first order is the whole one.
			merged[i].After = mergeRefs(earlier.After, merged[i].After)
			if earlier.Action == ActionDelete && merged[i].Outcome == OutcomePending && earlier.Outcome == OutcomePending {
				merged[i].Why = earlier.Why
			}
		}
	}
	slices.SortFunc(merged, func(a, b Entry) int {
		return cmp.Or(strings.Compare(string(a.Kind), string(b.Kind)), strings.Compare(a.Name, b.Name), strings.Compare(a.ID, b.ID))
	})
	d.record.Resources, d.record.Memory.Kept = merged, nil
	for _, entry := range merged {
		if entry.Action != ActionDelete && entry.Outcome != OutcomeBlocked {
			d.record.Memory.Kept = append(d.record.Memory.Kept, entry.ID)
		}
	}
}

const lostProof = "its tie to the cluster has gone, so it is looked for once more"

func (d *draft) pictureWith(r *inventory.Resource) *picture {
	addresses := d.target.addresses()
	return d.world[addresses[slices.IndexFunc(addresses, func(a Address) bool { return d.world[a].listed() && d.world[a].Get(r.Ref) == r })]]
}

// settled gives the outcome of an entry that the current plan no longer has.
func (d *draft) settled(entry Entry) Entry {
	if accepted, moved := d.moved[systemOf(entry.Kind)]; moved {
		// That another system lacks it proves nothing.
		if accepted && !slices.Contains([]Outcome{OutcomeDeleted, OutcomeDetached, OutcomeUntagged, OutcomeKept}, entry.Outcome) {
			entry.Outcome, entry.Detail = OutcomeUnverified, ""
		}
		return entry
	}
	live, known := d.lookup(entry.Ref)
	if !known || entry.Outcome == OutcomeKept || entry.Outcome == OutcomeUnverified || entry.Outcome == OutcomeDeleted && live == nil {
		return entry
	}
	lookedAgain := entry.Detail == lostProof
	entry.Detail = ""
	switch {
	case entry.Action == ActionDetach:
		entry.Outcome = OutcomeDetached
	case entry.Action == ActionUntag:
		entry.Outcome = OutcomeUntagged
	case live == nil:
		entry.Action, entry.Outcome = ActionDelete, OutcomeDeleted
	case !lookedAgain:
		// A listing is no snapshot: it may show a volume, and then miss the stack that was just deleting it.
		entry.Outcome, entry.Detail = OutcomeUnfinished, lostProof
		d.steps = append(d.steps, newStep(d.pictureWith(live), Settle, live))
	default:
		entry.Action, entry.Outcome, entry.Why = ActionKeep, OutcomeKept, "can no longer be proved to belong to it"
	}
	return entry
}

// rememberAddresses notes where the cluster's ports are, to recognise a load
// balancer that a dying controller makes after they have gone.
func (d *draft) rememberAddresses(e *estate) {
	addresses := slices.Clone(d.record.Memory.Addresses)
	for _, port := range where(e.owned(inventory.Port), func(port *inventory.Resource) bool { return !e.onOwnNetwork(port) }) {
		addresses = append(addresses, port.Addresses...)
	}
	slices.SortFunc(addresses, func(a, b inventory.Address) int {
		return cmp.Or(a.IP.Compare(b.IP), strings.Compare(a.Subnet, b.Subnet))
	})
	d.record.Memory.Addresses = slices.Compact(addresses)
}
