package cloud

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/netip"
	"slices"
)

type bootRequest struct {
	Name, Description   string
	ImageRef, FlavorRef string
	KeyName             string `json:"key_name"`
	Metadata            metadata
	Tags                []string
	// Networks is a list of nics, or "none" or "auto".
	Networks json.RawMessage
	Groups   []struct{ Name string } `json:"security_groups"`
	Disks    []disk                  `json:"block_device_mapping_v2"`
}

type nic struct {
	Network string     `json:"uuid"`
	Port    string     `json:"port"`
	Address netip.Addr `json:"fixed_ip"`
}

type disk struct {
	Source              string      `json:"source_type"`
	Destination         string      `json:"destination_type"`
	UUID                string      `json:"uuid"`
	Size                json.Number `json:"volume_size"`
	BootIndex           json.Number `json:"boot_index"`
	DeleteOnTermination bool        `json:"delete_on_termination"`
}

func (c *Cloud) createServer(r *call) (any, error) {
	var asked bootRequest
	var hints struct {
		Hints struct{ Group string } `json:"os:scheduler_hints"`
	}
	if err := cmp.Or(r.decode("server", &asked), r.decode("", &hints)); err != nil {
		return nil, err
	}
	s, err := c.newServer(r, asked, hints.Hints.Group)
	if err == nil {
		if err = c.equip(r, s, asked); err != nil {
			c.removeServer(s)
		}
	}
	if statusOfError(err) == http.StatusNotFound {
		return nil, badRequest("%v", err)
	}
	if err != nil {
		return nil, err
	}
	if s.group != nil {
		s.group.Members = append(s.group.Members, s.ID)
	}
	c.servers.put(s)
	c.serversEver.put(s)
	c.pendCreate(s.ID, &s.Status, "BUILD", active)
	return object{"server": object{"id": s.ID, "links": []link{{"self", r.origin() + r.request.URL.Path + "/" + s.ID}}}}, nil
}

func (c *Cloud) newServer(r *call, asked bootRequest, groupID string) (s *server, err error) {
	switch {
	case asked.Name == "":
		return nil, badRequest("Invalid input for field/attribute name.")
	case asked.Tags != nil && r.minor < 52:
		return nil, badRequest("Additional properties are not allowed ('tags' was unexpected)")
	case asked.Networks == nil && r.minor >= 37:
		return nil, badRequest("'networks' is a required property")
	case asked.ImageRef == "" && !slices.ContainsFunc(asked.Disks, func(d disk) bool { return d.BootIndex == "0" }):
		return nil, badRequest("Missing imageRef attribute")
	case asked.KeyName != "" && c.keyPairs[r.user][asked.KeyName] == nil:
		return nil, badRequest("Invalid key_name provided.")
	}
	s = &server{
		user: r.user, image: asked.ImageRef, keyName: asked.KeyName, description: asked.Description,
		created: c.timeline.stamp(zuluTime), metadata: asked.Metadata.orEmpty(), tags: orEmpty(asked.Tags),
	}
	s.init(r.project)
	s.Name, s.updated = asked.Name, s.created
	if s.flavor, err = c.flavors.find(r.actor, asked.FlavorRef); err == nil && s.image != "" {
		_, err = c.images.find(r.actor, s.image)
	}
	if err == nil && groupID != "" {
		s.group, err = c.serverGroups.find(r.actor, groupID)
	}
	return s, err
}

