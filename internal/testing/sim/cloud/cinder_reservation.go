package cloud

import (
	"net/http"
)

const reserved = "reserved"

// reservation is an attachment that has no connection: a shelved server's, or one that was never completed.
type reservation struct {
	base
	Status   string `json:"status"`
	ServerID string `json:"instance"`
	VolumeID string `json:"volume_id"`
}

func (c *Cloud) installReservations(a api) {
	t := newTable[*reservation]("Volume attachment", "attachment", "attachments")
	c.reservations = t
	a.on("GET /attachments", http.StatusOK, since(27, listing(c, dialect{newestFirst: true, envelope: linksEnvelope}, t)))
	a.on("GET /attachments/{id}", http.StatusOK, since(27, t.show))
	a.on("POST /attachments", http.StatusOK, since(27, t.creating(func(r *call) (*reservation, error) {
		var asked struct {
			Volume string `json:"volume_uuid"`
			Server string `json:"instance_uuid"`
		}
		if err := r.decode("attachment", &asked); err != nil {
			return nil, err
		}
		v, err := c.volumes.findOwn(r.actor, asked.Volume)
		if err != nil {
			return nil, err
		}
		if v.Status != available {
			return nil, badRequest("Invalid volume: Volume %s status must be available to reserve, but the current status is %s.", v.ID, v.Status)
		}
		return c.reserve(v, asked.Server), nil
	})))
	a.on("DELETE /attachments/{id}", http.StatusOK, since(27, t.doing(func(_ *call, held *reservation) error {
		t.remove(held)
		if v, ok := c.volumes.get(held.VolumeID); ok {
			v.Status = available
		}
		return nil
	})))
}

func (c *Cloud) reserve(v *volume, serverID string) *reservation {
	held := &reservation{Status: reserved, ServerID: serverID, VolumeID: v.ID}
	held.init(v.project)
	c.reservations.put(held)
	v.Status = reserved
	return held
}

// shelve offloads at once. Nova goes on listing the volumes, and Cinder shows them as attached to nothing.
func (c *Cloud) shelve(s *server) {
	s.Status = "SHELVED_OFFLOADED"
	for _, one := range s.attachments {
		one.volume.Attachments = without(one.volume.Attachments, one)
		one.reservation = c.reserve(one.volume, s.ID)
	}
}
