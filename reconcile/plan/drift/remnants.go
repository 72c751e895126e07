package drift

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// remainsByProject returns what teardowns have left.
func remainsByProject(removals iter.Seq[record.Removal], ignore []string) map[string][]record.Remains {
	open, keptSince := stillOffered(removals, ignore), lastKept(removals)
	byProject := map[string][]record.Remains{}
	for removal := range removals {
		if removal.State != record.Deleted && (!removal.Begun() || removal.State.Closed()) {
			continue
		}
		// What has served another cluster since holds that one's data, which the old token never meant.
		offered := func(r record.Remnant) bool { return open(r) && !keptSince[r.Ref].After(removal.FirstReported) }
		all := record.Remains{Removal: removal.ID, Cluster: removal.Subject(), PossibleLeftovers: removal.PossibleLeftovers, KeptData: removal.KeptData}
		if remains := narrowed(all, offered); remains != nil {
			byProject[removal.Placement.Project] = append(byProject[removal.Placement.Project], *remains)
		}
	}
	for _, all := range byProject {
		slices.SortFunc(all, compareRemains)
	}
	return byProject
}

// lastKept has, for each piece of kept data, when the last removal that kept it was reported.
func lastKept(removals iter.Seq[record.Removal]) map[inventory.Ref]time.Time {
	last := map[inventory.Ref]time.Time{}
	for removal := range removals {
		for _, kept := range removal.KeptData {
			if removal.State != record.Cancelled && removal.FirstReported.After(last[kept.Ref]) {
				last[kept.Ref] = removal.FirstReported
			}
		}
	}
	return last
}

func compareRemains(a, b record.Remains) int {
	return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Removal, b.Removal))
}

// stillOffered returns the test of whether a remnant's token is neither ignored nor spent.
// A name can be given again, so a token works only once.
func stillOffered(removals iter.Seq[record.Removal], ignore []string) func(record.Remnant) bool {
	spent := map[string]bool{}
	for removal := range removals {
		if removal.Kind() == record.OfFinding && removal.State == record.Deleted {
			spent[removal.Finding.Token] = true
		}
	}
	return func(r record.Remnant) bool { return !spent[r.Token] && !slices.Contains(ignore, r.Token) }
}

// RemainsAfter brings a project's remains up to date with the removals that a pass has just run.
func RemainsAfter(project record.ProjectRecord, ran []record.Removal, ignore []string) []record.Remains {
	deleted, open := map[inventory.Ref]bool{}, stillOffered(slices.Values(ran), ignore)
	for _, removal := range ran {
		for _, entry := range removal.Resources {
			deleted[entry.Ref] = deleted[entry.Ref] || entry.Outcome == record.OutcomeDeleted
		}
	}
	older := lists.Where(project.Remains, func(remains record.Remains) bool {
		return !slices.ContainsFunc(ran, func(r record.Removal) bool { return r.ID == remains.Removal })
	})
	var all []record.Remains
	for _, remains := range append(older, remainsByProject(slices.Values(ran), ignore)[project.Identity]...) {
		if left := narrowed(remains, func(r record.Remnant) bool { return open(r) && !deleted[r.Ref] }); left != nil {
			all = append(all, *left)
		}
	}
	slices.SortFunc(all, compareRemains)
	return all
}

// narrowed keeps the remnants that pass a test, and returns nil if none does.
func narrowed(remains record.Remains, keep func(record.Remnant) bool) *record.Remains {
	remains.PossibleLeftovers, remains.KeptData = lists.Where(remains.PossibleLeftovers, keep), lists.Where(remains.KeptData, keep)
	if len(remains.PossibleLeftovers)+len(remains.KeptData) == 0 {
		return nil
	}
	return &remains
}

// RemnantKinds returns the kinds of what removals have left in a system.
func (f *Finder) RemnantKinds(identity string) []inventory.Kind {
	var kinds []inventory.Kind
	for _, remains := range f.remains[identity] {
		for _, remnant := range slices.Concat(remains.PossibleLeftovers, remains.KeptData) {
			kinds = append(kinds, remnant.Kind)
		}
	}
	return lists.SortedSet(kinds)
}

// KeptByAnother reports whether a removal other than that one lists a resource as its kept data.
func (f *Finder) KeptByAnother(s *owner.Snapshot, ref inventory.Ref, removal string) bool {
	return slices.ContainsFunc(f.remains[s.Identity], func(remains record.Remains) bool {
		return remains.Removal != removal && slices.ContainsFunc(remains.KeptData, func(kept record.Remnant) bool { return kept.Ref == ref })
	})
}

// Remains returns what removals have left in a system, and has not been seen to go.
func (f *Finder) Remains(s *owner.Snapshot) []record.Remains {
	var all []record.Remains
	for _, remains := range f.remains[s.Identity] {
		if left := narrowed(remains, func(r record.Remnant) bool { return !s.Listed() || s.Unknown(r.Kind) != nil || s.Get(r.Ref) != nil }); left != nil {
			all = append(all, *left)
		}
	}
	return all
}

// ApprovedRemnants returns the live resources whose tokens are approved.
func (f *Finder) ApprovedRemnants(s *owner.Snapshot) []*inventory.Resource {
	var approved []*inventory.Resource
	f.eachApproved(s, func(r *inventory.Resource, _ record.Remnant, _ string) { approved = append(approved, r) })
	return approved
}

func (f *Finder) eachApproved(s *owner.Snapshot, visit func(r *inventory.Resource, remnant record.Remnant, cluster string)) {
	for _, remains := range f.remains[s.Identity] {
		for _, remnant := range slices.Concat(remains.PossibleLeftovers, remains.KeptData) {
			if r := s.Get(remnant.Ref); r != nil && slices.Contains(f.approved, remnant.Token) {
				visit(r, remnant, remains.Cluster)
			}
		}
	}
}

// findApprovedRemnants makes a finding of each remnant whose token is approved, unless somebody has come to claim or keep it.
func (s *search) findApprovedRemnants() {
	s.finder.eachApproved(s.snapshot, func(r *inventory.Resource, remnant record.Remnant, cluster string) {
		if s.found[r.Ref] || s.wanted(r) || !s.unchanged(r, remnant) {
			return
		}
		s.found[r.Ref] = true
		f := newFinding(record.Leftover, s.snapshot, r, "The removal of "+cluster+" left it: it "+remnant.Why+".")
		f.Token = remnant.Token
		s.findings = append(s.findings, f)
	})
}

// unchanged tells a remnant from a later thing of its name, and from one that has been put to use in a way that no link forbids.
func (s *search) unchanged(r *inventory.Resource, remnant record.Remnant) bool {
	namesake := !r.Created.IsZero() && !remnant.Created.IsZero() && !r.Created.Equal(remnant.Created)
	switch r.Kind {
	case inventory.LoadBalancer:
		return !slices.ContainsFunc(s.MembersOf(r), func(member *inventory.Resource) bool {
			return len(s.Objects(member, inventory.PointsAt, inventory.Port)) > 0
		})
	case inventory.Port:
		return s.Unbound(r) || r.Residual
	}
	return !namesake
}
