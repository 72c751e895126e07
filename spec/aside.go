package spec

import (
	"maps"
	"slices"
)

// Only valid first-parent commits remove anything. The others, which are invalid
// or came with a merge, are read for what they protect.

// Step is a commit, with the paths that differ from its first parent.
type Step struct {
	Commit  Commit
	Changes map[string]Entry
	// Merged has a line for each further parent: the commits that are new with it, oldest first.
	Merged [][]Step
}

// aside is what has been read of a name since the last valid commit, on any line.
type aside struct {
	// held is set if a declaration said onRemove: hold, and unlisted if one had no nodes field.
	held, unlisted bool
	// said has each declaration's spec, in order.
	said []ClusterSpec
	// overrides has those that the fleet's file had for it while nothing declared it.
	overrides []Override
	// merged has the merged commits that touched it.
	merged []string
	// edits has every commit that touched it, in order.
	edits []nameEdit
}

// nameEdit is a commit, and what it left declared under one name.
type nameEdit struct {
	commit Commit
	left   []Declaration
}

// remover returns the commit after the last one that still had something. It differs from the tip if it was merged or invalid.
func (a aside) remover(has func(Declaration) bool) (commit Commit) {
	for _, e := range slices.Backward(a.edits) {
		if slices.ContainsFunc(e.left, has) {
			break
		}
		commit = e.commit
	}
	return commit
}

// protectionsWithout joins the protections of the declarations that did not list a node.
func (a aside) protectionsWithout(node string, last ClusterSpec) ClusterSpec {
	all := protectionsOf(last)
	for _, said := range a.said {
		if !said.HasNode(node) {
			all = narrow(all, said)
		}
	}
	return all
}

// lastWords has the last readable declarations of each name on one line of commits.
type lastWords map[string]lastWord

type lastWord struct {
	declarations []Declaration
	// garbled is set if the name's file was last seen with a mistake, which may hide a protection.
	garbled bool
}

// follow moves the tree to a step, and notes on the line what it and its merged commits say.
func (f *Fold) follow(step Step, line lastWords, merged bool) error {
	for _, steps := range step.Merged {
		words, err := f.overhear(steps)
		if err != nil {
			return err
		}
		for name, word := range words {
			line[name] = lastWord{append(word.declarations, line[name].declarations...), word.garbled || line[name].garbled}
		}
	}
	earlier := f.tree.touched
	f.tree.touched = set{}
	if err := f.tree.update(step.Changes); err != nil {
		return err
	}
	for name := range f.tree.touched {
		earlier.put(name, true)
		f.hear(name, step.Commit, line, merged)
	}
	f.tree.touched = earlier
	if _, edited := step.Changes[f.tree.fleetPath()]; edited {
		f.fleetEdits = append(f.fleetEdits, step.Commit.Hash)
		f.hearOverrides()
	}
	return nil
}

// hearOverrides notes the overrides of clusters whose files have gone. A later commit on the line may take them out again.
func (f *Fold) hearOverrides() {
	for _, source := range f.tree.fleet.Spec.Sources {
		for name, override := range source.Overrides {
			if a := f.asides[name]; f.tree.places[name] == nil && (f.Declared[name] != nil || f.Removed[name] != nil) {
				a.overrides = append(a.overrides, override)
				f.asides[name] = a
			}
		}
	}
}

// overhear lays a merged line's changes over the tree, one by one, and then takes them back.
func (f *Fold) overhear(steps []Step) (lastWords, error) {
	line, undo := lastWords{}, map[string]Entry{}
	for _, step := range steps {
		for name := range step.Changes {
			if _, saved := undo[name]; !saved {
				undo[name] = f.tree.Entries[name]
			}
		}
		if err := f.follow(step, line, true); err != nil {
			return nil, err
		}
	}
	return line, f.tree.update(undo)
}

func (f *Fold) hear(name string, commit Commit, line lastWords, merged bool) {
	a, word := f.asides[name], line[name]
	if merged {
		a.merged = append(a.merged, commit.Hash)
	}
	var read []Declaration
	garbled := false
	for _, p := range f.tree.places[name] {
		read = append(read, p.declaration(commit.Hash))
		garbled = garbled || f.tree.garbled(p.path)
		a.held = a.held || p.cluster.Value.Spec.OnRemove == OnRemoveHold
		a.unlisted = a.unlisted || p.cluster.Value.Spec.Nodes == nil
		a.said = append(a.said, p.cluster.Value.Spec)
	}
	a.edits = append(a.edits, nameEdit{commit, read})
	switch r := f.Declared[name]; {
	case garbled:
		word = lastWord{append(read, word.declarations...), true}
	case read != nil:
		word = lastWord{declarations: read}
	case r != nil && f.tree.garbled(r.Path):
		word.garbled = true
	}
	f.asides[name], line[name] = a, word
}

// garbled reports whether a file of the fleet has something in it, and a mistake.
func (t *tree) garbled(name string) bool {
	file := t.files[name]
	return file != nil && !file.Blank && (len(file.Errors) > 0 || file.Unreadable != nil)
}

// heed gives removals the protections in the last words of names that are not declared.
func (f *Fold) heed() {
	for _, name := range slices.Sorted(maps.Keys(f.line)) {
		if f.Declared[name] != nil {
			continue
		}
		word := f.line[name]
		for _, d := range word.declarations {
			if f.Removed[name] == nil && d.Cluster.Spec.OnRemove == OnRemoveRelease {
				f.retire(&ending{Removal: Removal{Last: d, Commit: f.Tip, Declared: f.Tip.Date}, Order: f.Count})
			}
			// It may have been renamed on the way.
			for _, target := range targets(d.Cluster) {
				for other := range f.removedAt[target] {
					f.Removed[other].protect(d, f.asides[name])
				}
			}
		}
		if e := f.Removed[name]; e != nil {
			e.heed(word, f.asides[name])
		}
	}
}

func (r *Removal) protect(by Declaration, a aside) {
	r.narrowBy(by.Cluster.Spec)
	r.WasProtected = r.WasProtected || a.held
}

func (r *Removal) narrowBy(by ClusterSpec) {
	r.Last.Cluster.Spec = narrow(r.Last.Cluster.Spec, by)
	if by.GracePeriod != nil && by.OnRemove != OnRemovePurge {
		r.GraceSeconds = max(r.GraceSeconds, by.GracePeriod.Seconds())
	}
}

func (r *Removal) heed(word lastWord, a aside) {
	elsewhere := false
	for _, d := range word.declarations {
		r.protect(d, a)
		elsewhere = elsewhere || reachesFurther(r.Last.Cluster, d.Cluster)
	}
	switch {
	case r.Doubt != "":
	case word.garbled:
		r.Doubt = "the last edit of its file had a mistake, and may have been meant to protect it"
	case elsewhere:
		r.Doubt = "a merged or invalid commit last declared it with other infrastructure"
	}
}

// reachesFurther reports whether c points at anything that other does not.
func reachesFurther(c, other Cluster) bool {
	if !c.SameTargets(other) {
		return true
	}
	cloud := c.Spec.OpenStack
	return cloud != nil && slices.ContainsFunc(cloud.IDs, func(id string) bool { return !slices.Contains(other.Spec.OpenStack.IDs, id) })
}
