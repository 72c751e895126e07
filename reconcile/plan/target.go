package plan

import (
	"maps"
	"slices"

	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Target is a removal that is not closed, with what Git says of it. It never changes.
type Target struct {
	Removal record.Removal

	// git and gitNode are nil when no commit accounts for the removal.
	git     *spec.Removal
	gitNode *spec.NodeRemoval
	// known is set when some pass has seen it before, declared or removed.
	known     bool
	cancelled cancellation
}

// With returns the target with a later state of its record.
func (t *Target) With(removal record.Removal) *Target {
	later := *t
	later.Removal = removal
	return &later
}

// Cancelled reports whether Git has taken the removal back.
func (t *Target) Cancelled() bool { return t.cancelled != notCancelled }

func (t *Target) spec() spec.ClusterSpec { return t.Removal.Declaration.Cluster.Spec }

// successor names the declared cluster that has taken over its infrastructure, if Git shows one.
func (t *Target) successor() string {
	if t.git == nil {
		return ""
	}
	return t.git.Successor
}

// Addresses returns every system that the removal reads. The first is its home, whose lease it runs under.
func (t *Target) Addresses() []record.Address {
	switch t.Removal.Kind() {
	case record.OfNode:
		return owner.EveryAddress(t.spec())
	case record.OfFinding:
		return slices.Compact(append(owner.Addresses(t.spec()), t.Removal.Memory.System))
	}
	// The cluster's own API is asked about its Services, until the teardown begins to take it down.
	if api, declared := owner.NodesAddress(t.spec()); declared && owner.CloudSide.In(t.spec()) && !t.Removal.Begun() {
		return append(owner.Addresses(t.spec()), api)
	}
	return owner.Addresses(t.spec())
}

// Targets returns every removal that is open in Git or in the ledger. Dir is the fleet's folder.
func Targets(history *spec.History, ledger *record.Ledger, dir string) []*Target {
	m := &matcher{history: history, ledger: ledger, dir: dir, declared: map[string]spec.Declaration{}, open: map[string]record.Removal{}, stopped: map[string]record.Removal{}}
	for _, declaration := range history.Declared {
		m.declared[declaration.Name()] = declaration
	}
	for id, removal := range ledger.Removals {
		if !removal.State.Closed() {
			m.open[id] = removal
		}
		if len(removal.Memory.Unfinished) > 0 && removal.FirstReported.After(m.stopped[removal.Cluster].FirstReported) {
			m.stopped[removal.Cluster] = removal
		}
	}
	removed := map[string]bool{}
	for i := range history.Removed {
		if m.addCluster(&history.Removed[i]) {
			removed[history.Removed[i].Last.Name()] = true
		}
	}
	for i := range history.RemovedNodes {
		m.addNode(&history.RemovedNodes[i])
	}
	for _, id := range slices.Sorted(maps.Keys(m.open)) {
		m.addUnmatched(m.open[id], removed)
	}
	for _, name := range slices.Sorted(maps.Keys(ledger.Clusters)) {
		if _, declared := m.declared[name]; !declared && !removed[name] {
			m.addVanished(ledger.Clusters[name])
		}
	}
	return m.targets
}

// matcher pairs the watched branch's removals with the ledger's.
type matcher struct {
	history  *spec.History
	ledger   *record.Ledger
	dir      string
	declared map[string]spec.Declaration
	open     map[string]record.Removal // on record, and not yet matched
	stopped  map[string]record.Removal // by cluster: the last one that was taken back halfway, or took over from such a one
	targets  []*Target
}

// newID leaves the removing commit out, so that a token shown on a pull request
// holds after the merge. Where a closed removal has that ID and the thing has
// been back since, the next ID in line is taken.
func newID(ledger *record.Ledger, beenBack bool, parts ...string) string {
	for id := record.Digest(parts...); ; id = record.Digest(id) {
		removal, taken := ledger.Removals[id]
		_, followed := ledger.Removals[record.Digest(id)]
		if !taken || !removal.State.Closed() || !followed && !beenBack && removal.State != record.Cancelled {
			return id
		}
	}
}

func (m *matcher) clusterID(declaration spec.Declaration) string {
	seen, ok := m.ledger.Clusters[declaration.Name()]
	return newID(m.ledger, ok && seen.Declaration.Since == declaration.Since,
		m.history.Fleet.Metadata.Name, m.dir, declaration.Name(), declaration.Since)
}

// take returns the target for an ID, or nil if that removal is closed.
func (m *matcher) take(id string) *Target {
	removal, known := m.ledger.Removals[id]
	if removal.State.Closed() {
		return nil
	}
	delete(m.open, id)
	removal.ID = id
	t := &Target{Removal: removal, known: known}
	m.targets = append(m.targets, t)
	return t
}

func (m *matcher) addCluster(removal *spec.Removal) (open bool) {
	t := m.take(m.clusterID(removal.Last))
	if t == nil {
		return false
	}
	reported := t.spec()
	t.git = removal
	t.Removal.Cluster, t.Removal.Commit, t.Removal.Declaration = removal.Last.Name(), removal.Commit, removal.Last
	if t.known {
		m.witness(t, reported) // History can narrow what was reported, and never widen it.
	} else {
		m.inherit(t)
	}
	return true
}

// inherit gives a new removal what was last seen of its cluster, but no clock and no approval.
func (m *matcher) inherit(t *Target) {
	seen, ok := m.ledger.Clusters[t.Removal.Cluster]
	var memory record.Memory
	for _, id := range slices.Sorted(maps.Keys(m.open)) {
		if earlier := m.open[id]; !ok && earlier.Subject() == t.Removal.Cluster {
			seen, ok, memory = record.ClusterRecord{Declaration: earlier.Declaration, Placement: earlier.Placement, Lent: earlier.Memory.Lent}, true, earlier.Memory
		}
	}
	if !ok {
		// With nothing on record, no pass can be shown to have seen the protection lifted.
		t.Removal.Memory.Protected = t.git.WasProtected
		m.witness(t)
		return
	}
	t.known = true
	t.Removal.Placement, t.Removal.Memory.Elsewhere, t.Removal.Memory.Doubles = seen.Placement, seen.TakenFrom, seen.Doubles
	t.Removal.Memory.Latecomers, t.Removal.Memory.Lent = seen.Latecomers, seen.Lent
	if earlier := m.stopped[t.Removal.Cluster]; earlier.State == record.Cancelled && earlier.Declaration.Cluster.Overlaps(t.Removal.Declaration.Cluster) {
		t.Removal.Memory.Unfinished, t.Removal.Memory.Born = earlier.Memory.Unfinished, earlier.Memory.Born
		t.Removal.Memory.Founded = earlier.Memory.Founded
	}
	lifted := liftedUnseen(seen.Declaration, t.git.Last, t.git.Lifted)
	t.Removal.Memory.Protected = memory.Protected || slices.ContainsFunc(lifted, isHeld)
	t.Removal.Memory.Rewritten = !m.history.Beginnings[seen.Declaration.Since]
	t.Removal.Memory.UnseenSince = memory.UnseenSince
	m.witness(t, slices.Concat(memory.Seen, lifted)...)
}

// liftedUnseen returns the spec that a pass last saw. It adds one for each protection that came and went since,
// because a protection stands until a pass has seen it lifted.
func liftedUnseen(seen, last spec.Declaration, lifted []spec.ClusterSpec) []spec.ClusterSpec {
	if seen.Since == last.Since {
		lifted = lifted[min(max(seen.Lifts, 0), len(lifted)):]
	}
	all := []spec.ClusterSpec{seen.Cluster.Spec}
	for _, protections := range lifted {
		if protections.ProtectsMore(all[0].With(last.Cluster.Spec)) {
			all = append(all, last.Cluster.Spec.With(protections))
		}
	}
	return all
}

func isHeld(s spec.ClusterSpec) bool { return s.OnRemove == spec.OnRemoveHold }

// withRoleOnRecord gives a worker the role that it was reported with, or that a pass last saw. Other roles have more guards.
func withRoleOnRecord(node spec.Node, reported *spec.Node, seen []record.NodeRecord) spec.Node {
	i := slices.IndexFunc(seen, func(other record.NodeRecord) bool { return other.Name == node.Name })
	switch {
	case node.Role != spec.Worker:
	case reported != nil:
		node.Role = reported.Role
	case i >= 0:
		node.Role = seen[i].Role
	}
	return node
}

func (m *matcher) addNode(removal *spec.NodeRemoval) {
	declaration := m.declared[removal.Cluster]
	t := m.take(newID(m.ledger, false, m.history.Fleet.Metadata.Name, m.dir, removal.Cluster, declaration.Since, removal.Node.Name, removal.Since))
	if t == nil {
		return
	}
	t.gitNode, declaration.Cluster.Spec = removal, removal.Limit(declaration.Cluster.Spec)
	t.Removal.Node = new(withRoleOnRecord(removal.Node, t.Removal.Node, m.ledger.Clusters[removal.Cluster].Nodes))
	t.Removal.Cluster, t.Removal.Commit, t.Removal.Declaration = removal.Cluster, removal.Commit, declaration
	if t.known {
		return
	}
	seen := m.ledger.Clusters[removal.Cluster]
	cluster, lifted := seen.Declaration.Cluster.Spec, liftedUnseen(seen.Declaration, declaration, removal.Lifted)
	t.Removal.Placement = record.Placement{Project: seen.Placement.Project}
	t.Removal.Memory.Protected = slices.ContainsFunc(lifted, isHeld)
	for _, node := range seen.Nodes {
		if node.Name == removal.Node.Name {
			t.known = true
			t.Removal.Placement.Roots = append(t.Removal.Placement.Roots, serverRef(node.Server))
		}
	}
	if !cluster.HasNode(removal.Node.Name) && !t.known {
		m.witness(t)
		return
	}
	// The cluster lives on and may be edited, so only what says how much goes is kept as it was.
	earlier := t.spec()
	earlier.OnRemove, earlier.OpenStack, earlier.GracePeriod = cluster.OnRemove, cluster.OpenStack, cluster.GracePeriod
	m.witness(t, append([]spec.ClusterSpec{earlier}, lifted[1:]...)...)
}

// addUnmatched takes up an open record for which Git has no removal.
func (m *matcher) addUnmatched(removal record.Removal, removed map[string]bool) {
	t := m.take(removal.ID)
	declaration, declared := m.declared[removal.Cluster]
	switch kind := removal.Kind(); {
	case kind == record.OfFinding:
	case kind == record.OfNode && declaration.Cluster.Spec.HasNode(removal.Node.Name):
		t.cancelled = nodeDeclaredAgain
	case kind == record.OfNode:
		t.cancelled = nodeRemovalGone
	case declared:
		t.cancelled = declaredAgain
	case removed[removal.Cluster]:
		t.cancelled = replaced
	default:
		t.Removal.Memory.Rewritten = true
		removed[removal.Cluster] = true
	}
}

// addVanished takes up a cluster on record that Git neither declares nor removed.
func (m *matcher) addVanished(seen record.ClusterRecord) {
	t := m.take(m.clusterID(seen.Declaration))
	t.known = true
	t.Removal.Cluster, t.Removal.Declaration, t.Removal.Placement = seen.Declaration.Name(), seen.Declaration, seen.Placement
	t.Removal.Memory.Rewritten = true
}
