package review

import (
	"path"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// pruning is what Flux or Argo CD will do to one cluster at the merge.
type pruning struct {
	cluster string
	// pruned is the hub objects that it will delete.
	pruned []record.Synced
	// fault is why the request should not be merged as it is, in Markdown, or nothing.
	fault string
}

// prunings has one for each cluster whose manifests or declaration the request removes, if a tool manages it.
func (p Preview) prunings(own []record.Removal) []pruning {
	if p.Merged == nil || p.MergedHistory == nil {
		return nil
	}
	dropped := spec.DroppedBy(p.MergedHistory.Changed)
	var all []pruning
	for _, c := range p.Merged.Clusters {
		if len(c.Synced) == 0 {
			continue
		}
		removal := slices.IndexFunc(c.Removals, func(r record.Removal) bool { return r.Kind() == record.OfCluster && r.State != record.Cancelled })
		one := whileDeclared(c, dropped)
		if removal >= 0 {
			r := c.Removals[removal]
			one = whenRemoved(c, r, dropped, slices.ContainsFunc(own, func(o record.Removal) bool { return o.ID == r.ID }))
		}
		if len(one.pruned) > 0 || one.fault != "" {
			all = append(all, one)
		}
	}
	return all
}

func whileDeclared(c record.ClusterReport, dropped spec.Dropped) pruning {
	one := pruning{cluster: c.Name}
	for _, s := range c.Synced {
		if !dropsManifest(dropped, s, c.Name) {
			continue
		}
		if !s.Spared {
			one.pruned = append(one.pruned, s)
		}
		if !s.Doubtful {
			one.fault = "This request removes its manifests, and it stays declared. Remove both, or neither."
		}
	}
	return one
}

// whenRemoved is told whether the request itself starts or alters the removal.
func whenRemoved(c record.ClusterReport, r record.Removal, dropped spec.Dropped, own bool) pruning {
	one := pruning{cluster: c.Name}
	released, sourced := r.State == record.Released, r.Declaration.Source != ""
	var left []record.Synced
	for _, s := range c.Synced {
		goes := dropsManifest(dropped, s, c.Name)
		// A namespace may be shared. Any other manifest goes with the files that declared the cluster, or that are named for it.
		if own && !released && (s.Kind != inventory.Namespace || s.Name == c.Name) {
			goes = goes || sourced || slices.ContainsFunc(dropped.Files, func(file string) bool { return namedFor(file, c.Name, s.Name) })
			if !goes && !s.Doubtful {
				left = append(left, s)
			}
		}
		if goes && !s.Spared {
			one.pruned = append(one.pruned, s)
		}
	}
	certain := lists.Where(one.pruned, func(s record.Synced) bool { return !s.Doubtful })
	lost := lists.Where(r.Resources, func(e record.Entry) bool {
		return slices.ContainsFunc(certain, func(s record.Synced) bool { return takes(s, e) })
	})
	switch {
	case len(certain) > 0 && released:
		one.fault = "It is released, so nothing of it should be deleted."
	case len(certain) > 0 && len(r.Holds) > 0:
		one.fault = "Its removal is held, and that does not stop the pruning."
	case len(lost) > 0:
		one.fault = "That takes what unmoor would keep: " + strings.Join(rowsOf(lost, func(e record.Entry) string { return entry{Entry: e}.label() }), ", ") + "."
	case len(left) > 0:
		one.fault = "This request removes its declaration, and as far as the diff shows not the manifest of " + prose(left[0].Object()) + ". " +
			prose(left[0].By()) + " would make again what unmoor deletes. Remove both."
	}
	return one
}

// dropsManifest is true where the request removes the object's manifest, its manager's, or the folder named for its cluster.
func dropsManifest(dropped spec.Dropped, s record.Synced, cluster string) bool {
	isManager := func(o spec.ObjectName) bool {
		return o.Kind == s.ManagerKind && o.Name == s.Manager && (strings.HasSuffix(o.Group, ".fluxcd.io") || o.Group == "argoproj.io")
	}
	return dropped.Has(spec.ObjectName{Group: s.Group, Kind: s.ObjectKind, Namespace: s.Namespace, Name: s.Name}) ||
		slices.ContainsFunc(dropped.Objects, isManager) ||
		slices.Contains(dropped.Folders, s.Name) || s.Kind != inventory.Namespace && slices.Contains(dropped.Folders, cluster)
}

// namedFor reports whether a file's name or its folder's is one of those names, or a part of one between dashes.
func namedFor(file string, names ...string) bool {
	for _, word := range []string{strings.TrimSuffix(path.Base(file), path.Ext(file)), path.Base(path.Dir(file))} {
		if slices.ContainsFunc(names, func(name string) bool { return strings.Contains("-"+name+"-", "-"+word+"-") }) {
			return true
		}
	}
	return false
}

// takes reports whether pruning an object deletes something that the plan does not.
func takes(s record.Synced, e record.Entry) bool {
	return e.Action != record.ActionDelete && (e.Ref == s.Ref || e.AtRisk && s.Kind != inventory.ManagedCluster)
}

func (one pruning) row() string {
	sentences := rowsOf(one.pruned, func(s record.Synced) string {
		return prose(s.By()) + " **deletes " + prose(s.Object()) + " at the merge**, unless its pruning is off, and " + s.Effect() + "."
	})
	if one.fault != "" {
		sentences = append(sentences, one.fault)
	}
	if len(one.pruned) > 0 {
		annotations := slices.Compact(rowsOf(one.pruned, func(s record.Synced) string { return code(s.Annotation) }))
		sentences = append(sentences, "To prevent that, first annotate what it would delete with "+strings.Join(annotations, " or ")+".")
	}
	return item("Cluster %s: %s", code(one.cluster), strings.Join(sentences, " "))
}

// prunes reports whether a tool deletes something of that cluster at the merge.
func (e effect) prunes(cluster string) bool {
	return slices.ContainsFunc(e.prunings, func(one pruning) bool { return one.cluster == cluster && len(one.pruned) > 0 })
}
