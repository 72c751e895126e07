package spec

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Fold turns the first-parent commits of a branch, oldest first, into a History.
// A commit costs what it changes. One that is invalid, or has no fleet file,
// removes nothing: its changes count as those of the next valid one.
type Fold struct {
	// Signed, if set, tells the commits from which removals and tokens count.
	Signed func(commit string) bool

	tree *tree
	past
	// declaredAt and removedAt list names by the infrastructure they point at.
	// Removals leave removedAt once they have a successor.
	declaredAt, removedAt map[string]set

	// The rest is what has been read since the last valid commit.
	unsettled  []string
	line       lastWords
	asides     map[string]aside
	fleetEdits []string
}

// past is what the valid commits so far have said.
type past struct {
	Tip      Commit
	Count    int
	Fleet    Fleet
	Renamed  time.Time `json:",omitzero"`
	Declared map[string]*run
	Removed  map[string]*ending
	// Arrivals are by commit, since many removals may share one.
	Arrivals   map[string]arrivals
	Beginnings map[string]bool
	// Newcomers has the Count at which each file came, for those that came after a source's cluster had gone.
	Newcomers map[string]int `json:",omitempty"`
	Recent    []recent       `json:",omitempty"`
	// Grants are by token, and Neighbours by folder.
	Grants     map[string]grant
	Neighbours map[string]*neighbour
	// NeighboursRemoved is by cluster name, and then by the other fleet's folder.
	NeighboursRemoved map[string]map[string]Declaration
}

// run is an unbroken run of declarations of one name.
type run struct {
	Declaration
	// Began and Order are the date and the Count of the commit Since.
	Began     time.Time
	Order     int
	Protected bool `json:",omitempty"`
	// Lifted is as in Removal.
	Lifted []ClusterSpec `json:",omitempty"`
	// LostMark is set once another of its documents has gone with a keep mark.
	LostMark bool `json:",omitempty"`
	// Released is as in Removal.
	Released time.Time `json:",omitzero"`
	// NodeSince has the commit that began each listed node's run.
	NodeSince    map[string]string      `json:",omitempty"`
	RemovedNodes map[string]*nodeEnding `json:",omitempty"`
	// AddedNodes is by commit, for those that also removed a node.
	AddedNodes map[string][]string `json:",omitempty"`
}

type ending struct {
	Removal
	Order int
	// Commits are all that may have made the removal.
	Commits []string
	// Trace is set for a source's cluster.
	Trace *trace `json:",omitempty"`
	// Stray is where its own file went, if that is no YAML file by its name.
	Stray string `json:",omitempty"`
	// Content is what its own file had.
	Content string `json:",omitempty"`
	// Prepared is a file or folder that may have been made for it to move to.
	Prepared string `json:",omitempty"`
	// FileGone is set if its own file went with it, so that one of that name is a restore.
	FileGone bool `json:",omitempty"`
}

type nodeEnding struct {
	NodeRemoval
	Order int
	// Commits are all that may have made the removal.
	Commits []string
}

// arrivals are what came with a commit that removed a cluster.
type arrivals struct{ Clusters, Unreadable []string }

// NewFold starts before the first commit. dir is the fleet's folder in the repository.
func NewFold(dir string, read Reader) *Fold {
	return &Fold{
		tree: newTree(dir, newLibrary(read)),
		past: past{
			Fleet: DefaultFleet(""), Declared: map[string]*run{}, Removed: map[string]*ending{},
			Arrivals: map[string]arrivals{}, Beginnings: map[string]bool{}, Newcomers: map[string]int{}, Neighbours: map[string]*neighbour{},
			NeighboursRemoved: map[string]map[string]Declaration{},
		},
		declaredAt: map[string]set{}, removedAt: map[string]set{}, line: lastWords{}, asides: map[string]aside{},
	}
}

// At is the hash of the last commit applied.
func (f *Fold) At() string { return f.Tip.Hash }

// Reads reports whether that path is one of the fleet's files in the last commit applied.
func (f *Fold) Reads(name string) bool { return f.tree.reads(name) }

// Apply takes the next commit, with the paths that differ from the one before, and
// the lines of commits that it merges.
// It fails only where a file cannot be had, and the Fold is then of no more use.
func (f *Fold) Apply(commit Commit, changes map[string]Entry, merged ...[]Step) error {
	f.Tip = commit
	f.Count++
	f.unsettled = append(f.unsettled, commit.Hash)
	if err := f.follow(Step{commit, changes, merged}, f.line, false); err != nil {
		return err
	}
	if err := f.updateNeighbours(changes); err != nil {
		return err
	}
	f.noteGrants()
	if !f.tree.valid() {
		return nil
	}
	return f.settle(len(merged) > 0)
}

