package plan

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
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
			drift.Outlived(p.fleet().Drift.Expire, p.in.Snapshots, identity, f.Adopt.Spec.OpenStack, f.Created, p.in.Now) &&
			!p.spokenFor(identity, cloudIDOf(f), f.Ref) && !ignoredByName(p.fleet().Drift, f)
	}
}

// cloudIDOf returns what its provisioner calls an undeclared cluster, or nothing.
func cloudIDOf(f record.Finding) string {
	if f.Type != record.Undeclared || f.Adopt == nil || f.Adopt.Spec.OpenStack == nil {
		return ""
	}
	return f.Adopt.Spec.OpenStack.ID
}

// spared returns the clusters in a project that are declared or ignored, and those that were and still run. Without that
// memory, a mistyped id or a replaced root would turn a wanted cluster into one that expires.
func (p *Planner) spared(identity string, findings []record.Finding, complete bool) []record.Spared {
	earlier, settings := p.in.Ledger.Projects[identity].Spared, p.fleet().Drift
	if !complete {
		return earlier
	}
	all := lists.Where(earlier, func(one record.Spared) bool { return one.Token != "" })
	missing := slices.ContainsFunc(findings, func(f record.Finding) bool { return f.Type == record.Missing && f.Kind != inventory.Node })
	if missing { // It may be being built again.
		all = slices.Clone(earlier)
	}
	for _, at := range p.declared.In(identity) {
		if at.Side != owner.CloudSide {
			continue
		}
		all = append(all, record.Spared{ID: at.Cluster.Spec.OpenStack.ID})
		if claims := p.declared.ClaimsOf(p.in.Snapshots, at.Cluster, owner.CloudSide); claims != nil {
			for _, cluster := range claims.Owned(inventory.MagnumCluster) {
				all = append(all, record.Spared{ID: cluster.Name})
			}
		}
	}
	for _, f := range findings {
		if id := cloudIDOf(f); id != "" {
			all = append(append(all, record.Spared{ID: id, Token: f.Token}), lists.Where(earlier, func(one record.Spared) bool { return one.ID == id })...)
		}
	}
	all = lists.Where(all, func(one record.Spared) bool {
		return slices.Contains(settings.Ignore, one.Token) ||
			one.Token == "" && slices.ContainsFunc(settings.Expire, func(rule spec.ExpireRule) bool { return rule.Matches(one.ID) })
	})
	slices.SortFunc(all, func(a, b record.Spared) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Token, b.Token)) })
	return slices.Compact(all)
}

// spokenFor reports whether Git has a cluster of that name or with that root's ID, however it is declared, or a pass has spared one.
func (p *Planner) spokenFor(identity, id string, root inventory.Ref) bool {
	isRoot := func(text string) bool { return words.NearlyID(text, root.ID) }
	named := func(c *owner.Cluster) bool {
		return c.Name == id || c.Spec.OpenStack != nil && (c.Spec.OpenStack.ID == id || isRoot(c.Spec.OpenStack.ID))
	}
	// Where a declaration finds no machines, as with a wrong id or none, only its names can tell that these are they.
	mayMean := func(c *owner.Cluster) bool {
		names := []string{c.Name}
		if c.Spec.Hub != nil && c.Spec.Hub.ManagedCluster != "" {
			names = append(names, c.Spec.Hub.ManagedCluster)
		}
		if cloud := c.Spec.OpenStack; cloud != nil {
			names = append(append(names, cloud.ID), lists.Map(cloud.Tags, tagValue)...)
		}
		inID := func(name string) bool { return words.HasFold(id, name) }
		if !slices.ContainsFunc(names, inID) && !c.Spec.MayMean(c.Name, id) {
			return false
		}
		claims := p.declared.ClaimsOf(p.in.Snapshots, c, owner.CloudSide)
		return !owner.CloudSide.In(c.Spec) || claims != nil && !claims.Alive()
	}
	remembered := func(one record.Spared) bool {
		return one.ID == id && (one.Token == "" || slices.Contains(p.fleet().Drift.Ignore, one.Token))
	}
	beingRemoved := func(t *Target) bool { return t.Removal.Kind() == record.OfCluster && t.Removal.Cluster == id }
	_, mentioned := slices.BinarySearch(p.in.History.Mentioned, id)
	return mentioned || slices.ContainsFunc(p.in.History.Mentioned, isRoot) || slices.ContainsFunc(p.declared.Clusters, mayMean) ||
		slices.ContainsFunc(p.declared.Clusters, named) || slices.ContainsFunc(p.released.Clusters, named) ||
		slices.ContainsFunc(p.in.Ledger.Projects[identity].Spared, remembered) || slices.ContainsFunc(p.in.Targets, beingRemoved) ||
		slices.ContainsFunc(p.in.History.Neighbours, func(d spec.Declaration) bool { return d.Name() == id })
}

func tagValue(tag string) string {
	key, value := owner.SplitTag(tag)
	return cmp.Or(value, key)
}

// holdIfRuleMoved holds an expiry whose rule names an entry that once led to another project.
func holdIfRuleMoved(p *Planner, d *draft, s *owner.Snapshot) {
	for _, rule := range d.fleet.Drift.Expire {
		address := drift.ExpiryAddress(rule)
		if d.snapshots.Identity(address) != s.Identity || !rule.Matches(d.spec().OpenStack.ID) {
			continue
		}
		for _, project := range p.in.Ledger.Projects {
			if project.Address == address && project.Identity != s.Identity {
				d.hold(record.HoldMoved, "The entry "+rule.Cloud+", which drift.expire names, once led to another project. "+
					"Point it back, or give the new project an entry of its own.", s.Identity)
				return
			}
		}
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
	holdIfRuleMoved(p, d, s)
	planCluster(p, d)
	holdIfAServerIsMarked(d)
}

// holdIfAServerIsMarked holds an expiry, since nobody has looked at its plan and whoever marks a server may mean its cluster.
func holdIfAServerIsMarked(d *draft) {
	var marked []*inventory.Resource
	for _, entry := range d.entries {
		if r, _, _ := lookup(d, entry.Ref); r != nil && r.Kind == inventory.Server && r.MarkedToKeep() {
			marked = append(marked, r)
		}
	}
	if len(marked) > 0 && slices.ContainsFunc(d.entries, wouldDelete) && !d.heldFor(record.HoldProtected) {
		d.hold(record.HoldProtected, "It has expired, but "+describeSome(marked)+" is marked to be kept. List the finding's token under drift.ignore to keep all of it.", "server")
	}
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
		return len(p.declared.On(s).Of(r))+len(p.released.On(s).Of(r))+len(p.dropped.On(s).Of(r)) > 0
	}
	switch {
	case !reflect.DeepEqual(d.spec(), plain) || !drift.Outlived(d.fleet.Drift.Expire, d.snapshots, s.Identity, cloud, created, d.now):
		return "No rule of drift.expire covers it any more."
	case root != nil && root.MarkedToKeep() || p.drift.WantedOnHub(cloud):
		return "It is marked to be kept."
	case root != nil && wanted(root) || slices.ContainsFunc(found.Claims.Owned(inventory.Server), wanted) || p.spokenFor(s.Identity, cloud.ID, f.Ref):
		return "Git declares it, or has released or ignored it."
	case found.Running() && found.Root() != root && !d.removal.Begun():
		return "Another cluster has its name now."
	}
	return ""
}
