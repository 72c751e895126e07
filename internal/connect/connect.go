// Package connect gives a pass the real clients of clouds, hubs and etcd.
package connect

import (
	"context"

	"unmoor.dev/unmoor/inventory/etcd"
	"unmoor.dev/unmoor/inventory/hub"
	"unmoor.dev/unmoor/inventory/openstack"
	"unmoor.dev/unmoor/reconcile/live"
)

// Options is each client's options. The zero value finds credentials where the usual tools do.
type Options struct {
	OpenStack openstack.Options
	Hub       hub.Options
	Etcd      etcd.Options
}

// Connector is a live.Connector. It remembers logins, so each pass takes a new one.
type Connector struct {
	options Options
	clouds  *openstack.Connector
}

// New makes no request.
func New(options Options) *Connector {
	return &Connector{options: options, clouds: openstack.NewConnector(options.OpenStack)}
}

// Cloud opens a project.
func (c *Connector) Cloud(ctx context.Context, name, region string) (live.System, error) {
	return system(c.clouds.Connect(ctx, name, region))
}

// Hub opens a hub.
func (c *Connector) Hub(ctx context.Context, kubeContext string) (live.System, error) {
	return system(hub.Connect(ctx, kubeContext, c.options.Hub))
}

// Nodes opens a cluster's own API.
func (c *Connector) Nodes(ctx context.Context, kubeContext string) (live.System, error) {
	return system(hub.ConnectNodes(ctx, kubeContext, c.options.Hub))
}

// Etcd opens a cluster's etcd.
func (c *Connector) Etcd(ctx context.Context, endpoints []string) (live.System, error) {
	return system(etcd.Connect(ctx, endpoints, c.options.Etcd))
}

// system keeps a nil pointer out of the interface.
func system[S live.System](s S, err error) (live.System, error) {
	if err != nil {
		return nil, err
	}
	return s, nil
}
