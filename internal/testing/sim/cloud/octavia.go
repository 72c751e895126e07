package cloud

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/google/uuid"
)

type balancerState struct {
	balancers *table[*balancer]
	listeners *table[*listener]
	pools     *table[*pool]
	members   *table[*member]
	monitors  *table[*monitor]
}

// Values of provisioning_status.
const (
	active        = "ACTIVE"
	failed        = "ERROR"
	pendingCreate = "PENDING_CREATE"
	pendingUpdate = "PENDING_UPDATE"
	pendingDelete = "PENDING_DELETE"
)

const lbaasOwner = "neutron:LOADBALANCERV2"

// part has the attributes of a load balancer and of each of its children.
type part struct {
	base
	ProjectID    string   `json:"project_id"`
	TenantID     string   `json:"tenant_id"`
	Description  string   `json:"description"`
	Status       string   `json:"provisioning_status"`
	Operating    string   `json:"operating_status"`
	AdminStateUp bool     `json:"admin_state_up"`
	Tags         []string `json:"tags,omitzero"`
	Created      string   `json:"created_at,omitempty"`
	Updated      nullable `json:"updated_at"`
	balancer     *balancer
}

func (p *part) attributes() *part { return p }

type octaviaEntity interface {
	entity
	attributes() *part
}

// references is a list of children, which JSON shows by ID only.
type references[T entity] []T

func (refs references[T]) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, item := range refs {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(text, `{"id":"`+item.identity().ID+`"}`...)
	}
	return append(text, ']'), nil
}

// UnmarshalJSON ignores children in a request: their own parser reads them.
func (*references[T]) UnmarshalJSON([]byte) error { return nil }

type balancer struct {
	part
	Address   string                `json:"vip_address"`
	PortID    string                `json:"vip_port_id"`
	SubnetID  string                `json:"vip_subnet_id"`
	NetworkID string                `json:"vip_network_id"`
	Provider  string                `json:"provider"`
	Listeners references[*listener] `json:"listeners"`
	Pools     references[*pool]     `json:"pools"`
	// ports are those that go with the load balancer: its amphora's, and the
	// VIP's unless the user supplied that.
	ports   []*port
	group   *securityGroup
	amphora string
}

func (c *Cloud) installOctavia() {
	c.balancers = newOctaviaTable[*balancer](c, "Load Balancer", "loadbalancer")
	c.listeners = newOctaviaTable[*listener](c, "Listener", "listener")
	c.pools = newOctaviaTable[*pool](c, "Pool", "pool")
	c.members = newOctaviaTable[*member](c, "Member", "member")
	c.monitors = newOctaviaTable[*monitor](c, "Health Monitor", "healthmonitor")
	apis := []api{c.api(Octavia, "/v2/lbaas"), c.api(Octavia, "/v2.0/lbaas")}
	if c.options.NeutronLBaaS {
		apis = []api{c.api(Neutron, "/v2.0/lbaas")}
	}
	for _, a := range apis {
		serveOctavia(a, c.balancers, c.createBalancer, c.deleteBalancer)
		serveOctavia(a, c.listeners, c.createListener, c.deleteListener)
		serveOctavia(a, c.pools, c.createPool, c.deletePool)
		serveOctavia(a, c.monitors, c.createMonitor, c.deleteMonitor)
		c.serveMembers(a)
		a.on("GET /providers", http.StatusOK, func(*call) (any, error) { return object{"providers": []object{{"name": "amphora"}}}, nil })
	}
}

// balancerPath is where other services find load balancers.
func (c *Cloud) balancerPath() string {
	if c.options.NeutronLBaaS {
		return "/network/v2.0/lbaas"
	}
	return "/load-balancer/v2/lbaas"
}

func newOctaviaTable[T octaviaEntity](c *Cloud, noun, key string) *table[T] {
	t := newTable[T](noun, key, key+"s")
	if !c.options.NeutronLBaaS {
		t.revealing = true
		addTagFilters(t, func(item T) []string { return item.attributes().Tags })
	}
	for _, key := range []string{"loadbalancer_id", "load_balancer_id"} {
		t.filters[key] = func(item T, id string) bool { return item.attributes().balancer.ID == id }
	}
	return t
}

