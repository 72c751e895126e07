package adopt

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// FromIDs declares a cluster by the IDs of its resources. One that is declared already, with any provisioner, gets
// them in place of those that it had. It refuses what another cluster is declared by already.
func FromIDs(name string, cloud record.Address, ids []string, declared []spec.Declaration) (Discovered, error) {
	found := Discovered{Cluster: spec.Cluster{Metadata: spec.Metadata{Name: name}, Spec: spec.ClusterSpec{OnRemove: spec.OnRemoveHold}}}
	for i, d := range declared {
		if d.Name() == name {
			found.Cluster, found.Declared = d.Cluster, &declared[i]
		} else if other := d.Cluster.Spec.OpenStack; other != nil && len(other.IDs) > 0 && lists.Every(other.IDs, func(id string) bool { return slices.Contains(ids, id) }) {
			return Discovered{}, fmt.Errorf("%s declares these resources already: give its name with --name", d.Name())
		}
	}
	section := spec.OpenStack{Cloud: cloud.Name, Region: cloud.Region, Provisioner: spec.IDs}
	if earlier := found.Cluster.Spec.OpenStack; earlier != nil {
		if earlier.Cloud != cloud.Name || cloud.Region != "" && earlier.Region != cloud.Region {
			return Discovered{}, fmt.Errorf("%s is declared in another cloud or region than %s: give this cluster another name with --name", name, cloud)
		}
		section = *earlier
	}
	if dropped := lists.Where(section.IDs, func(id string) bool { return !slices.Contains(ids, id) }); len(dropped) > 0 {
		found.Notes = append(found.Notes, "The state no longer has "+words.Some(dropped)+".")
	}
	found.Extended, section.IDs = !slices.Equal(lists.SortedSet(section.IDs), ids), ids
	found.Cluster.Spec.OpenStack = &section
	found.Cluster = found.Cluster.WithDefaults()
	return found, nil
}
