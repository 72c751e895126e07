package spec

// APIVersion is the apiVersion of every Fleet and Cluster.
const APIVersion = "unmoor.dev/v1"

// The kinds of document.
const (
	KindFleet   = "Fleet"
	KindCluster = "Cluster"
)

// FleetFile is the name of the file that holds the Fleet.
const FleetFile = "unmoor.yaml"

// Metadata names a Fleet or a Cluster.
type Metadata struct {
	Name        string      `json:"name" jsonschema:"required"`
	Labels      Labels      `json:"labels,omitempty"`
	Annotations Annotations `json:"annotations,omitempty"`
}

// Labels are short values by which people sort and filter clusters. Only the keep mark decides anything.
type Labels map[string]string

// Annotations are any text, for people and for other tools.
type Annotations map[string]string

// Fleet is the settings for a repository of clusters. Decoding fills in every default.
type Fleet struct {
	APIVersion string    `json:"apiVersion" jsonschema:"required"`
	Kind       string    `json:"kind" jsonschema:"required"`
	Metadata   Metadata  `json:"metadata" jsonschema:"required"`
	Spec       FleetSpec `json:"spec"`
}

// FleetSpec is the body of a Fleet.
type FleetSpec struct {
	Paths       []string `json:"paths,omitempty"`
	Exclude     []string `json:"exclude,omitempty"`
	Sources     []Source `json:"sources,omitempty"`
	Schedule    string   `json:"schedule,omitempty"`
	Suspend     bool     `json:"suspend,omitempty"`
	GracePeriod Duration `json:"gracePeriod"`
	MaxRemovals Cap      `json:"maxRemovals"`
	AllowEmpty  bool     `json:"allowEmpty,omitempty"`
	Windows     Windows  `json:"windows,omitempty"`
	Timeout     Duration `json:"timeout"`
	Approve     []string `json:"approve,omitempty"`
	Drift       Drift    `json:"drift"`
	Reports     Reports  `json:"reports"`
}

// Drift says what to do with findings.
type Drift struct {
	Delete []LeftoverKind `json:"delete,omitempty"`
	MinAge Duration       `json:"minAge"`
	Expire []ExpireRule   `json:"expire,omitempty"`
	Ignore []string       `json:"ignore,omitempty"`
}

// LeftoverKind is a kind of finding that a drift policy may delete. It is
// spelled as the kind of the resource that was left.
type LeftoverKind string

// LeftoverKinds lists what drift.delete accepts. Data volumes are not among
// them: only a token deletes one.
var LeftoverKinds = []LeftoverKind{"load-balancer", "floating-ip", "security-group", "port", "server", "server-group", "key-pair", "volume", "network", "subnet", "router", "secret", "add-on", "work"}

// Reports says where reports are kept and published.
type Reports struct {
	Branch string `json:"branch,omitempty"`
	URL    string `json:"url,omitempty"`
}
