package openstack

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

func init() {
	kinds[inventory.RecordSet] = kind{
		service: designate,
		list:    listRecordSets,
		poll:    oneOrMany(pollEach[recordSet](locateRecordSet, ""), pollByListing(listRecordSets)),
		verbs:   verbs{inventory.Delete: deleteInBackground(locator(locateRecordSet).remove)},
	}
}

type recordSet struct {
	standard
	ZoneID       string `json:"zone_id"`
	Type, Action string
	Records      []string
}

func (s recordSet) resource() *inventory.Resource {
	if s.Status == "DELETED" {
		return nil
	}
	r := s.as(inventory.RecordSet)
	r.Parent, r.Status = s.ZoneID, s.Type
	switch {
	case s.Status == "ERROR":
		r.Phase = inventory.Broken
	case s.Action == "DELETE":
		r.Phase = inventory.Deleting
	}
	if s.Type == "A" || s.Type == "AAAA" {
		for _, record := range s.Records {
			addAddress(r, record, "")
		}
	}
	if s.Type == "TXT" {
		r.Metadata = registryLabels(s.Records)
	}
	return r
}

// registryLabels reads the one record in which external-dns says whose a name is. Other text gives nothing.
func registryLabels(records []string) map[string]string {
	if len(records) != 1 {
		return nil
	}
	labels := map[string]string{}
	for pair := range strings.SplitSeq(strings.Trim(records[0], `"`), ",") {
		key, value, _ := strings.Cut(pair, "=")
		labels[key] = value
	}
	if labels["heritage"] != "external-dns" {
		return nil
	}
	return labels
}

func locateRecordSet(_ *Project, r *inventory.Resource) request {
	return at(designate, "zones", r.Parent, "recordsets", r.ID)
}

// listRecordSets reads all zones in one call, and leaves out what makes up a zone itself.
func listRecordSets(r *reading) ([]*inventory.Resource, error) {
	all, err := list[recordSet](r.ctx, r.Project, at(designate, "recordsets").where("limit", "max"), "recordsets")
	return resources(slices.DeleteFunc(own(r.Project, all), func(s recordSet) bool { return s.Type == "SOA" || s.Type == "NS" }), err)
}