// settle takes note of a valid commit.
func (f *Fold) settle(isMerge bool) error {
	if was, now := f.Fleet, f.tree.fleet; was.Metadata.Name != "" && (was.Metadata.Name != now.Metadata.Name || was.Spec.Reports.Branch != now.Spec.Reports.Branch) {
		f.Renamed = f.Tip.Date
	}
	f.Fleet = f.tree.fleet
	f.noteNewcomers()
	f.noteRecent()
	var added, removed []string
	names := f.tree.touched.sorted()
	for _, name := range names {
		r := f.Declared[name]
		if r != nil {
			point(f.declaredAt, r.Cluster, false)
		}
		switch places := f.tree.places[name]; {
		case places == nil && r != nil:
			removed = append(removed, name)
		case places != nil && r == nil:
			added = append(added, name)
			f.begin(places[0].cluster.Value)
			f.takeOver(places[0].cluster.Value)
			fallthrough
		case places != nil:
			f.declare(f.Declared[name], places[0])
		}
	}
	if err := f.noteLostMarks(); err != nil {
		return err
	}
	for _, name := range removed {
		if err := f.end(name); err != nil {
			return err
		}
	}
	for _, name := range names {
		if r := f.Declared[name]; r != nil {
			f.succeed(r.Cluster)
		}
	}
	change := sync.OnceValue(f.tree.change)
	if err := f.judgeLostNodes(names, change); err != nil {
		return err
	}
	if len(removed) > 0 {
		f.Arrivals[f.Tip.Hash] = arrivals{added, change().unreadable()}
		for _, name := range removed {
			e := f.Removed[name]
			if err := change().depart(e); err != nil {
				return err
			}
			if isMerge && len(e.Commits) == 1 {
				e.Doubt = cmp.Or(e.Doubt, "a merge dropped it, and none of the merged commits did")
			}
		}
	}
	if err := f.doubtEdited(len(removed) > 0); err != nil {
		return err
	}
	f.overrideRemoved(removed)
	f.tightenRemoved()
	f.heed()
	f.tree.settle()
	f.unsettled, f.line, f.asides = nil, lastWords{}, map[string]aside{}
	return nil
}

// authors are the commits that may have changed a name's declaration since the last valid one.
func (f *Fold) authors(name string) []string {
	return slices.Concat(f.unsettled, f.asides[name].merged)
}

// origin returns the commit that took something out of a name's declaration, unless that is the tip.
func (f *Fold) origin(name string, has func(Declaration) bool) Commit {
	if commit := f.asides[name].remover(has); commit.Hash != f.Tip.Hash {
		return commit
	}
	return Commit{}
}

func (f *Fold) begin(c Cluster) {
	name, r := c.Metadata.Name, &run{Declaration: Declaration{Since: f.Tip.Hash}, Began: f.Tip.Date, Order: f.Count}
	if earlier := f.Removed[name]; earlier != nil {
		if last := earlier.Last.Cluster; last.Spec.OnRemove == OnRemoveRelease && last.Overlaps(c) {
			r.Released = earlier.Commit.Date
		}
		point(f.removedAt, earlier.Last.Cluster, false)
		delete(f.Removed, name)
	}
	f.Declared[name] = r
	f.Beginnings[f.Tip.Hash] = true
}

func (f *Fold) declare(r *run, p place) {
	f.noteLift(r, p.cluster.Value)
	f.foldNodes(r, p.cluster.Value)
	r.Declaration = p.declaration(r.Since)
	r.Lifts = len(r.Lifted)
	r.Protected = r.Protected || f.asides[r.Name()].held
	point(f.declaredAt, r.Cluster, true)
}

// noteLift remembers the protections that a cluster has had since the last valid commit, if it now lacks one.
func (f *Fold) noteLift(r *run, next Cluster) {
	had := narrow(protectionsOf(next.Spec), r.Cluster.Spec)
	for _, said := range f.asides[next.Metadata.Name].said {
		had = narrow(had, said)
	}
	if had.ProtectsMore(protectionsOf(next.Spec)) {
		r.Lifted = append(slices.Clip(r.Lifted), had)
	}
}

