package spec

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// This file reads a History out of a Fold.

// History is what the commits so far say. If the last one is invalid, the error is Errors.
func (f *Fold) History() (*History, error) {
	if errs := f.tree.errors(); len(errs) > 0 {
		return nil, errs
	}
	return f.LastValid()
}

// LastValid is the History as the last valid commit left it. It is for
// comparison only, since an invalid commit may have been meant to undo a removal.
func (f *Fold) LastValid() (*History, error) {
	h := &History{Tip: f.Tip, Fleet: f.Fleet, Renamed: f.Renamed, Beginnings: maps.Clone(f.Beginnings), Beside: f.tree.beside(), Expiries: f.expiries(), Neighbours: f.neighbours()}
	h.NeighboursRemoved = f.neighboursRemoved()
	f.approvals(h)
	var nodes []nodeEnding
	strays := f.strayOverrides()
	for _, name := range slices.Sorted(maps.Keys(f.Declared)) {
		r := f.Declared[name]
		h.Declared = append(h.Declared, r.Declaration)
		for _, node := range slices.Sorted(maps.Keys(r.RemovedNodes)) {
			e := *r.RemovedNodes[node]
			e.Added, e.Unsigned = r.AddedNodes[e.Commit.Hash], f.unsigned(e.Commits)
			e.Doubt = cmp.Or(e.Doubt, f.nodeDoubt(r.Declaration, e.NodeRemoval, strays))
			var err error
			if e.MarkedIn, err = f.tree.holdIfMarked(&e.Under, r.Declaration, ""); err != nil {
				return nil, err
			}
			nodes = append(nodes, e)
		}
	}
	slices.SortStableFunc(nodes, func(a, b nodeEnding) int { return a.Order - b.Order })
	for _, e := range nodes {
		h.RemovedNodes = append(h.RemovedNodes, e.NodeRemoval)
	}
	byPolicy := len(f.Fleet.Spec.Drift.Expire)+len(f.Fleet.Spec.Drift.Delete)+len(f.Fleet.Spec.Approve) > 0
	if len(f.Removed) == 0 && !byPolicy {
		return h, nil
	}
	namedIn, ids, err := f.tree.mentioned()
	if err != nil {
		return nil, err
	}
	if byPolicy {
		others, err := f.tree.namesForSources()
		if err != nil {
			return nil, err
		}
		h.Mentioned = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(append(ids, others...), maps.Keys(namedIn)))))
	}
	h.Removed, err = f.removals(namedIn)
	if err != nil {
		return nil, err
	}
	return h, nil
}

func (f *Fold) removals(namedIn map[string]string) ([]Removal, error) {
	found, err := f.tree.search(f.Removed)
	if err != nil {
		return nil, err
	}
	aims, err := f.strayAims()
	if err != nil {
		return nil, err
	}
	returned, strays, byOrder := f.newcomers(), f.strayOverrides(), f.ownFilesByOrder()
	protectsNothing := f.firstProtecting(strays)
	kustomizations := map[string]kustomization{}
	var all []Removal
	for _, e := range slices.SortedFunc(maps.Values(f.Removed), func(a, b *ending) int {
		return cmp.Or(a.Order-b.Order, cmp.Compare(a.Last.Name(), b.Last.Name()))
	}) {
		r := e.Removal
		r.Added, r.Unsigned = f.Arrivals[r.Commit.Hash].Clusters, f.unsigned(e.Commits)
		if e.Trace == nil {
			r.StillIn = cmp.Or(namedIn[r.Last.Name()], f.hidingPlace(e), found.copyOf(e))
			if _, exists := f.tree.Entries[e.Stray]; exists {
				r.StillIn = e.Stray
			}
			for order := e.Order - twinCommits; order <= e.Order+twinCommits; order++ {
				r.Twins = append(r.Twins, twins(r.Last, byOrder[order])...)
			}
		} else {
			r.StillIn = cmp.Or(namedIn[r.Last.Name()], found.stillIn(e.Trace), returned.after(e), f.laterCopy(e, found), f.tree.converted(e, found.left[e.Trace.Folder]))
			r.FromManifests, r.LeftOver, r.Word = e.Trace.Manifests, found.left[e.Trace.Folder], e.Trace.Word
			for _, content := range e.Trace.Contents {
				if copies := found.declaring[content]; copies != nil {
					r.Copies = append(r.Copies, copies)
				}
			}
			typo := meantFor(r.Last.Name(), strays)
			if cloud := r.Last.Cluster.Spec.OpenStack; cloud != nil && slices.Contains(strays, cloud.ID) {
				typo = cloud.ID
			}
			if i := slices.IndexFunc(strays, func(name string) bool { return slices.Contains(wordsIn(r.Last.Path), name) }); i >= 0 {
				typo = strays[i]
			}
			if typo = cmp.Or(typo, protectsNothing); typo != "" && r.Doubt == "" {
				r.Doubt = "there is an override for " + typo + ", which is no cluster's name"
			}
		}
		for _, target := range r.Last.Cluster.Spec.looseTargets() {
			r.StillIn = cmp.Or(r.StillIn, aims[target])
		}
		prepared, err := f.tree.stillPrepared(e)
		if err != nil {
			return nil, err
		}
		listed, err := f.tree.stillBuilt(e, kustomizations)
		if err != nil {
			return nil, err
		}
		r.StillIn = cmp.Or(r.StillIn, prepared, listed)
		if r.MarkedIn, err = f.tree.holdIfMarked(&r.Last.Cluster.Spec, r.Last, r.Word); err != nil {
			return nil, err
		}
		all = append(all, r)
	}
	return all, nil
}

