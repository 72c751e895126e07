package spec

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
)

// Landing is a way for a branch to reach the watched one.
type Landing string

// The ways that a preview, which shows a squash, is compared with.
const (
	ByMerge  Landing = "a merge commit"
	ByRebase Landing = "a rebase or fast-forward"
)

// Difference is an outcome that depends on how a branch lands.
type Difference struct {
	Landing Landing
	// Subject is a cluster's name, or cluster/node.
	Subject string
	Outcome Outcome
	// Worse is set if that deletes something that the preview does not.
	Worse bool
}

// Outcome is what history alone makes of a cluster or a node.
type Outcome string

// The outcomes.
const (
	NotRemoved       Outcome = "not removed"
	Released         Outcome = "released"
	Held             Outcome = "held"
	Removed          Outcome = "removed"
	RemovedWithData  Outcome = "removed with its data"
	RemovedOtherwise Outcome = "removed under another declaration"
)

func (d Difference) String() string {
	advice := ""
	if d.Worse {
		advice = " That deletes more than this plan shows: squash the branch."
	}
	return fmt.Sprintf("This plan is for a squash. After %s, %s is %s.%s", d.Landing, d.Subject, d.Outcome, advice)
}

// Differences lists where another way to land has another outcome than h.
func (h *History) Differences(other *History, landing Landing) (all []Difference) {
	shown, theirs := h.removalsByName(), other.removalsByName()
	for _, name := range keysOfBoth(shown, theirs) {
		a, b := shown[name], theirs[name]
		was, is := a.outcome(), b.outcome()
		if was == Held && b != nil && b.WasProtected {
			continue // no pass can have seen the protection lifted
		}
		worse := is.deletes() && (!was.deletes() || deletesMore(b.Last.Cluster, a.Last.Cluster))
		if was == is && is.deletes() && (worse || deletesMore(a.Last.Cluster, b.Last.Cluster)) {
			is = RemovedOtherwise
		}
		if was == is && is.deletes() && b.holdsLifted() > a.holdsLifted() {
			is = Held
		}
		if was != is {
			all = append(all, Difference{landing, name, is, worse})
		}
	}
	shownNodes, theirNodes := h.removedNodes(), other.removedNodes()
	for _, node := range keysOfBoth(shownNodes, theirNodes) {
		switch {
		case !shownNodes[node]:
			all = append(all, Difference{landing, node, Removed, true})
		case !theirNodes[node]:
			all = append(all, Difference{landing, node, NotRemoved, false})
		}
	}
	return all
}

func (o Outcome) deletes() bool { return o == Removed || o == RemovedWithData }

func (r *Removal) outcome() Outcome {
	if r == nil || r.Successor != "" {
		return NotRemoved
	}
	switch s := r.Last.Cluster.Spec; {
	case s.OnRemove == OnRemoveRelease:
		return Released
	case s.OnRemove == OnRemoveHold || r.Doubt != "" || r.StillIn != "":
		return Held
	case s.OnRemove == OnRemovePurge || s.OpenStack != nil && s.OpenStack.Volumes == Delete:
		return RemovedWithData
	}
	return Removed
}

func (r *Removal) holdsLifted() int {
	return len(lists.Where(r.Lifted, func(s ClusterSpec) bool { return s.OnRemove == OnRemoveHold || s.OnRemove == OnRemoveRelease }))
}

// deletesMore reports whether removing c takes something that removing other leaves.
func deletesMore(c, other Cluster) bool {
	return reachesFurther(c, other) || !reflect.DeepEqual(c.Spec, narrow(c.Spec, other.Spec))
}

func (h *History) removalsByName() map[string]*Removal {
	byName := make(map[string]*Removal, len(h.Removed))
	for i, r := range h.Removed {
		byName[r.Last.Name()] = &h.Removed[i]
	}
	return byName
}

func (h *History) removedNodes() map[string]bool {
	nodes := map[string]bool{}
	for _, r := range h.RemovedNodes {
		nodes[r.Cluster+"/"+r.Node.Name] = true
	}
	return nodes
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
