package stage

import (
	"github.com/gophercloud/gophercloud/v2/openstack/dns/v2/recordsets"
	"github.com/gophercloud/gophercloud/v2/openstack/dns/v2/zones"

	"unmoor.dev/unmoor/inventory"
)

// Zone is the ID of a DNS zone. Zones are nobody's, and always stay.
type Zone string

// Zone makes a zone. Its name, given without the final dot, must be new to the whole cloud.
func (p *Project) Zone(name string) Zone {
	zone, err := zones.Create(p.ctx, p.Client(Designate), zones.CreateOpts{Name: name + ".", Email: "hostmaster@example.com"}).Extract()
	if p.failed(err, "create zone", name) {
		return ""
	}
	return Zone(zone.ID)
}

// RecordSet makes an A record. Its name is given without the final dot.
func (b Builder) RecordSet(zone Zone, name, address string) inventory.Ref {
	set, err := recordsets.Create(b.ctx, b.Client(Designate), string(zone), recordsets.CreateOpts{
		Name: name + ".", Type: "A", Records: []string{address},
	}).Extract()
	if b.failed(err, "create record set", name) {
		return inventory.Ref{}
	}
	b.await("record set "+name, "ACTIVE", func() (string, error) {
		var live struct{ Status string }
		err := recordsets.Get(b.ctx, b.Client(Designate), string(zone), set.ID).ExtractInto(&live)
		return live.Status, err
	})
	return b.made(inventory.RecordSet, set.ID, set.Name)
}
