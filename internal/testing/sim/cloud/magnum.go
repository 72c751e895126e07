package cloud

import (
	"cmp"
	"embed"
	"io/fs"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
)

type magnumState struct {
	clusters         *table[*cluster]
	nodeGroups       *table[*nodeGroup]
	clusterTemplates *table[*clusterTemplate]
}

// managed has what clusters and node groups share.
type managed struct {
	base
	UUID      string   `json:"uuid"`
	ProjectID string   `json:"project_id"`
	StackID   string   `json:"stack_id"`
	Status    string   `json:"status"`
	Reason    nullable `json:"status_reason"`
	NodeCount int      `json:"node_count"`
	Created   string   `json:"created_at"`
	Labels    metadata `json:"labels"`
	stack     *stack
}

type cluster struct {
	managed
	TemplateID   string   `json:"cluster_template_id"`
	UserID       string   `json:"user_id"`
	MasterCount  int      `json:"master_count"`
	KeyPair      nullable `json:"keypair"`
	FixedNetwork nullable `json:"fixed_network"`
	FixedSubnet  nullable `json:"fixed_subnet"`
	groups       []*nodeGroup
	// deleting is set while the load balancers go. The status does not show that yet.
	deleting bool
}

type clusterTemplate struct {
	base
	UUID string `json:"uuid"`
	COE  string `json:"coe"`
}

//go:embed magnum/*.yaml
var magnumFolder embed.FS

// magnumFiles holds the templates that a cluster's stack is made from.
var magnumFiles = sync.OnceValue(func() map[string]string {
	files := map[string]string{}
	entries, _ := fs.ReadDir(magnumFolder, "magnum") // Embedded files cannot fail.
	for _, entry := range entries {
		text, _ := magnumFolder.ReadFile("magnum/" + entry.Name())
		files[entry.Name()] = string(text)
	}
	return files
})

var magnumDialect = dialect{adminSeesAll: true, staleMarker: http.StatusNotFound, envelope: nextEnvelope}

// withoutID hides the simulator's ID field, where Magnum has none or a number.
func withoutID[T entity](_ *call, item T) any {
	view := object{}
	_ = parse(mustMarshal(item), &view) // It has just been encoded.
	delete(view, "id")
	return view
}

func (c *Cloud) installMagnum() {
	a := c.api(Magnum, "/v1")
	c.clusterTemplates = newTable[*clusterTemplate]("ClusterTemplate", "", "clustertemplates")
	c.clusterTemplates.sharedWith = func(*clusterTemplate) []string { return []string{everyone} }
	c.clusterTemplates.render, c.clusterTemplates.byName = withoutID, true
	stock := &clusterTemplate{base: base{Name: "kubernetes"}, COE: "kubernetes"}
	stock.init(c.operator.project)
	stock.UUID = stock.ID
	c.clusterTemplates.put(stock)
	a.on("GET /clustertemplates", http.StatusOK, listing(c, magnumDialect, c.clusterTemplates))
	a.on("GET /clustertemplates/{id}", http.StatusOK, c.clusterTemplates.show)

	t := newTable[*cluster]("Cluster", "", "clusters")
	c.clusters = t
	t.render, t.byName = withoutID, true
	detailed := listing(c, magnumDialect, t)
	a.on("GET /clusters", http.StatusOK, summarised("clusters", detailed,
		"uuid", "name", "cluster_template_id", "keypair", "node_count", "master_count", "labels", "stack_id", "status"))
	a.on("GET /clusters/detail", http.StatusOK, detailed)
	a.on("GET /clusters/{id}", http.StatusOK, t.show)
	a.on("POST /clusters", http.StatusAccepted, c.createCluster)
	a.on("DELETE /clusters/{id}", http.StatusNoContent, t.doing(c.deleteCluster))
	c.installNodeGroups(a)
}

func (c *Cloud) initManaged(m *managed, project string) {
	m.init(project)
	m.UUID, m.ProjectID, m.Labels, m.Created = m.ID, project, m.Labels.orEmpty(), c.timeline.stamp(magnumTime)
}

// stackPrefix cuts and cleans a name as Magnum does for a stack.
func stackPrefix(name string, length int) string {
	return strings.ToLower(strings.NewReplacer("_", "-", ".", "-").Replace(name[:min(len(name), length)]))
}

func (c *Cloud) createCluster(r *call) (any, error) {
	k := &cluster{managed: managed{NodeCount: 1}, MasterCount: 1}
	if err := r.decode("", k); err != nil {
		return nil, err
	}
	chosen, err := c.clusterTemplates.find(r.actor, k.TemplateID)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	if !stackName.MatchString(k.Name) {
		return nil, badRequest("Invalid input for field/attribute name.")
	}
	c.initManaged(&k.managed, r.project)
	k.TemplateID, k.UserID = chosen.ID, r.user
	name, file := stackPrefix(k.Name, 30)+"-"+shortID(12), "cluster.yaml"
	namespace := "magnum-system"
	switch {
	case c.options.MagnumClusterAPI && c.options.MagnumHelm:
		file, namespace = "capi-cluster.yaml", "magnum-"+r.project
	case c.options.MagnumClusterAPI:
		name, file = "kube-"+shortID(5), "capi-cluster.yaml"
	}
	if err := c.launchManaged(r.actor, &k.managed, name, file, object{
		"cluster_uuid": k.ID, "cluster_name": k.Name, "fixed_network": string(k.FixedNetwork), "fixed_subnet": string(k.FixedSubnet),
		"number_of_masters": k.MasterCount, "number_of_minions": k.NodeCount, "namespace": namespace,
	}); err != nil {
		return nil, err
	}
	c.clusters.put(k)
	c.addDefaultGroup(k, "master", k.MasterCount)
	c.addDefaultGroup(k, "worker", k.NodeCount)
	return object{"uuid": k.ID}, nil
}

