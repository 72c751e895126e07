package spec

import (
	"cmp"
	"reflect"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
)

// byCaution has the values of onRemove, from the one that deletes most.
var byCaution = []OnRemove{OnRemovePurge, OnRemoveDelete, OnRemoveHold, OnRemoveRelease}

// narrow returns last with each protection that by adds. It takes nothing from by that would delete more.
func narrow(last, by ClusterSpec) ClusterSpec {
	if slices.Index(byCaution, by.OnRemove) > slices.Index(byCaution, last.OnRemove) {
		last.OnRemove = by.OnRemove
	}
	if last.OpenStack == nil || by.OpenStack == nil {
		return last
	}
	cloud := *last.OpenStack
	if by.OpenStack.Volumes == Keep {
		cloud.Volumes = Keep
	}
	if by.OpenStack.FloatingIPs == Keep {
		cloud.FloatingIPs = Keep
	}
	for _, written := range by.OpenStack.Keep {
		if entry, _ := canonicalKeep(written); entry != "" && !slices.Contains(cloud.Keep, entry) {
			cloud.Keep = append(slices.Clip(cloud.Keep), entry)
		}
	}
	last.OpenStack = &cloud
	return last
}

// gained returns the protections that now has, and that was lacks.
func gained(was, now ClusterSpec) (more ClusterSpec) {
	if slices.Index(byCaution, now.OnRemove) > slices.Index(byCaution, was.OnRemove) {
		more.OnRemove = now.OnRemove
	}
	if !reflect.DeepEqual(was.GracePeriod, now.GracePeriod) {
		more.GracePeriod = now.GracePeriod
	}
	if now.OpenStack == nil {
		return more
	}
	before, cloud := cmp.Or(was.OpenStack, &OpenStack{}), now.OpenStack
	more.OpenStack = &OpenStack{Keep: lists.Where(cloud.Keep, func(entry string) bool { return !slices.Contains(before.Keep, entry) })}
	if cloud.Volumes != before.Volumes {
		more.OpenStack.Volumes = cloud.Volumes
	}
	if cloud.FloatingIPs != before.FloatingIPs {
		more.OpenStack.FloatingIPs = cloud.FloatingIPs
	}
	return more
}

// held returns a spec with onRemove: hold, unless it releases.
func held(s ClusterSpec) ClusterSpec { return narrow(s, ClusterSpec{OnRemove: OnRemoveHold}) }

// protectionsOf returns only what narrow reads.
func protectionsOf(s ClusterSpec) ClusterSpec {
	only := ClusterSpec{OnRemove: s.OnRemove}
	if cloud := s.OpenStack; cloud != nil {
		only.OpenStack = &OpenStack{Volumes: cloud.Volumes, FloatingIPs: cloud.FloatingIPs, Keep: cloud.Keep}
	}
	return only
}

// ProtectsMore reports whether s has a protection that the other lacks.
func (s ClusterSpec) ProtectsMore(other ClusterSpec) bool {
	return !reflect.DeepEqual(narrow(other, s), narrow(other, other))
}

// With returns s with the protections of another too.
func (s ClusterSpec) With(other ClusterSpec) ClusterSpec { return narrow(s, other) }

// DeletesData reports whether the cluster's data goes with it.
func (s ClusterSpec) DeletesData() bool {
	return s.OpenStack != nil && (s.OpenStack.Volumes == Delete || s.OnRemove == OnRemovePurge)
}

// KeepsAddresses reports whether the cluster's floating IPs outlive it.
func (s ClusterSpec) KeepsAddresses() bool {
	return s.OpenStack != nil && s.OpenStack.FloatingIPs == Keep
}

// protections is as much of an override as narrow reads. Values with placeholders are left out.
func (o Override) protections() ClusterSpec {
	var s ClusterSpec
	d := newDocument(asNode(map[string]any(o)))
	d.partial, d.placeholders = true, &placeholders{}
	d.decode(&s)
	if s.OpenStack != nil && s.OpenStack.Volumes == Keep {
		return narrow(s, ClusterSpec{OnRemove: OnRemoveDelete}) // Beside a written keep, purge counts as delete.
	}
	return s
}
