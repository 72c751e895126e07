package stage

import (
	"net/url"
	"strings"

	"github.com/gophercloud/gophercloud/v2/openstack/objectstorage/v1/containers"
	"github.com/gophercloud/gophercloud/v2/openstack/objectstorage/v1/objects"

	"unmoor.dev/unmoor/inventory"
)

// Container makes a Swift container with small objects of those names.
func (b Builder) Container(label Label, names ...string) inventory.Ref {
	client := b.Client(Swift)
	b.failed(containers.Create(b.ctx, client, label.Name, containers.CreateOpts{Metadata: label.Metadata}).Err, "create container", label.Name)
	for _, name := range names {
		b.failed(objects.Create(b.ctx, client, label.Name, name, objects.CreateOpts{Content: strings.NewReader(name)}).Err, "create object", name)
	}
	return b.made(inventory.Container, b.ID+"/"+label.Name, label.Name)
}

// containers gives each container's objects as its addresses.
func (c *census) containers() {
	for _, name := range c.namesInSwift("") {
		c.add(inventory.Container, c.ID+"/"+name, Item{Name: name, Addresses: c.namesInSwift(name)})
	}
}

func (c *census) namesInSwift(container string) (names []string) {
	client := c.Client(Swift)
	for marker := ""; ; marker = names[len(names)-1] {
		var page []struct{ Name string }
		_, err := client.Get(c.ctx, client.ServiceURL(url.PathEscape(container))+"?format=json&marker="+url.QueryEscape(marker), &page, nil)
		if c.failed(err, "list container", container) || len(page) == 0 {
			return names
		}
		for _, item := range page {
			names = append(names, item.Name)
		}
	}
}
