// Package live connects to clouds, hubs and etcd for one pass. It lists them into
// snapshots, passes operations on, and polls for their end.
package live

import (
	"context"
	"fmt"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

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
	// returns those that still exist. Of each, only Ref, Phase and Status need be set; of data, also its marks and its links to servers.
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

func open(ctx context.Context, connector Connector, address record.Address) (System, error) {
	switch address.Type {
	case record.CloudSystem:
		return connector.Cloud(ctx, address.Name, address.Region)
	case record.HubSystem:
		return connector.Hub(ctx, address.Name)
	case record.NodesSystem:
		return connector.Nodes(ctx, address.Name)
	case record.EtcdSystem:
		return connector.Etcd(ctx, strings.Split(address.Name, ","))
	}
	return nil, fmt.Errorf("%w: a system of type %q", inventory.ErrNotConfigured, address.Type)
}
