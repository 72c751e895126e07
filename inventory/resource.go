package inventory

import (
	"net/netip"
	"slices"
	"time"
)

// Ref identifies a resource across all clouds and hubs. ID is the service's own
// ID, or a Kubernetes object's UID.
type Ref struct {
	Kind Kind   `json:"kind"`
	ID   string `json:"id"`
}

// Resource is one thing that exists, as a listing saw it. It never changes once listed.
type Resource struct {
	Ref
	Name        string
	Description string
	Created     time.Time // zero where the service does not say
	Phase       Phase
	// Status is the service's own word for the state, with its reason, for people to read.
	Status string
	Tags   []string
	// Metadata is Nova's or Cinder's metadata, or a Kubernetes object's labels.
	Metadata  map[string]string
	Addresses []Address
	Links     []Link
	Size      Size
	// Parent is the ID under which the service files it: a member's pool, a
	// route's router, a record set's zone, a backup's volume.
	Parent string
	// Device is the device_id of a port, which is empty when the port is unbound, or the server that an attachment names.
	Device string
	// Range is a subnet's addresses.
	Range netip.Prefix
	// NextHops is a subnet's gateway and the next hops of its host routes.
	NextHops []netip.Addr
	// Foreign marks what belongs to another project but touches this one. It is never written to.
	Foreign bool
	// Residual marks a port that a load balancers' provider made, and that none of them owns.
	Residual bool
	// Shallow marks a resource whose contents cost a further request that has not been made.
	Shallow bool

	Object *ObjectDetail // on Kubernetes objects
	Magnum *MagnumDetail // on Magnum clusters and node groups
	Etcd   *EtcdDetail   // on etcd members
}

// HasTag reports whether the resource carries exactly that tag.
func (r *Resource) HasTag(tag string) bool { return slices.Contains(r.Tags, tag) }

// Label is the name to show to people: the name, or else an address, or else the ID.
func (r *Resource) Label() string {
	switch {
	case r.Object != nil && r.Object.Namespace != "":
		return r.Object.Namespace + "/" + r.Name
	case r.Name != "":
		return r.Name
	case len(r.Addresses) > 0:
		return r.Addresses[0].IP.String()
	}
	return r.ID
}

// Phase is a resource's state, as far as it matters for deleting it.
type Phase string

// The phases.
const (
	Ready       Phase = ""
	Busy        Phase = "busy"     // a change is under way, and a delete would be refused until it ends
	Deleting    Phase = "deleting" // a delete was accepted and has not finished
	Broken      Phase = "broken"   // in an error state, or a delete failed; it may be deleted again
	Locked      Phase = "locked"   // a person must unlock it first
	SoftDeleted Phase = "soft-deleted"
	SignedIn    Phase = "signed-in" // the credential that unmoor itself uses
)

// Address is an IP address and, where it is known, the ID of its subnet.
type Address struct {
	IP     netip.Addr `json:"ip"`
	Subnet string     `json:"subnet,omitempty"`
}

// Size is what a resource takes from the quota.
type Size struct {
	Cores     int `json:"cores,omitempty"`
	MemoryMB  int `json:"memoryMB,omitempty"`
	StorageGB int `json:"storageGB,omitempty"`
}

// Link ties a resource to another, which need not have been listed.
type Link struct {
	Rel Rel `json:"rel"`
	Ref
	// Inbound turns the link round: the other resource is the subject of Rel.
	Inbound bool `json:"inbound,omitempty"`
}

// Rel is what a link means. With subject A and object B:
type Rel string

const (
	// Uses: B stays while A does, and can be deleted only after A.
	Uses Rel = "uses"
	// BootsFrom is Uses, from a server to its root volume.
	BootsFrom Rel = "boots-from"
	// Refers: B stays while A does, but they can be deleted in any order.
	Refers Rel = "refers"
	// PartOf: deleting B deletes A.
	PartOf Rel = "part-of"
	// DiesWith: deleting B tries to delete A, and may fail in silence. The verb Spare undoes it.
	DiesWith Rel = "dies-with"
	// PointsAt: A sends traffic to B. Deleting B leaves A detached.
	PointsAt Rel = "points-at"
	// Made: A created B, and A's own delete removes B.
	Made Rel = "made"
	// Retains: A lists B, but A's own delete leaves B alone.
	Retains Rel = "retains"
)

// MagnumDetail is what Magnum says of a cluster or node group.
type MagnumDetail struct {
	// StackID is a Heat stack's ID or, with the Cluster API driver, a Cluster's name.
	StackID   string
	Role      string // of a node group: master, worker, or a user's word
	NodeCount int
	MinNodes  int
}

// EtcdDetail is what etcd says of a member. The hosts of its peer URLs that are
// IP addresses are the resource's Addresses.
type EtcdDetail struct {
	PeerHosts []string
	Learner   bool
	Leader    bool
	Started   bool
	Healthy   bool
}

// Plus returns the sum of both.
func (s Size) Plus(other Size) Size {
	return Size{Cores: s.Cores + other.Cores, MemoryMB: s.MemoryMB + other.MemoryMB, StorageGB: s.StorageGB + other.StorageGB}
}
