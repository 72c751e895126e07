package decide

import (
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// forOthers keeps a claim if something that stays needs it.
func (d *Decisions) forOthers(claim *owner.Claim) Decision {
	var result Decision
	for _, user := range d.neededBy(claim) {
		decision := d.For(d.holderOf(user))
		if isAnothers(d.Claims.On(user)) {
			decision = Decision{Keep: UsedByOther, By: d.nameStranger(user)}
			copied := user.Kind.Traits().Data && slices.Contains(madeFor(d.Claims, claim.Resource), user)
			if user.Kind == inventory.Network && d.Policy.Keeps(user) || user.Kind == inventory.Container || copied { // There is nobody to wait for.
				decision.Keep = Keepsake
			}
		} else if decision.Keep == Shared && !slices.Contains(madeFor(d.Claims, claim.Resource), user) {
			decision.Keep = UsedByOther
		}
		if d.Policy.Waived[claim.Ref] && decision.Keep == Keepsake {
			continue
		}
		if !result.Stays() || decision.Keep < result.Keep {
			result = decision
		}
	}
	switch result.Keep {
	case None:
		return attachedElsewhere(d.Claims, claim)
	case Keepsake:
		result.Why = result.By + " stays, and needs it"
	case Stuck:
		result.Why = result.By
	case UsedByOther:
		result.Why = result.By + " still needs it"
	}
	return result
}

// holderOf returns the cluster's port that a floating IP is on, or else r. An address needs a router only for as long as that port stays.
func (d *Decisions) holderOf(r *inventory.Resource) *inventory.Resource {
	if r.Kind == inventory.FloatingIP {
		if ports := lists.Where(d.Claims.Objects(r, inventory.PointsAt, inventory.Port), d.Claims.Owns); len(ports) > 0 && !d.Goes(ports[0]) {
			return ports[0]
		}
	}
	return r
}

// neededBy returns what stays and cannot do without a claimed resource.
func (d *Decisions) neededBy(claim *owner.Claim) []*inventory.Resource {
	var users []*inventory.Resource
	if claim.StaysWith != nil {
		users = append(users, claim.StaysWith)
	}
	users = append(users, lists.Where(madeFor(d.Claims, claim.Resource), func(r *inventory.Resource) bool {
		// Data that stays keeps its copies, whoever it belongs to.
		return d.Policy.Keeps(r) || r.Kind.Traits().Data
	})...)
	users = append(users, d.Claims.Snapshot.RecordsAt(claim.Resource)...) // Whoever got the address next could answer for that name.
	if claim.Kind == inventory.RecordSet {
		users = append(users, lists.Where(claim.Anchors, d.answersToItsName)...)
	}
	for _, edge := range d.Claims.In(claim.Resource) {
		switch edge.Rel {
		case inventory.Uses, inventory.BootsFrom, inventory.Refers, inventory.PartOf:
			if d.DetachedBy(edge.Other) == nil && !d.letsGo(edge.Other, claim) {
				users = append(users, edge.Other)
			}
		case inventory.Made, inventory.PointsAt:
			// Neutron deletes a forwarding with its port.
			if (edge.Rel == inventory.Made || edge.Other.Kind == inventory.PortForwarding) && d.Policy.Keeps(edge.Other) {
				users = append(users, edge.Other)
			}
		}
	}
	for _, edge := range d.Claims.Out(claim.Resource) {
		switch {
		case edge.Rel == inventory.PartOf && (claim.Part || d.keptWith(claim, edge.Other)),
			edge.Rel == inventory.PointsAt && (claim.Kind == inventory.FloatingIP || claim.Kind == inventory.PortForwarding),
			edge.Rel == inventory.PointsAt && claim.Kind == inventory.Route && edge.Other.Kind == inventory.Port:
			users = append(users, edge.Other)
		case claim.Kind == inventory.RouterInterface && edge.Other.Kind == inventory.Subnet:
			users = append(users, d.routedThrough(claim.Resource, edge.Other)...)
		}
	}
	return lists.Where(users, func(r *inventory.Resource) bool { return !d.Goes(r) })
}

// answersToItsName reports whether what a DNS record leads to is kept, and is more than an address that is left idle.
func (d *Decisions) answersToItsName(r *inventory.Resource) bool {
	if isAnothers(d.Claims.On(r)) || d.For(r).Keep != Keepsake {
		return false
	}
	return d.Policy.Keeps(r) || r.Kind == inventory.LoadBalancer || r.Kind == inventory.Port || d.holderOf(r) != r
}

// madeFor returns what a snapshot, a backup, a certificate, a container of segments or external-dns's own record was made for. Who keeps that wants these too.
func madeFor(c *owner.Claims, r *inventory.Resource) []*inventory.Resource {
	switch r.Kind {
	case inventory.Secret:
		if svc, marked := owner.ServiceOf(r); marked {
			return inventory.Only(c.Snapshot.MadeFor(svc), inventory.LoadBalancer)
		}
	case inventory.Container:
		for _, ending := range []string{"_segments", "+segments"} {
			if name, found := strings.CutSuffix(r.Name, ending); found {
				return c.Named(inventory.Container, name)
			}
		}
	case inventory.RecordSet:
		return owner.Registered(c.Graph, r)
	case inventory.Snapshot, inventory.ShareSnapshot:
		return append(c.Objects(r, inventory.Uses, inventory.Volume), c.Objects(r, inventory.Uses, inventory.Share)...)
	case inventory.Backup:
		if volume := c.Get(inventory.Ref{Kind: inventory.Volume, ID: r.Parent}); volume != nil {
			return []*inventory.Resource{volume}
		}
	}
	return nil
}

// letsGo reports whether a user that stays can do without a security group: a port that is
// taken out of it, or another's group, which only loses a rule that would admit nobody.
func (d *Decisions) letsGo(user *inventory.Resource, group *owner.Claim) bool {
	switch {
	case group.Kind != inventory.SecurityGroup || d.Policy.Keeps(user):
		return false
	case user.Kind == inventory.SecurityGroup:
		return !d.Claims.Owns(user)
	}
	return user.Kind == inventory.GroupRule || d.Claims.LeavesGroups(user)
}

// keptWith reports whether keeping a thing covers that part of it. A
// router's routes are not covered, nor the cluster's subnet in a borrowed network, nor what its agent has in a namespace.
func (d *Decisions) keptWith(part *owner.Claim, whole *inventory.Resource) bool {
	return d.Policy.Keeps(whole) && part.Kind != inventory.Route && whole.Kind != inventory.Namespace &&
		(part.Kind != inventory.Subnet || d.Claims.Owns(whole))
}

// routedThrough returns what reaches the outside through a router's interface on a subnet.
func (d *Decisions) routedThrough(iface, subnet *inventory.Resource) []*inventory.Resource {
	c := d.Claims
	if !c.Owns(subnet) && len(subnet.NextHops) > 0 && !iface.IsNextHopOf(subnet) {
		// The subnet's machines go another way, but those behind this router may come through here.
		var siblings []*inventory.Resource
		for _, router := range c.Objects(iface, inventory.Uses, inventory.Router) {
			siblings = append(siblings, c.Subjects(router, inventory.Uses, inventory.RouterInterface)...)
		}
		return siblings
	}
	users := c.Subjects(subnet, inventory.Uses, inventory.LoadBalancer)
	for _, port := range c.Subjects(subnet, inventory.Uses, inventory.Port) {
		// An idle port that the cluster itself leaves on a borrowed subnet has no use for its router.
		if !port.Residual && (port.Device != "" || c.Owns(subnet) || isAnothers(c.On(port))) {
			users = append(users, port)
		}
	}
	if c.Owns(subnet) {
		users = append(users, c.Subjects(subnet, inventory.Uses, inventory.RouterInterface)...)
	}
	// Who lives on another project's subnet cannot be seen, and a cluster that needs this one may have no machine just now.
	if subnet.Foreign || d.Policy.Keeps(subnet) || d.wantedByRival(subnet) {
		users = append(users, subnet)
	}
	return append(users, lists.Where(c.Objects(subnet, inventory.PartOf, inventory.Network), func(network *inventory.Resource) bool {
		return (c.Owns(network) || !c.Owns(subnet)) && d.Policy.Keeps(network)
	})...)
}

// wantedByRival reports whether another cluster needs the cluster's subnet, or has any claim on one that is not the cluster's.
func (d *Decisions) wantedByRival(subnet *inventory.Resource) bool {
	switch {
	case d.Policy.Rival == nil:
		return false
	case d.Claims.Owns(subnet):
		return d.Policy.Rival(d.Claims.On(subnet)).Keep == UsedByOther
	}
	return d.Policy.Rival(&owner.Claim{Resource: subnet, Doubt: owner.Remote}).Stays()
}

// DetachedBy returns the port whose deletion detaches a floating IP, or nil.
func (d *Decisions) DetachedBy(r *inventory.Resource) *inventory.Resource {
	if r.Kind == inventory.FloatingIP {
		if ports := lists.Where(d.Claims.Objects(r, inventory.PointsAt, inventory.Port), d.Goes); len(ports) > 0 {
			return ports[0]
		}
	}
	return nil
}

// attachedElsewhere keeps what is tied to something that the listing does not show.
func attachedElsewhere(c *owner.Claims, claim *owner.Claim) Decision {
	for _, link := range claim.Links {
		unseen := c.Get(link.Ref) == nil && c.Prior.Actions[link.Ref] != record.ActionDelete
		attachment := claim.Kind == inventory.Volume && link.Kind == inventory.Server ||
			claim.Kind == inventory.FloatingIP && link.Rel == inventory.PointsAt ||
			claim.Kind == inventory.RouterInterface && link.Kind == inventory.Subnet
		if unseen && attachment {
			by := fmt.Sprintf("%s %s", link.Kind, link.ID)
			return Decision{UsedByOther, "it is attached to " + by + ", which is not the cluster's", by}
		}
	}
	return Decision{}
}

// nameStranger names the server or load balancer behind a port, address or member.
func (d *Decisions) nameStranger(r *inventory.Resource) string {
	for _, edge := range d.Claims.Out(r) {
		if !d.Claims.Owns(edge.Other) && (edge.Rel == inventory.PartOf && r.Object == nil || edge.Rel == inventory.PointsAt && r.Kind == inventory.FloatingIP) {
			return d.nameStranger(edge.Other)
		}
	}
	for _, server := range d.Claims.Subjects(r, inventory.Uses, inventory.Server) {
		if !d.Claims.Owns(server) {
			r = server
		}
	}
	if r.Label() == r.ID {
		return r.Describe()
	}
	return fmt.Sprintf("%s (%s)", r.Describe(), r.ID)
}
