package cloud

import (
	"encoding/json"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

type computeState struct {
	servers *table[*server]
	// serversEver keeps deleted servers too, for changes-since.
	serversEver  *table[*server]
	serverGroups *table[*serverGroup]
	flavors      *table[*flavor]
	// keyPairs is keyed by user, then by name.
	keyPairs map[string]map[string]*keyPair
}

const softDeleted = "SOFT_DELETED"

type server struct {
	base
	Status string
	// task is OS-EXT-STS:task_state. A server keeps its status while it is deleted.
	task                  string
	user, image, keyName  string
	description           string
	created, updated      string
	flavor                *flavor
	metadata              metadata
	tags                  []string
	locked, lockedByAdmin bool
	group                 *serverGroup
	ports                 []*port
	// ownPorts are those that Nova made, and will delete.
	ownPorts    []*port
	attachments []*attachment
}

type serverJSON struct {
	ID           string                     `json:"id"`
	Name         string                     `json:"name"`
	Status       string                     `json:"status"`
	ProjectID    string                     `json:"tenant_id"`
	UserID       string                     `json:"user_id"`
	Created      string                     `json:"created"`
	Updated      string                     `json:"updated"`
	Metadata     metadata                   `json:"metadata"`
	Image        any                        `json:"image"`
	Flavor       object                     `json:"flavor"`
	KeyName      nullable                   `json:"key_name"`
	Addresses    map[string][]serverAddress `json:"addresses"`
	Groups       []object                   `json:"security_groups,omitempty"`
	Zone         string                     `json:"OS-EXT-AZ:availability_zone"`
	Task         nullable                   `json:"OS-EXT-STS:task_state"`
	VMState      string                     `json:"OS-EXT-STS:vm_state"`
	Volumes      []attachedVolume           `json:"os-extended-volumes:volumes_attached"`
	Locked       *bool                      `json:"locked,omitempty"`
	Description  *nullable                  `json:"description,omitempty"`
	Tags         []string                   `json:"tags,omitzero"`
	ServerGroups []string                   `json:"server_groups,omitzero"`
}

type serverAddress struct {
	Version int    `json:"version"`
	Address string `json:"addr"`
	Type    string `json:"OS-EXT-IPS:type"`
	MAC     string `json:"OS-EXT-IPS-MAC:mac_addr"`
}

type attachedVolume struct {
	ID                  string `json:"id"`
	DeleteOnTermination *bool  `json:"delete_on_termination,omitempty"`
}

func (c *Cloud) installNova() {
	a := c.api(Nova, "/v2.1")
	t := newTable[*server]("Instance", "server", "servers")
	c.servers = t
	t.render = c.describeServer
	t.filters["name"] = func(s *server, pattern string) bool {
		matched, _ := regexp.MatchString(pattern, s.Name)
		return matched
	}
	t.filters["status"] = func(s *server, status string) bool { return strings.EqualFold(s.Status, status) }
	t.filters["changes-since"] = func(s *server, text string) bool {
		since, err := time.Parse(time.RFC3339, text)
		return err != nil || s.updated >= since.UTC().Format(zuluTime)
	}
	c.serversEver = newTable[*server](t.noun, t.one, t.many)
	c.serversEver.render, c.serversEver.filters = t.render, t.filters
	a.on("GET /servers", http.StatusOK, summarised("servers", c.listServers, "id", "name"))
	a.on("GET /servers/detail", http.StatusOK, c.listServers)
	a.on("GET /servers/{id}", http.StatusOK, t.with(func(r *call, s *server) (any, error) {
		if c.inDownCell(s) && r.minor < 69 {
			return nil, errCellDown
		}
		return t.reply(r, s), nil
	}))
	a.on("POST /servers", http.StatusAccepted, c.createServer)
	a.on("PUT /servers/{id}", http.StatusOK, t.updating(func(r *call, s *server) error {
		var patch struct{ Name, Description optional[string] }
		err := r.decode("server", &patch)
		patch.Name.apply(&s.Name)
		patch.Description.apply(&s.description)
		return err
	}))
	a.on("DELETE /servers/{id}", http.StatusNoContent, t.doing(func(r *call, s *server) error {
		return c.deleteServer(r.actor, s, c.options.SoftDelete)
	}))
	a.on("POST /servers/{id}/action", http.StatusAccepted, t.doing(c.actOnServer))
	serveTags(a, "/servers", t, 26, func(s *server) *[]string { return &s.tags }, func(*server) {})
	serveMetadata(a, "/servers", t, func(s *server) metadata { return s.metadata }, func(r *call, s *server) error {
		return c.checkReady(r.actor, s)
	})
	c.serveAttachments(a)
	c.serveInterfaces(a)
	c.installServerGroups(a)
	c.installKeyPairs(a)
	c.installFlavors(a)
}

var errCellDown = refuse(http.StatusInternalServerError, "NovaException", "Unexpected API Error: the cell did not respond.")

func (c *Cloud) inDownCell(s *server) bool { return slices.Contains(c.faults.DownCell, s.ID) }

// ignoredServerFilters are valid, and select nothing here. Nova too drops the
// ones that a member may not use.
var ignoredServerFilters = []string{"project_id", "tenant_id", "user_id", "uuid", "deleted", "host", "image", "flavor", "ip", "changes-before"}

func (c *Cloud) listServers(r *call) (any, error) {
	unfiltered := len(r.query) == 0
	for key := range r.query {
		if r.minor >= 75 && c.servers.filters[key] == nil && !slices.Contains(controls, key) && !slices.Contains(ignoredServerFilters, key) {
			return nil, badRequest("Invalid input for query parameters %s. Additional properties are not allowed.", key)
		}
	}
	if r.minor < 26 {
		maps.DeleteFunc(r.query, func(key string, _ []string) bool { return strings.Contains(key, "tags") })
	}
	t, showSoftDeleted := c.servers, strings.EqualFold(r.query.Get("status"), softDeleted)
	if r.query.Has("changes-since") && !c.faults.IgnoreFilters {
		t, showSoftDeleted = c.serversEver, true
	}
	d := dialect{newestFirst: true, envelope: linksEnvelope}
	reply, err := list(c, r, d, t, func(s *server) bool {
		return (s.Status != softDeleted || showSoftDeleted) && !c.inDownCell(s)
	})
	if err == nil && unfiltered && r.minor >= 69 && len(c.faults.DownCell) > 0 {
		var stubs []any
		for _, s := range c.servers.where(r.project, c.inDownCell) {
			stubs = append(stubs, c.describeServer(r, s))
		}
		reply["servers"] = append(orEmpty(stubs), reply["servers"].([]any)...)
	}
	return reply, err
}

func (c *Cloud) describeServer(r *call, s *server) any {
	if c.inDownCell(s) {
		return object{"id": s.ID, "status": "UNKNOWN", "tenant_id": s.project, "created": s.created}
	}
	states := map[string]string{active: "active", "BUILD": "building", "SHUTOFF": "stopped", softDeleted: "soft-delete", failed: "error", "DELETED": "deleted", "SHELVED_OFFLOADED": "shelved_offloaded"}
	view := &serverJSON{
		ID: s.ID, Name: s.Name, Status: s.Status, ProjectID: s.project, UserID: s.user, Created: s.created, Updated: s.updated,
		Metadata: s.metadata, Image: "", Flavor: object{"id": s.flavor.ID}, KeyName: nullable(s.keyName),
		Addresses: map[string][]serverAddress{}, Zone: "nova", Task: nullable(s.task), VMState: states[s.Status],
		Volumes: make([]attachedVolume, len(s.attachments)),
	}
	if s.image != "" {
		view.Image = object{"id": s.image}
	}
	for _, p := range c.pluggedPorts(s) {
		view.Addresses[p.network.Name] = append(view.Addresses[p.network.Name], addressesOf(p)...)
		for _, id := range p.Groups {
			g, _ := c.groups.get(id)
			view.Groups = append(view.Groups, object{"name": g.Name})
		}
	}
	for i, one := range s.attachments {
		view.Volumes[i].ID = one.VolumeID
		if r.minor >= 3 {
			view.Volumes[i].DeleteOnTermination = &one.deleteOnTermination
		}
	}
	if r.minor >= 9 {
		view.Locked = &s.locked
	}
	if r.minor >= 19 {
		view.Description = (*nullable)(&s.description)
	}
	if r.minor >= 26 {
		view.Tags = s.tags
	}
	if r.minor >= 47 {
		view.Flavor = object{"original_name": s.flavor.Name, "vcpus": s.flavor.VCPUs, "ram": s.flavor.RAM, "disk": s.flavor.Disk}
	}
	// Nova names the group only when asked for one server.
	if r.minor >= 71 && r.id() != "" {
		view.ServerGroups = []string{}
		if s.group != nil {
			view.ServerGroups = []string{s.group.ID}
		}
	}
	return view
}

func addressesOf(p *port) []serverAddress {
	var addresses []serverAddress
	for _, ip := range p.FixedIPs {
		version := 6
		if ip.Address.Is4() {
			version = 4
		}
		addresses = append(addresses, serverAddress{version, ip.Address.String(), "fixed", p.MAC})
	}
	for _, f := range p.floatingIPs {
		addresses = append(addresses, serverAddress{4, f.Address, "floating", p.MAC})
	}
	return addresses
}

// checkUnlocked also refuses a server that Nova cannot reach.
func (c *Cloud) checkUnlocked(who actor, s *server) error {
	if c.inDownCell(s) {
		return errCellDown
	}
	if s.locked && !who.admin {
		return conflict("InstanceIsLocked", "Instance %s is locked", s.ID)
	}
	return nil
}

// checkReady refuses a change to a server that is locked, building or leaving.
func (c *Cloud) checkReady(who actor, s *server) error {
	if (s.Status != active && s.Status != "SHUTOFF") || s.task != "" {
		return conflict("InstanceInvalidState", "Cannot change instance %s while it is in status %s %s", s.ID, s.Status, s.task)
	}
	return c.checkUnlocked(who, s)
}

func (c *Cloud) actOnServer(r *call, s *server) error {
	var actions map[string]json.RawMessage
	if err := r.decode("", &actions); err != nil {
		return err
	}
	action := strings.Join(slices.Collect(maps.Keys(actions)), ",")
	switch action {
	case "lock":
		s.locked, s.lockedByAdmin = true, s.lockedByAdmin || s.project != r.project
	case "unlock":
		if s.lockedByAdmin && !r.admin {
			return forbidden()
		}
		s.locked, s.lockedByAdmin = false, false
	case "forceDelete":
		return c.deleteServer(r.actor, s, false)
	case "restore":
		if s.Status != softDeleted {
			return conflict("InstanceInvalidState", "Cannot 'restore' instance %s while it is in status %s", s.ID, s.Status)
		}
		s.Status = active
	case "shelve":
		if err := c.checkReady(r.actor, s); err != nil {
			return err
		}
		c.shelve(s)
	case "os-stop", "os-start":
		if err := c.checkReady(r.actor, s); err != nil {
			return err
		}
		s.Status = map[string]string{"os-stop": "SHUTOFF", "os-start": active}[action]
	default:
		return badRequest("There is no such action: %s", action)
	}
	return nil
}

func (c *Cloud) deleteServer(who actor, s *server, soft bool) error {
	if err := c.checkUnlocked(who, s); err != nil {
		return err
	}
	s.updated = c.timeline.stamp(zuluTime)
	switch {
	case s.task == deleting, soft && s.Status == softDeleted:
	case soft && s.Status != "BUILD":
		c.pend(s.ID, &s.task, "soft-deleting", c.timeline.timing.ServerDelete, func() { s.Status, s.task = softDeleted, "" })
	default:
		c.pend(s.ID, &s.task, deleting, c.timeline.timing.ServerDelete, func() {
			if c.deleteFails(s.ID) {
				s.Status, s.task = failed, ""
				return
			}
			c.removeServer(s)
		})
	}
	return nil
}

func (c *Cloud) removeServer(s *server) {
	for _, p := range c.pluggedPorts(s) {
		c.unplug(s, p)
	}
	for _, one := range s.attachments {
		c.detach(one)
		if one.deleteOnTermination && !slices.Contains(c.faults.SurvivingVolumes, one.VolumeID) {
			// Nova only logs a refusal, such as that of a volume with snapshots.
			_ = c.startVolumeDelete(one.volume, false, false)
		}
	}
	if s.group != nil {
		s.group.Members = without(s.group.Members, s.ID)
	}
	s.Status, s.task, s.updated = "DELETED", "", c.timeline.stamp(zuluTime)
	c.servers.remove(s)
}
