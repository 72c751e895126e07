package clouds

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// Entry is one cloud in one region.
type Entry struct {
	Login Login
	// Region is empty where only the catalog can tell. RegionHint then chooses among several.
	Region, RegionHint string

	settings settings
	// foreignRegion says that the entry was written for other regions than this one.
	foreignRegion bool
}

// Entry finds a cloud by its name. An empty region is the entry's own. If there
// is no such cloud, the error is inventory.ErrNotConfigured.
func (c *Config) Entry(ctx context.Context, name, region string) (Entry, error) {
	written, source, err := c.find(name)
	if err != nil {
		return Entry{}, err
	}
	entry, err := c.resolve(ctx, name, region, written)
	if err != nil {
		return Entry{}, fmt.Errorf("%s: %w", source, err)
	}
	return entry, nil
}

// find joins what clouds.yaml and secure.yaml say of a cloud, and says where that is.
func (c *Config) find(name string) (_ layer, source string, _ error) {
	clouds, cloudsErr := c.clouds()
	_, inClouds := clouds.entries[name]
	if !inClouds && name == c.variablesCloud() {
		if c.variables["auth_url"] == "" {
			return layer{}, "", cmp.Or(cloudsErr, fmt.Errorf("%w: OS_AUTH_URL is not set; source the project's openrc file", inventory.ErrNotConfigured))
		}
		own := merged(c.variables)
		delete(own, "cloud") // in an entry, this is the older name of profile
		return layer{settings: own}, "the OS_ variables", nil
	}
	secure, secureErr := c.secure()
	_, inSecure := secure.entries[name]
	switch {
	case cloudsErr != nil || secureErr != nil:
		return layer{}, "", cmp.Or(cloudsErr, secureErr)
	case !inSecure && clouds.path == "":
		return layer{}, "", fmt.Errorf("%w: there is no clouds.yaml in %s; put it there, or name it in OS_CLIENT_CONFIG_FILE (the working directory is never searched), "+
			"or use the cloud %s with an openrc", inventory.ErrNotConfigured, strings.Join(c.dirs, " or "), c.variablesCloud())
	case !inSecure && !inClouds:
		return layer{}, "", fmt.Errorf("%w: %s has no such entry (it has: %s); add one, or correct spec.openstack.cloud", inventory.ErrNotConfigured,
			clouds.path, cmp.Or(strings.Join(slices.Sorted(maps.Keys(clouds.entries)), ", "), "none"))
	}
	open, cloudsErr := clouds.layer(name)
	secret, secureErr := secure.layer(name)
	if secret.regions == nil {
		secret.regions = open.regions
	}
	return layer{merged(open.settings, secret.settings), secret.regions}, "its entry in " + cmp.Or(clouds.path, secure.path), cmp.Or(cloudsErr, secureErr)
}

func (c *Config) resolve(ctx context.Context, name, wanted string, written layer) (Entry, error) {
	profile, err := c.profile(ctx, cmp.Or(written.settings["profile"], written.settings["cloud"]))
	if err != nil {
		return Entry{}, err
	}
	chosen, known, err := c.chooseRegion(name, wanted, written, profile)
	if err != nil {
		return Entry{}, err
	}
	s, err := c.complete(name, merged(profile.settings, written.settings, chosen.values).respelled())
	if err != nil {
		return Entry{}, err
	}
	delete(s, "region_name")
	s.set("region_name", chosen.name)
	login, err := readLogin(s)
	return Entry{Login: login, Region: chosen.name, RegionHint: c.variables["region_name"], settings: s, foreignRegion: !known}, err
}

// knownRegions are the regions that a layer is written for. The first is its default.
func (l layer) knownRegions() []region {
	if len(l.regions) > 0 || l.settings["region_name"] == "" {
		return l.regions
	}
	var regions []region
	for name := range strings.SplitSeq(l.settings["region_name"], ",") {
		regions = append(regions, region{name: name})
	}
	return regions
}

// chooseRegion also says whether the entry is written for that region, or for none in particular.
func (c *Config) chooseRegion(name, wanted string, written, profile layer) (_ region, known bool, _ error) {
	regions := written.knownRegions()
	fromProfile := len(regions) == 0
	if fromProfile {
		regions = profile.knownRegions()
	}
	index := func(name string) int { return slices.IndexFunc(regions, func(r region) bool { return r.name == name }) }
	variable, own := c.variables["region_name"], written.settings["region_name"]
	switch {
	case wanted != "":
	case variable != "" && c.variables["cloud"] == name && !fromProfile && index(variable) < 0:
		return region{}, false, contradicted("region_name")
	case variable != "" && (c.variables["cloud"] == name || fromProfile && len(regions) > 0 || own == "" && index(variable) >= 0):
		wanted = variable
	case len(written.regions) > 0 && own != "" && index(own) != 0:
		return region{}, false, errors.New("the CLI takes the first of regions, which is not region_name; remove one of the two, or set spec.openstack.region")
	case len(regions) > 0:
		wanted = regions[0].name
	}
	if i := index(wanted); i >= 0 {
		return regions[i], true, nil
	}
	return region{name: wanted}, len(regions) == 0, nil
}

// Service is what an entry says of one API. All but Interfaces may be empty.
type Service struct {
	// Disabled is has_SERVICE: false.
	Disabled bool
	// Override is its address, in place of the catalog's. It may hold %(project_id)s and %(user_id)s.
	Override string
	// Type, Name and Region select it in the catalog, in place of the usual.
	Type, Name, Region string
	// Interfaces are in order of preference.
	Interfaces []string
}

// Service reads the keys of an API, given its official type and then its aliases.
func (e Entry) Service(types ...string) (Service, error) {
	prefix := func(kind string) string { return strings.ReplaceAll(kind, "-", "_") + "_" }
	key := func(suffixes ...string) string {
		for _, suffix := range suffixes {
			for _, kind := range types {
				if e.settings[prefix(kind)+suffix] != "" {
					return prefix(kind) + suffix
				}
			}
		}
		return ""
	}
	value := func(suffix string) string { return e.settings[key(suffix)] }
	service := Service{Type: value("service_type"), Name: value("service_name"), Region: value("region_name")}
	for face := range strings.SplitSeq(cmp.Or(value("interface"), e.settings["interface"], "public"), ",") {
		service.Interfaces = append(service.Interfaces, canonical("interface", strings.TrimSpace(face)))
	}
	enabled, err := e.settings.flag("has_"+strings.ReplaceAll(types[0], "-", "_"), true)
	if err != nil {
		return Service{}, err
	}
	service.Disabled = !enabled
	override := key("endpoint_override", "endpoint")
	if override != "" && e.foreignRegion && !strings.Contains(e.settings[override], "{region_name}") {
		return Service{}, fmt.Errorf("its %s is not written for the region %s; add that region to regions, with values of its own", override, e.Region)
	}
	service.Override, err = e.settings.address(override)
	return service, err
}
