package openstack

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
)

var servers = at(nova, "servers")

func init() {
	kinds[inventory.Server] = kind{list: listServers, poll: pollServers, verbs: verbs{
		inventory.Delete: deleteInBackground(under(servers).remove),
		inventory.Mark:   markInMetadata(servers),
	}}
}

// novaVersions are tried in turn. 2.69 shows the servers of a cell that is down,
// 2.47 a server's size, 2.26 its tags, and 2.9 its lock.
var novaVersions = []string{"2.69", "2.47", "2.26", "2.9", "2.1"}

// atBestVersion spends a request on finding the version only where the cloud is old.
func atBestVersion[T any](p *Project, read func(version string) (T, error)) (T, error) {
	for {
		refusals := p.novaRefusals.Load()
		result, err := read(novaVersions[refusals])
		if !hasStatus(err, http.StatusNotAcceptable) || int(refusals) == len(novaVersions)-1 {
			return result, err
		}
		p.novaRefusals.CompareAndSwap(refusals, refusals+1)
	}
}

type server struct {
	ID, Name, Description, Status string
	TenantID                      string `json:"tenant_id"`
	UserID                        string `json:"user_id"`
	KeyName                       string `json:"key_name"`
	Task                          string `json:"OS-EXT-STS:task_state"`
	RootDevice                    string `json:"OS-EXT-SRV-ATTR:root_device_name"` // shown to administrators
	Created                       timestamp
	Locked                        bool
	Tags                          []string
	Metadata                      map[string]string
	Image                         serverImage
	Flavor                        struct{ VCPUs, RAM int }
	Addresses                     map[string][]struct {
		Addr string
		Type string `json:"OS-EXT-IPS:type"`
	}
	Volumes []struct {
		ID                  string
		DeleteOnTermination bool `json:"delete_on_termination"`
	} `json:"os-extended-volumes:volumes_attached"`
	devices []device // of a shelved server
}

// serverImage is an object, or an empty string for a server that boots from a volume.
type serverImage reference

func (i *serverImage) UnmarshalJSON(text []byte) error {
	if text[0] != '{' {
		return nil
	}
	return json.Unmarshal(text, (*reference)(i))
}

func (s server) project() string { return s.TenantID }

func (s server) resource() *inventory.Resource {
	r := &inventory.Resource{
		Ref: ref(inventory.Server, s.ID), Name: s.Name, Description: s.Description, Status: s.Status, Created: s.Created.Time,
		Tags: s.Tags, Metadata: s.Metadata, Size: inventory.Size{Cores: s.Flavor.VCPUs, MemoryMB: s.Flavor.RAM},
	}
	switch {
	case s.Status == "DELETED":
		return nil
	case s.Task == "deleting", s.Task == "soft-deleting":
		r.Phase = inventory.Deleting
	case s.Status == "SOFT_DELETED":
		r.Phase = inventory.SoftDeleted
	case s.Locked:
		r.Phase = inventory.Locked
	case s.Status == "ERROR":
		r.Phase = inventory.Broken
	}
	return r
}

// whole refuses an answer that holds the stub of a server whose cell is down.
func whole(found []server, err error) ([]server, error) {
	for _, s := range found {
		if s.Status == "UNKNOWN" && s.Name == "" {
			return nil, fmt.Errorf("the compute service cannot reach the cell of server %s; try again when the cloud has recovered", s.ID)
		}
	}
	return found, err
}

func (p *Project) listServers(ctx context.Context, r request) ([]server, error) {
	return atBestVersion(p, func(version string) ([]server, error) { return list[server](ctx, p, r.version(version), "servers") })
}

// findServers asks for each server, which also finds those that lists hide.
func (p *Project) findServers(ctx context.Context, ids []string) ([]server, error) {
	return whole(gather(ctx, ids, func(ctx context.Context, id string) ([]server, error) {
		return atBestVersion(p, func(version string) ([]server, error) {
			return find[server](ctx, p, servers.below(id).version(version), "server")
		})
	}))
}

// servers returns the project's servers and any other that holds one of its ports
// or volumes. The list alone hides the soft-deleted, and on old clouds a cell that is down.
func (r *reading) servers() ([]server, error) {
	return once(r, "servers", func() ([]server, error) {
		if !r.has(nova) {
			return nil, nil
		}
		named := inBackground(r.serversInUse)
		// Any filter, even a limit, would hide the stubs of a cell that is down.
		listed, err := whole(r.listServers(r.ctx, servers.below("detail")))
		if err != nil {
			return nil, err
		}
		missing, err := named()
		if err != nil {
			return nil, err
		}
		listed = own(r.Project, listed)
		for _, s := range listed {
			delete(missing, s.ID)
		}
		hidden, err := r.findServers(r.ctx, slices.Sorted(maps.Keys(missing)))
		if err != nil {
			return nil, err
		}
		return r.withShelvedDevices(append(listed, hidden...))
	})
}

