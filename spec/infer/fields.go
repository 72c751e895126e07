package infer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/spec"
)

// fields says where a cluster is, by the dotted path below its spec.
type fields map[string]string

const (
	cloudKey       = "openstack.cloud"
	provisionerKey = "openstack.provisioner"
	idKey          = "openstack.id"
	managedKey     = "hub.managedCluster"
	namespaceKey   = "hub.capi.namespace"
	capiKey        = "hub.capi.name"
)

// placeKeys are the fields that many clusters have alike.
var placeKeys = []string{cloudKey, "openstack.region", "hub.context", "hub.capi.context"}

func fieldsOf(c spec.Cluster) fields {
	f := fields{}
	if o := c.Spec.OpenStack; o != nil {
		f[cloudKey], f["openstack.region"], f[provisionerKey], f[idKey] = o.Cloud, o.Region, string(o.Provisioner), o.ID
	}
	if h := c.Spec.Hub; h != nil {
		f["hub.context"], f[managedKey] = h.Context, h.ManagedCluster
		if h.CAPI != nil {
			f["hub.capi.context"], f[namespaceKey], f[capiKey] = h.CAPI.Context, h.CAPI.Namespace, h.CAPI.Name
		}
	}
	if f[provisionerKey] == string(spec.CAPO) && f[capiKey] != "" {
		delete(f, idKey) // the provider goes by the Cluster's names
	}
	maps.DeleteFunc(f, func(_, value string) bool { return value == "" })
	return f
}

func (f fields) include(part fields) bool {
	for key, value := range part {
		if f[key] != value {
			return false
		}
	}
	return true
}

// nameOf is what a repository is likeliest to call a live cluster.
func nameOf(c spec.Cluster) string {
	f := fieldsOf(c)
	return cmp.Or(f[capiKey], f[idKey], f[managedKey])
}

// identities are equal for two declarations of one thing, wherever each says that it is.
func identities(c spec.Cluster) []string {
	f := fieldsOf(c)
	var all []string
	if f[idKey] != "" {
		all = append(all, f[provisionerKey]+" "+f[idKey])
	}
	if f[managedKey] != "" {
		all = append(all, "managed "+f[managedKey])
	}
	if f[capiKey] != "" {
		all = append(all, string(spec.CAPO)+" "+f[namespaceKey]+"-"+f[capiKey])
	}
	return all
}

// partner returns the index of the live cluster that a declaration points at, or -1.
func partner(live []spec.Cluster, declared spec.Cluster) int {
	own := identities(declared)
	return slices.IndexFunc(live, func(c spec.Cluster) bool {
		return slices.ContainsFunc(identities(c), func(id string) bool { return slices.Contains(own, id) })
	})
}

// difference is what a declaration needs to become the live cluster's.
func difference(declared, live spec.Cluster) fields {
	have, want := fieldsOf(declared), fieldsOf(live)
	if want[provisionerKey] == string(spec.CAPO) && have[capiKey] != "" {
		delete(want, idKey)
	}
	maps.DeleteFunc(want, func(key, value string) bool { return have[key] == value })
	return want
}

// commonest has, for each key, the value that most of the clusters have.
func commonest(live []spec.Cluster, keys []string) fields {
	common := fields{}
	for _, key := range keys {
		votes := map[string]int{}
		for _, c := range live {
			if value := fieldsOf(c)[key]; value != "" {
				votes[value]++
			}
		}
		if len(votes) > 0 {
			common[key] = slices.MaxFunc(slices.Sorted(maps.Keys(votes)), func(a, b string) int { return votes[a] - votes[b] })
		}
	}
	return common
}

// template protects the clusters until a person has read it.
func template(f fields) spec.Template {
	body := nest(f)
	body["onRemove"] = string(spec.OnRemoveHold)
	return spec.Template{"spec": body}
}

func nest(f fields) map[string]any {
	root := map[string]any{}
	for key, value := range f {
		at, steps := root, strings.Split(key, ".")
		for _, step := range steps[:len(steps)-1] {
			if at[step] == nil {
				at[step] = map[string]any{}
			}
			at = at[step].(map[string]any)
		}
		at[steps[len(steps)-1]] = value
	}
	return root
}
