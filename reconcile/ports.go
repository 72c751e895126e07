package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"context"
	"errors"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// Source is the watched branch.
type Source interface {
	// History fetches the branch and folds it.
	History(ctx context.Context) (*spec.History, error)
	// Tip asks the remote for the branch's commit, without fetching.
	Tip(ctx context.Context) (string, error)
}

// System is one cloud project, hub, cluster API or etcd. It is safe for
// concurrent use, and limits its own concurrency.
type System interface {
	// Identity is the same for two connections to one system, whatever their
	// entries are called, and differs between systems. It holds no secret.
	Identity() string
	// List reads those kinds, or with none given all that it has.
	List(ctx context.Context, kinds ...inventory.Kind) inventory.Listing
	// Expand reads the contents of shallow resources. It returns them again, no
	// longer shallow, with what it found. One that has gone meanwhile comes back empty.
	Expand(ctx context.Context, g *inventory.Graph, shallow []*inventory.Resource) inventory.Listing
	// Do carries out one operation. Done is false when it goes on in the
	// background. Deleting what has already gone is no error.
	Do(ctx context.Context, op inventory.Operation) (done bool, err error)
	// Poll reads resources of one kind afresh, in as few requests as it can, and
	// returns those that still exist. Of each, only Ref, Phase and Status need be set.
	Poll(ctx context.Context, resources []*inventory.Resource) ([]*inventory.Resource, error)
}

// Connector opens systems by the names that declarations use. An empty context
// is the current one.
type Connector interface {
	Cloud(ctx context.Context, name, region string) (System, error)
	Hub(ctx context.Context, kubeContext string) (System, error)
	// Nodes opens a cluster's own API.
	Nodes(ctx context.Context, kubeContext string) (System, error)
	Etcd(ctx context.Context, endpoints []string) (System, error)
}

// Journal is the reports branch of one fleet.
type Journal interface {
	// Load fetches the ledger. Where there is none, it is empty.
	Load(ctx context.Context) (*Ledger, error)
	// Save pushes an update on top of whatever the branch holds by then. Records
	// that the update does not name are left as they are.
	Save(ctx context.Context, update Update) error
}

// Leases hands out the right to delete in a system.
type Leases interface {
	// Acquire takes the lease on a system's identity, or returns ErrLeaseTaken.
	Acquire(ctx context.Context, identity string) (Lease, error)
}

// ErrLeaseTaken means that another run is deleting there.
var ErrLeaseTaken = errors.New("another run is deleting there")

// Lease renews itself until it is released.
type Lease interface {
	// Held returns an error once the lease is lost or could have lapsed. It does no I/O.
	Held() error
	Release(ctx context.Context) error
}