func (r *reading) serversInUse() (map[string]bool, error) {
	ownVolumes := inBackground(r.volumes)
	index, err := r.ports()
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, p := range index.all {
		if p.project() == r.id {
			named[p.server()] = true
		}
	}
	all, err := ownVolumes()
	for _, v := range all {
		for _, attachment := range v.Attachments {
			named[attachment.ServerID] = true
		}
	}
	delete(named, "")
	return named, err
}

func listServers(r *reading) ([]*inventory.Resource, error) {
	all, err := r.servers()
	if err != nil || len(all) == 0 {
		return nil, err
	}
	index, _ := r.ports() // both were read for the servers
	ownVolumes, _ := r.volumes()
	volumeByID := indexBy(ownVolumes, func(v volume) string { return v.ID })
	var listed []*inventory.Resource
	for _, s := range all {
		resource := s.resource()
		if resource == nil {
			continue
		}
		listed = append(listed, resource)
		resource.Foreign = s.TenantID != r.id
		s.addAddressesTo(resource, index.byDevice[s.ID])
		link(resource, inventory.Refers, inventory.Image, s.Image.ID)
		if s.KeyName != "" {
			link(resource, inventory.Refers, inventory.KeyPair, keyPairID(s.UserID, s.KeyName))
		}
		for _, attached := range s.Volumes {
			if !volumeByID[attached.ID].isAttachedTo(s.ID) { // otherwise the volume holds the link
				link(resource, s.relationTo(attached.ID, volumeByID), inventory.Volume, attached.ID)
			}
			if attached.DeleteOnTermination {
				linkFrom(resource, inventory.DiesWith, inventory.Volume, attached.ID)
			}
		}
	}
	return listed, nil
}

// addAddressesTo adds the fixed addresses. Ports know their subnets; Nova knows
// only what it last cached, which serves when no port is visible.
func (s server) addAddressesTo(r *inventory.Resource, bound []*port) {
	for _, p := range bound {
		p.addAddressesTo(r)
	}
	if len(bound) > 0 {
		return
	}
	for _, network := range slices.Sorted(maps.Keys(s.Addresses)) {
		for _, address := range s.Addresses[network] {
			if address.Type != "floating" {
				addAddress(r, address.Addr, "")
			}
		}
	}
}

func (s server) relationTo(volumeID string, volumeByID map[string]volume) inventory.Rel {
	if s.rootVolume(volumeByID) == volumeID {
		return inventory.BootsFrom
	}
	return inventory.Uses
}

// rootVolume returns the volume that the server boots from. Nova does not tell
// members which it is, and a wrong guess would cost data, so in doubt it is none.
func (s server) rootVolume(volumeByID map[string]volume) string {
	firstDisks := []string{"vda", "sda", "xvda", "hda"}
	if s.RootDevice != "" {
		firstDisks = []string{strings.TrimPrefix(s.RootDevice, "/dev/")}
	}
	var candidates []string
	for _, attached := range s.Volumes {
		v := volumeByID[attached.ID]
		// A server that was asked for with both an image and a boot volume, as kops does, shows the image.
		bootable := v.Bootable == "true" && (s.Image.ID == "" || s.Image.ID == v.Source.Image)
		if bootable && s.sees(v, firstDisks) {
			candidates = append(candidates, v.ID)
		}
	}
	if len(candidates) != 1 {
		return ""
	}
	return candidates[0]
}

// pollServers counts a server as gone only when Nova says so of that very server.
func pollServers(ctx context.Context, p *Project, polled []*inventory.Resource) ([]*inventory.Resource, error) {
	// The list of recent changes shows deleted and soft-deleted servers too, so it
	// usually settles all. A wrong clock only costs the requests that follow.
	recent := servers.below("detail").where("changes-since", time.Now().Add(-10*time.Minute).UTC().Format(time.RFC3339))
	unsettled := ids(polled)
	var seen []server
	for _, query := range []request{recent, servers.below("detail")} {
		if len(unsettled) <= 1 {
			break
		}
		found, err := p.listServers(ctx, query)
		if err != nil {
			return nil, err
		}
		byID := indexBy(found, func(s server) string { return s.ID })
		unsettled = slices.DeleteFunc(unsettled, func(id string) bool {
			s, listed := byID[id]
			if listed {
				seen = append(seen, s)
			}
			return listed
		})
	}
	rest, err := p.findServers(ctx, unsettled)
	return resources(whole(append(seen, rest...), err))
}
