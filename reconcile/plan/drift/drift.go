// Package drift finds what Git does not explain: undeclared clusters, leftovers,
// and what is declared but missing. It deletes nothing.
package drift

import (
	"maps"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Kinds is what must be listed completely before anything in a system is called drift.
func Kinds(system record.SystemType) []inventory.Kind {
	return inventory.KindsWhere(func(t inventory.Traits) bool { return t.Drift && record.SystemOf(t.Kind) == system })
}

// Finder knows what Git and the ledger account for. It never changes.
type Finder struct {
	// declared is the first of groups.
	declared *owner.Group
	groups   owner.Groups
	// kept is the IDs of what removals left on purpose, and deleted the clusters that they deleted, by project.
	kept    map[string]bool
	deleted map[string][]spec.OpenStack
	// known is every name that a declared, removed or released cluster goes by.
	known map[string]bool
	// earlier is the findings that are on record or being deleted.
	earlier map[inventory.Ref]record.Finding

	// remains is what teardowns have left, by project, and approved the fleet's tokens.
	remains  map[string][]record.Remains
	approved []string

	// ignore is the fleet's tokens, and ignored the leftovers that those are known to mean, by project.
	ignore  []string
	ignored map[string][]record.Ignored
	// spoken has the names of clusters that are in the repository without being declared, or are ignored.
	spoken map[string]bool
	// wantedOnHub is by the name that Cluster API's provider gives a cluster.
	wantedOnHub map[string]bool

	found registry.Map[*owner.Snapshot, result]
}

// result is what a search has found.
type result struct {
	findings []record.Finding
	ignored  []record.Ignored
}

// NewFinder takes every cluster that Git accounts for, and the findings that are being deleted.
func NewFinder(history *spec.History, ledger *record.Ledger, snapshots owner.Snapshots, declared *owner.Group, others owner.Groups, cleanups []record.Finding) *Finder {
	groups := append(owner.Groups{declared}, others...)
	f := &Finder{
		declared: declared, groups: groups, remains: remainsByProject(maps.Values(ledger.Removals), history.Fleet.Spec.Drift.Ignore), approved: history.Fleet.Spec.Approve,
		kept: map[string]bool{}, deleted: map[string][]spec.OpenStack{}, known: map[string]bool{}, earlier: map[inventory.Ref]record.Finding{},
	}
	f.ignore, f.spoken, f.wantedOnHub = history.Fleet.Spec.Drift.Ignore, map[string]bool{}, map[string]bool{}
	f.ignored = ignoredByProject(ledger, f.ignore)
	for _, name := range history.Mentioned {
		f.spoken[name] = true
	}
	removed := map[string]*spec.OpenStack{}
	for _, removal := range history.Removed {
		removed[removal.Last.Name()] = removal.Last.Cluster.Spec.OpenStack
	}
	for _, removal := range ledger.Removals {
		for _, id := range removal.Memory.Kept {
			f.kept[id] = true
		}
		if cloud := removed[removal.Subject()]; cloud != nil && removal.State == record.Deleted {
			f.deleted[removal.Placement.Project] = append(f.deleted[removal.Placement.Project], *cloud)
		}
	}
	for _, project := range ledger.Projects {
		for _, finding := range project.Findings {
			f.earlier[finding.Ref] = finding
		}
		for _, one := range project.Spared {
			f.spoken[one.ID] = f.spoken[one.ID] || slices.Contains(f.ignore, one.Token)
		}
	}
	for _, finding := range cleanups {
		f.earlier[finding.Ref] = finding
	}
	for _, group := range groups {
		for _, cluster := range group.Clusters {
			f.known[cluster.Name] = true
			if cloud := cluster.Spec.OpenStack; cloud != nil {
				f.known[cloud.ID] = true
			}
			if hub := cluster.Spec.Hub; hub != nil && hub.CAPI != nil {
				f.known[owner.CAPOIDOf(cluster.Spec).Full], f.known[hub.CAPI.Name] = true, true
			}
		}
	}
	f.heedHubs(snapshots, ledger)
	return f
}

// Needs adds to Kinds what it takes to know the claims of a system's clusters.
func (f *Finder) Needs(s *owner.Snapshot) []inventory.Kind {
	return append(Kinds(s.Address.Type), f.groups.Needs(s)...)
}

// In returns a system's undeclared clusters and leftovers, or false if it was not listed completely.
func (f *Finder) In(s *owner.Snapshot) ([]record.Finding, bool) {
	found, complete := f.search(s)
	return found.findings, complete
}

func (f *Finder) search(s *owner.Snapshot) (result, bool) {
	if len(s.Gaps(f.Needs(s))) > 0 {
		return result{}, false
	}
	return f.found.Get(s, func() result { return f.searchAround(s) }), true
}

// search is the search for drift in one snapshot.
type search struct {
	*inventory.Graph
	snapshot *owner.Snapshot
	finder   *Finder
	keep     decide.Policy
	// owners is the claims of the clusters that Git accounts for, and undeclared those of the others that run.
	owners     []*owner.Owners
	undeclared map[inventory.Ref]bool
	// names is those that a cluster in this system, live or declared, answers to.
	names map[string]bool
	// unfound is the clusters that are declared here, and that no pass has found.
	unfound []owner.Location
	// named has the servers of the clusters whose Services go by a name that is known.
	named    map[*inventory.Resource]bool
	findings []record.Finding
	found    map[inventory.Ref]bool
}

func newSearch(f *Finder, snapshot *owner.Snapshot, ignored []string) *search {
	s := &search{
		Graph: snapshot.Graph, snapshot: snapshot, finder: f, keep: decide.Policy{Keep: append(f.groups.KeepLists(snapshot), ignored...)},
		undeclared: map[inventory.Ref]bool{}, names: map[string]bool{}, found: map[inventory.Ref]bool{}, named: map[*inventory.Resource]bool{},
	}
	for _, group := range f.groups {
		owners := group.On(snapshot)
		s.owners = append(s.owners, owners)
		for claims := range owners.All() {
			s.addNames(claims)
		}
	}
	s.unfound = lists.Where(f.declared.In(snapshot.Identity), func(at owner.Location) bool {
		return len(at.Cluster.Placement.Roots) == 0 && !f.declared.On(snapshot).Claims(at.Cluster.Name, at.Side).Alive()
	})
	return s
}

func (s *search) run() []record.Finding {
	s.findClusters()
	if s.snapshot.Address.Type == record.CloudSystem {
		s.findApprovedRemnants()
		s.findServiceLeftovers()
		s.findClaimVolumes()
		s.findEarlierLeftovers()
	} else {
		s.findHubLeftovers()
	}
	return s.findings
}

func (s *search) addNames(claims *owner.Claims) {
	for _, name := range claims.Names {
		s.names[name] = true
	}
	anyName := claims.MayHaveAnyName()
	for _, server := range claims.Owned(inventory.Server) {
		s.named[server] = !anyName
	}
}

// spokenFor reports whether somebody may want the cluster that a marker names, although no declaration finds it.
func (s *search) spokenFor(name string) bool {
	return s.finder.spoken[name] || slices.ContainsFunc(s.unfound, func(at owner.Location) bool { return at.Cluster.Spec.MayMean(at.Cluster.Name, name) })
}

func (s *search) claimed(r *inventory.Resource) bool {
	return s.undeclared[r.Ref] || slices.ContainsFunc(s.owners, func(o *owner.Owners) bool { return len(o.Of(r)) > 0 })
}

// explained reports whether somebody has, or wants, the resource.
func (s *search) explained(r *inventory.Resource) bool {
	return s.wanted(r) || s.finder.kept[r.ID]
}

func (s *search) wanted(r *inventory.Resource) bool {
	return r.Foreign || s.claimed(r) || s.keep.Keeps(r)
}

// addLeftover returns the finding, or nil if it made none.
func (s *search) addLeftover(r *inventory.Resource, reason string) *record.Finding {
	if s.found[r.Ref] || s.explained(r) {
		return nil
	}
	s.found[r.Ref] = true
	f := newFinding(record.Leftover, s.snapshot, r, reason)
	svc, _ := owner.ServiceOf(r)
	f.Proposable = !owner.HoldsData(r) && !s.spokenFor(svc.Cluster)
	s.findings = append(s.findings, f)
	return &s.findings[len(s.findings)-1]
}
