package spec

import (
	"slices"
	"strings"
	"time"
)

// Commit is one first-parent commit of the watched branch.
type Commit struct {
	Hash    string    `json:"hash"`
	Author  string    `json:"author"`
	Date    time.Time `json:"date"` // the committer's date: when it reached the branch
	Subject string    `json:"subject"`
	// Reverts is set if its message is that of a revert, or of the merge of one.
	Reverts bool `json:"reverts,omitempty"`
	// Warns is set if its message asks not to delete something, or says that something lives on.
	Warns bool `json:"warns,omitempty"`
}

// Declaration is a Cluster and where it stands.
type Declaration struct {
	Cluster Cluster `json:"cluster"`
	Path    string  `json:"path"`
	// Source names the source that found it, and is empty for a Cluster document.
	Source string `json:"source,omitempty"`
	// Since is the hash of the commit that began this unbroken run of
	// declarations. It tells a rebuilt cluster from its namesake.
	Since string `json:"since"`
	// Lifts counts the commits of this run that took a protection away.
	Lifts int `json:"lifts,omitempty"`
}

// Name is the cluster's identity.
func (d Declaration) Name() string { return d.Cluster.Metadata.Name }

// History is what the watched branch says, from its first commit to its tip.
type History struct {
	// Branch is the short name of the branch that was read.
	Branch string
	Tip    Commit
	Fleet  Fleet
	// Renamed is the date of the last commit that gave the fleet a new ledger, by changing its name, its
	// folder or its reports branch. It is zero if there is none.
	Renamed time.Time
	// Declared is the clusters at the tip, by name.
	Declared []Declaration
	// Neighbours is the clusters that the repository's other fleets declare at the
	// tip, by path. They protect what they point at, as released clusters do.
	Neighbours []Declaration
	// NeighboursRemoved is the clusters that other fleets have stopped declaring, for whatever
	// reason, as last declared, by path. It leaves out those that this fleet has taken over,
	// by declaring the same name and infrastructure.
	NeighboursRemoved []Declaration
	// Mentioned is set where drift.expire, drift.delete or approve is. It has, in order, the name and the id in every document of the
	// repository that is, or seems meant as, a Cluster, be it mistyped or outside paths. With sources,
	// it also has what those may have missed.
	Mentioned []string
	// Beside counts, for each cluster of a source that has a folder named for it, the files there that do not declare it.
	Beside map[string]int
	// Expiries is for the declared clusters that have expires, by name.
	Expiries []Expiry
	// Removed has the last removal of each name that is not declared at the tip, oldest first.
	Removed []Removal
	// RemovedNodes has the last removal of each node that its cluster, still
	// declared, no longer lists, oldest first.
	RemovedNodes []NodeRemoval
	// Beginnings has each commit that began a run of declarations. A Since that
	// is not among them comes from a history that has been rewritten.
	Beginnings map[string]bool
	// Approvals has the commit that added each token under the fleet's approve.
	Approvals map[string]Commit
	// Unsigned has the tokens, and the DriftPolicy, that are left out of Fleet
	// because no allowed key signed the commit whose hash it gives.
	Unsigned map[string]string
	// Verified is set if signatures were checked.
	Verified bool

	// Changed and Landings are set in a preview: the YAML and JSON files that it
	// changes, and where it depends on how the branch lands.
	Changed  []FileChange
	Landings []Difference
}

// FileChange is a file before and after a merge. A side on which it is absent is nil.
type FileChange struct {
	Path          string
	Before, After []byte
}

// Removal is a cluster that one commit had and the next readable one lacked.
type Removal struct {
	// Last is its last declaration, with the protections of merged and invalid commits.
	Last   Declaration
	Commit Commit
	// Origin is the merged or invalid commit that took it out, if Commit only made that count.
	Origin Commit `json:",omitzero"`
	// Declared is the date of the commit that began the declaration, Last.Since.
	Declared time.Time
	// Emptied is set when the commit left the fleet with no cluster.
	Emptied bool
	// WasProtected is set when any declaration of this run said onRemove: hold.
	WasProtected bool
	// Lifted has the protections before each commit that took one away. Last.Lifts counts all but the removal's own.
	Lifted []ClusterSpec `json:",omitempty"`
	// Released is the date of the last removal before this one, if that released the same infrastructure.
	Released time.Time `json:",omitzero"`
	// GraceSeconds is the longest grace period that an override, or a merged or invalid commit, last asked for.
	GraceSeconds float64 `json:",omitempty"`
	// Recalled is set if only a bookmark tells of it. Nothing may be deleted for it.
	Recalled bool
	// Unsigned is the hash of a commit that made the removal, and that no allowed key signed.
	Unsigned string
	// Added names the clusters that the same commit added.
	Added []string
	// StillIn is the path of a file at the tip that still names the cluster,
	// outside paths, excluded, or under a mistyped apiVersion or kind.
	StillIn string
	// MarkedIn is the path of a file at the tip that has a keep mark for it.
	MarkedIn string `json:",omitempty"`
	// Doubt says why the commit may not have meant this removal, as when it changed a source.
	Doubt string
	// Replaced names the cluster that the same commit put into its file, in its place.
	Replaced string
	// FromManifests is set when its maker's own documents declared it.
	FromManifests bool
	// LeftOver has the files at the tip in the folder that is named for a source's cluster.
	LeftOver []string
	// Copies has, for each file of a source's cluster, the files at the tip that are the same and declare another.
	Copies [][]string
	// Twins names the copies of its own file that the commits around it declared.
	Twins []string `json:",omitempty"`
	// Word is what its source's paths called it.
	Word string `json:",omitempty"`
	// Successor names a cluster, declared at that commit or any later one, that
	// points at the same infrastructure: the same cloud, region, provisioner and
	// id or tags, the same ManagedCluster, or the same Cluster API Cluster.
	Successor string
}

// CopiedInto reports whether a copy of one of its files, or a path with its name, declares that cluster.
func (r Removal) CopiedInto(other Declaration) bool {
	return slices.Contains(r.Twins, other.Name()) || r.Word != "" && slices.Contains(wordsIn(other.Path), r.Word) || slices.ContainsFunc(r.Copies, func(paths []string) bool {
		// They are in order, so the first at or after a folder is in it if any is.
		at, found := slices.BinarySearch(paths, other.Path)
		return found || isFolder(other.Path) && at < len(paths) && strings.HasPrefix(paths[at], other.Path)
	})
}

// NodeRemoval is an entry that a commit took out of a cluster's nodes.
type NodeRemoval struct {
	Cluster string
	Node    Node
	// Since is the hash of the commit that began the entry's unbroken run.
	Since  string
	Commit Commit
	// Origin, Recalled, Unsigned and MarkedIn are as in Removal.
	Origin   Commit `json:",omitzero"`
	Recalled bool
	Unsigned string
	MarkedIn string `json:",omitempty"`
	// Added names the nodes that the same commit added to the cluster.
	Added []string
	// Doubt says why it may not have been meant, as when the entry is only commented out.
	Doubt string
	// Under is the protections of the cluster when the entry went, those of merged and invalid commits included.
	Under ClusterSpec
	// Lifted is as in Removal, up to that commit.
	Lifted []ClusterSpec `json:",omitempty"`
}

// Limit returns the cluster's spec with those protections. Lifting one later does not reach back to this node,
// and purge speaks only of the whole cluster.
func (r NodeRemoval) Limit(now ClusterSpec) ClusterSpec {
	return narrow(narrow(now, r.Under), ClusterSpec{OnRemove: OnRemoveDelete})
}
