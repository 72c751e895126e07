package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const driftTokenPrefix = "drift-"

// driftKinds is what must be seen whole before anything in a system is called drift.
func driftKinds(system SystemType) []inventory.Kind {
	if system == HubSystem {
		return slices.Concat(ocmKinds, []inventory.Kind{inventory.CAPICluster})
	}
	return append(where(sweepKinds, func(kind inventory.Kind) bool { return kind != inventory.Secret }), inventory.MagnumCluster)
}

// driftRules finds what Git does not explain.
type driftRules struct {
	rosters []*roster
	// kept is what removals left on purpose, and deleted the clusters that they deleted, by project.
	kept    map[string]bool
	deleted map[string][]spec.OpenStack
	// known is every name that a declared, removed or released cluster goes by.
	known map[string]bool
	// earlier is the leftovers that are on record or being deleted.
	earlier map[inventory.Ref]Finding
}

func newDriftRules(pl *planner) *driftRules {
	rules := &driftRules{
		rosters: pl.rosters(),
		kept:    map[string]bool{}, deleted: map[string][]spec.OpenStack{}, known: map[string]bool{}, earlier: map[inventory.Ref]Finding{},
	}
	removed := map[string]*spec.OpenStack{}
	for _, removal := range pl.history.Removed {
		removed[removal.Last.Name()] = removal.Last.Cluster.Spec.OpenStack
	}
	for _, record := range pl.ledger.Removals {
		for _, id := range record.Memory.Kept {
			rules.kept[id] = true
		}
		if cloud := removed[record.Subject()]; cloud != nil && record.State == Deleted {
			rules.deleted[record.Placement.Project] = append(rules.deleted[record.Placement.Project], *cloud)
		}
	}
	for _, project := range pl.ledger.Projects {
		for _, f := range project.Findings {
			rules.earlier[f.Ref] = f
		}
	}
	for _, t := range pl.targets {
		if f := t.record.Finding; f != nil {
			rules.earlier[f.Ref] = *f
		}
	}
	for _, r := range rules.rosters {
		for _, res := range r.residents {
			rules.known[res.name] = true
			if cloud := res.spec.OpenStack; cloud != nil {
				rules.known[cloud.ID] = true
			}
			if hub := res.spec.Hub; hub != nil && hub.CAPI != nil {
				rules.known[capoName(res.spec)], rules.known[hub.CAPI.Name] = true, true
			}
		}
	}
	return rules
}

// inspection is the search for drift in one picture.
type inspection struct {
	*picture
	rules *driftRules
	keep  keepPolicy
	// owners is the rosters' claims; living is those of clusters that run undeclared.
	owners []*ownership
	living map[inventory.Ref]bool
	// names is those that a cluster in this system, live or declared, answers to.
	names    map[string]bool
	findings []Finding
	found    map[inventory.Ref]bool
}

// needs adds to driftKinds what it takes to know the claims of a system's clusters.
func (rules *driftRules) needs(p *picture) []inventory.Kind {
	return append(driftKinds(p.address.Type), neighboursNeeds(rules.rosters, p.identity)...)
}

// on returns a system's findings, or false if it was not seen whole.
func (rules *driftRules) on(p *picture) ([]Finding, bool) {
	if len(p.gaps(rules.needs(p))) > 0 {
		return nil, false
	}
	return p.drift.Get(rules, func() []Finding {
		in := &inspection{picture: p, rules: rules, living: map[inventory.Ref]bool{}, names: map[string]bool{}, found: map[inventory.Ref]bool{}}
		for _, r := range rules.rosters {
			o := r.on(p)
			in.owners, in.keep.keep = append(in.owners, o), append(in.keep.keep, r.keptIn(p)...)
			for _, e := range o.estates {
				in.answersTo(e)
			}
		}
		in.findClusters()
		if p.address.Type == CloudSystem {
			in.findServiceLeftovers()
			in.findClaimVolumes()
			in.findLingering()
		} else {
			in.findHubLeftovers()
		}
		return in.findings
	}), true
}

func (in *inspection) answersTo(e *estate) {
	for _, name := range e.names {
		in.names[name] = true
	}
}

