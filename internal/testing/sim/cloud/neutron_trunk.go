package cloud

import (
	"net/http"
	"slices"
)

type trunk struct {
	standard
	PortID       string    `json:"port_id"`
	Status       string    `json:"status"`
	AdminStateUp bool      `json:"admin_state_up"`
	Subports     []subport `json:"sub_ports"`
	parent       *port
}

type subport struct {
	PortID           string `json:"port_id"`
	SegmentationType string `json:"segmentation_type"`
	SegmentationID   int    `json:"segmentation_id"`
}

type trunkDetails struct {
	TrunkID  string    `json:"trunk_id"`
	Subports []subport `json:"sub_ports"`
}

func (c *Cloud) installTrunks(a api) {
	c.trunks = newTable[*trunk]("Trunk", "trunk", "trunks")
	serveNeutron(a, "/trunks", c.trunks, neutronKind[*trunk]{
		blank:  func() *trunk { return &trunk{Status: "DOWN", AdminStateUp: true} },
		create: c.createTrunk,
		delete: func(_ *call, t *trunk) error {
			_ = c.setSubports(c.operator, t, nil) // Releasing cannot fail.
			t.parent.trunk, t.parent.TrunkDetails = nil, nil
			c.trunks.remove(t)
			return nil
		},
	})
	change := func(combine func(has, asked []subport) []subport) handler {
		return c.trunks.with(func(r *call, t *trunk) (any, error) {
			var asked []subport
			if err := r.decode("sub_ports", &asked); err != nil {
				return nil, err
			}
			return t, c.setSubports(r.actor, t, combine(slices.Clone(t.Subports), asked))
		})
	}
	a.on("PUT /trunks/{id}/add_subports", http.StatusOK, change(func(has, asked []subport) []subport { return append(has, asked...) }))
	a.on("PUT /trunks/{id}/remove_subports", http.StatusOK, change(func(has, asked []subport) []subport {
		return slices.DeleteFunc(has, func(s subport) bool {
			return slices.ContainsFunc(asked, func(other subport) bool { return other.PortID == s.PortID })
		})
	}))
	a.on("GET /trunks/{id}/get_subports", http.StatusOK, c.trunks.with(func(_ *call, t *trunk) (any, error) {
		return object{"sub_ports": t.Subports}, nil
	}))
}

func (c *Cloud) createTrunk(r *call, t *trunk) error {
	parent, err := c.ports.findOwn(r.actor, t.PortID)
	if err != nil {
		return err
	}
	if parent.trunk != nil {
		return conflict("ParentPortInUse", "Port %s is currently in use and is not eligible for use as a parent port.", parent.ID)
	}
	asked := t.Subports
	t.parent, t.Subports = parent, nil
	if err := c.setSubports(r.actor, t, asked); err != nil {
		return err
	}
	parent.trunk = t
	c.trunks.put(t)
	return nil
}

func (c *Cloud) setSubports(who actor, t *trunk, subports []subport) error {
	for _, s := range subports {
		p, err := c.ports.findOwn(who, s.PortID)
		if err != nil {
			return err
		}
		if p == t.parent || (p.trunk != nil && p.trunk != t) {
			return conflict("TrunkPortInUse", "Port %s is in use by another trunk.", p.ID)
		}
	}
	link := func(to *trunk) {
		for _, s := range t.Subports {
			p, _ := c.ports.get(s.PortID)
			p.trunk = to
		}
	}
	link(nil)
	t.Subports = orEmpty(subports)
	link(t)
	t.parent.TrunkDetails = &trunkDetails{t.ID, t.Subports}
	return nil
}
