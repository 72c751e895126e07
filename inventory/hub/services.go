package hub

import (
	"context"
	"net/netip"

	"unmoor.dev/unmoor/inventory"
)

var services = coreAPI("services", "Service", true)

// readServices returns the Services of type LoadBalancer, each with the addresses that it asks for or has.
func (n *Nodes) readServices(ctx context.Context) ([]item, error) {
	all, err := n.read(ctx, query{api: services})
	var found []item
	for _, it := range all {
		if it.content.text("spec", "type") != "LoadBalancer" {
			continue
		}
		// Where the status shows a host name, only the annotation has the address.
		addresses := []string{it.content.text("spec", "loadBalancerIP"), it.Object.Annotations["loadbalancer.openstack.org/load-balancer-address"]}
		for _, ingress := range it.content.list("status", "loadBalancer", "ingress") {
			addresses = append(addresses, ingress.text("ip"))
		}
		for _, text := range addresses {
			if ip, err := netip.ParseAddr(text); err == nil {
				it.Addresses = append(it.Addresses, inventory.Address{IP: ip})
			}
		}
		it.Kind = inventory.LiveService
		found = append(found, it)
	}
	return found, err
}
