package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/spec"
)

// target is a removal that is not closed, with what Git says of it.
type target struct {
	record Removal
	// git and gitNode are nil when no commit accounts for the removal.
	git     *spec.Removal
	gitNode *spec.NodeRemoval
	// known is set when some pass has seen it before, declared or removed.
	known bool
	// cancelled says why the removal no longer stands.
	cancelled string
}

func (t *target) spec() spec.ClusterSpec { return t.record.Declaration.Cluster.Spec }

// addresses returns every system that the removal reads. The first is its home.
func (t *target) addresses() []Address {
	switch {
	case t.record.Node != nil:
		return everyAddress(t.spec())
	case t.record.Finding != nil:
		return slices.Compact(append(addressesOf(t.spec()), t.record.Memory.System))
	}
	return addressesOf(t.spec())
}

func digest(parts ...string) string {
	const length = 12
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])[:length]
}

// docket matches the watched branch's removals with the ledger's.
type docket struct {
	history  *spec.History
	ledger   *Ledger
	dir      string
	declared map[string]spec.Declaration
	open     map[string]Removal // on record, and not yet matched
	targets  []*target
}

// targetsOf returns every removal that is open in Git or in the ledger.
func targetsOf(history *spec.History, ledger *Ledger, dir string) []*target {
	d := &docket{history: history, ledger: ledger, dir: dir, declared: map[string]spec.Declaration{}, open: map[string]Removal{}}
	for _, declaration := range history.Declared {
		d.declared[declaration.Name()] = declaration
	}
	for id, record := range ledger.Removals {
		if !record.State.Closed() {
			d.open[id] = record
		}
	}
	removed := map[string]bool{}
	for i := range history.Removed {
		if d.addCluster(&history.Removed[i]) {
			removed[history.Removed[i].Last.Name()] = true
		}
	}
	for i := range history.RemovedNodes {
		d.addNode(&history.RemovedNodes[i])
	}
	for _, id := range slices.Sorted(maps.Keys(d.open)) {
		d.addUnmatched(d.open[id], removed)
	}
	for _, name := range slices.Sorted(maps.Keys(ledger.Clusters)) {
		if _, declared := d.declared[name]; !declared && !removed[name] {
			d.addVanished(ledger.Clusters[name])
		}
	}
	return d.targets
}

// newID leaves the removing commit out, so that a token shown on a pull request
// holds after the merge. Where a closed removal has that ID and the thing has
// been back since, the next ID in line is taken.
func newID(ledger *Ledger, beenBack bool, parts ...string) string {
	for id := digest(parts...); ; id = digest(id) {
		record, taken := ledger.Removals[id]
		_, followed := ledger.Removals[digest(id)]
		if !taken || !record.State.Closed() || !followed && !beenBack && record.State != Cancelled {
			return id
		}
	}
}

func (d *docket) clusterID(declaration spec.Declaration) string {
	seen, ok := d.ledger.Clusters[declaration.Name()]
	return newID(d.ledger, ok && seen.Declaration.Since == declaration.Since,
		d.history.Fleet.Metadata.Name, d.dir, declaration.Name(), declaration.Since)
}

// take returns the target for an ID, or nil if that removal is closed.
func (d *docket) take(id string) *target {
	record, known := d.ledger.Removals[id]
	if record.State.Closed() {
		return nil
	}
	delete(d.open, id)
	record.ID = id
	t := &target{record: record, known: known}
	d.targets = append(d.targets, t)
	return t
}

func (d *docket) addCluster(removal *spec.Removal) bool {
	t := d.take(d.clusterID(removal.Last))
	if t == nil {
		return false
	}
	t.git = removal
	t.record.Cluster, t.record.Commit, t.record.Declaration = removal.Last.Name(), removal.Commit, removal.Last
	if !t.known {
		d.inherit(t)
	}
	return true
}

// inherit gives a new removal what was last seen of its cluster, but no clock and no approval.
func (d *docket) inherit(t *target) {
	seen, ok := d.ledger.Clusters[t.record.Cluster]
	protected := false
	for _, id := range slices.Sorted(maps.Keys(d.open)) {
		if earlier := d.open[id]; !ok && earlier.Subject() == t.record.Cluster {
			seen, ok, protected = ClusterRecord{Declaration: earlier.Declaration, Placement: earlier.Placement}, true, earlier.Memory.Protected
		}
	}
	if !ok {
		// With nothing on record, no pass can be shown to have seen the protection lifted.
		t.record.Memory.Protected = t.git.WasProtected
		return
	}
	t.known = true
	t.record.Placement = seen.Placement
	t.record.Memory.Protected = protected || seen.Declaration.Cluster.Spec.OnRemove == spec.OnRemoveHold
	t.record.Memory.Rewritten = !d.history.Beginnings[seen.Declaration.Since]
}

func (d *docket) addNode(removal *spec.NodeRemoval) {
	declaration := d.declared[removal.Cluster]
	t := d.take(newID(d.ledger, false, d.history.Fleet.Metadata.Name, d.dir, removal.Cluster, declaration.Since, removal.Node.Name, removal.Since))
	if t == nil {
		return
	}
	t.gitNode = removal
	t.record.Cluster, t.record.Node, t.record.Commit, t.record.Declaration = removal.Cluster, &removal.Node, removal.Commit, declaration
	if seen, ok := d.ledger.Clusters[removal.Cluster]; ok && !t.known {
		t.record.Placement = Placement{Project: seen.Placement.Project}
		t.record.Memory.Protected = seen.Declaration.Cluster.Spec.OnRemove == spec.OnRemoveHold
		for _, node := range seen.Nodes {
			if node.Name == removal.Node.Name {
				t.known = true
				t.record.Placement.Roots = append(t.record.Placement.Roots, serverRef(node.Server))
			}
		}
	}
}

// addUnmatched takes up an open record for which Git has no removal.
func (d *docket) addUnmatched(record Removal, removed map[string]bool) {
	t := d.take(record.ID)
	declaration, declared := d.declared[record.Cluster]
	switch {
	case record.Finding != nil:
	case record.Node != nil && slices.ContainsFunc(declaration.Cluster.Spec.Nodes, func(n spec.Node) bool { return n.Name == record.Node.Name }):
		t.cancelled = "The node is declared again"
	case record.Node != nil:
		t.cancelled = "Git no longer has this removal of the node"
	case declared:
		t.cancelled = "The cluster is declared again"
	case removed[record.Cluster]:
		t.cancelled = "A later removal of the same name replaces it"
	default:
		t.record.Memory.Rewritten = true
		removed[record.Cluster] = true
	}
}

func (d *docket) addVanished(seen ClusterRecord) {
	t := d.take(d.clusterID(seen.Declaration))
	t.known = true
	t.record.Cluster, t.record.Declaration, t.record.Placement = seen.Declaration.Name(), seen.Declaration, seen.Placement
	t.record.Memory.Rewritten = true
}
