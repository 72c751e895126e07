package openstack

import (
	"net/http"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

var attachments = at(cinder, "attachments").version("3.27")

func init() {
	kinds[inventory.Attachment] = kind{
		service: cinder,
		list:    listForgottenAttachments,
		poll:    pollEach[attachmentRecord](under(attachments), "attachment"),
		verbs:   verbs{inventory.Delete: deleteNow(under(attachments))},
	}
}

// attachmentRecord is an attachment in any state. A volume shows only those that are complete.
type attachmentRecord struct {
	ID, Status string
	ServerID   string `json:"instance"`
	VolumeID   string `json:"volume_id"`
}

func (a attachmentRecord) resource() *inventory.Resource {
	r := &inventory.Resource{Ref: ref(inventory.Attachment, a.ID), Status: a.Status, Parent: a.VolumeID, Device: a.ServerID}
	link(r, inventory.Uses, inventory.Volume, a.VolumeID)
	linkFrom(r, inventory.Uses, inventory.Server, a.ServerID)
	return r
}

// listForgottenAttachments lists those that Nova does not know of, and so will never end.
// It asks Cinder only when a volume looks held by one.
func listForgottenAttachments(r *reading) ([]*inventory.Resource, error) {
	listedServers, err := r.servers()
	if err != nil || !r.has(nova) {
		return nil, err
	}
	type pair struct{ server, volume string }
	known := map[pair]bool{}
	for _, s := range listedServers {
		for _, attached := range s.Volumes {
			known[pair{s.ID, attached.ID}] = true
		}
	}
	ownVolumes, _ := r.volumes() // They were read for the servers.
	held := map[string]bool{}
	for _, v := range ownVolumes {
		if slices.Contains([]string{"reserved", "attaching", "detaching"}, v.Status) ||
			slices.ContainsFunc(v.Attachments, func(a attachment) bool { return !known[pair{a.ServerID, v.ID}] }) {
			held[v.ID] = true
		}
	}
	if len(held) == 0 {
		return nil, nil
	}
	all, err := listOptional[attachmentRecord](r.ctx, r.Project, attachments, "attachments")
	if hasStatus(err, http.StatusNotAcceptable) { // It is too old to have them.
		return nil, nil
	}
	return resources(slices.DeleteFunc(all, func(a attachmentRecord) bool { return !held[a.VolumeID] || known[pair{a.ServerID, a.VolumeID}] }), err)
}
