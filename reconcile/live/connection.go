package live

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

const (
	// busySpacing is the least time between two listings of a cloud where more than busyCalls are
	// queuing. A listing takes their turns, and a later one serves more removals.
	busySpacing, busyCalls = 2 * time.Second, 32
)

// Connection is one system under one set of credentials.
type Connection struct {
	address record.Address
	system  System // nil if it was not reached
	poller  *poller
	latest  atomic.Pointer[owner.Snapshot]
	calls   atomic.Int32 // under way, or waiting for their turn

	// listing admits one reader at a time, so that all who wait share the next listing. It guards listed.
	// It is a channel so that a test's clock can advance while some wait for it.
	listing        chan struct{}
	wanted, listed []inventory.Kind
}

func newConnection(address record.Address) *Connection {
	return &Connection{address: address, listing: make(chan struct{}, 1)}
}

func (c *Connection) opened(system System, err error) {
	snapshot := &owner.Snapshot{Address: c.address, Err: err}
	if err == nil {
		c.system, c.poller, snapshot.Identity = system, newPoller(system), system.Identity()
	}
	c.latest.Store(snapshot)
}

// Reached reports whether the system was opened.
func (c *Connection) Reached() bool { return c.system != nil }

// Identity is the system's or, if it was not reached, its address in words.
func (c *Connection) Identity() string {
	if c.system == nil {
		return c.address.String()
	}
	return c.system.Identity()
}

// Queue counts a call as waiting or under way, until the function that it returns is called.
func (c *Connection) Queue() (done func()) {
	c.calls.Add(1)
	return func() { c.calls.Add(-1) }
}

func (c *Connection) busy() bool {
	return c.address.Type == record.CloudSystem && c.calls.Load() > busyCalls
}

// Do carries out one operation, as System.Do does.
func (c *Connection) Do(ctx context.Context, op inventory.Operation) (done bool, err error) {
	return c.system.Do(ctx, op)
}

// Read returns a resource as it is now, or nil if it has gone.
func (c *Connection) Read(ctx context.Context, r *inventory.Resource) (*inventory.Resource, error) {
	found, err := c.system.Poll(ctx, []*inventory.Resource{r})
	if i := slices.IndexFunc(found, func(now *inventory.Resource) bool { return now.Ref == r.Ref }); i >= 0 {
		return found[i], err
	}
	return nil, err
}

// WaitUntil polls r until over accepts a reading, which is nil once r has gone. Over is not called after
// it returns. Since is when the step began: what a service was slow to accept is not over at once.
func (c *Connection) WaitUntil(ctx context.Context, r *inventory.Resource, since time.Time, over func(live *inventory.Resource) bool) error {
	return c.poller.until(ctx, r, since, over)
}

func (c *Connection) snapshotOf(g *inventory.Graph, began time.Time) *owner.Snapshot {
	snapshot := owner.NewSnapshot(c.address, c.Identity(), g, began)
	if cloud, ok := c.system.(interface{ Describe() inventory.Project }); ok {
		snapshot.Project = cloud.Describe()
	}
	return snapshot
}

// expand reads the contents of shallow resources until unread asks for no new one.
func (c *Connection) expand(ctx context.Context, snapshot *owner.Snapshot, began time.Time, unread Unread) *owner.Snapshot {
	asked := map[inventory.Ref]bool{}
	for {
		var shallow []*inventory.Resource
		for _, r := range unread(snapshot) {
			if !asked[r.Ref] {
				asked[r.Ref], shallow = true, append(shallow, r)
			}
		}
		if len(shallow) == 0 {
			return snapshot
		}
		snapshot = c.snapshotOf(snapshot.With(c.system.Expand(ctx, snapshot.Graph, shallow)), began)
	}
}
