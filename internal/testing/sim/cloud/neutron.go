package cloud

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
)

type networkState struct {
	networks     *table[*network]
	subnets      *table[*subnet]
	ports        *table[*port]
	groups       *table[*securityGroup]
	rules        *table[*securityRule]
	routers      *table[*router]
	floatingIPs  *table[*floatingIP]
	forwardings  *table[*forwarding]
	trunks       *table[*trunk]
	rbacPolicies *table[*rbacPolicy]
	subnetPools  *table[*subnetPool]
	qosPolicies  *table[*qosPolicy]
	// defaultGroups is keyed by project.
	defaultGroups map[string]*securityGroup
	macSerial     int
}

// standard has the attributes that Neutron gives to most kinds.
type standard struct {
	base
	ProjectID   string   `json:"project_id"`
	TenantID    string   `json:"tenant_id"`
	Description string   `json:"description"`
	Tags        []string `json:"tags,omitzero"`
	Created     string   `json:"created_at"`
	Updated     string   `json:"updated_at"`
	Revision    int      `json:"revision_number"`
}

func (s *standard) attributes() *standard { return s }

type neutronEntity interface {
	entity
	attributes() *standard
}

// Extensions that Options can leave out.
const (
	trunkExtension      = "trunk"
	forwardingExtension = "floating-ip-port-forwarding"
	atomicRoutes        = "extraroute-atomic"
	tagExtension        = "standard-attr-tag"
	filterValidation    = "filter-validation"
)

func (c *Cloud) extensions() []string {
	aliases := []string{
		trunkExtension, forwardingExtension, atomicRoutes, tagExtension, filterValidation,
		"allowed-address-pairs", "binding", "expose-port-forwarding-in-fip", "external-net", "extraroute",
		"pagination", "port-security", "project-id", "rbac-policies", "revision-if-match", "router", "security-group",
		"standard-attr-description", "standard-attr-revisions", "standard-attr-timestamp", "trunk-details",
	}
	if c.options.NeutronLBaaS {
		aliases = append(aliases, "lbaasv2")
	}
	return slices.DeleteFunc(aliases, func(alias string) bool { return !c.hasExtension(alias) })
}

func (c *Cloud) hasExtension(alias string) bool {
	return !slices.Contains(c.options.WithoutExtensions, alias)
}

// neutronAPI returns the routes of an extension, or with "" those of the core.
func (c *Cloud) neutronAPI(extension string) api {
	a := c.api(Neutron, "/v2.0")
	a.absent = a.absent || !c.hasExtension(extension)
	return a
}

func (c *Cloud) neutronDialect() dialect {
	return dialect{
		adminSeesAll: true, fieldFilters: true, strict: c.hasExtension(filterValidation),
		staleMarker: http.StatusNotFound, envelope: linksEnvelope,
	}
}

func (c *Cloud) installNeutron() {
	a := c.neutronAPI("")
	describe := func(alias string) object { return object{"alias": alias, "name": alias, "links": []link{}} }
	a.on("GET /extensions", http.StatusOK, func(*call) (any, error) {
		var extensions []object
		for _, alias := range c.extensions() {
			extensions = append(extensions, describe(alias))
		}
		return object{"extensions": extensions}, nil
	})
	a.on("GET /extensions/{id}", http.StatusOK, func(r *call) (any, error) {
		if !slices.Contains(c.extensions(), r.id()) {
			return nil, notFound("Extension", r.id())
		}
		return object{"extension": describe(r.id())}, nil
	})
	c.installSecurityGroups(a)
	c.installPorts(a)
	c.installSubnets(a)
	c.installNetworks(a)
	c.installPools(a)
	c.installQoS(a)
	c.installRouters(a)
	c.installFloatingIPs(a)
	c.installTrunks(c.neutronAPI(trunkExtension))
}

// neutronKind is what differs between Neutron's kinds.
type neutronKind[T neutronEntity] struct {
	// blank returns the defaults that a request is decoded over.
	blank func() T
	// create checks and stores an item that already has its standard attributes.
	create func(*call, T) error
	// update applies the attributes that are the kind's own. It may be nil.
	update func(*call, T) error
	delete func(*call, T) error
}

