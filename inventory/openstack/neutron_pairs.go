package openstack

import (
	"net/netip"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

// linkAddressPairs ties each port to the unbound ports whose addresses it may answer for: such a port
// exists only to reserve a virtual address. A whole range, which routing nodes are given too, counts
// only for ports with no name. A virtual address may also be plugged into a server as a further port.
func linkAddressPairs(listed []*inventory.Resource, index portIndex) {
	type place struct {
		network string
		ip      netip.Addr
	}
	virtual, nameless := map[place]string{}, map[string][]*inventory.Resource{}
	for _, r := range listed {
		if r.Device != "" && (index.byID[r.ID].server() == "" || len(index.byDevice[r.Device]) < 2) {
			continue
		}
		network := index.byID[r.ID].NetworkID
		for _, address := range r.Addresses {
			virtual[place{network, address.IP}] = r.ID
		}
		if r.Name == "" && r.Device == "" {
			nameless[network] = append(nameless[network], r)
		}
	}
	for _, r := range listed {
		p := index.byID[r.ID]
		var reserved []string
		for _, pair := range p.AddressPairs {
			allowed := prefixOf(pair.Address)
			if allowed.IsSingleIP() {
				reserved = append(reserved, virtual[place{p.NetworkID, allowed.Addr()}])
				continue
			}
			for _, other := range nameless[p.NetworkID] {
				if slices.ContainsFunc(other.Addresses, func(a inventory.Address) bool { return allowed.Contains(a.IP) }) {
					reserved = append(reserved, other.ID)
				}
			}
		}
		link(r, inventory.Refers, inventory.Port, slices.DeleteFunc(reserved, func(id string) bool { return id == r.ID })...)
	}
}

// prefixOf reads a range or a single address. What is neither contains nothing.
func prefixOf(text string) netip.Prefix {
	if ip, err := netip.ParseAddr(text); err == nil {
		return netip.PrefixFrom(ip, ip.BitLen())
	}
	prefix, _ := netip.ParsePrefix(text)
	return prefix
}