func (c *Cloud) octaviaDialect() dialect {
	if c.options.NeutronLBaaS {
		return c.neutronDialect()
	}
	return dialect{
		adminSeesAll: true, fieldFilters: true, strict: true, linksDropFilters: true,
		staleMarker: http.StatusBadRequest, envelope: linksEnvelope,
	}
}

func serveOctavia[T octaviaEntity](a api, t *table[T], create func(*call) (T, error), remove func(*call, T) error) {
	c, path := a.cloud, " /"+t.many
	a.on("GET"+path, http.StatusOK, listing(c, c.octaviaDialect(), t))
	a.on("GET"+path+"/{id}", http.StatusOK, t.show)
	a.on("POST"+path, http.StatusCreated, t.creating(create))
	a.on("PUT"+path+"/{id}", http.StatusOK, t.updating(func(r *call, item T) error { return c.updatePart(r, t.one, item.attributes()) }))
	a.on("DELETE"+path+"/{id}", http.StatusNoContent, t.doing(remove))
}

func (c *Cloud) initPart(p *part, lb *balancer, project string) {
	p.init(project)
	p.ProjectID, p.TenantID, p.balancer = project, project, lb
	p.Status, p.Operating, p.AdminStateUp = active, "ONLINE", true
	p.Tags, p.Created = orEmpty(p.Tags), c.timeline.stamp(zonelessTime)
	if c.options.NeutronLBaaS {
		p.Tags, p.Created = nil, ""
	}
}

func (p *part) checkMutable() error {
	if p.Status != active {
		return conflict("StateInvalid", "%s is %s, so it is immutable and cannot be updated.", p.ID, p.Status)
	}
	return nil
}

// change holds the load balancer in PENDING_UPDATE, and a part of it in a
// pending state, and then finishes the change. finish may be nil.
func (c *Cloud) change(p *part, pending string, finish func()) {
	lb := p.balancer
	p.Status = pending
	c.pend(lb.ID, &lb.Status, pendingUpdate, c.timeline.timing.LoadBalancerUpdate, func() {
		p.Status, lb.Status, lb.Updated = active, active, nullable(c.timeline.stamp(zonelessTime))
		if finish != nil {
			finish()
		}
	})
}

func (c *Cloud) updatePart(r *call, key string, p *part) error {
	var patch struct {
		Name, Description optional[string]
		Tags              optional[[]string]
		AdminStateUp      optional[bool] `json:"admin_state_up"`
	}
	if err := cmp.Or(r.decode(key, &patch), p.balancer.checkMutable()); err != nil {
		return err
	}
	if patch.Tags.given && c.options.NeutronLBaaS {
		return badRequest("Unrecognized attribute(s) 'tags'")
	}
	patch.Name.apply(&p.Name)
	patch.Description.apply(&p.Description)
	patch.Tags.apply(&p.Tags)
	patch.AdminStateUp.apply(&p.AdminStateUp)
	c.change(p, pendingUpdate, nil)
	return nil
}

func (c *Cloud) createBalancer(r *call) (*balancer, error) {
	lb := &balancer{Provider: "amphora", amphora: uuid.NewString()}
	var tree balancerTree
	if err := cmp.Or(r.decode("loadbalancer", lb), r.decode("loadbalancer", &tree)); err != nil {
		return nil, err
	}
	if c.options.NeutronLBaaS && len(tree.Listeners)+len(tree.Pools) > 0 {
		return nil, badRequest("Unrecognized attribute(s) 'listeners'")
	}
	project, err := r.ownerFor(cmp.Or(lb.ProjectID, lb.TenantID))
	if err != nil {
		return nil, err
	}
	c.initPart(&lb.part, lb, project)
	c.balancers.put(lb)
	if err = c.plugVIP(r.actor, lb); err == nil {
		err = c.populate(r.actor, lb, tree)
	}
	if err != nil {
		c.removeBalancer(lb)
		// Octavia calls a missing subnet or port invalid.
		return nil, refuse(http.StatusBadRequest, "BadRequest", "Validation failure: %v", err)
	}
	c.pendCreate(lb.ID, &lb.Status, pendingCreate, active)
	return lb, nil
}

