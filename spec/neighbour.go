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
			delete(f.Neighbours, dir)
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
		if err := n.update(news); err != nil {
			return err
		}
	}
	return nil
}

func (n *neighbour) update(changes map[string]Entry) error {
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
		}
	}
	if !t.valid() {
		return nil
	}
	t.settle()
	for name := range n.hidden {
		if file := t.files[n.Declared[name].Path]; file == nil || !file.Vague && file.Unreadable == nil {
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
	slices.SortStableFunc(all, func(a, b Declaration) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name(), b.Name()))
	})
	return all
}
