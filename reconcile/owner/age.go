package owner

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file dates a cluster, and finds what was there before it.

// disputeOlder takes back the addresses and the idle data that were there before the cluster or are copies, and that only a marker
// gives to it. A cluster that is built again has the markers of the one whose things were kept.
func disputeOlder(c *Claims, cluster spec.ClusterSpec) {
	for _, claim := range c.List {
		goes := claim.Relation == Own || claim.Relation == Data && cluster.DeletesData()
		idleData := claim.Kind.Traits().Data && !claim.OnServer()
		if !goes || !idleData && claim.Kind != inventory.FloatingIP {
			continue
		}
		evidence := c.notMadeForIt(claim.Resource)
		if evidence == "" || slices.Contains(cluster.OpenStack.IDs, claim.ID) || len(c.Subjects(claim.Resource, inventory.Made, inventory.Stack)) > 0 {
			continue
		}
		if idleData || c.Detached(claim.Resource) {
			*claim = claim.unless(evidence)
		} else {
			claim.Relation, claim.Why, claim.Mark = Reserved, claim.Why+", but "+evidence, ""
		}
	}
}

// notMadeForIt returns the evidence that an address or some data is not the cluster's, although it has its marker.
func (c *Claims) notMadeForIt(r *inventory.Resource) string {
	// A cluster that was not built anew may be declared again just to have its data deleted.
	if c.Prior.KeptBefore[r.ID] && !c.Prior.underway[r.Ref] && (r.Kind == inventory.FloatingIP || !r.Created.After(c.Founded())) {
		return keptEarlier
	}
	return cmp.Or(c.muchOlder(r), copiedByHand(r))
}

// OutlastsNode reports whether a floating IP is the cluster's, or another node's, rather than that of the node which it is on.
func (c *Claims) OutlastsNode(address *inventory.Resource, node string) bool {
	// Tags say only that it is the cluster's, and it may have failed over to this node.
	if c.declared.Provisioner == spec.Tags && lists.Every(c.declared.Tags, address.Carries) &&
		!slices.ContainsFunc(append([]string{address.Description}, address.Tags...), func(text string) bool { return words.Has(text, node) }) {
		return true
	}
	return strings.HasPrefix(address.Description, "fip-") && address.Description != "fip-"+node || strings.HasPrefix(address.Description, capoDescription) ||
		slices.ContainsFunc(c.Objects(address, inventory.PointsAt, inventory.Port), func(port *inventory.Resource) bool {
			return longBefore(address.Created, port.Created)
		})
}

// founded is when the first of the cluster's networks and security groups was made, or zero. Makers begin
// with those, and keep them while machines come and go.
func (c *Claims) founded() time.Time {
	var first time.Time
	for _, r := range c.Owned(inventory.Network, inventory.SecurityGroup) {
		if !r.Created.IsZero() && (first.IsZero() || r.Created.Before(first)) {
			first = r.Created
		}
	}
	return first
}

// older returns the evidence if r was there before the cluster. A teardown takes what was made first, so what
// it has set out to delete stays so, and what it has kept stays too once nothing tells the cluster's age.
func (c *Claims) older(r *inventory.Resource) string {
	founded := c.founded()
	action, judged := c.Prior.Actions[r.Ref]
	if !r.Created.IsZero() && r.Created.Before(founded) && !c.Prior.underway[r.Ref] || founded.IsZero() && judged && action != record.ActionDelete {
		return isOlder
	}
	return ""
}

// Founded is the cluster's age by the record, if a pass has told it, since a teardown takes what tells it.
func (c *Claims) Founded() time.Time {
	if !c.Prior.founded.IsZero() {
		return c.Prior.founded
	}
	return c.founded()
}

// muchOlder is older for what a provisioner may make before it makes the network.
func (c *Claims) muchOlder(r *inventory.Resource) string {
	if c.predates(r, c.Founded()) {
		return isOlder
	}
	return ""
}

// Born is when the cluster's main group was made, by the record once a teardown has taken it, or zero.
func (c *Claims) Born() time.Time {
	born := c.Prior.born
	for _, group := range c.Named(inventory.SecurityGroup, c.mainGroup) {
		if born.IsZero() || group.Created.Before(born) {
			born = group.Created
		}
	}
	return born
}

// OlderThanItsGroups returns the marked or listed things that were made long before each of the cluster's own security groups. A group
// counts if it was made long before the other groups and the servers, and then says nothing of the cluster's age.
func (c *Claims) OlderThanItsGroups() []*inventory.Resource {
	declared := func(kinds ...inventory.Kind) []*inventory.Resource {
		return lists.Where(c.Owned(kinds...), func(r *inventory.Resource) bool {
			return (c.On(r).Provisioned || c.On(r).listed && c.declared.Provisioner == spec.IDs) && !r.MarkedToKeep()
		})
	}
	predatesAll := func(r *inventory.Resource, others []*inventory.Resource) bool {
		return len(others) > 0 && lists.Every(others, func(other *inventory.Resource) bool { return c.predates(r, other.Created) })
	}
	var older []*inventory.Resource
	groups := slices.SortedFunc(slices.Values(declared(inventory.SecurityGroup)), byAge)
	if len(groups) > 1 && predatesAll(groups[0], slices.Concat(groups[1:], c.Owned(inventory.Server))) {
		older, groups = slices.Clone(groups[:1]), groups[1:]
	}
	others := declared(inventory.Server, inventory.LoadBalancer, inventory.Network, inventory.Subnet, inventory.Router, inventory.Port, inventory.FloatingIP)
	return append(older, lists.Where(others, func(r *inventory.Resource) bool { return predatesAll(r, groups) })...)
}

// namedSince returns what has a name. It disputes those that were there long before the cluster's main group, and later doubles.
func (c *Claims) namedSince(kind inventory.Kind, name string) []*inventory.Resource {
	born := c.Born()
	return lists.Where(c.Named(kind, name), func(r *inventory.Resource) bool {
		if c.isLaterDouble(r) {
			c.Add(r, Claim{Why: whyPlainName}.unless("it came long after another of that name, and serves none of the cluster's servers"))
			return false
		}
		older := c.predates(r, born)
		// One with the cluster's tag is borrowed, and loses that.
		if older && !slices.ContainsFunc(c.Names, r.HasTag) {
			c.Add(r, Claim{Why: whyPlainName}.unless(isOlder))
		}
		return !older
	})
}

// predates reports whether r is known to be from long before a time, and no teardown has set out to delete it.
func (c *Claims) predates(r *inventory.Resource, t time.Time) bool {
	return !r.Created.IsZero() && longBefore(r.Created, t) && !c.Prior.underway[r.Ref]
}

func byAge(a, b *inventory.Resource) int {
	return cmp.Or(a.Created.Compare(b.Created), a.Compare(b.Ref))
}

func longBefore(a, b time.Time) bool { return a.Before(b) && !madeAround(a, b) }

// madeAround reports whether one run of a provisioner could have made both.
func madeAround(a, b time.Time) bool { return a.Sub(b).Abs() <= 10*time.Minute }
