package cloud

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/google/uuid"
)

const rootDevice = "/dev/sda"

type attachmentRequest struct {
	VolumeID            string
	DeleteOnTermination optional[bool] `json:"delete_on_termination"`
}

func (one *attachment) forNova(r *call) object {
	view := object{"id": one.VolumeID, "volumeId": one.VolumeID, "serverId": one.ServerID, "device": one.Device}
	if r.minor >= 79 {
		view["delete_on_termination"] = one.deleteOnTermination
	}
	return view
}

func (c *Cloud) serveAttachments(a api) {
	const path = " /servers/{id}/os-volume_attachments"
	a.on("GET"+path, http.StatusOK, c.servers.with(func(r *call, s *server) (any, error) {
		views := []object{}
		for _, one := range s.attachments {
			views = append(views, one.forNova(r))
		}
		return object{"volumeAttachments": views}, nil
	}))
	a.on("POST"+path, http.StatusOK, c.servers.with(func(r *call, s *server) (any, error) {
		asked, err := decodeAttachment(r, 79)
		if err := cmp.Or(err, c.checkReady(r.actor, s)); err != nil {
			return nil, err
		}
		one, err := c.attach(r.actor, s, asked.VolumeID, false)
		if err != nil {
			return nil, err
		}
		one.deleteOnTermination = asked.DeleteOnTermination.value
		c.pendCreate(one.VolumeID, &one.volume.Status, "attaching", inUse)
		return object{"volumeAttachment": one.forNova(r)}, nil
	}))
	on := func(method string, status int, handle func(*call, *attachment) (any, error)) {
		a.on(method+path+"/{child}", status, c.servers.with(func(r *call, s *server) (any, error) {
			id := r.request.PathValue("child")
			i := slices.IndexFunc(s.attachments, func(one *attachment) bool { return one.VolumeID == id })
			if i < 0 {
				return nil, notFound("Volume attachment", id)
			}
			return handle(r, s.attachments[i])
		}))
	}
	on("GET", http.StatusOK, func(r *call, one *attachment) (any, error) { return object{"volumeAttachment": one.forNova(r)}, nil })
	on("PUT", http.StatusAccepted, func(r *call, one *attachment) (any, error) {
		asked, err := decodeAttachment(r, 85)
		if err != nil {
			return nil, err
		}
		// Anything else is a swap, which is for Cinder to ask.
		if r.minor < 85 || asked.VolumeID != one.VolumeID {
			return nil, forbidden()
		}
		asked.DeleteOnTermination.apply(&one.deleteOnTermination)
		return nil, nil
	})
	on("DELETE", http.StatusAccepted, func(r *call, one *attachment) (any, error) { return nil, c.startDetach(r.actor, one) })
}

// decodeAttachment accepts delete_on_termination from a microversion on.
func decodeAttachment(r *call, minor int) (asked attachmentRequest, err error) {
	err = r.decode("volumeAttachment", &asked)
	if err == nil && asked.DeleteOnTermination.given && r.minor < minor {
		err = badRequest("Additional properties are not allowed ('delete_on_termination' was unexpected)")
	}
	return asked, err
}

// attach links a volume to a server, and leaves its status to the caller.
func (c *Cloud) attach(who actor, s *server, volumeID string, root bool) (*attachment, error) {
	v, err := c.volumes.find(who, volumeID)
	if err != nil {
		return nil, err
	}
	if v.Status != available && (v.Status != inUse || !v.Multiattach) {
		return nil, badRequest("Invalid volume: Volume %s status must be available, but is %s.", v.ID, v.Status)
	}
	one := &attachment{
		ID: v.ID, AttachmentID: uuid.NewString(), VolumeID: v.ID, ServerID: s.ID, Device: rootDevice,
		Attached: c.timeline.stamp(microTime), volume: v, server: s,
	}
	for letter := 'b'; !root; letter++ {
		one.Device = "/dev/sd" + string(letter)
		if !slices.ContainsFunc(s.attachments, func(other *attachment) bool { return other.Device == one.Device }) {
			break
		}
	}
	s.attachments, v.Attachments = append(s.attachments, one), append(v.Attachments, one)
	return one, nil
}

func (c *Cloud) startDetach(who actor, one *attachment) error {
	if err := c.checkReady(who, one.server); err != nil {
		return err
	}
	if one.Device == rootDevice {
		return badRequest("Cannot detach a root device volume")
	}
	if one.volume.Status != inUse {
		return badRequest("Invalid volume: Unable to detach volume. Volume status must be 'in-use'.")
	}
	c.pend(one.VolumeID, &one.volume.Status, "detaching", c.timeline.timing.VolumeDetach, func() { c.detach(one) })
	return nil
}

func (c *Cloud) detach(one *attachment) {
	v := one.volume
	if one.reservation != nil {
		c.reservations.remove(one.reservation)
	}
	one.server.attachments, v.Attachments = without(one.server.attachments, one), without(v.Attachments, one)
	v.Status, v.Updated = available, c.timeline.stamp(microTime)
	if len(v.Attachments) > 0 {
		v.Status = inUse
	}
}
