package plan

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// holdForGit raises the holds that the watched branch alone gives cause for.
func holdForGit(p *Planner, d *draft) {
	holdIfProtected(d)
	holdIfUnsigned(p, d)
	if d.removal.Memory.Rewritten {
		d.hold(record.HoldRewritten, "The branch's history was rewritten, and no commit accounts for the declaration on record. Declare it again to keep it.")
	}
	removal := d.target.git
	if removal == nil {
		return
	}
	switch {
	case removal.Doubt != "":
		d.hold(record.HoldSlip, "It looks like a slip: "+removal.Doubt+". Declare it again to keep it.")
	case removal.StillIn != "" && removal.Last.Source != "":
		d.hold(record.HoldSlip, fmt.Sprintf("It looks like a slip: %s still has it, and no source declares it from there.", removal.StillIn))
	case removal.StillIn != "":
		d.hold(record.HoldSlip, fmt.Sprintf("It looks like a slip: %s may still have it: outside paths, excluded, in a comment, unreadable, or under a mistyped apiVersion or kind. Deleting that file lets the removal go ahead.", removal.StillIn))
	}
	holdIfSubjectDiffers(p, d, removal.Origin, removal.Added)
	holdIfMistyped(d, removal.Added, p.hasLived, "the same commit added %s, of which nothing is live")
	if !d.heldFor(record.HoldSibling) && len(d.removal.Placement.Roots) > 0 {
		holdIfMistyped(d, p.unseenNamesakes(d), p.hasLived, "%s is much like it, and has never been seen live")
	}
}

// unseenNamesakes returns the declared clusters in the same place that no pass has found, and that are named like the removed one
// or have a copy of its file. A rename in two commits leaves one, as does a slip in the original of a copied file.
func (p *Planner) unseenNamesakes(d *draft) (names []string) {
	own := []string{d.removal.Cluster}
	if cloud := d.spec().OpenStack; cloud != nil {
		own = append(own, cloud.ID)
	}
	for _, declaration := range p.in.History.Declared {
		cluster := p.declared.Named(declaration.Name())
		if len(cluster.Placement.Roots) == 0 && owner.Addresses(cluster.Spec)[0] == d.target.Addresses()[0] &&
			(cluster.Spec.MayMean(cluster.Name, own...) || d.target.git.CopiedInto(declaration)) {
			names = append(names, cluster.Name)
		}
	}
	return names
}

// holdIfTakenOver catches the slips that only live clusters show: a stale file of one that was released, an adoption that is
// reverted, another one in its file, and the move from manifests to a chart, whose files no source need know.
func holdIfTakenOver(p *Planner, d *draft, roots []*inventory.Resource) {
	slipped := slices.Contains(d.lifted, record.HoldSlip) || d.heldFor(record.HoldSlip)
	removal := d.target.git
	if removal == nil || slipped {
		return
	}
	if !removal.Released.IsZero() && !d.removal.Begun() && anyFrom(roots, removal.Released) {
		d.hold(record.HoldSlip, "It looks like a slip: it was released before, and its file came back without that. Declare it again with onRemove: release to keep it.")
		return
	}
	if removal.Commit.Reverts && !d.removal.Begun() && anyFrom(roots, removal.Declared) {
		d.hold(record.HoldSlip, "It looks like a slip: a revert took its file, and the cluster was there before that file. Declare it again with onRemove: release to keep it.")
		return
	}
	// If nothing of the other is live, the hold sibling says so.
	if removal.Replaced != "" && len(roots) > 0 && !d.removal.Begun() && p.hasLived(removal.Replaced) {
		d.hold(record.HoldSlip, fmt.Sprintf("It looks like a slip: %s now has the cluster %s in its place. Declare it again to keep it.", removal.Last.Path, removal.Replaced))
		return
	}
	for _, root := range roots {
		if release := owner.HelmReleaseOf(root); removal.FromManifests && release != "" && root.Phase != inventory.Deleting {
			d.hold(record.HoldSlip, fmt.Sprintf("It looks like a slip: its manifests have gone, but %s belongs to the Helm release %s. Declare it again to keep it.", root.Describe(), release))
			return
		}
	}
}

func holdIfProtected(d *draft) {
	var markedIn string
	if removal := d.target.git; removal != nil {
		markedIn = removal.MarkedIn
	} else if node := d.target.gitNode; node != nil {
		markedIn = node.MarkedIn
	}
	switch {
	case markedIn != "" && d.spec().OnRemove == spec.OnRemoveHold:
		d.hold(record.HoldProtected, "The cluster is protected by the keep mark in "+markedIn+". Declare it again to keep it.", "mark", markedIn)
	case d.spec().OnRemove == spec.OnRemoveHold || d.removal.Memory.Protected:
		d.hold(record.HoldProtected, "The cluster is protected by onRemove: hold or a keep mark, or was and no pass has seen that lifted. Declare it again to keep it.")
	}
	if slices.Contains(d.fleet.Drift.Ignore, d.removal.Cluster) {
		d.hold(record.HoldProtected, "drift.ignore has its name, which may mean that it is to stay. Declare it again with onRemove: release to stop watching it.", "ignored")
	}
}

// holdIfMistyped catches a typo in a name, which removes one cluster or node and adds another that does not exist.
func holdIfMistyped(d *draft, added []string, exists func(name string) bool, format string) {
	if d.removal.Begun() || d.spec().OnRemove == spec.OnRemovePurge {
		return
	}
	if absent := lists.Where(added, func(name string) bool { return !exists(name) }); len(absent) > 0 {
		d.hold(record.HoldSibling, "It looks like a slip: "+fmt.Sprintf(format, words.Some(absent))+".")
	}
}

// hasLived reports whether anything is, or was, seen of a cluster.
func (p *Planner) hasLived(name string) bool {
	if cluster := p.declared.Named(name); cluster != nil {
		alive, known := p.declared.Alive(p.in.Snapshots, cluster)
		return alive || !known && len(cluster.Placement.Roots) > 0
	}
	for _, removal := range p.in.Ledger.Removals {
		if removal.Subject() == name && len(removal.Placement.Roots) > 0 {
			return true
		}
	}
	return len(p.in.Ledger.Clusters[name].Placement.Roots) > 0
}
