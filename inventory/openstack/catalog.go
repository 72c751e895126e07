package openstack

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
)

// service is one of OpenStack's APIs.
type service struct {
	name    string
	aliases []string // its other types in a catalog, best first
	version string   // the path to add to an endpoint that has no version
}

var (
	identity  = &service{name: "identity", version: "v3"}
	nova      = &service{name: "compute", version: "v2.1"}
	neutron   = &service{name: "network", version: "v2.0"}
	octavia   = &service{name: "load-balancer", version: "v2.0"}
	cinder    = &service{name: "block-storage", version: "v3/{project}", aliases: []string{"volumev3", "block-store", "volumev2", "volume"}}
	glance    = &service{name: "image", version: "v2"}
	designate = &service{name: "dns", version: "v2"}
	barbican  = &service{name: "key-manager", version: "v1"}
	heat      = &service{name: "orchestration", version: "v1/{project}"}
	magnum    = &service{name: "container-infra", version: "v1", aliases: []string{"container-infrastructure-management", "container-infrastructure"}}
	manila    = &service{name: "shared-file-system", version: "v2/{project}", aliases: []string{"sharev2"}}
	swift     = &service{name: "object-store", version: "v1/AUTH_{project}"}

	services = []*service{nova, neutron, octavia, cinder, glance, designate, barbican, heat, magnum, manila, swift, identity}
)

// errNoService means that the region does not have the service, so it holds nothing.
var errNoService = errors.New("the cloud has no such service")

// endpoint is where a service answers, or why it cannot be used.
type endpoint struct {
	url string // ends in a slash
	err error
}

type catalog []tokens.CatalogEntry

// of returns the endpoints of a service in every region, best first.
func (c catalog) of(s *service) []tokens.Endpoint {
	var found []tokens.Endpoint
	for _, name := range append([]string{s.name}, s.aliases...) {
		for _, entry := range c {
			if entry.Type == name {
				found = append(found, entry.Endpoints...)
			}
		}
	}
	return found
}

func regionOf(e tokens.Endpoint) string { return cmp.Or(e.RegionID, e.Region) }

// resolveRegion refuses a region without servers or networks, which would
// otherwise look like a project that is already empty.
func (c catalog) resolveRegion(wanted string, face gophercloud.Availability) (string, error) {
	var regions []string
	for _, e := range append(c.of(nova), c.of(neutron)...) {
		if e.Interface != string(face) {
			continue
		}
		if wanted != "" && (wanted == e.Region || wanted == e.RegionID) {
			return regionOf(e), nil
		}
		regions = append(regions, regionOf(e))
	}
	slices.Sort(regions)
	regions = slices.Compact(regions)
	switch {
	case len(regions) == 0:
		return "", fmt.Errorf("its catalog has no compute or network endpoint with interface %q; correct interface in clouds.yaml", face)
	case wanted != "":
		return "", fmt.Errorf("it has no region %q with interface %q (it has: %s); correct spec.openstack.region, or region_name in clouds.yaml",
			wanted, face, strings.Join(regions, ", "))
	case len(regions) > 1:
		return "", fmt.Errorf("it has several regions (%s); name one in spec.openstack.region, or in region_name in clouds.yaml", strings.Join(regions, ", "))
	}
	return regions[0], nil
}

var versionInPath = regexp.MustCompile(`/v\d+(\.\d+)?(/|$)`)

// endpoints locates every service of a region, without asking any for its versions.
func (c catalog) endpoints(region string, face gophercloud.Availability, project string) map[*service]endpoint {
	located := map[*service]endpoint{}
	for _, s := range services {
		inRegion := slices.DeleteFunc(c.of(s), func(e tokens.Endpoint) bool { return regionOf(e) != region && regionOf(e) != "" })
		if len(inRegion) == 0 {
			continue
		}
		located[s] = endpoint{err: fmt.Errorf("the %s service has no usable endpoint with interface %q in %s; correct interface in clouds.yaml", s.name, face, region)}
		for _, e := range inRegion {
			parsed, err := url.Parse(e.URL)
			if err != nil || e.Interface != string(face) {
				continue
			}
			base := gophercloud.NormalizeURL(e.URL)
			if !versionInPath.MatchString(parsed.Path) {
				base += strings.ReplaceAll(s.version, "{project}", project) + "/"
			}
			located[s] = endpoint{url: base}
			break
		}
	}
	return located
}
