package adopt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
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
	claims owner.BySide
}

func (c *candidate) spec() *spec.ClusterSpec { return &c.Cluster.Spec }

func (c *candidate) has(side owner.Side) bool { return side.In(*c.spec()) }

// Discover finds the clusters that run at the addresses. It changes nothing,
// and fails unless each of them was seen whole.
func Discover(ctx context.Context, connector live.Connector, addresses []record.Address, declared []spec.Declaration) (*Discovery, error) {
	systems := live.NewSystems(connector, time.Now)
	defer systems.Close()
	systems.Connect(ctx, slices.Concat(addresses, owner.DeclaredAddresses(declared)))
	addresses = systems.Snapshots().Distinct(addresses)
	listed := slices.Clone(addresses)
	for _, d := range declared {
		// What is found now may be its other half.
		if c := d.Cluster.Spec; c.OpenStack == nil || c.Hub == nil || c.Hub.ManagedCluster == "" || c.Hub.CAPI == nil && c.OpenStack.Provisioner == spec.CAPO {
			listed = append(listed, owner.Addresses(c)...)
		}
	}
	systems.List(ctx, systems.Snapshots().Distinct(listed), shallowManagers)
	snapshots := systems.Snapshots()

	var gaps []string
	complete := map[string]*owner.Snapshot{} // by identity
	for _, snapshot := range snapshots {
		if snapshot.Listed() && len(snapshot.Gaps(discoveryKinds(snapshot.Address.Type))) == 0 {
			complete[snapshot.Identity] = snapshot
		}
	}
	for _, address := range addresses {
		gaps = append(gaps, snapshots[address].Gaps(discoveryKinds(address.Type))...)
	}
	if len(gaps) > 0 {
		return nil, errors.New("nothing is imported from an incomplete listing: " + strings.Join(gaps, "\n"))
	}

	owners := owner.NewGroup(snapshots, lists.Map(declared, func(d spec.Declaration) *owner.Cluster { return &owner.Cluster{Name: d.Name(), Spec: d.Cluster.Spec} }))
	discovery := &Discovery{}
	var candidates []*candidate
	for i, d := range declared {
		c := &candidate{Discovered: Discovered{Cluster: d.Cluster, Declared: &declared[i]}}
		for _, s := range owner.Sides {
			if address, has := s.Address(d.Cluster.Spec); has && complete[snapshots.Identity(address)] != nil {
				c.claims[s] = owners.On(complete[snapshots.Identity(address)]).Claims(d.Name(), s)
			}
		}
		candidates = append(candidates, c)
	}
	for _, address := range addresses {
		candidates = append(candidates, discovery.undeclared(snapshots[address], owners.On(snapshots[address]))...)
	}
	candidates = pairAll(candidates)
	giveNames(candidates)
	for _, c := range candidates {
		if slices.ContainsFunc(c.claims[:], func(claims *owner.Claims) bool {
			return claims != nil && claims.Alive() && slices.Contains(addresses, claims.Snapshot.Address)
		}) {
			c.Notes = slices.Concat(c.Notes, unpairedNotes(c), pruningNotes(c.claims[owner.OCMSide]), pruningNotes(c.claims[owner.CAPISide]))
			discovery.Clusters = append(discovery.Clusters, c.Discovered)
		}
	}
	slices.SortFunc(discovery.Clusters, func(a, b Discovered) int { return strings.Compare(a.Cluster.Metadata.Name, b.Cluster.Metadata.Name) })
	return discovery, nil
}

func discoveryKinds(system record.SystemType) []inventory.Kind {
	if system == record.HubSystem {
		return append(drift.Kinds(system), inventory.CAPIObject)
	}
	return append(drift.Kinds(system), inventory.Stack)
}

func shallowManagers(snapshot *owner.Snapshot) []*inventory.Resource {
	return lists.Where(slices.Concat(snapshot.OfKind(inventory.MagnumCluster), snapshot.OfKind(inventory.Stack)), inventory.IsShallow)
}

// undeclared returns the clusters that run in a system and that nobody declares. No server is in two of them.
func (d *Discovery) undeclared(snapshot *owner.Snapshot, declared *owner.Owners) []*candidate {
	seen := owner.Discover(snapshot, nil)
	// Other makers build on Cluster API, and any can be run from a stack: the more particular marker wins.
	isCAPO := func(s owner.Found) bool { return owner.IsCAPO(s.Cluster.Spec) }
	seen = slices.Concat(lists.Where(seen, func(s owner.Found) bool { return !isCAPO(s) }), lists.Where(seen, isCAPO), owner.DiscoverStacks(snapshot))

	taken := map[inventory.Ref]bool{}
	owned := func(r *inventory.Resource) bool {
		return taken[r.Ref] || declared.Own(r)
	}
	var found []*candidate
	for _, s := range lists.Where(seen, owner.Found.Running) {
		servers := s.Claims.Owned(inventory.Server)
		marks := slices.Clone(servers)
		// Clusters whose namespaces and names join alike share their root.
		if !isCAPO(s) || owner.CAPOIDOf(s.Cluster.Spec).Name == "" {
			marks = append(marks, s.Root())
		}
		switch {
		case slices.ContainsFunc(marks, owned):
			continue
		case s.Root().Phase == inventory.Deleting:
			d.Notes = append(d.Notes, fmt.Sprintf("%s is being deleted, and was passed over.", words.Capitalise(s.Root().Describe())))
		case s.Root().Kind == inventory.Stack && len(servers) < 2 && len(s.Claims.Owned(inventory.LoadBalancer)) == 0:
			d.Notes = append(d.Notes, fmt.Sprintf("%s has one server and no load balancer, and was passed over. If it is a cluster, declare it with provisioner: heat.", words.Capitalise(s.Root().Describe())))
		default:
			c := &candidate{Discovered: Discovered{Cluster: s.Cluster}}
			c.claims[slices.IndexFunc(owner.Sides, c.has)] = s.Claims
			found = append(found, c)
		}
		for _, r := range marks {
			taken[r.Ref] = true
		}
	}
	if strays := lists.Where(snapshot.OfKind(inventory.Server), func(r *inventory.Resource) bool { return !r.Foreign && !owned(r) }); len(strays) > 0 {
		var names []string
		for _, server := range strays {
			names = append(names, server.Label())
		}
		d.Notes = append(d.Notes, fmt.Sprintf("In %s, no provisioner's marker is on %s: %s. A home-made cluster is declared by hand, with provisioner: tags.",
			snapshot.Address, words.Count(len(names), "server"), words.Some(lists.SortedSet(names))))
	}
	return found
}

// giveNames gives each new cluster a name of its own, even where file names ignore case.
func giveNames(candidates []*candidate) {
	taken := map[string]bool{}
	for _, c := range lists.Where(candidates, func(c *candidate) bool { return c.Declared != nil }) {
		taken[strings.ToLower(c.Cluster.Metadata.Name)] = true
	}
	for _, c := range lists.Where(candidates, func(c *candidate) bool { return c.Declared == nil }) {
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
