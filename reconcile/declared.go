package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// absences returns what is missing of a declared cluster, and whether that could be seen.
func (pl *planner) absences(res *resident) (findings []Finding, known bool) {
	alive, known := pl.alive(res)
	if !known {
		return nil, false
	}
	home := pl.world[addressesOf(res.spec)[0]]
	missing := func(kind inventory.Kind, name, reason string) {
		findings = append(findings, Finding{
			Type: Missing, Ref: inventory.Ref{Kind: kind, ID: name}, Name: name, Reason: reason, Where: home.address.String(), Cluster: res.name,
			Token: driftTokenPrefix + digest(string(Missing), home.identity, name),
		})
	}
	if !alive {
		missing("cluster", res.name, "It is declared, and nothing of it is live.")
		return findings, true
	}
	for _, node := range res.spec.Nodes {
		if res.spec.OpenStack != nil && len(home.Named(inventory.Server, node.Name)) == 0 {
			missing(inventory.Node, res.name+"/"+node.Name, "It is declared, and no server has its name.")
		}
	}
	return findings, true
}

// staleMembers returns the members of a declared cluster's etcd that have no machine, and whether that could be seen.
func (pl *planner) staleMembers(res *resident) (findings []Finding, known bool) {
	address, declared := etcdAddress(res.spec)
	if !declared || res.spec.OpenStack == nil {
		return nil, true
	}
	etcd, cloud := pl.world[address], pl.estateOf(res, cloudSide)
	if cloud == nil || !etcd.listed() || etcd.Unknown(inventory.EtcdMember) != nil {
		return nil, false
	}
	housed := membersOn(etcd, cloud.OfKind(inventory.Server)...)
	for _, member := range etcd.OfKind(inventory.EtcdMember) {
		// A member that answers has a machine somewhere, and a peer's name may resolve to anything.
		if member.Etcd.Healthy || len(member.Addresses) == 0 || slices.Contains(housed, member) {
			continue
		}
		f := (&inspection{picture: etcd}).finding(StaleMember, member,
			fmt.Sprintf("It is a member of cluster %s's etcd, does not answer, and no server has its address.", res.name))
		f.Cluster = res.name
		findings = append(findings, f)
	}
	return findings, true
}

// alive reports whether anything of a declared cluster exists, and whether that could be seen.
func (pl *planner) alive(res *resident) (alive, known bool) {
	known = true
	for _, s := range sides {
		if e := pl.estateOf(res, s); e != nil {
			alive = alive || e.alive()
		} else if _, has := s.address(res.spec); has {
			known = false
		}
	}
	return alive, known
}

// estateOf returns one side of a declared cluster, or nil if it has none or that was not seen whole.
func (pl *planner) estateOf(res *resident, s side) *estate {
	address, has := s.address(res.spec)
	if p := pl.world[address]; has && p.listed() && len(p.gaps(s.rootKinds(res.spec))) == 0 {
		return pl.declared.on(p).estates[tenantKey{res.name, s}]
	}
	return nil
}
