package cloud

import (
	"cmp"
	"net/http"
	"slices"
)

type shareState struct {
	shares         *table[*share]
	shareSnapshots *table[*shareSnapshot]
	shareNetworks  *table[*shareNetwork]
}

type share struct {
	stored
	ProjectID string   `json:"project_id"`
	NetworkID nullable `json:"share_network_id"`
	snapshots int
}

type shareSnapshot struct {
	stored
	ProjectID string `json:"project_id"`
	ShareID   string `json:"share_id"`
}

type shareNetwork struct {
	stored
	ProjectID string `json:"project_id"`
	NetworkID string `json:"neutron_net_id"`
	SubnetID  string `json:"neutron_subnet_id"`
	// port is its share server's, which comes with the first share.
	port *port
}

func (c *Cloud) installManila() {
	a := c.api(Manila, "/v2/{project}")
	c.shares = newTable[*share]("Share", "share", "shares")
	c.shareSnapshots = newTable[*shareSnapshot]("Snapshot", "snapshot", "snapshots")
	c.shareNetworks = newTable[*shareNetwork]("Share network", "share_network", "share_networks")
	serveManila(a, "/shares", http.StatusOK, c.shares, c.createShare, c.deleteShare)
	serveManila(a, "/snapshots", http.StatusAccepted, c.shareSnapshots, c.createShareSnapshot, c.deleteShareSnapshot)
	serveManila(a, "/share-networks", http.StatusOK, c.shareNetworks, c.createShareNetwork, c.deleteShareNetwork)
}

func serveManila[T entity](a api, path string, created int, t *table[T], create func(*call) (T, error), remove func(*call, T) error) {
	a.on("GET "+path+"/detail", http.StatusOK, listing(a.cloud, dialect{newestFirst: true, byOffset: true}, t))
	a.on("GET "+path+"/{id}", http.StatusOK, t.show)
	a.on("POST "+path, created, t.creating(create))
	a.on("DELETE "+path+"/{id}", http.StatusAccepted, t.doing(remove))
}

func (c *Cloud) createShare(r *call) (*share, error) {
	s := &share{}
	if err := r.decode("share", s); err != nil {
		return nil, err
	}
	if s.NetworkID != "" {
		if err := c.startShareServer(r, string(s.NetworkID)); err != nil {
			return nil, err
		}
	}
	c.initStored(&s.stored, r.project)
	s.ProjectID = r.project
	c.shares.put(s)
	c.pendCreate(s.ID, &s.Status, creating, available)
	return s, nil
}

func (c *Cloud) startShareServer(r *call, shareNetworkID string) error {
	n, err := c.shareNetworks.findOwn(r.actor, shareNetworkID)
	if err != nil || n.port != nil {
		return err
	}
	s, err := c.subnets.find(r.actor, n.SubnetID)
	if err != nil {
		return err
	}
	n.port, err = c.newDevicePort(n.project, "", "manila:share", keystoneID(), s, "")
	return err
}

func (c *Cloud) deleteShare(_ *call, s *share) error {
	switch {
	case !slices.Contains([]string{available, "error", "inactive"}, s.Status):
		return refuse(http.StatusForbidden, "InvalidShare", "Invalid share: Share status must be one of ('available', 'error', 'inactive').")
	case s.snapshots > 0:
		return refuse(http.StatusForbidden, "InvalidShare", "Invalid share: Share still has %d dependent snapshots.", s.snapshots)
	}
	c.pend(s.ID, &s.Status, deleting, c.timeline.timing.VolumeDelete, func() { c.shares.remove(s) })
	return nil
}

func (c *Cloud) createShareSnapshot(r *call) (*shareSnapshot, error) {
	s := &shareSnapshot{}
	bad := r.decode("snapshot", s)
	of, err := c.shares.findOwn(r.actor, s.ShareID)
	if err := cmp.Or(bad, err); err != nil {
		return nil, err
	}
	c.initStored(&s.stored, r.project)
	s.ProjectID, s.Size = r.project, of.Size
	of.snapshots++
	c.shareSnapshots.put(s)
	c.pendCreate(s.ID, &s.Status, creating, available)
	return s, nil
}

func (c *Cloud) deleteShareSnapshot(_ *call, s *shareSnapshot) error {
	if s.Status != available && s.Status != "error" {
		return badRequest("Invalid share snapshot: Share Snapshot status must be one of ('available', 'error').")
	}
	c.pend(s.ID, &s.Status, deleting, c.timeline.timing.SnapshotDelete, func() {
		of, _ := c.shares.get(s.ShareID)
		of.snapshots--
		c.shareSnapshots.remove(s)
	})
	return nil
}

func (c *Cloud) createShareNetwork(r *call) (*shareNetwork, error) {
	n := &shareNetwork{}
	if err := r.decode("share_network", n); err != nil {
		return nil, err
	}
	c.initStored(&n.stored, r.project)
	n.ProjectID = r.project
	c.shareNetworks.put(n)
	return n, nil
}

// deleteShareNetwork answers before its share server's port has gone, as Manila does.
func (c *Cloud) deleteShareNetwork(_ *call, n *shareNetwork) error {
	if on := c.shares.where(n.project, func(s *share) bool { return string(s.NetworkID) == n.ID }); len(on) > 0 {
		return conflict("Conflict", "Can not delete share network %s, it has %d share(s).", n.ID, len(on))
	}
	c.shareNetworks.remove(n)
	if n.port != nil {
		c.timeline.after(c.timeline.timing.VolumeDelete, func() { c.removePort(n.port) })
	}
	return nil
}
