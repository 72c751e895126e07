package drift

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// This file remembers what people have said of findings. A token changes with its resource's tags, and what they meant does not.

// ignoredByProject returns what is on record as ignored and still is, with the ignored remnants.
func ignoredByProject(ledger *record.Ledger, ignore []string) map[string][]record.Ignored {
	all := map[string][]record.Ignored{}
	add := func(project string, one record.Ignored) {
		if slices.Contains(ignore, one.Token) && !slices.Contains(all[project], one) {
			all[project] = append(all[project], one)
		}
	}
	for identity, project := range ledger.Projects {
		for _, one := range project.Ignored {
			add(identity, one)
		}
		for _, finding := range lists.Where(project.Findings, isLeftover) {
			add(identity, record.Ignored{Ref: finding.Ref, Token: finding.Token})
		}
		for _, remains := range project.Remains {
			for _, remnant := range slices.Concat(remains.PossibleLeftovers, remains.KeptData) {
				add(identity, record.Ignored{Ref: remnant.Ref, Token: remnant.Token})
			}
		}
	}
	return all
}

func isLeftover(f record.Finding) bool { return f.Type == record.Leftover }

// IgnoredOnRecord returns the IDs of a system's ignored leftovers that a pass has seen. They count as listed under keep.
func (f *Finder) IgnoredOnRecord(s *owner.Snapshot) []string { return idsOf(f.ignored[s.Identity]) }

// Ignored returns all of a system's ignored leftovers.
func (f *Finder) Ignored(s *owner.Snapshot) []record.Ignored {
	if found, complete := f.search(s); complete {
		return found.ignored
	}
	return f.ignored[s.Identity]
}

// IgnoredIDs is Ignored for a keep list.
func (f *Finder) IgnoredIDs(s *owner.Snapshot) []string { return idsOf(f.Ignored(s)) }

func idsOf(ignored []record.Ignored) []string {
	return lists.Map(ignored, func(one record.Ignored) string { return one.ID })
}

// searchAround searches a second time if the first finds something newly ignored, since what that needs is no leftover.
func (f *Finder) searchAround(s *owner.Snapshot) result {
	ignored := lists.Where(f.ignored[s.Identity], func(one record.Ignored) bool { return !one.Kind.Traits().Drift || s.Get(one.Ref) != nil })
	findings, known := newSearch(f, s, idsOf(ignored)).run(), len(ignored)
	for _, finding := range findings {
		if isLeftover(finding) && slices.Contains(f.ignore, finding.Token) {
			ignored = append(ignored, record.Ignored{Ref: finding.Ref, Token: finding.Token})
		}
	}
	if len(ignored) > known {
		findings = newSearch(f, s, idsOf(ignored)).run()
	}
	slices.SortFunc(ignored, func(a, b record.Ignored) int { return a.Compare(b.Ref) })
	return result{findings, ignored}
}

// Lapsed returns the approved tokens whose resource a pass has seen in use. They were given for a time that is over.
func (f *Finder) Lapsed(s *owner.Snapshot, findings []record.Finding, earlier []string) []string {
	unmatched := lists.Where(f.approved, func(token string) bool {
		return !slices.ContainsFunc(findings, func(finding record.Finding) bool { return finding.Token == token })
	})
	lapsed := lists.Where(earlier, func(token string) bool { return slices.Contains(f.approved, token) })
	f.eachApproved(s, func(r *inventory.Resource, remnant record.Remnant, _ string) {
		// While its teardown lasts, kept data is on the removed cluster's own servers.
		ofRemoved := slices.ContainsFunc(f.groups[1:], func(group *owner.Group) bool { return len(group.On(s).Of(r)) > 0 })
		if r.OnServer() && !ofRemoved || len(f.declared.On(s).Of(r)) > 0 {
			lapsed = append(lapsed, remnant.Token)
		}
	})
	if len(unmatched) == 0 || s.Address.Type != record.CloudSystem {
		return lists.SortedSet(lapsed)
	}
	for _, r := range s.All() {
		if token := Token(record.Leftover, s.Identity, r); r.Phase == inventory.Ready && slices.Contains(unmatched, token) {
			lapsed = append(lapsed, token)
		}
	}
	return lists.SortedSet(lapsed)
}
