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

	"unmoor.dev/unmoor/inventory/openstack/clouds"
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
func (c catalog) of(s *service, written clouds.Service) []tokens.Endpoint {
	types := s.types()
	if written.Type != "" {
		types = []string{written.Type}
	}
	var found []tokens.Endpoint
	for _, name := range types {
		for _, entry := range c {
			if entry.Type == name && (written.Name == "" || entry.Name == written.Name) {
				found = append(found, entry.Endpoints...)
			}
		}
	}
	return found
}

func (s *service) types() []string { return append([]string{s.name}, s.aliases...) }

func regionOf(e tokens.Endpoint) string { return cmp.Or(e.RegionID, e.Region) }

// locate finds an entry's region, and each service that is there, without asking any for its versions.
func (t token) locate(entry clouds.Entry) (region string, located map[*service]endpoint, err error) {
	written := map[*service]clouds.Service{}
	for _, s := range services {
		if written[s], err = entry.Service(s.types()...); err != nil {
			return "", nil, err
		}
	}
	if region, err = t.Catalog.resolveRegion(entry, written); err != nil {
		return "", nil, err
	}
	located = map[*service]endpoint{}
	for _, s := range services {
		e, found := t.endpoint(s, written[s], region)
		switch {
		case !found:
		case !written[s].Disabled:
			located[s] = e
		case s == nova || s == neutron:
			return "", nil, fmt.Errorf("it has has_%s: false, though the cloud has that service; remove the key, since nothing else shows what is in use", s.name)
		}
	}
	return region, located, nil
}

// resolveRegion refuses a region without servers or networks, which would
// otherwise look like a project that is already empty.
func (c catalog) resolveRegion(entry clouds.Entry, written map[*service]clouds.Service) (string, error) {
	var regions []string
	for _, s := range []*service{nova, neutron} {
		for _, e := range c.of(s, written[s]) {
			if written[s].Override == "" && !slices.Contains(written[s].Interfaces, e.Interface) {
				continue
			}
			if entry.Region != "" && (entry.Region == e.Region || entry.Region == e.RegionID) {
				return regionOf(e), nil
			}
			regions = append(regions, regionOf(e))
		}
	}
	slices.Sort(regions)
	regions = slices.Compact(regions)
	face := strings.Join(written[nova].Interfaces, ",")
	switch {
	case len(regions) == 0 && written[nova].Override != "" && written[neutron].Override != "":
		return entry.Region, nil
	case len(regions) == 0:
		return "", fmt.Errorf("its catalog has no compute or network endpoint with interface %q; correct interface in clouds.yaml", face)
	case entry.Region != "":
		return "", fmt.Errorf("it has no region %q with interface %q (it has: %s); correct spec.openstack.region, or region_name in clouds.yaml",
			entry.Region, face, strings.Join(regions, ", "))
	case len(regions) > 1 && entry.RegionHint != "" && slices.Contains(regions, entry.RegionHint):
		return entry.RegionHint, nil
	case len(regions) > 1:
		return "", fmt.Errorf("it has several regions (%s); name one in spec.openstack.region, or in region_name in clouds.yaml", strings.Join(regions, ", "))
	}
	return regions[0], nil
}

// endpoint finds no service only if the region has none and the entry expects none.
func (t token) endpoint(s *service, written clouds.Service, region string) (_ endpoint, found bool) {
	if written.Override != "" {
		return s.at(strings.NewReplacer("%(project_id)s", t.Project.ID, "%(user_id)s", t.User.ID).Replace(written.Override), t.Project.ID), true
	}
	region = cmp.Or(written.Region, region)
	inRegion := slices.DeleteFunc(t.Catalog.of(s, written), func(e tokens.Endpoint) bool { return regionOf(e) != region && regionOf(e) != "" })
	if len(inRegion) == 0 {
		err := fmt.Errorf("the catalog has no %s service in %s that matches its service_type, service_name or region_name; correct them in clouds.yaml", s.name, region)
		return endpoint{err: err}, written.Type+written.Name+written.Region != ""
	}
	for _, face := range written.Interfaces {
		if i := slices.IndexFunc(inRegion, func(e tokens.Endpoint) bool { return e.Interface == face }); i >= 0 {
			return s.at(inRegion[i].URL, t.Project.ID), true
		}
	}
	return endpoint{err: fmt.Errorf("the %s service has no usable endpoint with interface %q in %s; correct interface in clouds.yaml",
		s.name, strings.Join(written.Interfaces, ","), region)}, true
}

var versionInPath = regexp.MustCompile(`/v\d+(\.\d+)?(/|$)`)

// at adds the service's version to an address that has none.
func (s *service) at(address, project string) endpoint {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.User != nil {
		return endpoint{err: fmt.Errorf("the address of the %s service must look like https://host/path; correct its endpoint_override in clouds.yaml, or the catalog", s.name)}
	}
	base := gophercloud.NormalizeURL(address)
	if !versionInPath.MatchString(parsed.Path) {
		base += strings.ReplaceAll(s.version, "{project}", project) + "/"
	}
	return endpoint{url: base}
}
