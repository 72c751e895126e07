package plan

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func isHealthy(member *inventory.Resource) bool { return member.Etcd.Healthy }

// keepsQuorum reports whether, without those members, the healthy voters are a majority of all voters.
func keepsQuorum(etcd *owner.Snapshot, without ...*inventory.Resource) bool {
	voters := lists.Where(etcd.OfKind(inventory.EtcdMember), func(m *inventory.Resource) bool { return !m.Etcd.Learner && !slices.Contains(without, m) })
	return 2*len(lists.Where(voters, isHealthy)) > len(voters)
}

// holdIfQuorumLost holds a voter's removal if etcd would have no quorum once all of those have left.
func holdIfQuorumLost(d *draft, etcd *owner.Snapshot, member *inventory.Resource, leaving ...*inventory.Resource) {
	if !member.Etcd.Learner && !keepsQuorum(etcd, leaving...) {
		d.hold(record.HoldQuorum, fmt.Sprintf("Without %s, the healthy voters would not be a majority. Repair or remove the unhealthy members first.", member.Describe()))
	}
}

// planEtcd takes the node's member out of etcd, while the machine still runs.
func (n *nodeRemoval) planEtcd(managerDoesIt bool, targets []*Target) []*order.Step {
	d, controlPlane := n.draft, n.node.Role == spec.ControlPlane || n.server != nil && owner.LooksLikeControlPlane(n.server, n.draft.removal.Cluster)
	address, declared := owner.EtcdAddress(d.spec())
	if !declared {
		if controlPlane && !managerDoesIt && n.server != nil {
			d.hold(record.HoldEtcd, "It is a control-plane node, and nothing would take it out of etcd. Declare etcd; approve only if it is no member.")
		}
		return nil
	}
	etcd := d.snapshots[address]
	if gaps := etcd.Gaps([]inventory.Kind{inventory.EtcdMember}); len(gaps) > 0 {
		if !hasKind(withOutcome(d.removal.Resources, record.OutcomeDeleted), inventory.EtcdMember) {
			d.hold(record.HoldEtcd, fmt.Sprintf("The cluster's etcd cannot be reached: %s. Approve only if the node is no member.", gaps[0]), "unreachable")
		}
		return nil
	}
	members := n.ownMembers(etcd)
	switch {
	case len(members) > 1:
		d.refuse(record.HoldAmbiguous, fmt.Sprintf("%d etcd members have the node's address. Remove the stale one with etcdctl.", len(members)))
		return nil
	case len(members) == 0:
		accounted := len(owner.EtcdMembersOn(etcd, n.cluster.Owned(inventory.Server)...)) >= len(etcd.OfKind(inventory.EtcdMember))
		if controlPlane && n.server != nil && !hasKind(d.removal.Resources, inventory.EtcdMember) && !accounted {
			d.hold(record.HoldEtcd, "No etcd member has the node's address, but some have no server's at all, so it may be one of them. Approve only if it is no member.", "unmatched")
		}
		return nil
	}
	member := members[0]
	sameEtcd := func(other spec.ClusterSpec) bool {
		return other.Etcd != nil && slices.ContainsFunc(other.Etcd.Endpoints, func(endpoint string) bool { return slices.Contains(d.spec().Etcd.Endpoints, endpoint) })
	}
	if other := n.otherCluster(sameEtcd); other != "" {
		d.hold(record.HoldEtcd, fmt.Sprintf("Cluster %s declares the same etcd, so %s may be its member. Mend the file that is wrong. Approving leaves etcd alone.", other, member.Describe()), "shared")
		return nil
	}
	d.addEntry(member, record.ActionDelete, "has the node's address as its peer host")
	leaving := n.leavingMembers(etcd, member, targets)
	holdIfQuorumLost(d, etcd, member, leaving[:slices.Index(leaving, member)+1]...)
	if managerDoesIt {
		return nil
	}
	step := order.NewStep(etcd, inventory.Delete, member)
	step.Later = !member.Etcd.Learner && !keepsQuorum(etcd, member)
	for _, nextLeader := range etcd.OfKind(inventory.EtcdMember) {
		if nextLeader.Etcd.Healthy && !nextLeader.Etcd.Learner && !slices.Contains(leaving, nextLeader) {
			step.Other = nextLeader
		}
	}
	return []*order.Step{step}
}

func (n *nodeRemoval) ownMembers(etcd *owner.Snapshot) []*inventory.Resource {
	if n.server != nil {
		return owner.EtcdMembersOn(etcd, n.server)
	}
	// A new machine may have the address by now.
	taken := owner.EtcdMembersOn(etcd, n.cluster.OfKind(inventory.Server)...)
	return lists.Where(owner.EtcdMembersAt(etcd, n.node.Name, n.addresses()), func(m *inventory.Resource) bool {
		return !m.Etcd.Healthy && !slices.Contains(taken, m)
	})
}

// leavingMembers returns the members of all the cluster's removed nodes, in the
// order that keeps quorum longest: the dead first.
func (n *nodeRemoval) leavingMembers(etcd *owner.Snapshot, own *inventory.Resource, targets []*Target) []*inventory.Resource {
	leaving := []*inventory.Resource{own}
	for _, t := range targets {
		if t.gitNode != nil && t.gitNode.Cluster == n.draft.removal.Cluster && t.gitNode.Node.Name != n.node.Name {
			leaving = append(leaving, owner.EtcdMembersOn(etcd, n.serversNamed(t.gitNode.Node.Name)...)...)
		}
	}
	slices.SortFunc(leaving, func(a, b *inventory.Resource) int { return a.Compare(b.Ref) })
	return slices.Concat(lists.Where(leaving, func(m *inventory.Resource) bool { return !isHealthy(m) }), lists.Where(leaving, isHealthy))
}
