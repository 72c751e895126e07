package plan

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// keepAddressAnnotation has the cloud provider leave a Service's address. It leaves no trace in the cloud.
const keepAddressAnnotation = "loadbalancer.openstack.org/keep-floatingip"

// spareKeptAddresses takes the addresses that the cluster's Services ask to keep out of what is its own.
// While its API does not answer, the last plan stands, and an address that no plan has judged stays.
func spareKeptAddresses(d *draft, claims *owner.Claims) {
	api, declared := owner.NodesAddress(d.spec())
	if !declared {
		return
	}
	s := d.snapshots[api]
	read := !d.removal.Begun() && s != nil && len(s.Gaps([]inventory.Kind{inventory.LiveService})) == 0
	for _, address := range claims.Owned(inventory.FloatingIP) {
		if svc, marked := owner.ServiceOf(address); !marked || svc.Ingress {
			continue
		}
		action, judged := claims.Prior.Actions[address.Ref]
		claim := claims.On(address)
		switch {
		case read && asksToKeep(s, address):
			claim.Relation, claim.Why = owner.Reserved, claim.Why+", whose Service has the annotation keep-floatingip"
		case !read && (judged && action != record.ActionDelete || !judged && !d.removal.Begun()):
			claim.Relation, claim.Why = owner.Reserved, claim.Why+", whose Service may have the annotation keep-floatingip, and cannot be read now"
		}
	}
}

func asksToKeep(s *owner.Snapshot, address *inventory.Resource) bool {
	return slices.ContainsFunc(s.OfKind(inventory.LiveService), func(service *inventory.Resource) bool {
		return strings.EqualFold(service.Object.Annotations[keepAddressAnnotation], "true") &&
			slices.ContainsFunc(service.IPs(), func(ip string) bool { return slices.Contains(address.IPs(), ip) })
	})
}
