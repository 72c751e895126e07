package owner

import (
	"net/netip"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// EtcdMembersAt returns the members with a peer URL whose host is exactly the machine.
func EtcdMembersAt(etcd *Snapshot, name string, addresses []string) []*inventory.Resource {
	return lists.Where(etcd.OfKind(inventory.EtcdMember), func(member *inventory.Resource) bool {
		return slices.ContainsFunc(member.Etcd.PeerHosts, func(host string) bool {
			if ip, err := netip.ParseAddr(host); err == nil {
				return slices.Contains(addresses, ip.String())
			}
			return NamesHost(host, name)
		})
	})
}

// EtcdMembersOn returns the members that run on those servers.
func EtcdMembersOn(etcd *Snapshot, servers ...*inventory.Resource) []*inventory.Resource {
	var found []*inventory.Resource
	for _, server := range servers {
		found = append(found, EtcdMembersAt(etcd, server.Name, server.IPs())...)
	}
	return found
}

// NamesHost reports whether host is that name, alone or with a domain.
func NamesHost(host, name string) bool {
	label, _, _ := strings.Cut(host, ".")
	return name != "" && (strings.EqualFold(host, name) || strings.EqualFold(label, name))
}

// LooksLikeControlPlane reports whether kops, kubespray or its name says that a cluster's server runs the control plane or etcd.
func LooksLikeControlPlane(server *inventory.Resource, cluster string) bool {
	if _, byName := beforeRole("-" + strings.Replace(server.Name, shortName(cluster), "", 1)); byName {
		return true
	}
	inGroup := func(group string) bool {
		return slices.Contains(strings.Split(server.Metadata["kubespray_groups"], ","), group)
	}
	return slices.Contains([]string{"ControlPlane", "Master"}, server.Metadata["KopsRole"]) || slices.ContainsFunc([]string{"etcd", "kube_control_plane"}, inGroup)
}
