package openstack

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/clock"
	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
)

// Project is one project in one region. It is safe for concurrent use.
type Project struct {
	connector *Connector
	provider  *gophercloud.ProviderClient
	freshen   func(context.Context)
	clock     *clock.Remote
	endpoints map[*service]endpoint

	id, name, region string
	userID, userName string
	credentialID     string // of the application credential that it signs in with, if any
	roles            []string
	admin            bool // its token sees other projects' resources

	novaRefusals  atomic.Int32 // how many of novaVersions this cloud is too old for
	balancerTurns registry.Map[string, chan struct{}]
}

// Identity names the project and its region.
func (p *Project) Identity() string { return "openstack/" + p.id + "/" + p.region }

// Describe says which project this is, for people.
func (p *Project) Describe() inventory.Project {
	return inventory.Project{Name: p.name, ID: p.id, Region: p.region}
}

// Now is the time by Keystone's own clock, or zero if it has not told it.
func (p *Project) Now() time.Time { return p.clock.Now() }

// Service is an API that unmoor reads.
type Service struct {
	Name string // its type, such as "compute"
	URL  string // empty when the region does not have it
}

// Services tells, for each API that unmoor reads, whether and where the region has it.
func (p *Project) Services() []Service {
	all := make([]Service, len(services))
	for i, s := range services {
		all[i] = Service{Name: s.name, URL: p.endpoints[s].url}
	}
	return all
}

func (p *Project) has(s *service) bool {
	_, found := p.endpoints[s]
	return found
}

// scopedTo rechecks an object from a list that shows only the token's project,
// and whose objects name their project only where policy allows.
func (p *Project) scopedTo(project string) bool { return project == "" || project == p.id }

// List reads those kinds, or with none given all. A kind is unknown when its own
// listing fails, or one that its links come from. Listeners, pools, members and
// node groups come from Expand.
func (p *Project) List(ctx context.Context, wanted ...inventory.Kind) inventory.Listing {
	if len(wanted) == 0 {
		wanted = slices.Collect(maps.Keys(kinds))
	}
	r := &reading{Project: p, ctx: ctx, wanted: slices.Compact(slices.Sorted(slices.Values(wanted)))}
	var found collector
	var absent []inventory.Kind
	for _, name := range r.wanted {
		switch k := kinds[name]; {
		case k.service != nil && !p.has(k.service):
			absent = append(absent, name)
		case k.list != nil:
			found.collect(name, func() ([]*inventory.Resource, error) { return k.list(r) })
		}
	}
	listing := found.listing()
	listing.Absent = absent
	return listing
}

// Expand reads the contents of shallow resources. One that cannot be read is
// left out, and makes its kind unknown.
func (p *Project) Expand(ctx context.Context, g *inventory.Graph, shallow []*inventory.Resource) inventory.Listing {
	r := &reading{Project: p, ctx: ctx, graph: g}
	var found collector
	for _, resource := range shallow {
		expand := kinds[resource.Kind].expand
		if expand == nil {
			continue
		}
		found.collect(resource.Kind, func() ([]*inventory.Resource, error) {
			whole := *resource
			whole.Shallow, whole.Links = false, slices.Clone(resource.Links)
			contents, err := expand(r, &whole)
			return append(contents, &whole), err
		})
	}
	return found.listing()
}

// Poll reads resources of one kind afresh, and returns those that still exist.
func (p *Project) Poll(ctx context.Context, resources []*inventory.Resource) ([]*inventory.Resource, error) {
	if len(resources) == 0 {
		return nil, nil
	}
	name := resources[0].Kind
	poll := kinds[name].poll
	if poll == nil || slices.ContainsFunc(resources, func(r *inventory.Resource) bool { return r.Kind != name }) {
		return nil, fmt.Errorf("cannot poll %s: it takes resources of one OpenStack kind", name)
	}
	fresh, err := poll(ctx, p, resources)
	if err != nil {
		return nil, err
	}
	byID := indexBy(fresh, func(r *inventory.Resource) string { return r.ID })
	var existing []*inventory.Resource
	for _, r := range resources {
		if now := byID[r.ID]; now != nil {
			existing = append(existing, now)
		}
	}
	return existing, nil
}

// pollOne returns nil for a resource that has gone.
func (p *Project) pollOne(ctx context.Context, r *inventory.Resource) (*inventory.Resource, error) {
	existing, err := p.Poll(ctx, []*inventory.Resource{r})
	if len(existing) == 0 {
		return nil, err
	}
	return existing[0], nil
}

// await polls a resource until it has gone, or settled says so, or that many
// reads were made. It returns the last state seen.
func (p *Project) await(ctx context.Context, r *inventory.Resource, reads int, settled func(*inventory.Resource) bool) (*inventory.Resource, error) {
	for read := 1; ; read++ {
		now, err := p.pollOne(ctx, r)
		if now == nil || settled(now) || read == reads {
			return now, err
		}
		// The waits grow to four times the first.
		parallel.Sleep(ctx, p.connector.options.PollWait*time.Duration(min(read+3, 16))/4)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
	}
}

// Do carries out one operation. Done is false when it goes on in the background.
func (p *Project) Do(ctx context.Context, op inventory.Operation) (done bool, err error) {
	for _, r := range []*inventory.Resource{op.Target, op.Other} {
		if r != nil && r.Foreign {
			return false, fmt.Errorf("%w: %s %s belongs to another project", inventory.ErrForbidden, r.Kind, r.ID)
		}
	}
	act := kinds[op.Target.Kind].verbs[op.Verb]
	if act == nil {
		return false, fmt.Errorf("OpenStack cannot %s a %s", op.Verb, op.Target.Kind)
	}
	return op.Run(ctx, func(ctx context.Context) (bool, error) { return act(ctx, p, op) })
}

// deleteInBackground makes the verb for a delete that is only accepted.
func deleteInBackground(ask func(context.Context, *Project, *inventory.Resource) error) verb {
	return func(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
		err := ask(ctx, p, op.Target)
		if errors.Is(err, inventory.ErrInUse) {
			// An earlier delete, perhaps one whose answer was lost, is refused in the same words.
			if now, failed := p.pollOne(ctx, op.Target); failed == nil && (now == nil || now.Phase == inventory.Deleting) {
				return now == nil, nil
			}
		}
		return false, err
	}
}

// collector builds a listing from readers that run side by side.
type collector struct {
	wait  parallel.Group
	mu    sync.Mutex
	found inventory.Listing
}

func (c *collector) collect(name inventory.Kind, read func() ([]*inventory.Resource, error)) {
	c.wait.Go(func() {
		resources, err := read()
		c.mu.Lock()
		defer c.mu.Unlock()
		if err == nil {
			c.found.Resources = append(c.found.Resources, resources...)
			return
		}
		if c.found.Unknown == nil {
			c.found.Unknown = map[inventory.Kind]error{}
		}
		c.found.Unknown[name] = err
	})
}

func (c *collector) listing() inventory.Listing {
	c.wait.Wait()
	return c.found
}
