package cloud

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

type nodeGroup struct {
	managed
	ClusterID string `json:"cluster_id"`
	Role      string `json:"role"`
	Default   bool   `json:"is_default"`
	MinNodes  int    `json:"min_node_count"`
	MaxNodes  *int   `json:"max_node_count"`
	// nextIndex names the next new node. A removed node's index is not used again.
	nextIndex int
}

func (c *Cloud) installNodeGroups(a api) {
	t := newTable[*nodeGroup]("Nodegroup", "", "nodegroups")
	c.nodeGroups = t
	t.render = withoutID
	t.filters["role"] = fieldFilter[*nodeGroup]("role")
	on := func(method, end string, minor, status int, handle func(*call, *cluster) (any, error)) {
		a.on(method+" /clusters/{id}"+end, status, c.clusters.with(func(r *call, k *cluster) (any, error) {
			if r.minor < minor {
				return nil, refuse(http.StatusNotAcceptable, "NotAcceptable", "Version 1.%d was requested but the requested API is not supported for this version.", r.minor)
			}
			return handle(r, k)
		}))
	}
	on("GET", "/nodegroups", 9, http.StatusOK, func(r *call, k *cluster) (any, error) {
		detailed := func(r *call) (any, error) { return listItems(c, r, magnumDialect, t, k.groups) }
		return summarised("nodegroups", detailed, "uuid", "name", "node_count", "role", "is_default", "stack_id", "status")(r)
	})
	on("GET", "/nodegroups/{child}", 9, http.StatusOK, func(r *call, k *cluster) (any, error) {
		g, err := k.group(r.request.PathValue("child"))
		if err != nil {
			return nil, err
		}
		return t.reply(r, g), nil
	})
	on("POST", "/nodegroups", 9, http.StatusAccepted, c.createNodeGroup)
	on("DELETE", "/nodegroups/{child}", 9, http.StatusNoContent, c.deleteNodeGroup)
	on("POST", "/actions/resize", 7, http.StatusAccepted, c.resize)
}

func (k *cluster) group(key string) (*nodeGroup, error) {
	if i := slices.IndexFunc(k.groups, func(g *nodeGroup) bool { return g.ID == key || g.Name == key }); i >= 0 {
		return k.groups[i], nil
	}
	return nil, notFound("Nodegroup", key)
}

func (k *cluster) checkIdle() error {
	if strings.HasSuffix(k.Status, "_IN_PROGRESS") || k.Status == deleteFailed || k.Status == createFailed {
		return badRequest("Changing a cluster when status is %q is not supported.", k.Status)
	}
	return nil
}

func (c *Cloud) addDefaultGroup(k *cluster, role string, count int) {
	g := &nodeGroup{ClusterID: k.ID, Role: role, Default: true}
	c.initManaged(&g.managed, k.project)
	g.Name, g.NodeCount, g.StackID, g.stack = "default-"+role, count, k.StackID, k.stack
	c.follow(&g.managed, k.stack)
	k.groups = append(k.groups, g)
	c.nodeGroups.put(g)
}

// workers returns the resource group that holds a stack's workers, if it was made.
func (s *stack) workers() (*stackResource, error) {
	if i := slices.IndexFunc(s.resources, func(one *stackResource) bool { return one.name == "kube_minions" && one.nested != nil }); i >= 0 {
		return s.resources[i], nil
	}
	return nil, notFound("Stack", s.Name)
}

