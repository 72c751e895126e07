package inventory

// Service is the API that serves a kind.
type Service string

// The services.
const (
	Nova      Service = "Nova"
	Cinder    Service = "Cinder"
	Glance    Service = "Glance"
	Octavia   Service = "Octavia"
	Neutron   Service = "Neutron"
	Designate Service = "Designate"
	Barbican  Service = "Barbican"
	Heat      Service = "Heat"
	Magnum    Service = "Magnum"
	Manila    Service = "Manila"
	Swift     Service = "Swift"
	Keystone  Service = "Keystone"
	// Hub is a hub's API server, and Workload that of a cluster which goes on living.
	Hub      Service = "hub"
	Workload Service = "workload"
	Etcd     Service = "etcd"
)

// Traits is all that the core knows of a kind.
type Traits struct {
	Kind    Kind
	Service Service
	// Data may hold what users stored. It stays unless volumes is delete, or it is a machine's own disk.
	Data bool
	// Markable carries tags or metadata, so a cluster's tags can claim it.
	Markable bool
	// Always is listed for every teardown in a cloud. Other kinds are listed for the makers that need them.
	Always bool
	// Optional is done without where the cloud forbids listing it, unless a removal has planned to delete some.
	Optional bool
	// Drift must have been listed before anything in its system is called drift, and can be a finding.
	Drift bool
}

var (
	kinds        []Traits
	traitsByKind = map[Kind]Traits{}
)

// define adds a row to the table of kinds.
func define(kind Kind, traits Traits) Kind {
	traits.Kind = kind
	kinds, traitsByKind[kind] = append(kinds, traits), traits
	return kind
}

// Traits returns the kind's row of the table. A kind that has none counts as data, which is the safe mistake.
func (k Kind) Traits() Traits {
	if traits, known := traitsByKind[k]; known {
		return traits
	}
	return Traits{Kind: k, Data: true}
}

// KindsWhere returns the kinds whose traits pass a test, in the table's order.
func KindsWhere(test func(Traits) bool) []Kind {
	var found []Kind
	for _, traits := range kinds {
		if test(traits) {
			found = append(found, traits.Kind)
		}
	}
	return found
}
