package cloud

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
)

const memberPortPrefix = "octavia-lb-member-"

type listener struct {
	part
	Protocol      string                `json:"protocol"`
	Port          int                   `json:"protocol_port"`
	DefaultPoolID nullable              `json:"default_pool_id"`
	TLSRef        nullable              `json:"default_tls_container_ref"`
	ClientCARef   nullable              `json:"client_ca_tls_container_ref"`
	SNIRefs       []string              `json:"sni_container_refs"`
	Balancers     references[*balancer] `json:"loadbalancers"`
}

type pool struct {
	part
	Protocol  string                `json:"protocol"`
	Algorithm string                `json:"lb_algorithm"`
	MonitorID nullable              `json:"healthmonitor_id"`
	Balancers references[*balancer] `json:"loadbalancers"`
	Listeners references[*listener] `json:"listeners"`
	Members   references[*member]   `json:"members"`
}

type member struct {
	part
	Address  netip.Addr `json:"address"`
	Port     int        `json:"protocol_port"`
	SubnetID nullable   `json:"subnet_id"`
	Weight   int        `json:"weight"`
}

type monitor struct {
	part
	Type       string            `json:"type"`
	Delay      int               `json:"delay"`
	Timeout    int               `json:"timeout"`
	MaxRetries int               `json:"max_retries"`
	Pools      references[*pool] `json:"pools"`
}

// parents are the IDs that a request to create a child may name.
type parents struct {
	Balancer string `json:"loadbalancer_id"`
	Listener string `json:"listener_id"`
	Pool     string `json:"pool_id"`
}

// balancerTree has the children of a load balancer that is made in one call.
type balancerTree struct{ Listeners, Pools []json.RawMessage }

// parse decodes a child into each of several shapes.
func parse(text json.RawMessage, shapes ...any) error {
	for _, shape := range shapes {
		if err := json.Unmarshal(text, shape); err != nil {
			return badRequest("Invalid input: %v", err)
		}
	}
	return nil
}

func (c *Cloud) populate(who actor, lb *balancer, tree balancerTree) error {
	for _, text := range tree.Pools {
		if _, err := c.addPool(who, lb, nil, text); err != nil {
			return err
		}
	}
	for _, text := range tree.Listeners {
		if _, err := c.addListener(who, lb, text); err != nil {
			return err
		}
	}
	for _, p := range lb.Pools {
		if p.Name == "" {
			return badRequest("Pools must be named when creating a fully populated loadbalancer.")
		}
		// Octavia (Zed) never marks these active, so their members cannot change.
		p.Status = pendingCreate
	}
	for _, l := range lb.Listeners {
		l.Status = pendingCreate
	}
	return nil
}

// createChild finds the load balancer that a request leads to, has add make the
// child, and holds both pending.
func createChild[T octaviaEntity](c *Cloud, r *call, t *table[T], add func(*balancer, parents, json.RawMessage) (T, error)) (child T, err error) {
	var text json.RawMessage
	var ids parents
	if err := cmp.Or(r.decode(t.one, &text), r.decode(t.one, &ids)); err != nil {
		return child, err
	}
	ids.Pool = cmp.Or(r.id(), ids.Pool)
	if l, ok := c.listeners.get(ids.Listener); ok {
		ids.Balancer = l.balancer.ID
	}
	if p, ok := c.pools.get(ids.Pool); ok {
		if err := p.checkMutable(); err != nil {
			return child, err
		}
		ids.Balancer = p.balancer.ID
	} else if t.one == c.monitors.one {
		return child, notFound("Pool", ids.Pool)
	}
	lb, err := c.balancers.findOwn(r.actor, ids.Balancer)
	if err != nil {
		return child, err
	}
	if err := lb.checkMutable(); err != nil {
		return child, err
	}
	if child, err = add(lb, ids, text); err == nil {
		c.change(child.attributes(), pendingCreate, nil)
	}
	return child, err
}

func (c *Cloud) deleteChild(p *part, remove func()) error {
	err := p.balancer.checkMutable()
	if err == nil {
		c.change(p, pendingDelete, remove)
	}
	return err
}

func (c *Cloud) createListener(r *call) (*listener, error) {
	return createChild(c, r, c.listeners, func(lb *balancer, _ parents, text json.RawMessage) (*listener, error) {
		return c.addListener(r.actor, lb, text)
	})
}