func serveNeutron[T neutronEntity](a api, path string, t *table[T], kind neutronKind[T]) {
	c := a.cloud
	a.on("GET "+path, http.StatusOK, listing(c, c.neutronDialect(), t))
	a.on("GET "+path+"/{id}", http.StatusOK, t.show)
	a.on("POST "+path, http.StatusCreated, t.creating(func(r *call) (T, error) {
		item := kind.blank()
		if err := r.decode(t.one, item); err != nil {
			return item, err
		}
		s := item.attributes()
		if s.Tags != nil {
			return item, badRequest("Unrecognized attribute(s) 'tags'")
		}
		if len(s.Name) > 255 || len(s.Description) > 255 {
			return item, badRequest("Invalid input for name or description: exceeds maximum length of 255.")
		}
		project, err := r.ownerFor(cmp.Or(s.ProjectID, s.TenantID))
		if err != nil {
			return item, err
		}
		c.initStandard(s, project)
		return item, kind.create(r, item)
	}))
	a.on("PUT "+path+"/{id}", http.StatusOK, t.updating(func(r *call, item T) error {
		var patch struct{ Name, Description optional[string] }
		s := item.attributes()
		if err := cmp.Or(r.decode(t.one, &patch), s.checkRevision(r)); err != nil {
			return err
		}
		if kind.update != nil {
			if err := kind.update(r, item); err != nil {
				return err
			}
		}
		patch.Name.apply(&s.Name)
		patch.Description.apply(&s.Description)
		c.touch(s)
		return nil
	}))
	a.on("DELETE "+path+"/{id}", http.StatusNoContent, t.doing(func(r *call, item T) error {
		if err := item.attributes().checkRevision(r); err != nil {
			return err
		}
		return kind.delete(r, item)
	}))
	if c.hasExtension(tagExtension) {
		serveTags(a, path, t, 0, func(item T) *[]string { return &item.attributes().Tags }, func(item T) { c.touch(item.attributes()) })
	}
}

func (c *Cloud) initStandard(s *standard, project string) {
	s.init(project)
	s.ProjectID, s.TenantID, s.Created, s.Revision = project, project, c.timeline.stamp(zuluTime), 1
	s.Updated = s.Created
	if c.hasExtension(tagExtension) {
		s.Tags = []string{}
	}
}

func (c *Cloud) touch(s *standard) {
	s.Revision++
	s.Updated = c.timeline.stamp(zuluTime)
}

func (s *standard) checkRevision(r *call) error {
	if asked := r.request.Header.Get("If-Match"); asked != "" && asked != "revision_number="+strconv.Itoa(s.Revision) {
		return refuse(http.StatusPreconditionFailed, "RevisionNumberConstraintFailed",
			"Constrained to %s, but current revision is %d", asked, s.Revision)
	}
	return nil
}

// serveTags serves the tags of a kind, as Neutron and Nova do from a microversion on.
func serveTags[T entity](a api, path string, t *table[T], minor int, tagsOf func(T) *[]string, changed func(T)) {
	addTagFilters(t, func(item T) []string { return *tagsOf(item) })
	on := func(method, end string, status int, handle func(*call, T) (any, error)) {
		a.on(method+" "+path+"/{id}/tags"+end, status, since(minor, t.with(handle)))
	}
	set := func(item T, tags []string) {
		*tagsOf(item) = orEmpty(tags)
		changed(item)
	}
	has := func(r *call, item T) (any, error) {
		if tag := r.request.PathValue("tag"); !slices.Contains(*tagsOf(item), tag) {
			return nil, notFound("Tag", tag)
		}
		return nil, nil
	}
	on("GET", "", http.StatusOK, func(_ *call, item T) (any, error) { return object{"tags": *tagsOf(item)}, nil })
	on("GET", "/{tag}", http.StatusNoContent, has)
	on("PUT", "", http.StatusOK, func(r *call, item T) (any, error) {
		var tags []string
		if err := r.decode("tags", &tags); err != nil {
			return nil, err
		}
		set(item, tags)
		return json.RawMessage(r.body), nil
	})
	on("PUT", "/{tag}", http.StatusCreated, func(r *call, item T) (any, error) {
		set(item, including(*tagsOf(item), r.request.PathValue("tag")))
		return nil, nil
	})
	on("DELETE", "", http.StatusNoContent, func(_ *call, item T) (any, error) {
		set(item, nil)
		return nil, nil
	})
	on("DELETE", "/{tag}", http.StatusNoContent, func(r *call, item T) (any, error) {
		_, err := has(r, item)
		if err == nil {
			set(item, without(*tagsOf(item), r.request.PathValue("tag")))
		}
		return nil, err
	})
}
