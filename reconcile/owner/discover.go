package owner

import (
	"maps"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Found is a cluster that markers name, whether or not Git declares it.
type Found struct {
	// Cluster is the declaration that would adopt it.
	Cluster spec.Cluster
	Claims  *Claims
}

// Running reports whether it is still a cluster, and not only its remains.
func (f Found) Running() bool {
	return len(f.Claims.Owned(inventory.Server, inventory.MagnumCluster, inventory.ManagedCluster, inventory.CAPICluster)) > 0
}

// Root is the resource that stands for a running cluster.
func (f Found) Root() *inventory.Resource {
	return slices.Concat(f.Claims.Roots(), f.Claims.Owned(inventory.Server))[0]
}

func protectedDeclaration(name string, body spec.ClusterSpec) spec.Cluster {
	body.OnRemove = spec.OnRemoveHold
	return spec.Cluster{APIVersion: spec.APIVersion, Kind: spec.KindCluster, Metadata: spec.Metadata{Name: spec.NameFrom(name, "cluster")}, Spec: body}
}

// FindInCloud returns what a project has of the cluster that a provisioner calls id.
func FindInCloud(s *Snapshot, provisioner spec.Provisioner, id string) Found {
	cluster := protectedDeclaration(id, spec.ClusterSpec{OpenStack: &spec.OpenStack{
		Cloud: s.Address.Name, Region: s.Address.Region, Provisioner: provisioner, ID: id, Volumes: spec.Keep, FloatingIPs: spec.Delete,
	}})
	return Found{cluster, InCloud(s, cluster.Spec, Prior{})}
}

// Discover returns the clusters that the markers in a system name. In a cloud, it passes over the IDs in skip.
func Discover(s *Snapshot, skip map[string]bool) []Found {
	if s.Address.Type != record.CloudSystem {
		return discoverOnHub(s)
	}
	var found []Found
	for _, provisioner := range slices.Sorted(maps.Keys(makers)) {
		for _, id := range s.clusterIDs(provisioner) {
			if !skip[id] {
				found = append(found, FindInCloud(s, provisioner, id))
			}
		}
	}
	return found
}

// BetterNamed returns the clusters in a project whose IDs fit a name better than the declared one does.
func BetterNamed(s *Snapshot, declared *spec.OpenStack, name string) (found []Found) {
	if declared.ID != name {
		found = append(found, FindInCloud(s, declared.Provisioner, name))
	}
	if idFits(declared.ID, name) {
		return found
	}
	for _, provisioner := range slices.Sorted(maps.Keys(makers)) {
		for _, id := range s.clusterIDs(provisioner) {
			if idFits(id, name) {
				found = append(found, FindInCloud(s, provisioner, id))
			}
		}
	}
	return found
}

// byMarker returns, for each thing that a maker marked, the clusters whose own it is.
func (s *Snapshot) byMarker() map[*inventory.Resource][]Found {
	owners := map[*inventory.Resource][]Found{}
	for _, found := range Discover(s, nil) {
		for _, r := range found.Claims.Where(func(claim *Claim) bool { return claim.Relation == Own && claim.Provisioned }) {
			owners[r] = append(owners[r], found)
		}
	}
	return owners
}

// clusterIDs returns, in order, the IDs that a maker's markers name.
func (s *Snapshot) clusterIDs(provisioner spec.Provisioner) []string {
	return s.discovered.Get(provisioner, func() []string {
		if discover := makers[provisioner].discover; discover != nil {
			return lists.SortedSet(discover(s))
		}
		return nil
	})
}

// serversOf returns the servers that carry any maker's marker for the cluster id, but for those makers'.
func (s *Snapshot) serversOf(id string, except ...spec.Provisioner) []*inventory.Resource {
	c := NewClaims(s, Prior{})
	for provisioner, maker := range makers {
		if slices.Contains(except, provisioner) {
			continue
		}
		if _, found := slices.BinarySearch(s.clusterIDs(provisioner), id); found {
			maker.claim(c, spec.ClusterSpec{OpenStack: &spec.OpenStack{Provisioner: provisioner, ID: id}})
		}
	}
	return c.Owned(inventory.Server)
}

func discoverOnHub(s *Snapshot) []Found {
	var found []Found
	for _, r := range s.OfKind(inventory.ManagedCluster) {
		if !r.Object.Cluster.IsHub {
			cluster := protectedDeclaration(r.Name, spec.ClusterSpec{Hub: &spec.Hub{Context: s.Address.Name, ManagedCluster: r.Name}})
			found = append(found, Found{cluster, InOCM(s, r.Name, Prior{})})
		}
	}
	for _, r := range s.OfKind(inventory.CAPICluster) {
		if ref := (spec.CAPI{Namespace: r.Object.Namespace, Name: r.Name}); !inMagnumsNamespace(r) {
			cluster := protectedDeclaration(r.Name, spec.ClusterSpec{Hub: &spec.Hub{Context: s.Address.Name, CAPI: &ref}})
			found = append(found, Found{cluster, InCAPI(s, ref, Prior{})})
		}
	}
	return found
}

// DiscoverStacks returns the stacks that stand alone, neither nested nor Magnum's. Nothing says that they are clusters.
func DiscoverStacks(s *Snapshot) []Found {
	var found []Found
	for _, stack := range s.OfKind(inventory.Stack) {
		nested := slices.ContainsFunc(s.In(stack), func(edge inventory.Edge) bool { return edge.Rel == inventory.Made })
		magnums := stack.Metadata[magnumUUIDParameter] != "" && magnumStackName.MatchString(stack.Name)
		if !nested && !magnums && !stack.Foreign {
			found = append(found, FindInCloud(s, spec.Heat, stack.Name))
		}
	}
	return found
}
