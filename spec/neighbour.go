package spec

import (
	"cmp"
	"maps"
	"path"
	"slices"
)

// neighbour is another fleet in the repository.
type neighbour struct {
	tree *tree
	// Declared keeps a cluster whose file has become unreadable.
	Declared map[string]Declaration
	// hidden are the names that only Declared still has.
	hidden set
}

// updateNeighbours follows the other fleets, once the fold's own tree has the changes.
func (f *Fold) updateNeighbours(changes map[string]Entry) error {
	for name, e := range changes {
		switch dir := path.Dir(name); {
		case path.Base(name) != FleetFile || name == f.tree.fleetPath():
		case e.Content == "":
			f.dropNeighbour(dir)
		case f.Neighbours[dir] == nil:
			f.Neighbours[dir] = &neighbour{Declared: map[string]Declaration{}}
		}
	}
	for dir, n := range f.Neighbours {
		news := changes
		if n.tree == nil {
			n.tree, n.hidden, news = newTree(dir, f.tree.Library), set{}, f.tree.Entries
			for name := range n.Declared {
				n.hidden.put(name, true)
			}
		}
		if err := f.updateNeighbour(dir, news); err != nil {
			return err
		}
	}
	return nil
}

func (f *Fold) dropNeighbour(dir string) {
	if n := f.Neighbours[dir]; n != nil {
		for _, d := range n.Declared {
			f.neighbourRemoves(dir, d)
		}
	}
	delete(f.Neighbours, dir)
}

// neighbourRemoves notes a cluster that another fleet no longer declares, unless that leaves it to this one.
func (f *Fold) neighbourRemoves(dir string, d Declaration) {
	name := d.Name()
	if r := f.Declared[name]; r != nil && r.Cluster.SameTargets(d.Cluster) && leavesAllTo(d.Cluster.Spec, r.Cluster.Spec) {
		return
	}
	if f.NeighboursRemoved[name] == nil {
		f.NeighboursRemoved[name] = map[string]Declaration{}
	}
	f.NeighboursRemoved[name][dir] = d
}

// leavesAllTo reports whether a declaration that goes asks nothing of the one that stays: it is a release, or holds nothing and keeps no more.
func leavesAllTo(gone, stays ClusterSpec) bool {
	keptMore := stays.DeletesData() && !gone.DeletesData() || gone.KeepsAddresses() && !stays.KeepsAddresses()
	return gone.OnRemove == OnRemoveRelease || gone.OnRemove != OnRemoveHold && !keptMore
}

// takeOver forgets other fleets' removals of a cluster that this one has begun to declare.
func (f *Fold) takeOver(c Cluster) {
	for dir, d := range f.NeighboursRemoved[c.Metadata.Name] {
		if c.SameTargets(d.Cluster) {
			delete(f.NeighboursRemoved[c.Metadata.Name], dir)
			f.Renamed = f.Tip.Date
		}
	}
}

func (f *Fold) updateNeighbour(dir string, changes map[string]Entry) error {
	n := f.Neighbours[dir]
	t, own := n.tree, map[string]Entry{}
	for name, e := range changes {
		if within(name, t.selection.dir) {
			own[name] = e
		}
	}
	if len(own) == 0 {
		return nil
	}
	if err := t.update(own); err != nil {
		return err
	}
	for name := range t.touched {
		places := t.places[name]
		_, known := n.Declared[name]
		n.hidden.put(name, known && places == nil)
		if places != nil && (!known || !t.garbled(places[0].path)) {
			n.Declared[name] = places[0].declaration("")
			delete(f.NeighboursRemoved[name], dir)
		}
	}
	if !t.valid() {
		return nil
	}
	t.settle()
	for name := range n.hidden {
		if file := t.files[n.Declared[name].Path]; file == nil || !file.Vague && file.Unreadable == nil {
			f.neighbourRemoves(dir, n.Declared[name])
			delete(n.Declared, name)
			delete(n.hidden, name)
		}
	}
	return nil
}

func (f *Fold) neighbours() (all []Declaration) {
	for _, dir := range slices.Sorted(maps.Keys(f.Neighbours)) {
		all = slices.AppendSeq(all, maps.Values(f.Neighbours[dir].Declared))
	}
	return sortedByPath(all)
}

func (f *Fold) neighboursRemoved() (all []Declaration) {
	for _, byFleet := range f.NeighboursRemoved {
		for _, dir := range slices.Sorted(maps.Keys(byFleet)) {
			all = append(all, byFleet[dir])
		}
	}
	return sortedByPath(all)
}

func sortedByPath(all []Declaration) []Declaration {
	slices.SortStableFunc(all, func(a, b Declaration) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name(), b.Name()))
	})
	return all
}
