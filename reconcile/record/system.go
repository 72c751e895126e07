package record

import "unmoor.dev/unmoor/inventory"

// SystemOf says in which type of system a kind of resource lives.
func SystemOf(kind inventory.Kind) SystemType {
	switch kind.Traits().Service {
	case inventory.Hub:
		return HubSystem
	case inventory.Workload:
		return NodesSystem
	case inventory.Etcd:
		return EtcdSystem
	}
	return CloudSystem
}
