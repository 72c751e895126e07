package reconcile

import . "unmoor.dev/unmoor/reconcile/record"
import "unmoor.dev/unmoor/internal/words"

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// Discovery is the live clusters of some clouds and hubs, set against those that are declared.
type Discovery struct {
	Clusters []Discovered
	// Notes says what was passed over, and why.
	Notes []string
}

// Discovered is one live cluster.
type Discovered struct {
	// Cluster declares all that was found of it.
	Cluster spec.Cluster
	// Declared is set when it has a declaration already, and Extended when Cluster adds to that.
	Declared *spec.Declaration
	Extended bool
	Notes    []string
}

// candidate is a cluster, or a part of one that has not been paired yet.
type candidate struct {
	Discovered
	estates [3]*estate // by side; nil where it has none, or that was not seen
}

func (c *candidate) spec() *spec.ClusterSpec { return &c.Cluster.Spec }

func (c *candidate) has(s side) bool {
	_, has := s.address(*c.spec())
	return has
}

// Discover finds the clusters that run at the addresses. It changes nothing,
// and fails unless each of them was seen whole.
func Discover(ctx context.Context, connector Connector, addresses []Address, declared []spec.Declaration) (*Discovery, error) {
	sv := newSurvey(connector, time.Now)
	defer sv.close()
	history := &spec.History{Declared: declared}
	sv.connect(ctx, slices.Concat(addresses, declaredAddresses(history)))
	addresses = distinctSystems(sv.world(), addresses)
	listed := slices.Clone(addresses)
	for _, d := range declared {
		// What is found now may be its other half.
		if c := d.Cluster.Spec; c.OpenStack == nil || c.Hub == nil || c.Hub.ManagedCluster == "" || c.Hub.CAPI == nil && c.OpenStack.Provisioner == spec.CAPO {
			listed = append(listed, addressesOf(c)...)
		}
	}
	sv.listWhole(ctx, distinctSystems(sv.world(), listed), shallowManagers)
	w := sv.world()

	var gaps []string
	pictures := map[string]*picture{} // by identity
	for _, p := range w {
		if p.listed() && len(p.gaps(discoveryKinds(p.address.Type))) == 0 {
			pictures[p.identity] = p
		}
	}
	for _, address := range addresses {
		gaps = append(gaps, w[address].gaps(discoveryKinds(address.Type))...)
	}
	if len(gaps) > 0 {
		return nil, errors.New("nothing is imported from a partial picture: " + strings.Join(gaps, "\n"))
	}

	owners := newPlanner(history, &Ledger{}, nil, w, time.Now()).declared
	discovery := &Discovery{}
	var candidates []*candidate
	for i, d := range declared {
		c := &candidate{Discovered: Discovered{Cluster: d.Cluster, Declared: &declared[i]}}
		for _, s := range sides {
			if address, has := s.address(d.Cluster.Spec); has && pictures[w.identity(address)] != nil {
				c.estates[s] = owners.on(pictures[w.identity(address)]).estates[tenantKey{d.Name(), s}]
			}
		}
		candidates = append(candidates, c)
	}
	for _, address := range addresses {
		candidates = append(candidates, discovery.undeclared(w[address], owners.on(w[address]))...)
	}
	candidates = pairAll(candidates)
	giveNames(candidates)
	for _, c := range candidates {
		if slices.ContainsFunc(c.estates[:], func(e *estate) bool { return e != nil && e.alive() && slices.Contains(addresses, e.address) }) {
			c.Notes = slices.Concat(c.Notes, unpairedNotes(c), pruningNotes(c.estates[ocmSide]), pruningNotes(c.estates[capiSide]))
			discovery.Clusters = append(discovery.Clusters, c.Discovered)
		}
	}
	slices.SortFunc(discovery.Clusters, func(a, b Discovered) int { return strings.Compare(a.Cluster.Metadata.Name, b.Cluster.Metadata.Name) })
	return discovery, nil
}

func discoveryKinds(system SystemType) []inventory.Kind {
	if system == HubSystem {
		return append(driftKinds(system), inventory.CAPIObject)
	}
	return append(driftKinds(system), inventory.Stack)
}

