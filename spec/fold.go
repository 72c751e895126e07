package spec

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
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
	return f.settle()
}

// settle takes note of a valid commit.
func (f *Fold) settle() error {
	if was, now := f.Fleet, f.tree.fleet; was.Metadata.Name != "" && (was.Metadata.Name != now.Metadata.Name || was.Spec.Reports.Branch != now.Spec.Reports.Branch) {
		f.Renamed = f.Tip.Date
	}
	f.Fleet = f.tree.fleet
	f.noteNewcomers()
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
		f.end(name)
	}
	for _, name := range names {
		if r := f.Declared[name]; r != nil {
			f.succeed(r.Cluster)
		}
	}
	change := sync.OnceValue(f.tree.change)
	if err := f.holdMarkedNodes(names, change); err != nil {
		return err
	}
	if len(removed) > 0 {
		f.Arrivals[f.Tip.Hash] = arrivals{added, change().unreadable()}
		for _, name := range removed {
			if err := change().depart(f.Removed[name]); err != nil {
				return err
			}
		}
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
		r.RemovedNodes[n.Name] = &nodeEnding{removal, f.Count, f.authors(r.Name())}
		r.AddedNodes[f.Tip.Hash] = added
	}
	r.NodeSince = since
}

func (f *Fold) end(name string) {
	r := f.Declared[name]
	delete(f.Declared, name)
	f.noteLift(r, r.Cluster)
	if r.LostMark {
		r.Cluster.Spec = held(r.Cluster.Spec)
	}
	f.retire(&ending{
		Removal: Removal{Last: r.Declaration, Commit: f.Tip, Declared: r.Began, Emptied: len(f.tree.places) == 0, WasProtected: r.Protected, Lifted: r.Lifted, Released: r.Released},
		Order:   f.Count, Commits: f.authors(name),
	})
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
			e.Doubt = cmp.Or(e.Doubt, f.nodeDoubt(r.Declaration, node, strays))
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
	var all []Removal
	for _, e := range slices.SortedFunc(maps.Values(f.Removed), func(a, b *ending) int {
		return cmp.Or(a.Order-b.Order, cmp.Compare(a.Last.Name(), b.Last.Name()))
	}) {
		r := e.Removal
		r.Added, r.Unsigned = f.Arrivals[r.Commit.Hash].Clusters, f.unsigned(e.Commits)
		if e.Trace == nil {
			r.StillIn = cmp.Or(namedIn[r.Last.Name()], f.hidingPlace(e))
			if _, exists := f.tree.Entries[e.Stray]; exists {
				r.StillIn = e.Stray
			}
			r.Twins = twins(r.Last, slices.Concat(byOrder[e.Order-1], byOrder[e.Order+1]))
		} else {
			r.StillIn = cmp.Or(namedIn[r.Last.Name()], found.stillIn(e.Trace), returned.after(e), f.tree.converted(e, found.left[e.Trace.Folder]))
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
			if typo != "" && r.Doubt == "" {
				r.Doubt = "there is an override for " + typo + ", which is no cluster's name"
			}
		}
		for _, target := range r.Last.Cluster.Spec.looseTargets() {
			r.StillIn = cmp.Or(r.StillIn, aims[target])
		}
		all = append(all, r)
	}
	return all, nil
}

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
func (f *Fold) nodeDoubt(cluster Declaration, node string, strays []string) string {
	for _, name := range []string{cluster.Path, f.tree.fleetPath()} {
		if file := f.tree.files[name]; file != nil && slices.Contains(file.InComments, node) {
			return name + " still has the node, in a comment"
		}
	}
	if typo := meantFor(cluster.Name(), strays); typo != "" {
		return "there is an override for " + typo + ", which is no cluster's name"
	}
	return ""
}

// strayOverrides returns the names under overrides that no cluster has, or has had.
func (f *Fold) strayOverrides() []string {
	return slices.DeleteFunc(overridden(f.Fleet.Spec.Sources).sorted(), func(name string) bool { return f.Declared[name] != nil || f.Removed[name] != nil })
}

// meantFor returns the one of some mistaken names that is a cluster's name with more, with less, in another order or with a slip, or "".
func meantFor(name string, mistaken []string) string {
	parts := func(text string) []string { return slices.Sorted(strings.SplitSeq(text, "-")) }
	label, _, _ := strings.Cut(name, ".")
	if i := slices.IndexFunc(mistaken, func(other string) bool {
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