func (c *Cloud) addListener(who actor, lb *balancer, text json.RawMessage) (*listener, error) {
	l := &listener{SNIRefs: []string{}, Balancers: references[*balancer]{lb}}
	var tree struct {
		Pool json.RawMessage `json:"default_pool"`
	}
	if err := parse(text, l, &tree); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(lb.Listeners, func(other *listener) bool { return other.Port == l.Port && other.Protocol == l.Protocol }) {
		return nil, conflict("DuplicateListenerEntry", "Another Listener on this Load Balancer is already using protocol %s and port %d", l.Protocol, l.Port)
	}
	c.initPart(&l.part, lb, lb.project)
	lb.Listeners = append(lb.Listeners, l)
	c.listeners.put(l)
	if p, ok := c.pools.get(string(l.DefaultPoolID)); ok {
		p.Listeners = append(p.Listeners, l)
	}
	if tree.Pool == nil {
		return l, nil
	}
	_, err := c.addPool(who, lb, l, tree.Pool)
	return l, err
}

// deleteListener leaves the listener's pool on the load balancer.
func (c *Cloud) deleteListener(_ *call, l *listener) error {
	return c.deleteChild(&l.part, func() {
		l.balancer.Listeners = without(l.balancer.Listeners, l)
		for _, p := range l.balancer.Pools {
			p.Listeners = without(p.Listeners, l)
		}
		c.listeners.remove(l)
	})
}

func (c *Cloud) createPool(r *call) (*pool, error) {
	return createChild(c, r, c.pools, func(lb *balancer, ids parents, text json.RawMessage) (*pool, error) {
		l, _ := c.listeners.get(ids.Listener)
		return c.addPool(r.actor, lb, l, text)
	})
}

// addPool makes a pool, which is the default of l unless that is nil.
func (c *Cloud) addPool(who actor, lb *balancer, l *listener, text json.RawMessage) (*pool, error) {
	p := &pool{Balancers: references[*balancer]{lb}}
	var tree struct {
		Members []json.RawMessage
		Monitor json.RawMessage `json:"healthmonitor"`
	}
	if err := parse(text, p, &tree); err != nil {
		return nil, err
	}
	c.initPart(&p.part, lb, lb.project)
	if l != nil {
		if l.DefaultPoolID != "" {
			return nil, conflict("DuplicatePoolEntry", "This listener already has a default pool")
		}
		l.DefaultPoolID, p.Listeners = nullable(p.ID), references[*listener]{l}
	}
	lb.Pools = append(lb.Pools, p)
	c.pools.put(p)
	for _, text := range tree.Members {
		if _, err := c.addMember(who, p, text); err != nil {
			return nil, err
		}
	}
	if tree.Monitor == nil {
		return p, nil
	}
	_, err := c.addMonitor(p, tree.Monitor)
	return p, err
}

func (c *Cloud) deletePool(_ *call, p *pool) error {
	if c.options.NeutronLBaaS && p.MonitorID != "" {
		return conflict("EntityInUse", "healthmonitor %s is using this pool", p.MonitorID)
	}
	return c.deleteChild(&p.part, func() {
		c.removePool(p)
		c.unplugUnused(p.balancer)
	})
}

func (c *Cloud) removePool(p *pool) {
	for _, m := range p.Members {
		c.members.remove(m)
	}
	if m, ok := c.monitors.get(string(p.MonitorID)); ok {
		c.monitors.remove(m)
	}
	for _, l := range p.Listeners {
		l.DefaultPoolID = ""
	}
	p.balancer.Pools = without(p.balancer.Pools, p)
	c.pools.remove(p)
}

func (c *Cloud) createMonitor(r *call) (*monitor, error) {
	return createChild(c, r, c.monitors, func(_ *balancer, ids parents, text json.RawMessage) (*monitor, error) {
		p, _ := c.pools.get(ids.Pool)
		return c.addMonitor(p, text)
	})
}

func (c *Cloud) addMonitor(p *pool, text json.RawMessage) (*monitor, error) {
	m := &monitor{Pools: references[*pool]{p}}
	if err := parse(text, m); err != nil {
		return nil, err
	}
	if p.MonitorID != "" {
		return nil, conflict("DuplicateHealthMonitor", "This pool already has a health monitor")
	}
	c.initPart(&m.part, p.balancer, p.project)
	p.MonitorID = nullable(m.ID)
	c.monitors.put(m)
	return m, nil
}