// equip gives a server its ports and volumes.
func (c *Cloud) equip(r *call, s *server, asked bootRequest) error {
	var nics []nic
	if len(asked.Networks) > 0 && asked.Networks[0] == '[' {
		if err := parse(asked.Networks, &nics); err != nil {
			return err
		}
	}
	var groups []string
	for _, named := range asked.Groups {
		g, err := c.groups.findNamed(r.actor, named.Name)
		if err != nil {
			return err
		}
		groups = append(groups, g.ID)
	}
	for _, one := range nics {
		if _, err := c.plug(r, s, one, groups); err != nil {
			return err
		}
	}
	for _, d := range asked.Disks {
		if d.Destination == "local" {
			continue
		}
		if d.Source != "volume" {
			size, _ := d.Size.Int64()
			v := &volume{stored: stored{Size: int(max(size, 1))}}
			var image string
			if d.Source == "image" {
				image = d.UUID
			}
			c.addVolume(r.actor, v, image)
			d.UUID = v.ID
		}
		one, err := c.attach(r.actor, s, d.UUID, d.BootIndex == "0")
		if err != nil {
			return err
		}
		one.volume.Status, one.deleteOnTermination = inUse, d.DeleteOnTermination
	}
	return nil
}

// plug binds the user's port to a server, or makes one with these groups.
func (c *Cloud) plug(r *call, s *server, asked nic, groups []string) (p *port, err error) {
	if asked.Port != "" {
		if p, err = c.ports.find(r.actor, asked.Port); err != nil {
			return nil, err
		}
		if p.DeviceID != "" {
			return nil, conflict("PortInUse", "Port %s is still in use.", p.ID)
		}
	} else {
		p = blankPort()
		p.NetworkID, p.Groups = asked.Network, groups
		if asked.Address.IsValid() {
			p.FixedIPs = []fixedIP{{Address: asked.Address}}
		}
		c.initStandard(&p.standard, s.project)
		if err := c.createPort(r, p); err != nil {
			return nil, err
		}
		s.ownPorts = append(s.ownPorts, p)
	}
	p.bind(serverOwner, s.ID)
	s.ports = append(s.ports, p)
	return p, nil
}

// pluggedPorts leaves out those that were deleted or unbound behind Nova's back.
func (c *Cloud) pluggedPorts(s *server) []*port {
	return slices.DeleteFunc(slices.Clone(s.ports), func(p *port) bool {
		_, exists := c.ports.get(p.ID)
		return !exists || p.DeviceID != s.ID
	})
}

// unplug deletes a port that Nova made, unless a trunk holds it, and unbinds any other.
func (c *Cloud) unplug(s *server, p *port) {
	s.ports = without(s.ports, p)
	if slices.Contains(s.ownPorts, p) {
		_ = c.deletePort(nil, p) // Nova only logs a refusal.
		return
	}
	p.bind("", "")
	c.touch(&p.standard)
}

func (c *Cloud) serveInterfaces(a api) {
	const path = " /servers/{id}/os-interface"
	describe := func(p *port) object {
		return object{"port_id": p.ID, "net_id": p.NetworkID, "mac_addr": p.MAC, "port_state": p.Status, "fixed_ips": p.FixedIPs}
	}
	a.on("GET"+path, http.StatusOK, c.servers.with(func(_ *call, s *server) (any, error) {
		interfaces := []object{}
		for _, p := range c.pluggedPorts(s) {
			interfaces = append(interfaces, describe(p))
		}
		return object{"interfaceAttachments": interfaces}, nil
	}))
	a.on("POST"+path, http.StatusOK, c.servers.with(func(r *call, s *server) (any, error) {
		var asked struct {
			Port    string `json:"port_id"`
			Network string `json:"net_id"`
		}
		if err := cmp.Or(r.decode("interfaceAttachment", &asked), c.checkReady(r.actor, s)); err != nil {
			return nil, err
		}
		p, err := c.plug(r, s, nic{Network: asked.Network, Port: asked.Port}, nil)
		if err != nil {
			return nil, err
		}
		return object{"interfaceAttachment": describe(p)}, nil
	}))
	a.on("DELETE"+path+"/{child}", http.StatusAccepted, c.servers.doing(func(r *call, s *server) error {
		p, err := c.ports.child(r, c.pluggedPorts(s))
		if err = cmp.Or(err, c.checkReady(r.actor, s)); err == nil {
			c.unplug(s, p)
		}
		return err
	}))
}