func (c *Cloud) plugVIP(who actor, lb *balancer) error {
	vip, err := c.vipPort(who, lb)
	if err != nil {
		return err
	}
	lb.PortID, lb.NetworkID = vip.ID, vip.NetworkID
	lb.SubnetID, lb.Address = vip.FixedIPs[0].SubnetID, vip.FixedIPs[0].Address.String()
	if c.options.NeutronLBaaS {
		lb.Provider, vip.Name = "haproxy", "loadbalancer-"+lb.ID
		vip.bind(lbaasOwner, lb.ID)
		return nil
	}
	lb.group = c.newGroup(c.services.project, "lb-"+lb.ID)
	c.setGroups(vip, []string{lb.group.ID})
	vrrp, err := c.plugAmphora(lb, c.firstSubnet(vip), "octavia-lb-vrrp-")
	if err == nil {
		c.setGroups(vrrp, []string{lb.group.ID})
		vrrp.AddressPairs = []addressPair{{lb.Address, vrrp.MAC}}
	}
	return err
}

func (c *Cloud) vipPort(who actor, lb *balancer) (*port, error) {
	if lb.PortID != "" {
		p, err := c.ports.find(who, lb.PortID)
		if err == nil && len(p.FixedIPs) == 0 {
			err = badRequest("VIP port %s has no address.", p.ID)
		}
		return p, err
	}
	if n, ok := c.networks.get(lb.NetworkID); ok && lb.SubnetID == "" && len(n.Subnets) > 0 {
		lb.SubnetID = n.Subnets[0]
	}
	s, err := c.subnets.find(who, lb.SubnetID)
	if err != nil {
		return nil, err
	}
	p, err := c.newDevicePort(lb.project, "octavia-lb-"+lb.ID, "Octavia", "lb-"+lb.ID, s, lb.Address)
	if err == nil {
		p.AdminStateUp = false
		lb.ports = append(lb.ports, p)
	}
	return p, err
}

// plugAmphora makes a port of the service project, which blocks the subnet's deletion.
func (c *Cloud) plugAmphora(lb *balancer, s *subnet, prefix string) (*port, error) {
	p, err := c.newDevicePort(c.services.project, prefix+lb.amphora, serverOwner, lb.amphora, s, "")
	if err == nil {
		lb.ports = append(lb.ports, p)
	}
	return p, err
}

// unplugUnused removes the amphora's ports on networks where no member is left.
func (c *Cloud) unplugUnused(lb *balancer) {
	var used []string
	for _, p := range lb.Pools {
		for _, m := range p.Members {
			if s, ok := c.subnets.get(string(m.SubnetID)); ok {
				used = append(used, s.NetworkID)
			}
		}
	}
	for _, p := range lb.ports {
		if strings.HasPrefix(p.Name, memberPortPrefix) && !slices.Contains(used, p.NetworkID) {
			c.removePort(p)
			lb.ports = without(lb.ports, p)
		}
	}
}

func (c *Cloud) deleteBalancer(r *call, lb *balancer) error {
	if len(lb.Listeners)+len(lb.Pools) > 0 {
		if c.options.NeutronLBaaS {
			return conflict("EntityInUse", "Listeners or pools are using this loadbalancer %s", lb.ID)
		}
		if !r.flag("cascade") {
			return badRequest("Validation failure: Cannot delete Load Balancer %s with children", lb.ID)
		}
	}
	if lb.Status != active && lb.Status != failed {
		return conflict("StateInvalid", "Invalid state %s of loadbalancer resource %s", lb.Status, lb.ID)
	}
	c.pend(lb.ID, &lb.Status, pendingDelete, c.timeline.timing.LoadBalancerDelete, func() {
		if c.deleteFails(lb.ID) {
			lb.Status = failed
			return
		}
		c.removeBalancer(lb)
	})
	return nil
}

// removeBalancer leaves the floating IP allocated, and a supplied VIP port in place.
func (c *Cloud) removeBalancer(lb *balancer) {
	for _, p := range lb.Pools {
		c.removePool(p)
	}
	for _, l := range lb.Listeners {
		c.listeners.remove(l)
	}
	for _, p := range lb.ports {
		c.removePort(p)
	}
	if lb.group != nil {
		if vip, ok := c.ports.get(lb.PortID); ok {
			c.setGroups(vip, without(vip.Groups, lb.group.ID))
		}
		c.removeGroup(lb.group)
	}
	c.balancers.remove(lb)
}
