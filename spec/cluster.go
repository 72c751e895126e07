package spec

import "reflect"

// Cluster declares one cluster. Decoding fills in every default.
type Cluster struct {
	APIVersion string      `json:"apiVersion" jsonschema:"required"`
	Kind       string      `json:"kind" jsonschema:"required"`
	Metadata   Metadata    `json:"metadata" jsonschema:"required"`
	Spec       ClusterSpec `json:"spec" jsonschema:"required"`
}

// ClusterSpec is the body of a Cluster.
type ClusterSpec struct {
	OnRemove OnRemove `json:"onRemove,omitempty"`
	Expires  *Expires `json:"expires,omitempty"`
	// GracePeriod, if set, replaces the fleet's.
	GracePeriod *Duration  `json:"gracePeriod,omitempty"`
	OpenStack   *OpenStack `json:"openstack,omitempty"`
	Hub         *Hub       `json:"hub,omitempty"`
	// Nodes is nil where the field is absent, which is not the same as empty.
	Nodes   []Node       `json:"nodes,omitzero"`
	Minimum map[Role]int `json:"minimum,omitempty"`
	Context string       `json:"context,omitempty"`
	Etcd    *Etcd        `json:"etcd,omitempty"`
}

// OnRemove says what removing the declaration means.
type OnRemove string

// The values of onRemove.
const (
	OnRemoveDelete  OnRemove = "delete"
	OnRemoveHold    OnRemove = "hold"
	OnRemoveRelease OnRemove = "release"
	OnRemovePurge   OnRemove = "purge"
)

// OpenStack locates a cluster in a cloud.
type OpenStack struct {
	Cloud       string      `json:"cloud" jsonschema:"required"`
	Region      string      `json:"region,omitempty"`
	Provisioner Provisioner `json:"provisioner" jsonschema:"required"`
	ID          string      `json:"id,omitempty"`
	Tags        []string    `json:"tags,omitempty"`
	IDs         []string    `json:"ids,omitempty"`
	Volumes     Policy      `json:"volumes,omitempty"`
	FloatingIPs Policy      `json:"floatingIPs,omitempty"`
	Keep        []string    `json:"keep,omitempty"`
}

// Provisioner is the tool that made a cluster.
type Provisioner string

// The provisioners.
var (
	Kops      = provisioner("kops")
	Magnum    = provisioner("magnum")
	Heat      = provisioner("heat")
	CAPO      = provisioner("capo")
	OpenShift = provisioner("openshift")
	Gardener  = provisioner("gardener")
	Kubespray = provisioner("kubespray")
	Tags      = provisioner("tags")
	// IDs is for a cluster that has no markers, and is only what ids names.
	IDs = provisioner("ids")
)

// provisioner adds one to the choices.
func provisioner(name Provisioner) Provisioner {
	key := reflect.TypeFor[Provisioner]()
	choices[key] = append(choices[key], string(name))
	return name
}

// Policy says whether a class of resource goes with its cluster.
type Policy string

// The policies.
const (
	Keep   Policy = "keep"
	Delete Policy = "delete"
)

// Hub locates a cluster's objects on a hub.
type Hub struct {
	Context        string `json:"context,omitempty"`
	ManagedCluster string `json:"managedCluster,omitempty"`
	CAPI           *CAPI  `json:"capi,omitempty"`
}

// CAPI locates a Cluster API Cluster. An empty Context means the hub's.
type CAPI struct {
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace" jsonschema:"required"`
	Name      string `json:"name" jsonschema:"required"`
}

// Node is one machine, named as its server is.
type Node struct {
	Name string `json:"name" jsonschema:"required"`
	Role Role   `json:"role,omitempty"`
}

// Role is what a node does.
type Role string

// The roles.
const (
	ControlPlane Role = "control-plane"
	Worker       Role = "worker"
	Gateway      Role = "gateway"
)

// Etcd locates a cluster's etcd.
type Etcd struct {
	Endpoints []string `json:"endpoints" jsonschema:"required"`
}
