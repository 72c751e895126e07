package cloud

import (
	"net/http"
	"slices"
	"strings"
)

type dnsState struct {
	zones      *table[*zone]
	recordSets *table[*recordSet]
	zoneNames  map[string]bool
}

// dnsObject has what zones and record sets share.
type dnsObject struct {
	base
	ProjectID   string   `json:"project_id"`
	Description nullable `json:"description"`
	Type        string   `json:"type"`
	TTL         *int     `json:"ttl"`
	Status      string   `json:"status"`
	Action      string   `json:"action"`
	Created     string   `json:"created_at"`
}

type zone struct {
	dnsObject
	Email      string `json:"email"`
	recordSets []*recordSet
}

type recordSet struct {
	dnsObject
	ZoneID   string   `json:"zone_id"`
	ZoneName string   `json:"zone_name"`
	Records  []string `json:"records"`
	// managed sets are Designate's own.
	managed bool
}

var designateDialect = dialect{
	fieldFilters: true, strict: true, staleMarker: http.StatusBadRequest, defaultLimit: 20,
	envelope: func(reply object, many, next string) {
		links := object{}
		nextEnvelope(links, many, next)
		reply["links"] = links
	},
}

func (c *Cloud) installDesignate() {
	a := c.api(Designate, "/v2")
	c.zones = newTable[*zone]("Zone", "", "zones")
	c.recordSets = newTable[*recordSet]("RecordSet", "", "recordsets")
	c.zoneNames = map[string]bool{}
	a.on("GET /zones", http.StatusOK, listing(c, designateDialect, c.zones))
	a.on("GET /zones/{id}", http.StatusOK, c.zones.show)
	a.on("POST /zones", http.StatusAccepted, c.zones.creating(c.createZone))
	a.on("DELETE /zones/{id}", http.StatusAccepted, c.zones.updating(func(_ *call, z *zone) error {
		c.propagate(&z.dnsObject, "DELETE", func() {
			for _, set := range z.recordSets {
				c.recordSets.remove(set)
			}
			delete(c.zoneNames, z.Name)
			c.zones.remove(z)
		})
		return nil
	}))

	const path = " /zones/{id}/recordsets"
	a.on("GET /recordsets", http.StatusOK, listing(c, designateDialect, c.recordSets))
	a.on("GET"+path, http.StatusOK, c.zones.with(func(r *call, z *zone) (any, error) {
		return listItems(c, r, designateDialect, c.recordSets, z.recordSets)
	}))
	a.on("POST"+path, http.StatusAccepted, c.zones.with(c.createRecordSet))
	on := func(method string, status int, change func(*call, *zone, *recordSet) error) {
		a.on(method+path+"/{child}", status, c.zones.with(func(r *call, z *zone) (any, error) {
			set, err := c.recordSets.child(r, z.recordSets)
			switch {
			case err != nil || change == nil:
				return set, err
			case set.managed:
				return nil, badRequest("Managed records may not be changed")
			}
			return set, change(r, z, set)
		}))
	}
	on("GET", http.StatusOK, nil)
	on("PUT", http.StatusAccepted, func(r *call, _ *zone, set *recordSet) error {
		var patch struct{ Records optional[[]string] }
		if err := r.decode("", &patch); err != nil {
			return err
		}
		patch.Records.apply(&set.Records)
		c.propagate(&set.dnsObject, "UPDATE", func() {})
		return nil
	})
	on("DELETE", http.StatusAccepted, func(_ *call, z *zone, set *recordSet) error {
		c.propagate(&set.dnsObject, "DELETE", func() {
			z.recordSets = without(z.recordSets, set)
			c.recordSets.remove(set)
		})
		return nil
	})
}

// propagate holds an object PENDING while the name servers would learn of a change.
func (c *Cloud) propagate(o *dnsObject, action string, finish func()) {
	delay := c.timeline.timing.Create
	if action == "DELETE" {
		delay = c.timeline.timing.RecordSetDelete
	}
	o.Status = "PENDING"
	c.pend(o.ID, &o.Action, action, delay, func() {
		o.Status, o.Action = active, "NONE"
		finish()
	})
}

func (c *Cloud) initDNS(o *dnsObject, project string) {
	o.init(project)
	o.ProjectID, o.Created = project, c.timeline.stamp(microTime)
	c.propagate(o, "CREATE", func() {})
}

func (c *Cloud) createZone(r *call) (*zone, error) {
	z := &zone{dnsObject: dnsObject{Type: "PRIMARY"}}
	if err := r.decode("", z); err != nil {
		return nil, err
	}
	if !strings.HasSuffix(z.Name, ".") {
		return nil, badRequest("Provided object is not valid: a zone's name ends in a dot.")
	}
	if c.zoneNames[z.Name] {
		return nil, conflict("duplicate_zone", "Duplicate Zone")
	}
	c.initDNS(&z.dnsObject, r.project)
	c.zoneNames[z.Name] = true
	c.zones.put(z)
	for _, kind := range []string{"SOA", "NS"} {
		c.addRecordSet(z, &recordSet{dnsObject: dnsObject{base: base{Name: z.Name}, Type: kind}, Records: []string{"ns1.example.org."}, managed: true})
	}
	return z, nil
}

func (c *Cloud) createRecordSet(r *call, z *zone) (any, error) {
	set := &recordSet{}
	if err := r.decode("", set); err != nil {
		return nil, err
	}
	if !strings.HasSuffix("."+set.Name, "."+z.Name) {
		return nil, badRequest("RecordSet is not contained within it's parent zone")
	}
	if slices.ContainsFunc(z.recordSets, func(other *recordSet) bool { return other.Name == set.Name && other.Type == set.Type }) {
		return nil, conflict("duplicate_recordset", "Duplicate RecordSet")
	}
	c.addRecordSet(z, set)
	return set, nil
}

func (c *Cloud) addRecordSet(z *zone, set *recordSet) {
	c.initDNS(&set.dnsObject, z.project)
	set.ZoneID, set.ZoneName = z.ID, z.Name
	z.recordSets = append(z.recordSets, set)
	c.recordSets.put(set)
}
