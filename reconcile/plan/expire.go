package plan

import (
	"reflect"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func byCluster(e spec.Expiry, name string) int { return strings.Compare(e.Cluster, name) }

// markOutlived flags the undeclared clusters that drift.expire covers.
func (p *Planner) markOutlived(identity string, findings []record.Finding) {
	for i, f := range findings {
		findings[i].Outlived = f.Type == record.Undeclared && f.Sighted &&
			drift.Outlived(p.fleet().Drift.Expire, p.in.Snapshots, identity, f.Adopt.Spec.OpenStack, f.Created, p.in.Now)
	}
}

// outlives reports whether a removal is of an undeclared cluster that goes by drift.expire, and not by its token.
func outlives(r record.Removal, approved []string) bool {
	return r.Kind() == record.OfFinding && r.Finding.Outlived && !slices.Contains(approved, r.Finding.Token)
}

// planOutlived plans the teardown of an undeclared cluster that drift.expire covers.
func planOutlived(p *Planner, d *draft, s *owner.Snapshot) {
	d.problems = s.Gaps(p.drift.Needs(s))
	if len(d.problems) > 0 {
		return
	}
	if why := whyNotOutlived(p, d, s); why != "" {
		d.setState(record.Cancelled, why)
		return
	}
	planCluster(p, d)
}

// whyNotOutlived checks an expired cluster against the rules and the snapshot, since the ledger's word is not enough.
func whyNotOutlived(p *Planner, d *draft, s *owner.Snapshot) string {
	f, cloud := d.removal.Finding, d.spec().OpenStack
	// Its project is the one that the rules are compared with.
	if cloud == nil || d.snapshots.Identity(owner.Addresses(d.spec())[0]) != s.Identity {
		return noLongerApproved
	}
	found := owner.FindInCloud(s, cloud.Provisioner, cloud.ID)
	plain := found.Cluster.Spec
	plain.OnRemove, plain.OpenStack.Cloud, plain.OpenStack.Region = spec.OnRemoveDelete, cloud.Cloud, cloud.Region
	created, root := f.Created, s.Get(f.Ref)
	if root != nil {
		created = root.Created
	}
	// Once its root has gone, a namesake may have been built.
	for _, r := range found.Claims.Roots() {
		if root == nil && r.Created.After(created) {
			created = r.Created
		}
	}
	wanted := func(r *inventory.Resource) bool {
		return len(p.declared.On(s).Of(r))+len(p.released.On(s).Of(r)) > 0
	}
	switch {
	case !reflect.DeepEqual(d.spec(), plain) || !drift.Outlived(d.fleet.Drift.Expire, d.snapshots, s.Identity, cloud, created, d.now):
		return "No rule of drift.expire covers it any more."
	case root != nil && root.MarkedToKeep():
		return "It is marked to be kept."
	case root != nil && wanted(root) || slices.ContainsFunc(found.Claims.Owned(inventory.Server), wanted):
		return "Git declares it, or has released it."
	case found.Running() && found.Root() != root && !d.removal.Begun():
		return "Another cluster has its name now."
	}
	return ""
}
