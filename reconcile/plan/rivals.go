package plan

import (
	"cmp"
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// checkRename closes a removal of which a declared cluster has a root too.
func checkRename(d *draft, claims *owner.Claims, declared *owner.Group) {
	for _, claim := range claims.List {
		for _, rival := range declared.On(claims.Snapshot).Of(claim.Resource) {
			switch {
			case rival.Cluster.Name == d.removal.Cluster || rival.Claim.Relation != owner.Own || claim.Relation != owner.Own:
			case rival.Unsure:
				d.problems = append(d.problems, fmt.Sprintf("%s may be cluster %s's, whose %s cannot be reached", claim.Describe(), rival.Cluster.Name, claims.Snapshot.Address.Type))
				return
			case d.removal.Begun() && !slices.Contains(d.removal.Placement.Roots, claim.Ref): // Another server is the oldest once the first has gone.
			case claim.Root && !collide(d.spec(), rival.Cluster.Spec):
				closeAsRename(d, rival.Cluster.Name)
				return
			}
		}
	}
}

// sameCluster returns a cluster of the group that is the removed one under another name, although no side of theirs is the same, or nil.
func sameCluster(d *draft, group *owner.Group, capi *owner.Claims) *owner.Cluster {
	other := group.OtherHalf(d.spec())
	if other == nil && capi != nil && !owner.CloudSide.In(d.spec()) {
		other = group.RunningOn(d.snapshots, capi)
	}
	if other == nil || other.Name == d.removal.Cluster {
		return nil
	}
	return other
}

// checkOtherHalf closes a removal whose other half stays, and notes one whose other half has to wait.
func checkOtherHalf(p *Planner, d *draft, capi *owner.Claims) {
	if other := sameCluster(d, p.declared, capi); other != nil {
		closeAsRename(d, other.Name)
	} else if other := sameCluster(d, p.released, capi); other != nil {
		closeAsReleased(d, other.Name)
	}
	d.waitingHalf = sameCluster(d, p.waiting, capi)
}

// collide reports whether two clusters of Cluster API share a network only because the provider names them alike.
func collide(a, b spec.ClusterSpec) bool {
	return owner.IsCAPO(a) && owner.IsCAPO(b) && owner.CAPOIDOf(a).Collides(owner.CAPOIDOf(b))
}

func closeAsRename(d *draft, successor string) {
	d.setState(record.Released, fmt.Sprintf("A rename: %s declares the same infrastructure, so nothing is deleted.", successor))
	d.removal.Resources = withOutcome(d.removal.Resources, record.OutcomeDeleted)
}

// policy is what a removal must leave in one system.
func (p *Planner) policy(d *draft, s *owner.Snapshot) decide.Policy {
	t := d.target
	policy := decide.Policy{
		Keep:  slices.Concat(p.keepLists(s), p.drift.IgnoredOnRecord(s), t.Removal.Memory.Listed),
		Rival: func(own *owner.Claim) decide.Decision { return p.rival(d, s, own) },
	}
	if cloud := t.spec().OpenStack; cloud != nil {
		policy.Keep = append(policy.Keep, cloud.Keep...)
		policy.DeleteData = t.spec().DeletesData()
		policy.KeepAddresses = t.spec().KeepsAddresses()
	}
	return policy
}

func neededBy(by string) decide.Decision {
	return decide.Decision{Keep: decide.UsedByOther, Why: by + " still needs it", By: by}
}

// listedAsNode names a cluster of any fleet that lists a node of that name, and has no server of its own for it.
func (p *Planner) listedAsNode(d *draft, s *owner.Snapshot, name string) string {
	for _, group := range []*owner.Group{p.declared, p.neighbours} {
		for _, at := range group.In(s.Identity) {
			if at.Side != owner.CloudSide || !at.Cluster.Spec.HasNode(name) {
				continue
			}
			if theirs := group.ClaimsOf(d.snapshots, at.Cluster, owner.CloudSide); theirs == nil || !slices.ContainsFunc(theirs.Named(inventory.Server, name), theirs.Owns) {
				return at.Cluster.Name
			}
		}
	}
	return ""
}

// userElsewhere returns a server with that key pair in another project that was listed, or nil. A key pair is its user's, in all of them.
func userElsewhere(snapshots owner.Snapshots, here *owner.Snapshot, key inventory.Ref) *inventory.Resource {
	for _, address := range snapshots.Addresses() {
		if s := snapshots[address]; address.Type == record.CloudSystem && s.Listed() && s.Identity != here.Identity {
			for _, server := range s.OfKind(inventory.Server) {
				if slices.ContainsFunc(server.Links, func(link inventory.Link) bool { return link.Ref == key }) {
					return server
				}
			}
		}
	}
	return nil
}

// rival keeps what a declared, released or waiting cluster claims with no more doubt than the removed one.
func (p *Planner) rival(d *draft, s *owner.Snapshot, own *owner.Claim) decide.Decision {
	t := d.target
	self := cmp.Or(t.Removal.Cluster, t.Removal.Subject())
	if other := d.waitingHalf; other != nil && own.Relation == owner.Own && (s.Address.Type == record.CloudSystem || own.Kind == inventory.CAPICluster) {
		return neededBy("cluster " + other.Name)
	}
	if own.Kind == inventory.Server && t.Removal.Kind() != record.OfNode {
		if other := p.listedAsNode(d, s, own.Name); other != "" {
			return decide.Decision{Keep: decide.UsedByOther, Why: "cluster " + other + " lists it as a node", By: "cluster " + other}
		}
	}
	if own.Kind == inventory.KeyPair {
		if user := userElsewhere(d.snapshots, s, own.Ref); user != nil {
			return decide.Decision{Keep: decide.Shared, Why: user.Describe() + " in another project uses it", By: user.Describe()}
		}
	}
	if own.Kind == inventory.Namespace {
		for _, at := range p.declared.In(s.Identity) {
			if at.Side == owner.CAPISide && at.Cluster.Spec.Hub.CAPI.Namespace == own.Name {
				return decide.Decision{Keep: decide.Shared, Why: "cluster " + at.Cluster.Name + " is declared in it", By: "cluster " + at.Cluster.Name}
			}
		}
	}
	for _, group := range []*owner.Group{p.declared, p.released, p.waiting} {
		for _, other := range group.On(s).Of(own.Resource) {
			by := "cluster " + other.Cluster.Name
			sameTags := slices.ContainsFunc(other.Claim.Untag, func(tag string) bool { return slices.Contains(own.Untag, tag) })
			switch {
			case other.Cluster.Name == self || own.Relation == owner.Borrowed && !sameTags:
			case other.Claim.Doubt > own.Doubt:
			case other.Unsure && slices.Contains(d.unreachable, other.Cluster.Name): // The hold shared asks about it.
			case own.Relation == owner.Own && (other.Claim.Relation == owner.Borrowed || group == p.waiting):
				return neededBy(by)
			default:
				return decide.Decision{Keep: decide.Shared, Why: by + " claims it too", By: by}
			}
		}
		if own.Kind == inventory.KeyPair {
			if name := group.KeyPairUser(s, own.Resource, self, t.spec()); name != "" {
				return decide.Decision{Keep: decide.Shared, Why: "cluster " + name + " has a key pair of this name too", By: "cluster " + name}
			}
		}
	}
	return decide.Decision{}
}
