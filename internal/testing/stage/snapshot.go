package stage

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/snapshots"
	"github.com/gophercloud/gophercloud/v2/openstack/blockstorage/v3/volumes"
	"github.com/gophercloud/gophercloud/v2/openstack/compute/v2/servergroups"
	"github.com/gophercloud/gophercloud/v2/openstack/dns/v2/recordsets"

	"unmoor.dev/unmoor/inventory"
)

// State is everything in a project at one moment. Compare two with go-cmp.
type State map[inventory.Ref]Item

// Item is the fields of a thing that would show a change. Its slices are sorted, and nil when empty.
type Item struct {
	Name        string
	Description string
	// Status is kept only where it does not follow from the links.
	Status    string
	Tags      []string
	Metadata  map[string]string
	Addresses []string
	// Links is what it is attached to, points at, is inside or has as members.
	Links []inventory.Ref
	Rules []Rule
}

// Rule is a rule of a security group.
type Rule struct {
	ID     string
	Remote inventory.Ref // the group that it admits, if any
}

// census gathers a State from many readers at once.
type census struct {
	*Project
	mu    sync.Mutex
	state State
}

// Snapshot lists everything in the project. It shares no code with unmoor's own listing.
func (p *Project) Snapshot() State {
	c := &census{Project: p, state: State{}}
	readers := []func(){c.networks, c.ports, c.routers, c.floatingIPs, c.securityGroups, c.trunks, c.loadBalancers, c.policies}
	for api, read := range map[API]func(){
		Nova: c.compute, Cinder: c.storage, Glance: c.images, Designate: c.recordSets,
		Barbican: c.secrets, Heat: c.heatStacks, Magnum: c.magnumClusters,
		Manila: c.shares, Swift: c.containers, Keystone: c.credentials,
	} {
		if p.Has(api) {
			readers = append(readers, read)
		}
	}
	Together(readers...)
	return c.state
}

func (c *census) add(kind inventory.Kind, id string, item Item) {
	blank := func(s string) bool { return s == "" }
	item.Tags, item.Addresses = without(item.Tags, blank), without(item.Addresses, blank)
	item.Links = without(item.Links, func(r inventory.Ref) bool { return blank(r.ID) })
	slices.Sort(item.Tags)
	slices.Sort(item.Addresses)
	slices.SortFunc(item.Links, inventory.Ref.Compare)
	slices.SortFunc(item.Rules, func(a, b Rule) int { return strings.Compare(a.ID, b.ID) })
	if len(item.Metadata) == 0 {
		item.Metadata = nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.state[ref(kind, id)] = item
}

func refs(kind inventory.Kind, ids ...string) []inventory.Ref {
	all := make([]inventory.Ref, len(ids))
	for i, id := range ids {
		all[i] = ref(kind, id)
	}
	return all
}

func (c *census) compute() {
	type server struct {
		ID, Name, Status string
		Tags             []string
		Metadata         map[string]string
	}
	for _, s := range list[server](c.Project, Nova, "servers/detail", "servers") {
		c.add(inventory.Server, s.ID, Item{Name: s.Name, Status: s.Status, Tags: s.Tags, Metadata: s.Metadata})
	}
	for _, k := range list[struct{ KeyPair struct{ Name string } }](c.Project, Nova, "os-keypairs", "keypairs") {
		c.add(inventory.KeyPair, k.KeyPair.Name, Item{Name: k.KeyPair.Name})
	}
	// Server groups have no link to the next page.
	for offset := 0; ; {
		page := list[servergroups.ServerGroup](c.Project, Nova, fmt.Sprint("os-server-groups?offset=", offset), "server_groups")
		if len(page) == 0 {
			return
		}
		for _, g := range page {
			c.add(inventory.ServerGroup, g.ID, Item{Name: g.Name, Links: refs(inventory.Server, g.Members...)})
		}
		offset += len(page)
	}
}

func (c *census) storage() {
	for _, v := range list[volumes.Volume](c.Project, Cinder, "volumes/detail", "volumes") {
		item := Item{Name: v.Name, Description: v.Description, Metadata: v.Metadata}
		for _, attachment := range v.Attachments {
			item.Links = append(item.Links, ref(inventory.Server, attachment.ServerID))
		}
		if v.Status != "available" && v.Status != "in-use" {
			item.Status = v.Status
		}
		c.add(inventory.Volume, v.ID, item)
	}
	for _, s := range list[snapshots.Snapshot](c.Project, Cinder, "snapshots/detail", "snapshots") {
		c.add(inventory.Snapshot, s.ID, Item{Name: s.Name, Status: s.Status, Metadata: s.Metadata, Links: refs(inventory.Volume, s.VolumeID)})
	}
	for _, b := range list[stored](c.Project, Cinder, "backups/detail", "backups") {
		c.add(inventory.Backup, b.ID, b.item())
	}
}

func (c *census) images() {
	type image struct {
		ID, Name, Owner string
		Tags            []string
	}
	for _, i := range list[image](c.Project, Glance, "images", "images") {
		if i.Owner == c.ID {
			c.add(inventory.Image, i.ID, Item{Name: i.Name, Tags: i.Tags})
		}
	}
}

func (c *census) recordSets() {
	for _, zone := range list[struct{ ID string }](c.Project, Designate, "zones", "zones") {
		for _, set := range list[recordsets.RecordSet](c.Project, Designate, "zones/"+zone.ID+"/recordsets", "recordsets") {
			// A zone's SOA record changes with every other.
			if set.Type != "SOA" {
				c.add(inventory.RecordSet, set.ID, Item{Name: set.Name, Addresses: set.Records})
			}
		}
	}
}

func (c *census) secrets() {
	type secret struct {
		Name string
		Ref  string `json:"secret_ref"`
	}
	for _, s := range list[secret](c.Project, Barbican, "secrets?limit=100", "secrets") {
		c.add(inventory.Secret, path.Base(s.Ref), Item{Name: s.Name})
	}
}

func (c *census) heatStacks() {
	for _, s := range c.stacks() {
		c.add(inventory.Stack, s.ID, Item{Name: s.Name, Status: s.Status})
	}
}

func (c *census) magnumClusters() {
	for _, m := range list[struct{ UUID, Name, Status string }](c.Project, Magnum, "clusters", "clusters") {
		c.add(inventory.MagnumCluster, m.UUID, Item{Name: m.Name, Status: m.Status})
	}
}
