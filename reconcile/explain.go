package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"context"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// Explain answers a query, and writes nothing. Find returns the whole removals on record that hold a text.
func (p *Pass) Explain(ctx context.Context, query string, find func(context.Context, string) ([]Removal, error)) (*Explanation, error) {
	history, err := p.Source.History(ctx)
	if err != nil {
		return nil, err
	}
	if address, err := netip.ParseAddr(query); err == nil {
		query = address.String()
	}
	x := &Explanation{Query: query, Live: []LiveResource{}, Removals: []Removal{}, Problems: []string{}}
	if i := slices.IndexFunc(history.Declared, func(d spec.Declaration) bool { return d.Name() == query }); i >= 0 {
		removal, err := p.planAlone(ctx, history, without(history, i, spec.Commit{Date: p.now()}), query)
		if removal != nil {
			x.IfRemoved, x.Problems = removal, append(x.Problems, removal.Problems...)
		}
		return x, err
	}
	if slices.ContainsFunc(history.Removed, func(r spec.Removal) bool { return r.Last.Name() == query }) {
		open, err := p.planAlone(ctx, history, history, query)
		if err != nil {
			return nil, err
		} else if open != nil {
			x.Removals = append(x.Removals, *open)
		}
	} else if err := p.searchLive(ctx, history, x); err != nil {
		return nil, err
	}
	recorded, err := find(ctx, query)
	for _, r := range recorded {
		if !r.AnswersTo(query) {
			r.Steps, r.Resources = nil, where(r.Resources, func(e Entry) bool { return e.AnswersTo(query) })
		}
		if len(x.Removals) == 0 || x.Removals[0].ID != r.ID {
			x.Removals = append(x.Removals, r)
		}
	}
	return x, err
}

// without returns the history as it would be after a commit that removed one declaration.
func without(history *spec.History, declared int, commit spec.Commit) *spec.History {
	after, last := *history, history.Declared[declared]
	after.Declared = slices.Delete(slices.Clone(history.Declared), declared, declared+1)
	after.Removed = append(slices.Clone(history.Removed), spec.Removal{Last: last, Commit: commit})
	after.RemovedNodes = where(history.RemovedNodes, func(r spec.NodeRemoval) bool { return r.Cluster != last.Name() })
	return &after
}

// planAlone returns the plan of a cluster's removal, or nil if that was closed earlier.
func (p *Pass) planAlone(ctx context.Context, trusted, history *spec.History, cluster string) (*Removal, error) {
	narrowed := *p
	narrowed.Cluster = cluster
	_, report, err := narrowed.Preview(ctx, trusted, history)
	if err != nil {
		return nil, err
	}
	for _, r := range report.Removals() {
		if r.Subject() == cluster && r.State != Cancelled {
			return &r, nil
		}
	}
	return nil, nil
}

// searchLive looks in every cloud project and hub that a pass watches.
func (p *Pass) searchLive(ctx context.Context, history *spec.History, x *Explanation) error {
	ctx, cancel := context.WithTimeoutCause(ctx, history.Fleet.Spec.Timeout.Duration, errTimeout)
	defer cancel()
	s, err := p.open(ctx, history)
	if err != nil {
		return err
	}
	defer s.survey.close()
	addresses := distinctSystems(s.survey.world(), where(sortedAddresses(s.survey.sites), func(a Address) bool { return a.Type == CloudSystem || a.Type == HubSystem }))
	s.survey.listWhole(ctx, addresses, func(p *picture) []*inventory.Resource {
		return append(shallowManagers(p), where(p.OfKind(inventory.LoadBalancer), func(r *inventory.Resource) bool { return r.Shallow })...)
	})
	pl := newPlanner(history, s.ledger, targetsOf(history, s.ledger, p.Dir), s.survey.world(), p.now())
	for _, address := range addresses {
		seen := pl.world[address]
		x.Problems = append(x.Problems, seen.gaps(discoveryKinds(address.Type))...)
		if !seen.listed() {
			continue
		}
		findings, _ := pl.drift.on(seen)
		findings = s.dated(findings, s.ledger.Projects[seen.identity].Findings)
		for _, r := range seen.All() {
			if r.Name == x.Query || entryFor(r, "", "").AnswersTo(x.Query) {
				x.Live = append(x.Live, pl.account(seen, r, findings))
			}
		}
	}
	return nil
}

func (pl *planner) account(p *picture, r *inventory.Resource, findings []Finding) LiveResource {
	entry := entryFor(r, "", "")
	live := LiveResource{Ref: r.Ref, Name: entry.Name, Where: p.address.String(), Addresses: entry.Addresses, Owners: pl.ownersOf(p, r), UsedBy: []User{}}
	if i := slices.IndexFunc(findings, func(f Finding) bool { return f.Ref == r.Ref }); i >= 0 {
		live.Finding = &findings[i]
	}
	users := map[inventory.Ref]*inventory.Resource{}
	for _, edge := range p.In(r) {
		if edge.Rel == inventory.Uses || edge.Rel == inventory.BootsFrom || edge.Rel == inventory.Refers {
			users[edge.Other.Ref] = edge.Other
		}
	}
	for _, ref := range slices.SortedFunc(maps.Keys(users), inventory.Ref.Compare) {
		user := User{Ref: ref, Name: users[ref].Label(), Clusters: []string{}}
		for _, o := range pl.ownersOf(p, users[ref]) {
			user.Clusters = append(user.Clusters, o.Cluster)
		}
		live.UsedBy = append(live.UsedBy, user)
	}
	return live
}

func (pl *planner) ownersOf(p *picture, r *inventory.Resource) []Owner {
	tenures := map[tenure]string{made: "own", data: "data", reserved: "reserved", borrowed: "borrowed", retained: "retained"}
	byName := map[string]Owner{}
	// A released cluster is among the removed until a pass has closed its removal.
	for _, group := range []struct {
		standing string
		*roster
	}{{"removed", pl.removing}, {string(Released), pl.released}, {string(Declared), pl.declared}} {
		for _, o := range group.on(p).byRef[r.Ref] {
			byName[o.name] = Owner{Cluster: o.name, Standing: group.standing, Tenure: tenures[o.claim.tenure], Why: o.claim.why}
		}
	}
	return append([]Owner{}, slices.SortedFunc(maps.Values(byName), func(a, b Owner) int { return strings.Compare(a.Cluster, b.Cluster) })...)
}
