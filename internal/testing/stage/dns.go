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
	return b.recordSet(zone, name, "A", address)
}

// RegisteredRecord makes an A record as external-dns does, with both forms of the record that names its owner.
func (b Builder) RegisteredRecord(zone Zone, name, address, owner string) inventory.Ref {
	for _, prefix := range []string{"", "a-"} {
		b.recordSet(zone, prefix+name, "TXT", `"heritage=external-dns,external-dns/owner=`+owner+`,external-dns/resource=service/default/web"`)
	}
	return b.RecordSet(zone, name, address)
}

func (b Builder) recordSet(zone Zone, name, sort, value string) inventory.Ref {
	set, err := recordsets.Create(b.ctx, b.Client(Designate), string(zone), recordsets.CreateOpts{
		Name: name + ".", Type: sort, Records: []string{value},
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