func shallowManagers(p *picture) []*inventory.Resource {
	return where(slices.Concat(p.OfKind(inventory.MagnumCluster), p.OfKind(inventory.Stack)), func(r *inventory.Resource) bool { return r.Shallow })
}

// undeclared returns the clusters that run in a system and that nobody declares. No server is in two of them.
func (d *Discovery) undeclared(p *picture, declared *ownership) []*candidate {
	seen := sightings(p, func(spec.Provisioner, string) bool { return false })
	// Other makers build on Cluster API, and any can be run from a stack: the more particular marker wins.
	isCAPO := func(s sighting) bool {
		return s.declaration.Spec.OpenStack != nil && s.declaration.Spec.OpenStack.Provisioner == spec.CAPO
	}
	seen = slices.Concat(where(seen, func(s sighting) bool { return !isCAPO(s) }), where(seen, isCAPO), stackSightings(p))

	taken := map[inventory.Ref]bool{}
	owned := func(r *inventory.Resource) bool {
		return taken[r.Ref] || slices.ContainsFunc(declared.byRef[r.Ref], func(o owner) bool { return o.claim.tenure == made })
	}
	var found []*candidate
	for _, s := range where(seen, sighting.running) {
		servers := s.estate.owned(inventory.Server)
		marks := append(slices.Clone(servers), s.root())
		switch {
		case slices.ContainsFunc(marks, owned):
			continue
		case s.root().Phase == inventory.Deleting:
			d.Notes = append(d.Notes, fmt.Sprintf("%s is being deleted, and was passed over.", capitalised(describe(s.root()))))
		case s.root().Kind == inventory.Stack && len(servers) < 2 && len(s.estate.owned(inventory.LoadBalancer)) == 0:
			d.Notes = append(d.Notes, fmt.Sprintf("%s has one server and no load balancer, and was passed over. If it is a cluster, declare it with provisioner: heat.", capitalised(describe(s.root()))))
		default:
			c := &candidate{Discovered: Discovered{Cluster: s.declaration}}
			c.estates[slices.IndexFunc(sides, c.has)] = s.estate
			found = append(found, c)
		}
		for _, r := range marks {
			taken[r.Ref] = true
		}
	}
	if strays := where(p.OfKind(inventory.Server), func(r *inventory.Resource) bool { return !r.Foreign && !owned(r) }); len(strays) > 0 {
		var names []string
		for _, server := range strays {
			names = append(names, server.Label())
		}
		d.Notes = append(d.Notes, fmt.Sprintf("In %s, no provisioner's marker is on %s: %s. A home-made cluster is declared by hand, with provisioner: tags.",
			p.address, words.Count(len(names), "server"), some(sortedSet(names))))
	}
	return found
}

// stackSightings returns the stacks that stand alone: neither nested nor Magnum's.
func stackSightings(p *picture) []sighting {
	var found []sighting
	for _, stack := range p.OfKind(inventory.Stack) {
		managed := slices.ContainsFunc(p.In(stack), func(edge inventory.Edge) bool { return edge.Rel == inventory.Made })
		if managed || stack.Foreign || stack.Metadata[magnumUUIDParameter] != "" && magnumStackName.MatchString(stack.Name) {
			continue
		}
		found = append(found, cloudSighting(p, spec.Heat, stack.Name))
	}
	return found
}

// giveNames gives each new cluster a name of its own, even where file names ignore case.
func giveNames(candidates []*candidate) {
	taken := map[string]bool{}
	for _, c := range where(candidates, func(c *candidate) bool { return c.Declared != nil }) {
		taken[strings.ToLower(c.Cluster.Metadata.Name)] = true
	}
	for _, c := range where(candidates, func(c *candidate) bool { return c.Declared == nil }) {
		sort := "hub"
		if cloud := c.spec().OpenStack; cloud != nil {
			sort = string(cloud.Provisioner)
		}
		base := spec.NameFrom(c.Cluster.Metadata.Name, sort)
		name := base
		for n := 1; taken[strings.ToLower(name)]; n++ {
			name = strings.TrimSuffix(fmt.Sprintf("%s-%s-%d", base, sort, n), "-1")
		}
		c.Cluster.Metadata.Name, taken[strings.ToLower(name)] = name, true
	}
}
