package openstack

import (
	"net/http"
	"regexp"
)

// monitorOwner is that of the port from which OVN checks the members on a subnet. Neutron does not delete it with its network.
const monitorOwner = "ovn-lb-hm:distributed"

var providersVIPName = regexp.MustCompile(`^(?:octavia-lb|ovn-lb-vip(?:-additional-\d+)?)-([0-9a-f-]{36})$`)

// isResidual is asked of a port that none of the listed load balancers has. One that
// is newer than that list, or another project's, is found by asking for it.
func (r *reading) isResidual(p *port) (bool, error) {
	named := providersVIPName.FindStringSubmatch(p.Name)
	if p.project() != r.id || named == nil || !p.isProvidersVIP() || !r.has(octavia) {
		return p.DeviceOwner == monitorOwner, nil
	}
	found, err := find[balancer](r.ctx, r.Project, r.lbaas("loadbalancers", named[1]), "loadbalancer")
	if hasStatus(err, http.StatusForbidden) {
		return false, nil
	}
	return err == nil && (len(found) == 0 || found[0].deleted()), err
}