// twinCommits is how far apart the two commits of a rename may be, on a branch that others use too.
const twinCommits = 10

// ownFilesByOrder has the clusters that have a file of their own, by the commit that declared them.
func (f *Fold) ownFilesByOrder() map[int][]Declaration {
	all := map[int][]Declaration{}
	for _, r := range f.Declared {
		// One that came with a removal may be that cluster's new name, and is judged there.
		if _, withRemoval := f.Arrivals[r.Since]; r.Source == "" && !withRemoval {
			all[r.Order] = append(all[r.Order], r.Declaration)
		}
	}
	return all
}

// twins names those of some declarations that came after a removed one and differ from it only in their name, and the id that follows from it.
func twins(removed Declaration, others []Declaration) (names []string) {
	for _, other := range others {
		if cloud := other.Cluster.Spec.OpenStack; cloud != nil && removed.Cluster.Spec.OpenStack != nil && cloud.ID == other.Name() && other.Since != removed.Since {
			renamed := other.Cluster.Spec
			renamed.OpenStack = new(*cloud)
			renamed.OpenStack.ID = removed.Cluster.Spec.OpenStack.ID
			if renamed.Fingerprint() == removed.Cluster.Spec.Fingerprint() {
				names = append(names, other.Name())
			}
		}
	}
	slices.Sort(names)
	return names
}

// nodeDoubt says why the removal of a node may not have been meant as it stands.
func (f *Fold) nodeDoubt(cluster Declaration, node NodeRemoval, strays []string) string {
	for _, name := range []string{cluster.Path, f.tree.fleetPath()} {
		if file := f.tree.files[name]; file != nil && slices.Contains(file.InComments, node.Node.Name) {
			return name + " still has the node, in a comment"
		}
	}
	if typo := meantFor(cluster.Name(), strays); typo != "" {
		return "there is an override for " + typo + ", which is no cluster's name"
	}
	if node.Commit.Reverts {
		return "a revert took it from the list, and may have been meant to undo only the listing"
	}
	return ""
}

// strayOverrides returns the names under overrides that no cluster has, or has had.
func (f *Fold) strayOverrides() []string {
	return slices.DeleteFunc(overridden(f.Fleet.Spec.Sources).sorted(), func(name string) bool { return f.Declared[name] != nil || f.Removed[name] != nil })
}

// firstProtecting returns the first of some names whose override holds or releases, or "". It may be meant for any cluster.
func (f *Fold) firstProtecting(names []string) string {
	for _, name := range names {
		for _, source := range f.Fleet.Spec.Sources {
			policy := OnRemove(textAt(source.Overrides[name], "onRemove"))
			if policy == OnRemoveHold || policy == OnRemoveRelease {
				return name
			}
		}
	}
	return ""
}

// meantFor returns the one of some mistaken names that is a cluster's name with more, with less, in another order or with a slip, or "".
func meantFor(name string, mistaken []string) string {
	parts := func(text string) []string { return slices.Sorted(strings.SplitSeq(text, "-")) }
	label, _, _ := strings.Cut(name, ".")
	if i := slices.IndexFunc(mistaken, func(other string) bool {
		other = asName(other)
		return strings.Contains(other, label) || strings.Contains(name, other) || slices.Equal(parts(name), parts(other))
	}); i >= 0 {
		return mistaken[i]
	}
	return nearest(name, mistaken)
}

// hidingPlace finds a file that may hold a removed cluster although no name can
// be read in it: its own, or a template that came with the removal.
func (f *Fold) hidingPlace(r *ending) string {
	t := f.tree
	if _, exists := t.Entries[r.Last.Path]; exists {
		if file := t.files[r.Last.Path]; file == nil || file.Vague || r.FileGone && len(file.Clusters) == 0 {
			return r.Last.Path
		}
	}
	for _, name := range f.Arrivals[r.Commit.Hash].Unreadable {
		if file := t.files[name]; file != nil && file.Unreadable != nil {
			return name
		}
	}
	dir, _ := t.specialAbove(r.Last.Path)
	return dir
}
