// Package stage makes things in one OpenStack project, through the public APIs
// alone, so that a scenario is written once for the simulator and for a real cloud.
//
// It keeps its own record of who made what and what should become of it. That
// record, and not unmoor's attribution, is what tests compare the outcome with:
//
//	prod := project.Kops("prod.example", stage.Small)
//	prod.Service(stage.Service{Name: "web"})
//	before := project.Snapshot()
//	// ... remove prod.example ...
//	diff := cmp.Diff(project.Without(before, stage.Removal{Owners: []string{"prod.example"}}), project.Snapshot())
//
// The first error sticks: later calls do nothing and return zero values, and Err
// reports it. Every method is safe for concurrent use, and returns once what it
// made is ready.
package stage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"
	"github.com/gophercloud/gophercloud/v2/openstack/loadbalancer/v2/pools"
)

// API names one of a cloud's services.
type API string

// The services that a Project uses.
const (
	Nova      API = "nova"
	Neutron   API = "neutron"
	Octavia   API = "octavia"
	Cinder    API = "cinder"
	Glance    API = "glance"
	Designate API = "designate"
	Barbican  API = "barbican"
	Heat      API = "heat"
	Magnum    API = "magnum"
	Manila    API = "manila"
	Swift     API = "swift"
	Keystone  API = "keystone"
)

var apis = map[API]struct {
	connect      func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)
	microversion string
}{
	Nova:      {openstack.NewComputeV2, "2.60"},
	Neutron:   {openstack.NewNetworkV2, ""},
	Octavia:   {openstack.NewLoadBalancerV2, ""},
	Cinder:    {openstack.NewBlockStorageV3, "3.43"},
	Glance:    {openstack.NewImageV2, ""},
	Designate: {openstack.NewDNSV2, ""},
	Barbican:  {openstack.NewKeyManagerV1, ""},
	Heat:      {openstack.NewOrchestrationV1, ""},
	Magnum:    {openstack.NewContainerInfraV1, "1.10"},
	Manila:    {openstack.NewSharedFileSystemV2, ""},
	Swift:     {openstack.NewObjectStorageV1, ""},
	Keystone:  {openstack.NewIdentityV3, ""},
}

const (
	requestTimeout = 3 * time.Minute
	waitTimeout    = 10 * time.Minute
	longestPause   = time.Second
)

// Project is a connection to one project, and the record of what was made in it.
type Project struct {
	// ID is the project's ID.
	ID     string
	userID string

	ctx      context.Context // cancelled by the first error, which is its cause
	fail     context.CancelCauseFunc
	provider *gophercloud.ProviderClient
	clients  map[API]*gophercloud.ServiceClient

	// What the cloud's operator provides, looked up when first needed.
	publicNetwork, image, flavor func() string
	extensions                   func() []extension // Neutron's
	balancerMethod               func() pools.LBMethod

	rewriting sync.Mutex // held while a list in the cloud is read, changed and written back
	record    record
}

// Connect signs in to the project that auth names. Transport may be nil. The
// cloud must have an external network, and an image and a flavor named "tiny".
func Connect(ctx context.Context, auth gophercloud.AuthOptions, transport http.RoundTripper) (*Project, error) {
	provider, err := openstack.NewClient(auth.IdentityEndpoint)
	if err != nil {
		return nil, fmt.Errorf("stage: %w", err)
	}
	provider.HTTPClient = http.Client{Transport: transport, Timeout: requestTimeout}
	provider.UserAgent.Prepend("stage")
	auth.AllowReauth = true
	if err := openstack.Authenticate(ctx, provider, auth); err != nil {
		return nil, fmt.Errorf("stage: sign in: %w", err)
	}
	token, _ := provider.GetAuthResult().(tokens.CreateResult)
	scope, err := token.ExtractProject()
	if err != nil || scope == nil {
		return nil, errors.Join(errors.New("stage: the credentials name no project"), err)
	}

	user, err := token.ExtractUser()
	if err != nil {
		return nil, fmt.Errorf("stage: sign in: %w", err)
	}

	p := &Project{ID: scope.ID, userID: user.ID, provider: provider, clients: map[API]*gophercloud.ServiceClient{}}
	p.ctx, p.fail = context.WithCancelCause(ctx)
	for name, api := range apis {
		client, err := api.connect(provider, gophercloud.EndpointOpts{})
		if _, absent := errors.AsType[*gophercloud.ErrEndpointNotFound](err); absent {
			continue
		}
		if err != nil {
			return nil, fmt.Errorf("stage: find %s: %w", name, err)
		}
		client.Microversion = api.microversion
		p.clients[name] = client
	}
	p.publicNetwork = p.lookUp(Neutron, "networks?router:external=true", "networks", "")
	p.image = p.lookUp(Glance, "images?name=tiny", "images", "tiny")
	p.flavor = p.lookUp(Nova, "flavors", "flavors", "tiny")
	p.extensions = sync.OnceValue(func() []extension { return list[extension](p, Neutron, "extensions", "extensions") })
	p.balancerMethod = sync.OnceValue(p.findBalancerMethod)
	return p, nil
}

type extension struct{ Alias string }

// Err returns the first error met, if any.
func (p *Project) Err() error { return context.Cause(p.ctx) }

// Has reports whether the cloud's catalog has a service.
func (p *Project) Has(api API) bool { return p.clients[api] != nil }

// Client returns a service's client, for what the builders do not cover. Asking
// for a service that the cloud lacks is an error.
func (p *Project) Client(api API) *gophercloud.ServiceClient {
	if !p.Has(api) {
		p.fail(fmt.Errorf("stage: the cloud has no %s", api))
		return &gophercloud.ServiceClient{ProviderClient: p.provider}
	}
	return p.clients[api]
}

// Together runs the steps side by side, and returns when all have.
func Together(steps ...func()) {
	each(len(steps), func(i int) { steps[i]() })
}

func each(n int, step func(i int)) {
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { step(i) })
	}
	running.Wait()
}

// failed makes err stick, if it is the first, and reports whether it is an error.
func (p *Project) failed(err error, doing ...string) bool {
	if err != nil {
		p.fail(fmt.Errorf("stage: %s: %w", strings.Join(doing, " "), err))
	}
	return err != nil
}

// await reads a status until it is the goal. The pause grows with the time
// spent, so a simulator is not kept waiting and a real cloud is not flooded.
func (p *Project) await(what, goal string, read func() (status string, err error)) {
	for began := time.Now(); p.Err() == nil; {
		status, err := read()
		if gophercloud.ResponseCodeIs(err, http.StatusNotFound) {
			status, err = gone, nil
		}
		if p.failed(err, "wait for", what) || status == goal {
			return
		}
		upper := strings.ToUpper(status)
		if strings.Contains(upper, "ERROR") || strings.Contains(upper, "FAILED") || time.Since(began) > waitTimeout {
			p.failed(fmt.Errorf("it is %s, not %s", status, goal), "wait for", what)
			return
		}
		select {
		case <-p.ctx.Done():
		case <-time.After(min(time.Millisecond+time.Since(began)/2, longestPause)):
		}
	}
}

// gone is the status of what answers 404.
const gone = "gone"

// lookUp returns a function that finds, once, the ID of the first item with
// that name, or with any name if it is empty.
func (p *Project) lookUp(api API, path, key, name string) func() string {
	return sync.OnceValue(func() string {
		for _, item := range list[struct{ ID, Name string }](p, api, path, key) {
			if name == "" || item.Name == name {
				return item.ID
			}
		}
		p.failed(errors.New("there is none"), "find", path, name)
		return ""
	})
}
