package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
)

// inspect returns each watched system with its findings. What cannot be seen now stays as it was.
func (s *session) inspect() []ProjectRecord {
	var projects []ProjectRecord
	seen := map[string]bool{}
	for _, address := range s.watched() {
		p := s.planner.world[address]
		projects, seen[p.identity] = append(projects, s.inspectSystem(address, p)), true
	}
	for _, identity := range slices.Sorted(maps.Keys(s.ledger.Projects)) {
		record := s.ledger.Projects[identity]
		// Taking its entry out of clouds.yaml or the kubeconfig is how a system stops being watched.
		if err := s.planner.world[record.Address].err; err != nil && !errors.Is(err, inventory.ErrNotConfigured) &&
			!seen[identity] && s.Cluster == "" && s.Shard.has(identity) {
			s.Log.Warn("drift is not looked for in a system that cannot be reached", "cause", err)
			record.Findings, record.Problems = s.dated(record.Findings, record.Findings), []string{"cannot be reached"}
			projects = append(projects, record)
		}
	}
	return projects
}

func (s *session) inspectSystem(address Address, p *picture) ProjectRecord {
	record := ProjectRecord{Identity: p.identity, Address: address}
	earlier := s.ledger.Projects[p.identity].Findings
	findings, whole := s.planner.drift.on(p)
	if whole {
		findings = slices.Concat(findings, s.inspectResidents(p, earlier))
	} else {
		for _, kind := range p.UnknownKinds() {
			record.Problems = append(record.Problems, "cannot list kind "+string(kind))
		}
		s.Log.Warn("drift is not looked for in a system that was not seen whole", "cause", p.gaps(s.planner.drift.needs(p))[0])
		findings = earlier
	}
	record.Findings = s.dated(findings, earlier)
	return record
}

// inspectResidents returns the findings about the declared clusters that have their home in a system.
func (s *session) inspectResidents(p *picture, earlier []Finding) []Finding {
	var findings []Finding
	for _, t := range s.planner.declared.byIdentity[p.identity] {
		if home := slices.IndexFunc(sides, func(s side) bool { _, has := s.address(t.spec); return has }); t.side != sides[home] {
			continue
		}
		for sort, find := range map[FindingType]func(*resident) ([]Finding, bool){Missing: s.planner.absences, StaleMember: s.planner.staleMembers} {
			found, known := find(t.resident)
			if !known {
				found = where(earlier, func(f Finding) bool { return f.Type == sort && f.Cluster == t.name })
			}
			findings = append(findings, found...)
		}
	}
	return findings
}

// dated drops ignored findings, and gives the rest the time when they were first seen.
func (s *session) dated(findings, earlier []Finding) []Finding {
	firstSeen := map[string]time.Time{}
	for _, f := range earlier {
		firstSeen[f.Token] = f.FirstSeen
	}
	var dated []Finding
	for _, f := range findings {
		if slices.Contains(s.history.Fleet.Spec.Drift.Ignore, f.Token) {
			continue
		}
		if f.FirstSeen = firstSeen[f.Token]; f.FirstSeen.IsZero() {
			f.FirstSeen = s.planner.now
		}
		dated = append(dated, f)
	}
	sortFindings(dated)
	return dated
}

func sortFindings(findings []Finding) {
	slices.SortFunc(findings, func(a, b Finding) int {
		return cmp.Or(strings.Compare(string(a.Type), string(b.Type)), strings.Compare(string(a.Kind), string(b.Kind)),
			strings.Compare(a.Name, b.Name), strings.Compare(a.Token, b.Token))
	})
}
