// Package cloud is a simulated OpenStack. It speaks the HTTP APIs of Keystone,
// Neutron, Octavia, Nova, Cinder, Glance, Manila, Swift, Designate, Barbican, Heat
// and Magnum, and keeps their rules: in-use refusals, cascades, pending states and paging.
//
// A new Cloud has the external network "public", the image and flavor "tiny"
// and the cluster template "kubernetes". Everything else is made through the
// APIs, so that one scenario runs both here and on a real cloud.
package cloud

import (
	"cmp"
	"net/http"
	"slices"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
)

// Region is the cloud's only region.
const Region = "RegionOne"

// Service is an API, named by its type in the catalog. Its paths begin with
// that name, as in /network/v2.0/ports.
type Service string

// The services.
const (
	Keystone  Service = "identity"
	Neutron   Service = "network"
	Octavia   Service = "load-balancer"
	Nova      Service = "compute"
	Cinder    Service = "volume"
	Glance    Service = "image"
	Designate Service = "dns"
	Barbican  Service = "key-manager"
	Heat      Service = "orchestration"
	Magnum    Service = "container-infra"
	Manila    Service = "share"
	Swift     Service = "object-store"
)

// Options say what kind of cloud to simulate. The zero value has everything.
type Options struct {
	// PageLimit is the largest page of a listing. The default is 1000.
	PageLimit int
	// TokenLife defaults to an hour.
	TokenLife time.Duration
	// Without leaves services out of the catalog.
	Without []Service
	// WithoutExtensions leaves out Neutron extensions, by alias: "trunk",
	// "floating-ip-port-forwarding", "extraroute-atomic", "standard-attr-tag"
	// or "filter-validation".
	WithoutExtensions []string
	// NovaMicroversion is the N of the newest microversion, 2.N. The default is 93.
	NovaMicroversion int
	// NeutronLBaaS serves load balancers from Neutron, with no cascade and no
	// tags, and leaves Octavia out.
	NeutronLBaaS bool
	// DHCPPorts gives each subnet a port that Neutron deletes by itself.
	DHCPPorts bool
	// SoftDelete makes a deleted server wait in SOFT_DELETED for forceDelete.
	SoftDelete bool
	// MagnumClusterAPI gives Magnum the Cluster API driver: a cluster's
	// stack_id is then no Heat stack.
	MagnumClusterAPI bool
	// MagnumHelm makes that driver name things as magnum-capi-helm does.
	MagnumHelm bool
	// TLS makes Start serve HTTPS, under a certificate authority of its own.
	TLS bool
	// Timing is the first timing; see SetTiming.
	Timing Timing
}

// Cloud is one simulated cloud. It is safe for concurrent use.
type Cloud struct {
	options  Options
	mux      *http.ServeMux
	handler  http.Handler
	injector fault.Injector
	log      requestLog
	socket   *socket

	mu       sync.RWMutex
	timeline timeline
	faults   Faults
	identityState
	networkState
	balancerState
	computeState
	volumeState
	shareState
	dnsState
	magnumState
	accounts map[string]account // Swift's, by project
	images   *table[*image]
	secrets  *table[*secret]
	stacks   *table[*stack]
}

// New returns a cloud with no projects. It serves at once through Transport, or
// as a handler, and on a socket after Start.
func New(options Options) *Cloud {
	options.PageLimit = cmp.Or(options.PageLimit, 1000)
	options.TokenLife = cmp.Or(options.TokenLife, time.Hour)
	options.NovaMicroversion = cmp.Or(options.NovaMicroversion, 93)
	c := &Cloud{options: options, mux: http.NewServeMux()}
	c.timeline.timing = options.Timing
	c.handler = c.injector.Wrap(c.mux)
	c.installDiscovery()
	c.installKeystone()
	c.installNeutron()
	c.installOctavia()
	c.installGlance()
	c.installCinder()
	c.installNova()
	c.installManila()
	c.installSwift()
	c.installDesignate()
	c.installBarbican()
	c.installHeat()
	c.installMagnum()
	return c
}

// ServeHTTP answers one request to any of the services.
func (c *Cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	entry := c.logEntry(r)
	defer func() { c.log.add(entry) }()
	c.handler.ServeHTTP(statusWriter{w, &entry.Status}, r)
}

// Transport reaches the cloud without a socket, whatever the URL's host.
func (c *Cloud) Transport() http.RoundTripper { return fault.Transport(c) }

func (c *Cloud) offers(service Service) bool {
	if service == Octavia && c.options.NeutronLBaaS {
		return false
	}
	return !slices.Contains(c.options.Without, service)
}

// locked runs a change that comes from outside the APIs.
func (c *Cloud) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timeline.catchUp()
	change()
	c.timeline.wake()
}