// foldNodes compares a declaration with the one before. Where the field is
// absent, or was on the way here, none is removed; nor where an override that listed them has gone.
func (f *Fold) foldNodes(r *run, next Cluster) {
	if next.Spec.Nodes == nil {
		r.NodeSince = nil
		return
	}
	since := make(map[string]string, len(next.Spec.Nodes))
	var added []string
	for _, n := range next.Spec.Nodes {
		since[n.Name] = cmp.Or(r.NodeSince[n.Name], f.Tip.Hash)
		if _, listed := r.NodeSince[n.Name]; !listed {
			added = append(added, n.Name)
			delete(r.RemovedNodes, n.Name)
		}
	}
	slices.Sort(added)
	overrode, overrides := overridesNodes(f.tree.settled.sources, r.Name()), overridesNodes(f.Fleet.Spec.Sources, r.Name())
	unlisted, doubt := f.asides[r.Name()].unlisted || overrode && !overrides, ""
	if overrides && !overrode && len(added) > 0 && len(added) == len(since) {
		doubt = "a new override replaces the source's list of nodes, and may have been meant to add to it"
	}
	for _, n := range r.Cluster.Spec.Nodes {
		if _, stays := since[n.Name]; stays || unlisted {
			continue
		}
		if r.RemovedNodes == nil {
			r.RemovedNodes, r.AddedNodes = map[string]*nodeEnding{}, map[string][]string{}
		}
		removal := NodeRemoval{Cluster: r.Name(), Node: n, Since: r.NodeSince[n.Name], Commit: f.Tip, Doubt: doubt, Lifted: r.Lifted, Under: f.asides[r.Name()].protectionsWithout(n.Name, next.Spec)}
		removal.Origin = f.origin(r.Name(), func(d Declaration) bool { return d.Cluster.Spec.HasNode(n.Name) })
		if heir := heirToRole(n, r.Cluster.Spec.Nodes, next.Spec.Nodes); heir != "" {
			removal.Doubt = "the same commit gave its role to " + heir + ", as deleting only its first line does"
		}
		r.RemovedNodes[n.Name] = &nodeEnding{removal, f.Count, f.authors(r.Name())}
		r.AddedNodes[f.Tip.Hash] = added
	}
	r.NodeSince = since
}

// heirToRole returns the node that was listed just before a removed one, if it has gained that one's role.
func heirToRole(removed Node, before, now []Node) string {
	i := slices.IndexFunc(before, func(n Node) bool { return n.Name == removed.Name })
	if i < 1 || removed.Role == Worker || before[i-1].Role == removed.Role {
		return ""
	}
	if heir := before[i-1].Name; slices.ContainsFunc(now, func(n Node) bool { return n.Name == heir && n.Role == removed.Role }) {
		return heir
	}
	return ""
}

func (f *Fold) end(name string) error {
	r := f.Declared[name]
	prepared, err := f.prepared(r)
	delete(f.Declared, name)
	f.noteLift(r, r.Cluster)
	if r.LostMark {
		r.Cluster.Spec = held(r.Cluster.Spec)
	}
	f.retire(&ending{
		Removal: Removal{Last: r.Declaration, Commit: f.Tip, Origin: f.origin(name, func(Declaration) bool { return true }), Declared: r.Began, Emptied: len(f.tree.places) == 0, WasProtected: r.Protected, Lifted: r.Lifted, Released: r.Released},
		Order:   f.Count, Commits: f.authors(name), Prepared: prepared,
	})
	return err
}

func (f *Fold) retire(e *ending) {
	f.Removed[e.Last.Name()] = e
	for _, target := range targets(e.Last.Cluster) {
		if others := f.declaredAt[target]; len(others) > 0 {
			e.Successor = others.sorted()[0]
			return
		}
	}
	point(f.removedAt, e.Last.Cluster, true)
}

// succeed makes a declared cluster the successor of the removals that it overlaps.
func (f *Fold) succeed(c Cluster) {
	for _, target := range targets(c) {
		for name := range f.removedAt[target] {
			f.Removed[name].Successor = c.Metadata.Name
			point(f.removedAt, f.Removed[name].Last.Cluster, false)
		}
	}
}

// point enters a cluster under each of its targets, or takes it out.
func point(index map[string]set, c Cluster, member bool) {
	for _, target := range targets(c) {
		if index[target] == nil {
			index[target] = set{}
		}
		index[target].put(c.Metadata.Name, member)
	}
}
