package plan

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file is rule 6 of docs/safety.md: Git says that a cluster was removed, and what a pass saw limits what that may mean.

// checkWitnesses holds a draft that would delete more than the ledger can vouch for.
func checkWitnesses(p *Planner, d *draft) {
	if !d.complete || d.removal.State.Closed() || d.removal.Kind() == record.OfFinding {
		return
	}
	holdIfChanged(p, d)
	holdIfUnseen(d)
}

// toChange returns the entries that a draft would delete, detach or untag, now or once it is no longer blocked.
func toChange(d *draft) []record.Entry {
	return lists.Where(d.entries, func(e record.Entry) bool { return e.Action != record.ActionKeep || e.Outcome == record.OutcomeBlocked })
}

// wouldDelete reports whether an entry is to be deleted, now or once it is no longer blocked.
func wouldDelete(e record.Entry) bool {
	return e.Action == record.ActionDelete || e.Outcome == record.OutcomeBlocked
}

// holdIfChanged holds a removal whose last declaration in Git deletes more than one on record did, or misses a root that is alive.
func holdIfChanged(p *Planner, d *draft) {
	var changes, beyond, bound []string
	for _, seen := range d.removal.Memory.Seen {
		changes, bound = append(changes, spec.Differences(seen, d.spec())...), append(bound, seen.Fingerprint())
		beyond = append(beyond, deletedBeyond(p, d, seen)...)
	}
	var effects []string
	if len(beyond) > 0 {
		effects = append(effects, "now also deletes "+words.Some(lists.SortedSet(beyond)))
	}
	if len(d.missedRoots) > 0 && !d.removal.Begun() {
		effects = append(effects, "no longer matches "+words.Some(d.missedRoots))
	}
	if len(effects) == 0 {
		return
	}
	reason, advice := "It "+strings.Join(effects, ", and ")+".", "so that it matches"
	if len(changes) > 0 {
		reason, advice = "Its declaration changed after a pass last saw it ("+strings.Join(lists.SortedSet(changes), "; ")+"). "+reason, "as it was"
	}
	d.hold(record.HoldChanged, reason+" Declare it again "+advice+", or approve to go by the last declaration.", append(bound, d.spec().Fingerprint())...)
}

// deletedBeyond names what a draft would delete and a plan by an earlier declaration would not.
func deletedBeyond(p *Planner, d *draft, seen spec.ClusterSpec) []string {
	allowed := map[inventory.Ref]record.Entry{}
	removal := d.target.Removal
	for _, entry := range removal.Resources {
		if removal.Begun() && entry.Action != record.ActionKeep {
			allowed[entry.Ref] = entry
		}
	}
	if !removal.Begun() {
		removal.Resources = nil // They were listed by Git's declaration, and must not vouch for it.
	}
	removal.Declaration.Cluster.Spec = reachedAs(seen, d.spec())
	if len(owner.Addresses(removal.Declaration.Cluster.Spec)) > 0 {
		for _, entry := range toChange(p.draft(d.target.With(removal))) {
			allowed[entry.Ref] = entry
		}
	}
	var beyond []string
	for _, entry := range toChange(d) {
		if earlier, both := allowed[entry.Ref]; !both || wouldDelete(entry) && !wouldDelete(earlier) {
			beyond = append(beyond, fmt.Sprintf("%s %s", entry.Kind, entry.Label()))
		}
	}
	return beyond
}

// reachedAs returns an earlier declaration with the sides and the addresses of the last one, whose systems were listed.
// Whether those are still the same systems is for the hold moved.
func reachedAs(seen, last spec.ClusterSpec) spec.ClusterSpec {
	cloud, hub := seen.OpenStack, seen.Hub
	seen.OpenStack, seen.Hub, seen.Context, seen.Etcd = nil, nil, last.Context, last.Etcd
	if cloud != nil && last.OpenStack != nil {
		seen.OpenStack = new(*cloud)
		seen.OpenStack.Cloud, seen.OpenStack.Region = last.OpenStack.Cloud, last.OpenStack.Region
	}
	if hub != nil && last.Hub != nil {
		seen.Hub = &spec.Hub{Context: last.Hub.Context}
		if last.Hub.ManagedCluster != "" {
			seen.Hub.ManagedCluster = hub.ManagedCluster
		}
		if hub.CAPI != nil && last.Hub.CAPI != nil {
			seen.Hub.CAPI = new(*hub.CAPI)
			seen.Hub.CAPI.Context = last.Hub.CAPI.Context
		}
	}
	return seen
}

