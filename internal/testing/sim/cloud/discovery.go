package cloud

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

const versionHeader = "OpenStack-API-Version"

// catalogEntry describes a service to Keystone's catalog and to version discovery.
type catalogEntry struct {
	service    Service
	name, kind string
	// endpoint is the path in the catalog; version, the path of the API.
	endpoint, version, versionID string
	// The microversions are major.oldest to major.newest, if major is not 0.
	major, oldest, newest int
}

func (c *Cloud) catalog() [12]catalogEntry {
	return [...]catalogEntry{
		{Keystone, "keystone", "identity", "/v3", "/v3", "v3.14", 0, 0, 0},
		{Neutron, "neutron", "network", "", "/v2.0", "v2.0", 0, 0, 0},
		{Octavia, "octavia", "load-balancer", "", "/v2", "v2.26", 0, 0, 0},
		{Nova, "nova", "compute", "/v2.1", "/v2.1", "v2.1", 2, 1, c.options.NovaMicroversion},
		{Cinder, "cinderv3", "volumev3", "/v3/{project}", "/v3", "v3.0", 3, 0, 70},
		{Glance, "glance", "image", "", "/v2", "v2.15", 0, 0, 0},
		{Designate, "designate", "dns", "", "/v2", "v2.0", 0, 0, 0},
		{Barbican, "barbican", "key-manager", "", "/v1", "v1", 0, 0, 0},
		{Heat, "heat", "orchestration", "/v1/{project}", "/v1", "v1.0", 0, 0, 0},
		{Magnum, "magnum", "container-infra", "/v1", "/v1", "v1", 1, 1, 10},
		{Manila, "manilav2", "sharev2", "/v2/{project}", "/v2", "v2.0", 0, 0, 0},
		{Swift, "swift", "object-store", "/v1/AUTH_{project}", "/v1", "v1.0", 0, 0, 0},
	}
}

type link struct {
	Rel  string `json:"rel"`
	Href string `json:"href"`
}

type versionDocument struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Newest string `json:"version,omitempty"`
	Oldest string `json:"min_version,omitempty"`
	Links  []link `json:"links"`
}

func (e catalogEntry) document(r *call) versionDocument {
	document := versionDocument{
		ID: e.versionID, Status: "CURRENT",
		Links: []link{{"self", r.origin() + "/" + string(e.service) + e.version + "/"}},
	}
	if e.major != 0 {
		document.Oldest, document.Newest = fmt.Sprintf("%d.%d", e.major, e.oldest), fmt.Sprintf("%d.%d", e.major, e.newest)
	}
	return document
}

func (c *Cloud) installDiscovery() {
	for _, entry := range c.catalog() {
		a := c.api(entry.service, "")
		a.public = true
		for _, end := range []string{"", "/{$}"} {
			a.on("GET "+end, http.StatusOK, func(r *call) (any, error) {
				versions := []versionDocument{entry.document(r)}
				if entry.service == Keystone || entry.service == Barbican {
					r.status = http.StatusMultipleChoices
					return object{"versions": object{"values": versions}}, nil
				}
				return object{"versions": versions}, nil
			})
			a.on("GET "+entry.version+end, http.StatusOK, func(r *call) (any, error) {
				return object{"version": entry.document(r)}, nil
			})
		}
	}
}

// negotiateVersion sets the call's microversion.
func (c *Cloud) negotiateVersion(r *call) error {
	for _, entry := range c.catalog() {
		if entry.service != r.service || entry.major == 0 {
			continue
		}
		asked, ok := strings.CutPrefix(r.request.Header.Get(versionHeader), string(r.service)+" ")
		if !ok {
			asked = ""
			if r.service == Nova {
				asked = r.request.Header.Get("X-OpenStack-Nova-API-Version")
			}
		}
		switch asked {
		case "":
			r.minor = entry.oldest
		case "latest":
			r.minor = entry.newest
		default:
			minor, err := strconv.Atoi(strings.TrimPrefix(asked, strconv.Itoa(entry.major)+"."))
			if err != nil || minor < entry.oldest || minor > entry.newest {
				return refuse(http.StatusNotAcceptable, "InvalidVersion", "Version %s is not supported by the API.", asked)
			}
			r.minor = minor
		}
		r.header.Set(versionHeader, fmt.Sprintf("%s %d.%d", r.service, entry.major, r.minor))
	}
	return nil
}

// since hides a route from older microversions.
func since(minor int, handle handler) handler {
	return func(r *call) (any, error) {
		if r.minor < minor {
			return nil, notFound("Resource", r.request.URL.Path)
		}
		return handle(r)
	}
}
