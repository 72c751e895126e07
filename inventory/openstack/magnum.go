package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

var (
	magnumClusters = at(magnum, "clusters")
	// Node groups came with 1.9, and resizing one with 1.10.
	clustersWithGroups = magnumClusters.version("1.9")
	resizableClusters  = magnumClusters.version("1.10")
)

func init() {
	kinds[inventory.MagnumCluster] = kind{
		list:   listMagnumClusters,
		expand: expandMagnumCluster,
		poll:   oneOrMany(pollEach[magnumCluster](under(magnumClusters), ""), pollByListing(listMagnumClusters)),
		verbs:  verbs{inventory.Delete: deleteManaged(under(magnumClusters))},
	}
	kinds[inventory.NodeGroup] = kind{poll: pollEach[nodeGroup](locateNodeGroup, ""), verbs: verbs{inventory.Shrink: shrinkNodeGroup}}
}

// magnumObject holds what clusters and node groups have in common.
type magnumObject struct {
	UUID, Name, Status, Role string
	Reason                   string    `json:"status_reason"`
	ProjectID                string    `json:"project_id"`
	StackID                  string    `json:"stack_id"`
	NodeCount                int       `json:"node_count"`
	MinNodes                 int       `json:"min_node_count"`
	CreatedAt                timestamp `json:"created_at"`
}

func (m magnumObject) project() string { return m.ProjectID }

func (m magnumObject) as(name inventory.Kind) *inventory.Resource {
	r := managed(ref(name, m.UUID), m.Name, m.Status, m.Reason, m.CreatedAt)
	if r != nil {
		r.Magnum = &inventory.MagnumDetail{StackID: m.StackID, Role: m.Role, NodeCount: m.NodeCount, MinNodes: m.MinNodes}
	}
	return r
}

type magnumCluster struct {
	magnumObject
	Labels map[string]label
}

// label is the value of one of Magnum's labels, which need not be text. Only the keys matter.
type label struct{}

func (*label) UnmarshalJSON([]byte) error { return nil }

func (c magnumCluster) resource() *inventory.Resource {
	r := c.as(inventory.MagnumCluster)
	if r != nil {
		r.Shallow = true
		for key := range c.Labels {
			if spec.HasKeepMark(key) {
				r.Tags = []string{inventory.KeepMark}
			}
		}
		if c.Status == "UPDATE_IN_PROGRESS" { // it takes no other resize until then
			r.Phase = inventory.Busy
		}
		link(r, inventory.Made, inventory.Stack, c.StackID)
	}
	return r
}

func listMagnumClusters(r *reading) ([]*inventory.Resource, error) {
	all, err := list[magnumCluster](r.ctx, r.Project, magnumClusters.below("detail"), "clusters")
	return resources(own(r.Project, all), err)
}

type nodeGroup struct{ magnumObject }

func (g nodeGroup) resource() *inventory.Resource {
	r := g.as(inventory.NodeGroup)
	switch {
	case r == nil || r.Phase != inventory.Ready:
	case strings.HasSuffix(g.Status, "_IN_PROGRESS"):
		r.Phase = inventory.Busy
	case strings.HasSuffix(g.Status, "_FAILED"):
		r.Phase = inventory.Broken
	}
	return r
}

func locateNodeGroup(_ *Project, r *inventory.Resource) request {
	return clustersWithGroups.below(r.Parent, "nodegroups", r.ID)
}

func expandMagnumCluster(r *reading, cluster *inventory.Resource) ([]*inventory.Resource, error) {
	collection := clustersWithGroups.below(cluster.ID, "nodegroups")
	summaries, err := listOptional[nodeGroup](r.ctx, r.Project, collection, "nodegroups")
	if err != nil && !hasStatus(err, http.StatusNotAcceptable) { // a Magnum too old to have any
		return nil, err
	}
	// The list leaves out the least size of a group.
	groups, err := resources(gather(r.ctx, summaries, func(ctx context.Context, g nodeGroup) ([]nodeGroup, error) {
		return find[nodeGroup](ctx, r.Project, collection.below(g.UUID), "")
	}))
	for _, g := range groups {
		g.Parent = cluster.ID
		link(g, inventory.PartOf, inventory.MagnumCluster, cluster.ID)
		link(cluster, inventory.Made, inventory.Stack, g.Magnum.StackID)
	}
	return groups, err
}

// shrinkNodeGroup removes one named server. Asked for any other difference in
// size, Magnum would choose further servers itself, or add some.
func shrinkNodeGroup(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	if op.Other == nil {
		return false, errors.New("shrinking a node group needs the server to remove")
	}
	now, err := p.pollOne(ctx, op.Target)
	if now == nil {
		return finished(err)
	}
	switch size := now.Magnum.NodeCount; {
	case size == op.Count && now.Phase != inventory.Broken: // it was asked before
		return false, nil
	case size != op.Count && size != op.Count+1, now.Phase == inventory.Busy, now.Phase == inventory.Deleting:
		return false, fmt.Errorf("%w: node group %s has changed: it is %s with %d nodes", inventory.ErrInUse, now.Name, now.Status, size)
	}
	body := struct {
		Group  string   `json:"nodegroup"`
		Count  int      `json:"node_count"`
		Remove []string `json:"nodes_to_remove"`
	}{op.Target.ID, op.Count, []string{op.Other.ID}}
	if err := p.write(ctx, http.MethodPost, resizableClusters.below(op.Target.Parent, "actions", "resize"), body); err != nil {
		return false, busyIfBadRequest(err)
	}
	// Until Magnum takes the request up, the group looks as if it had finished.
	unchanged := func(later *inventory.Resource) bool {
		return later != nil && later.Status == now.Status && later.Magnum.NodeCount == now.Magnum.NodeCount
	}
	later, err := p.await(ctx, op.Target, startReads, func(later *inventory.Resource) bool { return !unchanged(later) })
	if unchanged(later) {
		return false, fmt.Errorf("%w: Magnum has not begun to resize node group %s", inventory.ErrInUse, now.Name)
	}
	return false, err
}
