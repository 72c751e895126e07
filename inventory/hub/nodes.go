package hub

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"unmoor.dev/unmoor/inventory"
)

// Nodes is the API of a cluster that goes on living. It is safe for concurrent use.
type Nodes struct{ *server }

// ConnectNodes opens a cluster's own API, in the way of Connect.
func ConnectNodes(ctx context.Context, kubeContext string, options Options) (*Nodes, error) {
	s, err := connect(ctx, "nodes", kubeContext, options)
	if err != nil {
		return nil, err
	}
	return &Nodes{s}, nil
}

// List reads the Nodes, and the Services only when asked for them. The Parent of a Node is the OpenStack server in its provider ID.
func (n *Nodes) List(ctx context.Context, kinds ...inventory.Kind) inventory.Listing {
	var listing inventory.Listing
	add := func(kind inventory.Kind, items []item, err error) {
		if err != nil {
			if listing.Unknown == nil {
				listing.Unknown = map[inventory.Kind]error{}
			}
			listing.Unknown[kind] = err
		}
		for _, it := range items {
			listing.Resources = append(listing.Resources, it.Resource)
		}
	}
	if len(kinds) == 0 || slices.Contains(kinds, inventory.Node) {
		items, err := n.read(ctx, query{api: nodes})
		add(inventory.Node, items, err)
	}
	if slices.Contains(kinds, inventory.LiveService) {
		items, err := n.readServices(ctx)
		add(inventory.LiveService, items, err)
	}
	return listing
}

// Expand finds nothing, since no Node is shallow.
func (n *Nodes) Expand(context.Context, *inventory.Graph, []*inventory.Resource) inventory.Listing {
	return inventory.Listing{}
}

// Do carries out Drain, Uncordon or Delete on a Node. A drain that pods stand
// in the way of fails with inventory.ErrInUse, and names them.
func (n *Nodes) Do(ctx context.Context, op inventory.Operation) (done bool, err error) {
	return n.carryOut(ctx, op, func(ctx context.Context) (bool, error) {
		switch {
		case op.Target.Kind != inventory.Node:
		case op.Verb == inventory.Delete:
			return n.delete(ctx, op.Target)
		case op.Verb == inventory.Drain:
			return true, n.drain(ctx, op.Target)
		case op.Verb == inventory.Uncordon:
			_, err := n.cordon(ctx, op.Target, false)
			return true, err
		}
		return false, errors.ErrUnsupported
	})
}

// cordon notes on the Node that the cordon is unmoor's, and lifts no other.
func (n *Nodes) cordon(ctx context.Context, node *inventory.Resource, cordoned bool) (exists bool, err error) {
	return n.edit(ctx, node, func(live *unstructured.Unstructured) (*patch, error) {
		p := &patch{Spec: content{"unschedulable": cordoned}}
		switch {
		case cordoned && !field[bool](live.Object, "spec", "unschedulable"):
			p.Metadata.Annotations = content{cordonAnnotation: "true"}
		case !cordoned && live.GetAnnotations()[cordonAnnotation] != "":
			p.Metadata.Annotations = content{cordonAnnotation: nil}
		default:
			return nil, nil
		}
		return p, nil
	})
}