// launchManaged makes the stack of a cluster or node group, whose status then follows it.
func (c *Cloud) launchManaged(who actor, m *managed, name, file string, parameters object) error {
	var body template
	var env environment
	files := magnumFiles()
	if err := cmp.Or(parseDocument([]byte(files[file]), &body), parseDocument([]byte(files["environment.yaml"]), &env)); err != nil {
		return err
	}
	m.stack = c.newStack(who, name, &bundle{files, env.Registry, c.options.MagnumClusterAPI}, body, parameters)
	m.StackID = m.stack.ID
	if m.stack.hidden {
		m.StackID = name
	}
	c.launch(m.stack)
	c.follow(m, m.stack)
	return nil
}

func (c *Cloud) follow(m *managed, s *stack) {
	m.Status = createInProgress
	c.timeline.when(func() bool { return s.Status != createInProgress }, func() {
		if m.Status == createInProgress {
			m.Status, m.Reason = s.Status, nullable(s.reason)
		}
	})
}

// deleteCluster follows Magnum's order: load balancers, node groups' stacks,
// the cluster's stack.
func (c *Cloud) deleteCluster(r *call, k *cluster) error {
	if k.deleting || k.Status == deleteInProgress {
		return nil
	}
	k.deleting = true
	who := r.actor
	setStatus := func(status string, reason nullable) {
		k.Status, k.Reason = status, reason
		for _, g := range k.groups {
			g.Status, g.Reason = status, reason
		}
	}
	then := func(next func()) func(error) {
		return func(err error) {
			if err != nil {
				k.deleting = false
				setStatus(deleteFailed, nullable(err.Error()))
				return
			}
			next()
		}
	}
	var extra []*stack
	for _, g := range k.groups {
		if !g.Default {
			extra = append(extra, g.stack)
		}
	}
	forget := then(func() {
		for _, g := range k.groups {
			c.nodeGroups.remove(g)
		}
		c.clusters.remove(k)
	})
	deleteOwnStack := then(func() { c.deleteStacks(who, []*stack{k.stack}, forget) })
	deleteGroups := then(func() {
		setStatus(deleteInProgress, "")
		k.deleting = false
		c.pend(k.ID, &k.Status, deleteInProgress, c.timeline.timing.ClusterDelete, func() { c.deleteStacks(who, extra, deleteOwnStack) })
	})
	c.timeline.after(0, func() { c.deleteClusterBalancers(k, deleteGroups) })
	return nil
}

// deleteClusterBalancers takes the stack's own, and of the Services' only those
// whose description names the cluster's UUID.
func (c *Cloud) deleteClusterBalancers(k *cluster, done func(error)) {
	ofService := regexp.MustCompile("^Kubernetes .+ from cluster " + k.ID)
	ofItsAddress := regexp.MustCompile("^Floating IP for Kubernetes .+ from cluster " + k.ID + "$")
	var inStack []string
	k.stack.walk(func(one *stackResource) { inStack = append(inStack, one.physicalID) })
	doomed := c.balancers.where(k.project, func(lb *balancer) bool {
		return lb.Status != pendingDelete && (ofService.MatchString(lb.Description) || slices.Contains(inStack, lb.ID))
	})
	for _, lb := range doomed {
		_, err := c.invoke(c.services, "DELETE "+c.balancerPath()+"/loadbalancers/"+lb.ID+"?cascade=true", nil)
		if vip, ok := c.ports.get(lb.PortID); err == nil && ok && len(vip.floatingIPs) > 0 && ofItsAddress.MatchString(vip.floatingIPs[0].Description) {
			_, err = c.invoke(c.services, "DELETE "+neutronPath+"/floatingips/"+vip.floatingIPs[0].ID, nil)
		}
		if err != nil {
			done(badRequest("Failed to pre-delete resources for cluster %s, error: %v", k.ID, err))
			return
		}
	}
	c.timeline.when(func() bool {
		return !slices.ContainsFunc(doomed, func(lb *balancer) bool { return c.leaving(lb.ID) })
	}, func() {
		if slices.ContainsFunc(doomed, func(lb *balancer) bool { return c.statusOf(lb.ID) != nil }) {
			done(badRequest("Failed to pre-delete resources for cluster %s, error: Timeout waiting for the load balancers to be deleted.", k.ID))
			return
		}
		done(nil)
	})
}
