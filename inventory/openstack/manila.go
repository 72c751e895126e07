package openstack

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

var (
	shares         = at(manila, "shares")
	shareSnapshots = at(manila, "snapshots").version("2.17") // which names their project
	shareNetworks  = at(manila, "share-networks")
)

func init() {
	kinds[inventory.Share] = kind{
		service: manila,
		list:    func(r *reading) ([]*inventory.Resource, error) { return resources(r.shares()) },
		poll:    pollEach[share](under(shares), "share"),
		verbs:   verbs{inventory.Delete: deleteInManila(shares)},
	}
	kinds[inventory.ShareSnapshot] = kind{
		service: manila,
		list:    listShareSnapshots,
		poll:    pollEach[shareSnapshot](under(shareSnapshots), "snapshot"),
		verbs:   verbs{inventory.Delete: deleteInManila(shareSnapshots)},
	}
	kinds[inventory.ShareNetwork] = kind{
		service: manila,
		list:    listShareNetworks,
		poll:    pollEach[shareNetwork](under(shareNetworks), "share_network"),
		verbs:   verbs{inventory.Delete: deleteShareNetwork},
	}
}

// inManila holds what Manila's objects have in common.
type inManila struct {
	storage
	ProjectID string `json:"project_id"`
}

func (m inManila) project() string { return m.ProjectID }

// asInstance is for a share or a snapshot. Its status is that of its instance, which is deleted a moment before it.
func (m inManila) asInstance(name inventory.Kind) *inventory.Resource {
	r := m.as(name)
	if m.Status == "" || m.Status == "deleted" {
		r.Phase = inventory.Deleting
	}
	return r
}

// listInManila pages by offset: Manila ignores the marker in its own links, and an offset without a limit.
func listInManila[T interface {
	owned
	identified
}](r *reading, collection request, key string) ([]T, error) {
	all, err := listByOffset(collection.below("detail").where("limit", "1000"), func(query request) ([]T, error) {
		return listPage[T](r.ctx, r.Project, query, key)
	})
	return own(r.Project, all), err
}

type share struct {
	inManila
	NetworkID string `json:"share_network_id"`
}

func (s share) resource() *inventory.Resource {
	r := s.asInstance(inventory.Share)
	if s.Status == "inactive" {
		r.Phase = inventory.Ready
	}
	link(r, inventory.Uses, inventory.ShareNetwork, s.NetworkID)
	return r
}

func (r *reading) shares() ([]share, error) {
	return once(r, "shares", func() ([]share, error) { return listInManila[share](r, shares, "shares") })
}

type shareSnapshot struct {
	inManila
	ShareID string `json:"share_id"`
}

func (s shareSnapshot) resource() *inventory.Resource {
	r := s.asInstance(inventory.ShareSnapshot)
	link(r, inventory.Uses, inventory.Share, s.ShareID)
	return r
}

func listShareSnapshots(r *reading) ([]*inventory.Resource, error) {
	if all, err := r.shares(); len(all) == 0 {
		return nil, err
	}
	return resources(listInManila[shareSnapshot](r, shareSnapshots, "snapshots"))
}

type shareNetwork struct {
	inManila
	NetworkID string `json:"neutron_net_id"`
	SubnetID  string `json:"neutron_subnet_id"`
}

func (n shareNetwork) resource() *inventory.Resource {
	r := &inventory.Resource{Ref: ref(inventory.ShareNetwork, n.ID), Name: n.Name, Description: n.Description, Created: n.CreatedAt.Time}
	link(r, inventory.Uses, inventory.Network, n.NetworkID)
	link(r, inventory.Uses, inventory.Subnet, n.SubnetID)
	return r
}

// listShareNetworks gives each the share servers' ports on its subnet. Only
// administrators are told which server is whose, so several may have one port.
func listShareNetworks(r *reading) ([]*inventory.Resource, error) {
	all, err := listInManila[shareNetwork](r, shareNetworks, "share_networks")
	if len(all) == 0 {
		return nil, err
	}
	index, err := r.ports()
	served := slices.DeleteFunc(slices.Clone(index.all), func(p *port) bool { return p.DeviceOwner != "manila:share" || p.project() != r.id })
	listed := make([]*inventory.Resource, len(all))
	for i, n := range all {
		listed[i] = n.resource()
		for _, p := range served {
			if len(p.FixedIPs) > 0 && p.FixedIPs[0].SubnetID == n.SubnetID {
				linkFrom(listed[i], inventory.PartOf, inventory.Port, p.ID)
			}
		}
	}
	return listed, err
}

// deleteShareNetwork waits for its ports, which Manila deletes only after it has answered.
func deleteShareNetwork(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	if err := p.remove(ctx, shareNetworks.below(op.Target.ID)); err != nil {
		return false, err
	}
	for _, l := range op.Target.Links {
		if l.Kind != inventory.Port {
			continue
		}
		if _, err := p.await(ctx, &inventory.Resource{Ref: l.Ref}, startReads, func(*inventory.Resource) bool { return false }); err != nil {
			return false, err
		}
	}
	return true, nil
}

// deleteInManila tells a refusal for the state of a thing, which may come as a 403, from one by policy.
func deleteInManila(collection request) verb {
	return deleteInBackground(func(ctx context.Context, p *Project, target *inventory.Resource) error {
		err := under(collection).remove(ctx, p, target)
		if hasStatus(err, http.StatusBadRequest, http.StatusForbidden) && strings.Contains(err.Error(), "Invalid share") {
			return fmt.Errorf("%w: %s %s is busy, or still has snapshots or replicas", inventory.ErrInUse, target.Kind, target.ID)
		}
		return err
	})
}
