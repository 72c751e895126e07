package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"unmoor.dev/unmoor/inventory"
)

// busySpacing is the least time between two listings of a cloud where deletes
// are queuing. A listing takes their turns, and a later one serves more removals.
const busySpacing = 2 * time.Second

// survey holds a pass's connections, and the latest picture of each system.
type survey struct {
	connector Connector
	now       func() time.Time

	mu    sync.Mutex
	sites map[Address]*site
	// opened is every connection, also those whose address went on to share another's site.
	opened []System
	// still has a system listed again only for kinds that it lacks. It is for plans, which change nothing.
	still bool
}

// site is one system under one set of credentials.
type site struct {
	address Address
	system  System // nil if it was not reached
	poller  *poller
	calls   atomic.Int32 // under way, or waiting for their turn

	// listing is held while the system is read, so that all who wait share the next reading.
	// It is a channel so that a test's clock can advance while some wait for it.
	listing chan struct{}
	kinds   []inventory.Kind
	read    []inventory.Kind // by the latest listing
	latest  *picture         // guarded by the survey's mu
}

func newSurvey(connector Connector, now func() time.Time) *survey {
	return &survey{connector: connector, now: now, sites: map[Address]*site{}}
}

// connect opens each address that is not open yet.
func (s *survey) connect(ctx context.Context, addresses []Address) {
	var fresh []*site
	s.mu.Lock()
	for _, address := range addresses {
		if s.sites[address] == nil {
			s.sites[address] = &site{address: address, listing: make(chan struct{}, 1)}
			fresh = append(fresh, s.sites[address])
		}
	}
	s.mu.Unlock()
	each(fresh, func(st *site) {
		system, err := s.open(ctx, st.address)
		s.mu.Lock()
		defer s.mu.Unlock()
		if st.latest = (&picture{address: st.address, err: err}); err == nil {
			st.system, st.poller, st.latest.identity = system, newPoller(system), system.Identity()
			s.opened = append(s.opened, system)
		}
	})
}

func (s *survey) open(ctx context.Context, address Address) (System, error) {
	switch address.Type {
	case CloudSystem:
		return s.connector.Cloud(ctx, address.Name, address.Region)
	case HubSystem:
		return s.connector.Hub(ctx, address.Name)
	case NodesSystem:
		return s.connector.Nodes(ctx, address.Name)
	case EtcdSystem:
		return s.connector.Etcd(ctx, strings.Split(address.Name, ","))
	}
	return nil, fmt.Errorf("%w: a system of type %q", inventory.ErrNotConfigured, address.Type)
}

// decline records addresses as not to be dialled.
func (s *survey) decline(addresses []Address, reason error) {
	for _, address := range addresses {
		if s.sites[address] == nil {
			s.sites[address] = &site{address: address, latest: &picture{address: address, err: fmt.Errorf("%s: %w", address, reason)}}
		}
	}
}

// share has addresses that lead to one system use one listing. Those that
// removals use stay apart, since each acts under its own credentials.
func (s *survey) share(apart map[Address]bool) {
	first := map[Address]*site{}
	for _, address := range sortedAddresses(s.sites) {
		st := s.sites[address]
		if st.system == nil {
			continue
		}
		key := Address{Type: address.Type, Name: st.latest.identity}
		if first[key] == nil {
			first[key] = st
		} else if !apart[address] {
			s.sites[address] = first[key]
		}
	}
}

func sortedAddresses[V any](m map[Address]V) []Address {
	addresses := make([]Address, 0, len(m))
	for address := range m {
		addresses = append(addresses, address)
	}
	slices.SortFunc(addresses, func(a, b Address) int { return strings.Compare(a.String(), b.String()) })
	return addresses
}

func (s *survey) world() world {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := make(world, len(s.sites))
	for address, st := range s.sites {
		w[address] = st.latest
	}
	return w
}

// require sets the kinds that listings read, and returns the sites that have any.
func (s *survey) require(needs map[Address][]inventory.Kind) []*site {
	for _, st := range s.sites {
		st.kinds = nil
	}
	var sites []*site
	for _, address := range sortedAddresses(needs) {
		st := s.sites[address]
		if st.kinds == nil {
			sites = append(sites, st)
		}
		st.kinds = slices.Compact(slices.Sorted(slices.Values(slices.Concat(st.kinds, needs[address]))))
	}
	return sites
}

// refresh lists a site, unless a listing has begun since that time. Unread
// says which shallow resources must be read as well.
func (s *survey) refresh(ctx context.Context, st *site, since time.Time, unread func(*picture) []*inventory.Resource) {
	if st.system == nil {
		return
	}
	st.listing <- struct{}{}
	defer func() { <-st.listing }()
	s.mu.Lock()
	p := st.latest
	s.mu.Unlock()
	if p.listed() && p.taken.After(since) {
		return
	}
	if p.listed() && st.address.Type == CloudSystem && st.calls.Load() > 2*callsPerKind {
		sleep(ctx, min(busySpacing, busySpacing-s.now().Sub(p.taken)))
	}
	began := s.now()
	identity := st.system.Identity()
	if !s.still || !p.listed() || !every(st.kinds, func(kind inventory.Kind) bool { return slices.Contains(st.read, kind) }) {
		p, st.read = newPicture(st.address, identity, inventory.NewGraph(st.system.List(ctx, st.kinds...)), began), st.kinds
	}
	asked := map[inventory.Ref]bool{}
	for {
		shallow := where(unread(p), func(r *inventory.Resource) bool {
			first := !asked[r.Ref]
			asked[r.Ref] = true
			return first
		})
		if len(shallow) == 0 {
			break
		}
		p = newPicture(st.address, identity, p.With(st.system.Expand(ctx, p.Graph, shallow)), began)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	st.latest = p
}

func (s *survey) close() {
	for _, system := range s.opened {
		if closer, ok := system.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}

// listWhole reads every kind that the systems have.
func (s *survey) listWhole(ctx context.Context, addresses []Address, unread func(*picture) []*inventory.Resource) {
	since := s.now()
	each(addresses, func(address Address) { s.refresh(ctx, s.sites[address], since, unread) })
}

// distinctSystems keeps the first address of each system, and of each that was not reached.
func distinctSystems(w world, addresses []Address) []Address {
	seen := map[Address]bool{}
	return where(addresses, func(address Address) bool {
		if identity := w.identity(address); identity != "" {
			address = Address{Type: address.Type, Name: identity}
		}
		first := !seen[address]
		seen[address] = true
		return first
	})
}