// missedRoots names the roots on record that the claims lack, although they are alive or were not looked for.
func missedRoots(removal record.Removal, claims owner.BySide) []string {
	var missed []string
	for _, ref := range removal.Placement.Roots {
		side := claims[owner.SideOfRoot(ref.Kind)]
		if side == nil {
			missed = append(missed, fmt.Sprintf("%s %s, which was not looked for", ref.Kind, ref.ID))
		} else if root := side.Get(ref); root != nil && !side.Owns(root) && !slices.Contains(side.Roots(), root) && root.Phase != inventory.Deleting {
			missed = append(missed, fmt.Sprintf("%s (%s), which is alive", root.Describe(), root.ID))
		}
	}
	return missed
}

// missedServers names the servers that nobody claims, and that have taken the name of a cluster's node or root, as after a replacement.
func missedServers(p *Planner, d *draft, cloud *owner.Claims) (missed []string) {
	if cloud == nil || d.removal.Kind() != record.OfCluster {
		return nil
	}
	names := lists.Map(d.spec().Nodes, func(node spec.Node) string { return node.Name })
	if root := d.removal.Placement.Server; root != "" {
		names = append(names, root)
	}
	claimed := func(server *inventory.Resource) bool {
		return cloud.On(server) != nil || p.accountsFor(cloud.Snapshot, server)
	}
	for _, name := range lists.SortedSet(names) {
		servers := cloud.Named(inventory.Server, name)
		hadOwn := slices.ContainsFunc(d.removal.Resources, func(e record.Entry) bool { return e.Kind == inventory.Server && e.Name == name })
		if len(servers) > 0 && !hadOwn && !slices.ContainsFunc(servers, claimed) && !slices.Contains(d.removal.Placement.Roots, servers[0].Ref) {
			missed = append(missed, fmt.Sprintf("the name of %s (%s), which is alive", servers[0].Describe(), servers[0].ID))
		}
	}
	return missed
}

// accountsFor reports whether a cluster that Git has, or had, claims r.
func (p *Planner) accountsFor(s *owner.Snapshot, r *inventory.Resource) bool {
	return slices.ContainsFunc(p.groups(), func(g *owner.Group) bool { return len(g.On(s).Of(r)) > 0 })
}

// holdIfUnseen holds a removal that no pass saw declared, if it would take something that was there before the last pass.
func holdIfUnseen(d *draft) {
	lastPass := d.removal.Memory.UnseenSince
	if lastPass.IsZero() {
		return
	}
	var older []string
	for _, entry := range toChange(d) {
		// What has no date goes with something that has, such as a route with its router.
		if r, _, _ := lookup(d, entry.Ref); r != nil && entry.Action != record.ActionUntag && !r.Created.IsZero() && r.Created.Before(lastPass) {
			older = append(older, r.Describe())
		}
	}
	if len(older) > 0 {
		d.hold(record.HoldUnseen, "No pass on record saw it declared, as when it came and went between two passes, the fleet was renamed or its reports branch was deleted, but it would take "+
			words.Some(lists.SortedSet(older))+", which existed before. Declare it again to keep it.")
	}
}

// witness has a new removal remember what the ledger had of its cluster, or that it had nothing.
func (m *matcher) witness(t *Target, seen ...spec.ClusterSpec) {
	memory := &t.Removal.Memory
	switch first := m.ledger.LastPass.IsZero() || m.ledger.Watched.FirstCommit == m.history.Tip.Hash; {
	case len(seen) > 0:
	case !m.ledger.Lost.IsZero():
		memory.UnseenSince = m.ledger.Lost
	case !first:
		memory.UnseenSince = m.ledger.LastPass
	case !m.history.Renamed.IsZero():
		// Only a fleet's very first pass goes by Git alone. A renamed one has lost its record.
		memory.UnseenSince = m.history.Renamed
	}
	for _, one := range seen {
		known := func(other spec.ClusterSpec) bool { return other.Fingerprint() == one.Fingerprint() }
		if !known(t.spec()) && !slices.ContainsFunc(memory.Seen, known) {
			memory.Seen = append(slices.Clip(memory.Seen), one)
		}
	}
}
