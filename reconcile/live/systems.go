package live

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/parallel"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// Systems holds a pass's connections, and the latest snapshot of each system.
//
// Connect, Decline, Share, Require and Close are for the pass's own goroutine, while no other
// call runs. The rest may be called from any goroutine.
type Systems struct {
	// ListOnce has a system listed again only for kinds that it lacks. It is for plans, which change nothing.
	ListOnce bool

	connector   Connector
	clock       clock
	connections map[record.Address]*Connection
	// opened also has those whose address went on to share another's connection.
	opened []System
}

// NewSystems makes no request.
func NewSystems(connector Connector, now func() time.Time) *Systems {
	return &Systems{connector: connector, clock: clock{local: now}, connections: map[record.Address]*Connection{}}
}

// Connect opens each address that is not open yet. A failure shows in the address's snapshot.
func (s *Systems) Connect(ctx context.Context, addresses []record.Address) {
	var fresh []*Connection
	for _, address := range addresses {
		if s.connections[address] == nil {
			s.connections[address] = newConnection(address)
			fresh = append(fresh, s.connections[address])
		}
	}
	parallel.Each(fresh, func(c *Connection) { c.opened(open(ctx, s.connector, c.address)) })
	for _, c := range fresh {
		if c.system != nil {
			s.opened = append(s.opened, c.system)
		}
	}
	s.clock.set(s.opened)
}

// Decline records addresses as not to be dialled.
func (s *Systems) Decline(addresses []record.Address, reason error) {
	for _, address := range addresses {
		if s.connections[address] == nil {
			s.connections[address] = newConnection(address)
			s.connections[address].opened(nil, fmt.Errorf("%s: %w", address, reason))
		}
	}
}

// Share has addresses that lead to one system use one listing. Those that
// removals use stay apart, since each acts under its own credentials.
func (s *Systems) Share(apart []record.Address) {
	first := map[record.Address]*Connection{}
	for _, address := range s.Snapshots().Addresses() {
		c := s.connections[address]
		if c.system == nil {
			continue
		}
		key := record.Address{Type: address.Type, Name: c.Identity()}
		if first[key] == nil {
			first[key] = c
		} else if !slices.Contains(apart, address) {
			s.connections[address] = first[key]
		}
	}
}

// At returns the connection to an address that Connect or Decline was given.
func (s *Systems) At(address record.Address) *Connection { return s.connections[address] }

// Snapshots returns the latest of each address.
func (s *Systems) Snapshots() owner.Snapshots {
	snapshots := make(owner.Snapshots, len(s.connections))
	for address, c := range s.connections {
		snapshots[address] = c.latest.Load()
	}
	return snapshots
}

// Require sets the kinds that later listings read. Where it names none, they read all.
func (s *Systems) Require(needs map[record.Address][]inventory.Kind) {
	for _, c := range s.connections {
		c.wanted = nil
	}
	for address, kinds := range needs {
		c := s.connections[address]
		c.wanted = lists.SortedSet(slices.Concat(c.wanted, kinds))
	}
}

// Unread says which shallow resources of a snapshot must be read as well.
type Unread func(*owner.Snapshot) []*inventory.Resource

// List lists the systems at those addresses now, each once.
func (s *Systems) List(ctx context.Context, addresses []record.Address, unread Unread) {
	distinct := map[*Connection]bool{}
	for _, address := range addresses {
		distinct[s.connections[address]] = true
	}
	since := s.Now()
	parallel.Each(slices.Collect(maps.Keys(distinct)), func(c *Connection) { s.refresh(ctx, c, since, unread) })
}

// Refresh lists one system, unless a listing of it has begun since that time.
func (s *Systems) Refresh(ctx context.Context, address record.Address, since time.Time, unread Unread) {
	s.refresh(ctx, s.connections[address], since, unread)
}

func (s *Systems) refresh(ctx context.Context, c *Connection, since time.Time, unread Unread) {
	if c.system == nil {
		return
	}
	c.listing <- struct{}{}
	defer func() { <-c.listing }()
	snapshot := c.latest.Load()
	if snapshot.Listed() && snapshot.Taken.After(since) {
		return
	}
	if snapshot.Listed() && c.busy() {
		parallel.Sleep(ctx, min(busySpacing, busySpacing-s.Now().Sub(snapshot.Taken)))
	}
	began := s.Now()
	if !s.ListOnce || !snapshot.Listed() || !lists.Every(c.wanted, func(kind inventory.Kind) bool { return slices.Contains(c.listed, kind) }) {
		snapshot, c.listed = c.snapshotOf(inventory.NewGraph(c.system.List(ctx, c.wanted...)), began), c.wanted
	}
	c.latest.Store(c.expand(ctx, snapshot, began, unread))
}

// Close ends every connection.
func (s *Systems) Close() {
	for _, system := range s.opened {
		if closer, ok := system.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}
