package spec

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"

	"unmoor.dev/unmoor/internal/lists"
)

// A rename with a slip leaves a document that is passed over, and that has the cluster's infrastructure under another name.

// aim is one thing that a document points at.
type aim struct{ Cluster, Target string }

// looseTargets is targets for a document that may not be valid.
func looseTargets(name string, document *yaml.Node) []string {
	cloud, hub := lookup(document, "spec", "openstack"), lookup(document, "spec", "hub")
	var c ClusterSpec
	if cloud.Kind != 0 {
		c.OpenStack = &OpenStack{
			Cloud: lookup(cloud, "cloud").Value, ID: cmp.Or(lookup(cloud, "id").Value, name),
			Tags: lists.Map(lookup(cloud, "tags").Content, func(tag *yaml.Node) string { return tag.Value }),
		}
	}
	c.Hub = &Hub{
		ManagedCluster: lookup(hub, "managedCluster").Value,
		CAPI:           &CAPI{Namespace: lookup(hub, "capi", "namespace").Value, Name: lookup(hub, "capi", "name").Value},
	}
	return c.looseTargets()
}

// looseTargets leaves out what a document with a slip may have wrong too, such as its provisioner.
func (c ClusterSpec) looseTargets() (all []string) {
	if cloud := c.OpenStack; cloud != nil {
		all = append(all, "cloud "+cloud.Cloud+" "+cmp.Or(strings.Join(lists.SortedSet(cloud.Tags), " "), cloud.ID))
	}
	if hub := c.Hub; hub != nil && hub.ManagedCluster != "" {
		all = append(all, "managed "+hub.ManagedCluster)
	}
	if hub := c.Hub; hub != nil && hub.CAPI != nil && hub.CAPI.Name != "" {
		all = append(all, "capi "+hub.CAPI.Namespace+"/"+hub.CAPI.Name)
	}
	return all
}

// strayAims has, for each target, a file with a document that points at it and that no fleet declares.
func (f *Fold) strayAims() (map[string]string, error) {
	declared := set{}
	for _, d := range f.neighbours() {
		declared.put(d.Name(), true)
	}
	found := map[string]string{}
	for name := range f.tree.Entries {
		file, err := f.tree.anyFile(name)
		if err != nil {
			return nil, err
		}
		for _, a := range file.Aims {
			if f.Declared[a.Cluster] == nil && !declared.hasAny([]string{a.Cluster}) {
				found[a.Target] = min(name, cmp.Or(found[a.Target], name))
			}
		}
	}
	return found, nil
}