func (c *Cloud) createNodeGroup(r *call, k *cluster) (any, error) {
	g := &nodeGroup{managed: managed{NodeCount: 1}, Role: "worker"}
	workers, err := k.stack.workers()
	if err := cmp.Or(r.decode("", g), k.checkIdle(), err); err != nil {
		return nil, err
	}
	if _, err := k.group(g.Name); err == nil {
		return nil, conflict("NodeGroupAlreadyExists", "A node group with name %s already exists in the cluster %s.", g.Name, k.ID)
	}
	c.initManaged(&g.managed, k.project)
	g.ClusterID, g.Default = k.ID, false
	pattern := asObject(workers.attributes["resource_def"])
	name := stackPrefix(k.Name, 20) + "-" + stackPrefix(g.Name, 9) + "-" + shortID(12)
	parameters := object{"cluster_uuid": k.ID, "number_of_minions": g.NodeCount, "node_template": pattern["type"], "like": pattern["properties"]}
	if k.stack.hidden {
		name = k.StackID + "-" + g.Name
		parameters["server_group_name"] = name
	}
	if err := c.launchManaged(r.actor, &g.managed, name, "nodegroup.yaml", parameters); err != nil {
		return nil, err
	}
	k.groups, k.NodeCount = append(k.groups, g), k.NodeCount+g.NodeCount
	c.nodeGroups.put(g)
	c.pendCreate(k.ID, &k.Status, updateInProgress, updateComplete)
	return c.nodeGroups.reply(r, g), nil
}

func (c *Cloud) deleteNodeGroup(r *call, k *cluster) (any, error) {
	g, err := k.group(r.request.PathValue("child"))
	if err := cmp.Or(err, k.checkIdle()); err != nil {
		return nil, err
	}
	if g.Default {
		return nil, badRequest("Deleting a default nodegroup is not supported.")
	}
	k.Status, g.Status = updateInProgress, deleteInProgress
	c.deleteStacks(r.actor, []*stack{g.stack}, func(err error) {
		k.concludeUpdate(err)
		if err != nil {
			g.Status, g.Reason = deleteFailed, nullable(err.Error())
			return
		}
		k.groups, k.NodeCount = without(k.groups, g), k.NodeCount-g.NodeCount
		c.nodeGroups.remove(g)
	})
	return nil, nil
}

func (m *managed) concludeUpdate(err error) {
	switch {
	case m.Status != updateInProgress:
	case err != nil:
		m.Status, m.Reason = updateFailed, nullable(err.Error())
	default:
		m.Status, m.Reason = updateComplete, ""
	}
}

// resize removes the named nodes, and then, like Heat, whatever else it takes
// to reach the count: it removes the newest, or makes new ones.
func (c *Cloud) resize(r *call, k *cluster) (any, error) {
	var asked struct {
		Count  int      `json:"node_count"`
		Remove []string `json:"nodes_to_remove"`
		Group  string   `json:"nodegroup"`
	}
	if err := cmp.Or(r.decode("", &asked), k.checkIdle()); err != nil {
		return nil, err
	}
	g, err := k.group(cmp.Or(asked.Group, "default-worker"))
	if err != nil {
		return nil, err
	}
	if g.Role == "master" || asked.Count < g.MinNodes || (asked.Count == 0 && r.minor < 10) || (g.MaxNodes != nil && asked.Count > *g.MaxNodes) {
		return nil, badRequest("Resizing nodegroup %s to %d nodes is not supported.", g.Name, asked.Count)
	}
	workers, err := g.stack.workers()
	if err != nil {
		return nil, err
	}
	group := workers.nested
	var leaving []*stack
	staying := 0
	for _, node := range group.resources {
		named := slices.Contains(asked.Remove, node.name)
		node.nested.walk(func(one *stackResource) {
			named = named || (one.handler.key == "server" && slices.Contains(asked.Remove, one.physicalID))
		})
		if named || staying == asked.Count {
			leaving = append(leaving, node.nested)
			delete(group.template.Resources, node.name)
		} else {
			staying++
		}
	}
	g.nextIndex = max(g.nextIndex, g.NodeCount)
	for range asked.Count - staying {
		group.template.Resources[strconv.Itoa(g.nextIndex)] = groupMember(workers.attributes["resource_def"], g.nextIndex)
		g.nextIndex++
	}
	k.NodeCount, g.NodeCount = k.NodeCount+asked.Count-g.NodeCount, asked.Count
	g.Status = updateInProgress
	who := r.actor
	c.pend(k.ID, &k.Status, updateInProgress, c.timeline.timing.ClusterDelete, func() {
		c.deleteStacks(who, leaving, func(err error) {
			group.prune()
			if err == nil && k.Status == updateInProgress {
				err = c.build(group)
			}
			g.concludeUpdate(err)
			k.concludeUpdate(err)
		})
	})
	return object{"uuid": k.ID}, nil
}
