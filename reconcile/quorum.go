package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"net/netip"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// membersAt returns the etcd members with a peer URL whose host is exactly the machine.
func membersAt(etcd *picture, name string, addresses []string) []*inventory.Resource {
	return where(etcd.OfKind(inventory.EtcdMember), func(member *inventory.Resource) bool {
		return slices.ContainsFunc(member.Etcd.PeerHosts, func(host string) bool {
			if ip, err := netip.ParseAddr(host); err == nil {
				return slices.Contains(addresses, ip.String())
			}
			return namesHost(host, name)
		})
	})
}

func membersOn(etcd *picture, servers ...*inventory.Resource) []*inventory.Resource {
	var members []*inventory.Resource
	for _, server := range servers {
		members = append(members, membersAt(etcd, server.Name, entryFor(server, "", "").Addresses)...)
	}
	return members
}

// keepsQuorum reports whether, without those members, the healthy voters are a majority of all voters.
func keepsQuorum(etcd *picture, without ...*inventory.Resource) bool {
	voters := where(etcd.OfKind(inventory.EtcdMember), func(m *inventory.Resource) bool { return !m.Etcd.Learner && !slices.Contains(without, m) })
	healthy := where(voters, func(m *inventory.Resource) bool { return m.Etcd.Healthy })
	return 2*len(healthy) > len(voters)
}

func quorumReason(member *inventory.Resource) string {
	return fmt.Sprintf("Without %s, the healthy voters would not be a majority. Repair or remove the unhealthy members first.", describe(member))
}

// planEtcd takes the node's member out of etcd, while the machine still runs.
func (r *retirement) planEtcd(managerDoesIt bool) []*Step {
	address, declared := etcdAddress(r.target.spec())
	controlPlane := r.record.Node.Role == spec.ControlPlane
	if !declared {
		if controlPlane && !managerDoesIt && r.server != nil {
			r.hold(HoldEtcd, "It is a control-plane node, and nothing would take it out of etcd. Declare etcd; approve only if it is no member.")
		}
		return nil
	}
	left := slices.ContainsFunc(r.record.Resources, func(e Entry) bool { return e.Kind == inventory.EtcdMember && e.Outcome == OutcomeDeleted })
	etcd := r.world[address]
	if gaps := etcd.gaps([]inventory.Kind{inventory.EtcdMember}); len(gaps) > 0 {
		if !left {
			r.hold(HoldEtcd, fmt.Sprintf("The cluster's etcd cannot be reached: %s. Approve only if the node is no member.", gaps[0]), "unreachable")
		}
		return nil
	}
	members := r.ownMembers(etcd)
	switch {
	case len(members) > 1:
		r.refuse(HoldAmbiguous, fmt.Sprintf("%d etcd members have the node's address. Remove the stale one with etcdctl.", len(members)))
		return nil
	case len(members) == 0:
		hadOne := slices.ContainsFunc(r.record.Resources, func(e Entry) bool { return e.Kind == inventory.EtcdMember })
		accounted := len(membersOn(etcd, r.cluster.owned(inventory.Server)...)) >= len(etcd.OfKind(inventory.EtcdMember))
		if controlPlane && r.server != nil && !hadOne && !accounted {
			r.hold(HoldEtcd, "No etcd member has the node's address, but some have no server's at all, so it may be one of them. Approve only if it is no member.", "unmatched")
		}
		return nil
	}
	member := members[0]
	r.entries = append(r.entries, entryFor(member, ActionDelete, "has the node's address as its peer host"))
	leaving := r.leavingMembers(etcd, member)
	if !member.Etcd.Learner && !keepsQuorum(etcd, leaving[:slices.Index(leaving, member)+1]...) {
		r.refuse(HoldQuorum, quorumReason(member))
	}
	if managerDoesIt {
		return nil
	}
	step := newStep(etcd, inventory.Delete, member)
	step.Later = !member.Etcd.Learner && !keepsQuorum(etcd, member)
	for _, heir := range etcd.OfKind(inventory.EtcdMember) {
		if heir.Etcd.Healthy && !heir.Etcd.Learner && !slices.Contains(leaving, heir) {
			step.Other = heir
		}
	}
	return []*Step{step}
}

func (r *retirement) ownMembers(etcd *picture) []*inventory.Resource {
	if r.server != nil {
		return membersOn(etcd, r.server)
	}
	// A new machine may have the address by now.
	_, addresses := r.machine()
	taken := membersOn(etcd, r.cluster.OfKind(inventory.Server)...)
	return where(membersAt(etcd, r.record.Node.Name, addresses), func(m *inventory.Resource) bool {
		return !m.Etcd.Healthy && !slices.Contains(taken, m)
	})
}

// leavingMembers returns the members of all the cluster's removed nodes, in the
// order that keeps quorum longest: the dead first.
func (r *retirement) leavingMembers(etcd *picture, own *inventory.Resource) []*inventory.Resource {
	leaving := []*inventory.Resource{own}
	for _, t := range r.targets {
		if t.gitNode != nil && t.gitNode.Cluster == r.record.Cluster && t.gitNode.Node.Name != r.record.Node.Name {
			leaving = append(leaving, membersOn(etcd, where(r.cluster.Named(inventory.Server, t.gitNode.Node.Name), r.cluster.owns)...)...)
		}
	}
	slices.SortFunc(leaving, func(a, b *inventory.Resource) int { return a.Compare(b.Ref) })
	healthy := func(m *inventory.Resource) bool { return m.Etcd.Healthy }
	return slices.Concat(where(leaving, func(m *inventory.Resource) bool { return !healthy(m) }), where(leaving, healthy))
}
