package inventory

import "time"

// ObjectDetail is what is particular to a Kubernetes object. Each of its owner
// references is a Made link from the owner.
type ObjectDetail struct {
	Group, Version, Resource string
	Kind                     string // as Kubernetes spells it
	Namespace                string
	ResourceVersion          string
	Annotations              map[string]string
	Finalizers               []string
	DeletedAt                time.Time // zero until a delete was accepted

	Cluster *ManagedClusterDetail // on a ManagedCluster
	CAPI    *CAPIDetail           // on Cluster API's objects
}

// ManagedClusterDetail is what the hub knows of a cluster's agent.
type ManagedClusterDetail struct {
	Available bool
	// Since is when Available last changed, or zero.
	Since time.Time
	// LeasePeriod is how often the agent reports. The hub calls it unavailable after five.
	LeasePeriod time.Duration
	Tainted     bool // carries unmoor's taint
	IsHub       bool // it is the hub itself
	// APIHosts is the names and addresses under which the hub knows its API server.
	APIHosts []string
}

// DefaultLeasePeriod is that of a ManagedCluster that sets none.
const DefaultLeasePeriod = time.Minute

// Cordoned is the Status of a Node that unmoor has cordoned, and nobody else.
const Cordoned = "cordoned"

// CAPIDetail is what a Cluster API object says of itself.
type CAPIDetail struct {
	Paused bool
	// SelfHosted marks a Cluster whose machines run the API server that holds it.
	SelfHosted bool
	// Topology marks a Cluster whose replica counts come from spec.topology.
	Topology bool
	// MissingSecret names the credentials Secret that an infrastructure cluster
	// refers to, when it does not exist.
	MissingSecret string
	// ServerID is the OpenStack server behind a Machine, from its provider ID.
	ServerID string
	// Replicas is the wanted count of an object that scales, and nil on others.
	Replicas *int
	// Autoscaled marks an object whose replica count the cluster autoscaler sets.
	Autoscaled bool
	// SuppliedAddresses are the floating IPs that a user gave to an infrastructure cluster.
	SuppliedAddresses []string
	// Names are the IDs, names, addresses and tag filters in the spec of an infrastructure cluster or a template.
	Names []string
	// Secrets are those in its namespace that its spec names.
	Secrets []string
}

// TagFilter begins one of Names that selects by tags. Commas part them, since Neutron takes none in a tag.
const TagFilter = "tags="

// DeleteMachineAnnotation tells Cluster API which Machine to take when it scales down.
const DeleteMachineAnnotation = "cluster.x-k8s.io/delete-machine"
