package main

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
)

// callsPerService is the limit that unmoor keeps too.
const callsPerService = 16

type cloud struct {
	nova, neutron, octavia, cinder, magnum *service
	servers, balancers, volumes, clusters  *watch
}

func connect(name string, pause time.Duration) *cloud {
	auth, endpoint, _, err := clouds.Parse(clouds.WithCloudName(name))
	check(err)
	provider, err := openstack.NewClient(auth.IdentityEndpoint)
	check(err)
	provider.HTTPClient = http.Client{Timeout: 3 * time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: 5 * callsPerService}}
	provider.UserAgent.Prepend("baseline")
	check(openstack.Authenticate(context.Background(), provider, auth))
	open := func(newClient func(*gophercloud.ProviderClient, gophercloud.EndpointOpts) (*gophercloud.ServiceClient, error)) *service {
		return &service{slots: make(chan struct{}, callsPerService), client: sync.OnceValue(func() *gophercloud.ServiceClient {
			client, err := newClient(provider, endpoint)
			check(err)
			return client
		})}
	}
	c := &cloud{
		nova: open(openstack.NewComputeV2), neutron: open(openstack.NewNetworkV2), octavia: open(openstack.NewLoadBalancerV2),
		cinder: open(openstack.NewBlockStorageV3), magnum: open(openstack.NewContainerInfraV1),
	}
	c.servers = &watch{service: c.nova, pause: pause, path: "servers", key: "servers"}
	c.balancers = &watch{service: c.octavia, pause: pause, path: "lbaas/loadbalancers?fields=id&fields=provisioning_status", key: "loadbalancers"}
	c.volumes = &watch{service: c.cinder, pause: pause, path: "volumes/detail", key: "volumes"}
	c.clusters = &watch{service: c.magnum, pause: pause, path: "clusters", key: "clusters"}
	return c
}

type service struct {
	client func() *gophercloud.ServiceClient
	slots  chan struct{}
}

// call ends the program at the first refusal, since the right order meets none.
func (s *service) call(method, path string, options gophercloud.RequestOpts) {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	options.OkCodes = []int{http.StatusOK, http.StatusAccepted, http.StatusNoContent}
	_, err := s.client().Request(context.Background(), method, s.client().ServiceURL(path), &options)
	check(err)
}

func (s *service) remove(path string) { s.call(http.MethodDelete, path, gophercloud.RequestOpts{}) }

func (s *service) put(path string, body map[string]string) {
	s.call(http.MethodPut, path, gophercloud.RequestOpts{JSONBody: body})
}

// gone is the status of what a listing lacks.
const gone = ""

// watch lists a kind once for all who wait on it. It reads one page, which is up to 1,000.
type watch struct {
	*service
	pause     time.Duration
	path, key string

	mu   sync.Mutex
	last time.Time
	// next is the listing that is under way or about to be, if any.
	next func() map[string]string
}

func (w *watch) await(id, status string) {
	for {
		w.mu.Lock()
		if w.next == nil {
			w.next = sync.OnceValue(w.list)
		}
		next := w.next
		w.mu.Unlock()
		if next()[id] == status {
			return
		}
	}
}

// list returns the statuses by ID.
func (w *watch) list() map[string]string {
	time.Sleep(time.Until(w.last.Add(w.pause)))
	var page map[string]json.RawMessage
	w.call(http.MethodGet, w.path, gophercloud.RequestOpts{JSONResponse: &page})
	var items []struct {
		ID, UUID, Status string
		Provisioning     string `json:"provisioning_status"`
	}
	check(json.Unmarshal(page[w.key], &items))
	statuses := map[string]string{}
	for _, item := range items {
		if status := cmp.Or(item.Provisioning, item.Status, "listed"); status != "DELETED" {
			statuses[cmp.Or(item.UUID, item.ID)] = status
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.last, w.next = time.Now(), nil
	return statuses
}
