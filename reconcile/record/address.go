package record

import "fmt"

// Address is the name by which a declaration reaches a system.
type Address struct {
	Type   SystemType `json:"type"`
	Name   string     `json:"name"` // a clouds.yaml entry, a context, or etcd's endpoints joined by commas
	Region string     `json:"region,omitempty"`
}

// SystemType is a kind of System.
type SystemType string

// The kinds of System.
const (
	CloudSystem SystemType = "cloud"
	HubSystem   SystemType = "hub"
	NodesSystem SystemType = "nodes"
	EtcdSystem  SystemType = "etcd"
)

func (a Address) String() string {
	switch {
	case a.Type == CloudSystem && a.Region != "":
		return fmt.Sprintf("cloud %s in %s", a.Name, a.Region)
	case a.Type == HubSystem && a.Name == "":
		return "the hub"
	case a.Type == NodesSystem:
		return "context " + a.Name
	}
	return fmt.Sprintf("%s %s", a.Type, a.Name)
}