func (in *inspection) claimed(r *inventory.Resource) bool {
	return in.living[r.Ref] || slices.ContainsFunc(in.owners, func(o *ownership) bool { return len(o.byRef[r.Ref]) > 0 })
}

// explained reports whether somebody has, or wants, the resource.
func (in *inspection) explained(r *inventory.Resource) bool {
	return r.Foreign || in.claimed(r) || in.rules.kept[r.ID] || in.keep.lists(r) || hasKeepMarker(r)
}

func (in *inspection) findClusters() {
	seen := sightings(in.picture, func(_ spec.Provisioner, id string) bool { return in.names[id] })
	for _, cloud := range in.rules.deleted[in.identity] {
		// Tags are not one cluster's for good, and a stack of the same name is another stack.
		if cloud.Provisioner != spec.Tags && cloud.Provisioner != spec.Heat {
			seen = append(seen, cloudSighting(in.picture, cloud.Provisioner, cloud.ID))
		}
	}
	var remains []sighting
	for _, s := range seen {
		cloud := s.declaration.Spec.OpenStack
		switch {
		case cloud != nil && cloud.Provisioner == spec.CAPO && in.rules.known[cloud.ID]:
		case !s.running():
			remains = append(remains, s)
			continue
		case in.claimed(s.root()) || slices.ContainsFunc(s.estate.owned(inventory.Server), in.claimed) || in.explained(s.root()):
		default:
			f := in.finding(Undeclared, s.root(), fmt.Sprintf("%s runs, and Git does not declare it.", describeSighting(s)))
			f.Name, f.Adopt = s.declaration.Metadata.Name, &s.declaration
			f.Token = undeclaredToken(in.identity, f.Ref, s.declaration.Spec)
			for _, c := range s.estate.claims {
				f.Size = f.Size.Plus(c.Size)
			}
			in.findings = append(in.findings, f)
		}
		in.answersTo(s.estate)
		for _, c := range s.estate.claims {
			in.living[c.Ref] = true
		}
	}
	for _, s := range remains {
		in.findRemains(s)
	}
}

func describeSighting(s sighting) string {
	if cloud := s.declaration.Spec.OpenStack; cloud != nil {
		return fmt.Sprintf("The %s cluster %s", cloud.Provisioner, cloud.ID)
	}
	return describe(s.root())
}

func (in *inspection) finding(t FindingType, r *inventory.Resource, reason string) Finding {
	entry := entryFor(r, "", "")
	f := Finding{Type: t, Ref: r.Ref, Name: entry.Name, Reason: reason, Where: in.address.String(), Addresses: entry.Addresses, Created: r.Created, Sighted: true}
	if t != Undeclared {
		f.Size = r.Size
	}
	f.Token = findingToken(t, in.identity, r)
	return f
}

// findingToken changes when the resource's markers do, and the wait for minAge starts over.
func findingToken(t FindingType, identity string, r *inventory.Resource) string {
	return driftTokenPrefix + digest(string(t), identity, string(r.Kind), r.ID, r.Name, r.Description, strings.Join(sortedSet(r.Tags), ","))
}

// undeclaredToken can be worked out from the record alone, so it binds a teardown whose root has gone.
func undeclaredToken(identity string, root inventory.Ref, c spec.ClusterSpec) string {
	parts := []string{string(Undeclared), identity, string(root.Kind), root.ID}
	if cloud := c.OpenStack; cloud != nil {
		parts = append(parts, string(cloud.Provisioner), cloud.ID, string(cloud.Volumes))
	}
	if hub := c.Hub; hub != nil {
		if parts = append(parts, hub.ManagedCluster); hub.CAPI != nil {
			parts = append(parts, hub.CAPI.Namespace, hub.CAPI.Name)
		}
	}
	return driftTokenPrefix + digest(parts...)
}

func (in *inspection) leftover(r *inventory.Resource, reason string) {
	if in.found[r.Ref] || in.explained(r) {
		return
	}
	in.found[r.Ref] = true
	f := in.finding(Leftover, r, reason)
	f.Proposable = !isClaimVolume(r) && r.Kind != inventory.Snapshot
	in.findings = append(in.findings, f)
}
