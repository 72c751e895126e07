package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"maps"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// sighting is a cluster that markers name, whether or not Git declares it.
type sighting struct {
	declaration spec.Cluster
	estate      *estate
}

// running reports whether it is a cluster still, and not just its remains.
func (s sighting) running() bool {
	return len(s.estate.owned(inventory.Server, inventory.MagnumCluster, inventory.ManagedCluster, inventory.CAPICluster)) > 0
}

// root is the resource that stands for a running cluster.
func (s sighting) root() *inventory.Resource {
	return slices.Concat(s.estate.roots(), s.estate.owned(inventory.Server))[0]
}

func adoption(name string, body spec.ClusterSpec) spec.Cluster {
	body.OnRemove = spec.OnRemoveHold
	return spec.Cluster{APIVersion: spec.APIVersion, Kind: spec.KindCluster, Metadata: spec.Metadata{Name: spec.NameFrom(name, "cluster")}, Spec: body}
}

func cloudSighting(p *picture, maker spec.Provisioner, id string) sighting {
	declaration := adoption(id, spec.ClusterSpec{OpenStack: &spec.OpenStack{
		Cloud: p.address.Name, Region: p.address.Region, Provisioner: maker, ID: id, Volumes: spec.Keep, FloatingIPs: spec.Delete,
	}})
	return sighting{declaration, attributeCloud(p, declaration.Spec, past{})}
}

// sightings returns the clusters that the markers in a system name, but for those that skip knows already.
func sightings(p *picture, skip func(spec.Provisioner, string) bool) []sighting {
	var found []sighting
	if p.address.Type == CloudSystem {
		for _, maker := range slices.Sorted(maps.Keys(provisionerTable)) {
			if discover := provisionerTable[maker].discover; discover != nil {
				for _, id := range sortedSet(discover(p)) {
					if !skip(maker, id) {
						found = append(found, cloudSighting(p, maker, id))
					}
				}
			}
		}
		return found
	}
	for _, cluster := range p.OfKind(inventory.ManagedCluster) {
		if !cluster.Object.Cluster.IsHub {
			declaration := adoption(cluster.Name, spec.ClusterSpec{Hub: &spec.Hub{Context: p.address.Name, ManagedCluster: cluster.Name}})
			found = append(found, sighting{declaration, attributeOCM(p, cluster.Name, past{})})
		}
	}
	for _, cluster := range p.OfKind(inventory.CAPICluster) {
		if ref := (spec.CAPI{Namespace: cluster.Object.Namespace, Name: cluster.Name}); ref.Namespace != magnumNamespace {
			declaration := adoption(cluster.Name, spec.ClusterSpec{Hub: &spec.Hub{Context: p.address.Name, CAPI: &ref}})
			found = append(found, sighting{declaration, attributeCAPI(p, ref, past{})})
		}
	}
	return found
}
