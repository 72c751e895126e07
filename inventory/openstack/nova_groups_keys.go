package openstack

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

var (
	serverGroups = at(nova, "os-server-groups")
	keyPairs     = at(nova, "os-keypairs")
)

func init() {
	kinds[inventory.ServerGroup] = kind{
		list:  listServerGroups,
		poll:  oneOrMany(pollEach[serverGroup](under(serverGroups), "server_group"), pollByListing(listServerGroups)),
		verbs: verbs{inventory.Delete: deleteNow(under(serverGroups))},
	}
	kinds[inventory.KeyPair] = kind{list: listKeyPairs, poll: pollByListing(listKeyPairs), verbs: verbs{inventory.Delete: deleteKeyPair}}
}

type serverGroup struct {
	ID, Name  string
	ProjectID string `json:"project_id"`
	Members   []string
}

func (g serverGroup) resource() *inventory.Resource {
	r := &inventory.Resource{Ref: ref(inventory.ServerGroup, g.ID), Name: g.Name}
	linkFrom(r, inventory.Refers, inventory.Server, g.Members...)
	return r
}

func (g serverGroup) id() string { return g.ID }

func listServerGroups(r *reading) ([]*inventory.Resource, error) {
	all, err := listByOffset(serverGroups, func(query request) ([]serverGroup, error) {
		return atBestVersion(r.Project, func(version string) ([]serverGroup, error) {
			return list[serverGroup](r.ctx, r.Project, query.version(version), "server_groups")
		})
	})
	return resources(slices.DeleteFunc(all, func(g serverGroup) bool { return !r.scopedTo(g.ProjectID) }), err)
}

func keyPairID(userID, name string) string { return userID + "/" + name }

// listKeyPairs asks for no microversion, because later ones page the list.
func listKeyPairs(r *reading) ([]*inventory.Resource, error) {
	all, err := list[struct{ KeyPair struct{ Name string } }](r.ctx, r.Project, keyPairs, "keypairs")
	listed := make([]*inventory.Resource, len(all))
	for i, item := range all {
		listed[i] = &inventory.Resource{Ref: ref(inventory.KeyPair, keyPairID(r.userID, item.KeyPair.Name)), Name: item.KeyPair.Name}
	}
	return listed, err
}

func deleteKeyPair(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	name, ours := strings.CutPrefix(op.Target.ID, keyPairID(p.userID, ""))
	if !ours {
		return false, fmt.Errorf("%w: key pair %s belongs to another user", inventory.ErrForbidden, op.Target.ID)
	}
	return finished(p.remove(ctx, keyPairs.below(name)))
}