func (c *Cloud) deleteMonitor(_ *call, m *monitor) error {
	if err := m.Pools[0].checkMutable(); err != nil {
		return err
	}
	return c.deleteChild(&m.part, func() {
		m.Pools[0].MonitorID = ""
		c.monitors.remove(m)
	})
}

func (c *Cloud) serveMembers(a api) {
	const path = " /pools/{id}/members"
	a.on("GET"+path, http.StatusOK, c.pools.with(func(r *call, p *pool) (any, error) {
		return listItems(c, r, c.octaviaDialect(), c.members, p.Members)
	}))
	a.on("POST"+path, http.StatusCreated, c.pools.with(func(r *call, p *pool) (any, error) {
		m, err := createChild(c, r, c.members, func(_ *balancer, _ parents, text json.RawMessage) (*member, error) {
			return c.addMember(r.actor, p, text)
		})
		return c.members.reply(r, m), err
	}))
	a.on("PUT"+path, http.StatusAccepted, c.pools.doing(c.replaceMembers))
	one := func(method string, status int, handle func(*call, *pool, *member) (any, error)) {
		a.on(method+path+"/{child}", status, c.pools.with(func(r *call, p *pool) (any, error) {
			m, err := c.members.child(r, p.Members)
			if err == nil && method != http.MethodGet {
				err = p.checkMutable()
			}
			if err != nil {
				return nil, err
			}
			return handle(r, p, m)
		}))
	}
	one("GET", http.StatusOK, func(r *call, _ *pool, m *member) (any, error) { return c.members.reply(r, m), nil })
	one("PUT", http.StatusOK, func(r *call, _ *pool, m *member) (any, error) {
		return c.members.reply(r, m), c.updatePart(r, "member", &m.part)
	})
	one("DELETE", http.StatusNoContent, func(_ *call, p *pool, m *member) (any, error) {
		return nil, c.deleteChild(&m.part, func() { c.removeMember(p, m) })
	})
}

func (m *member) sameAs(other *member) bool {
	return m.Address == other.Address && m.Port == other.Port
}

func (c *Cloud) addMember(who actor, p *pool, text json.RawMessage) (*member, error) {
	m, lb := &member{Weight: 1}, p.balancer
	if err := parse(text, m); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(p.Members, m.sameAs) {
		return nil, conflict("DuplicateMemberEntry", "Duplicate member with address %s and protocol_port %d", m.Address, m.Port)
	}
	if m.SubnetID != "" {
		s, err := c.subnets.find(who, string(m.SubnetID))
		if err != nil {
			return nil, badRequest("Subnet %s not found.", m.SubnetID)
		}
		if !c.options.NeutronLBaaS && !slices.ContainsFunc(lb.ports, func(p *port) bool { return p.NetworkID == s.NetworkID }) {
			if _, err := c.plugAmphora(lb, s, memberPortPrefix); err != nil {
				return nil, err
			}
		}
	}
	c.initPart(&m.part, lb, lb.project)
	p.Members = append(p.Members, m)
	c.members.put(m)
	return m, nil
}

func (c *Cloud) removeMember(p *pool, m *member) {
	p.Members = without(p.Members, m)
	c.members.remove(m)
	c.unplugUnused(p.balancer)
}

// replaceMembers is the batch update, which matches members by address and port.
func (c *Cloud) replaceMembers(r *call, p *pool) error {
	var texts []json.RawMessage
	var asked []*member
	if err := cmp.Or(r.decode("members", &texts), r.decode("members", &asked), p.checkMutable(), p.balancer.checkMutable()); err != nil {
		return err
	}
	for i, m := range asked {
		if !slices.ContainsFunc(p.Members, m.sameAs) {
			if _, err := c.addMember(r.actor, p, texts[i]); err != nil {
				return err
			}
		}
	}
	for _, m := range p.Members {
		if !r.flag("additive_only") && !slices.ContainsFunc(asked, m.sameAs) {
			c.removeMember(p, m)
		}
	}
	c.change(&p.part, pendingUpdate, nil)
	return nil
}
