package spec

import (
	"cmp"
	"fmt"
	"slices"
)

// This file tells which declarations point at the same infrastructure.

// targets are equal for two clusters that point at the same infrastructure.
func targets(c Cluster) []string {
	var all []string
	add := func(parts ...string) { all = append(all, fmt.Sprintf("%q", parts)) }
	if o := c.Spec.OpenStack; o != nil {
		which := []string{o.ID}
		if o.Provisioner == Tags {
			which = slices.Compact(slices.Sorted(slices.Values(o.Tags)))
		}
		if h := c.Spec.Hub; o.Provisioner == CAPO && h != nil && h.CAPI != nil {
			which = []string{h.CAPI.Namespace + "/" + h.CAPI.Name} // Two Clusters can have one id.
		}
		add(append([]string{"openstack", o.Cloud, o.Region, string(o.Provisioner)}, which...)...)
	}
	if h := c.Spec.Hub; h != nil && h.ManagedCluster != "" {
		add("managedCluster", h.Context, h.ManagedCluster)
	}
	if h := c.Spec.Hub; h != nil && h.CAPI != nil {
		add("capi", cmp.Or(h.CAPI.Context, h.Context), h.CAPI.Namespace, h.CAPI.Name)
	}
	return all
}

// Overlaps reports whether two declarations point at some of the same infrastructure.
func (c Cluster) Overlaps(other Cluster) bool {
	return slices.ContainsFunc(targets(c), func(target string) bool { return slices.Contains(targets(other), target) })
}

// SameTargets reports whether two declarations point at just the same infrastructure.
func (c Cluster) SameTargets(other Cluster) bool { return slices.Equal(targets(c), targets(other)) }
