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

// kinds has what uses a thing before the thing, which is the order in which a drift policy deletes.
var kinds = []Traits{
	{Kind: Server, Service: Nova, Markable: true, Always: true, Drift: true},
	{Kind: ServerGroup, Service: Nova, Always: true, Drift: true},
	{Kind: KeyPair, Service: Nova, Always: true, Drift: true},
	{Kind: Volume, Service: Cinder, Data: true, Markable: true, Always: true, Drift: true},
	{Kind: Snapshot, Service: Cinder, Data: true, Markable: true, Always: true, Drift: true},
	{Kind: LoadBalancer, Service: Octavia, Markable: true, Always: true, Drift: true},
	{Kind: Listener, Service: Octavia, Always: true, Drift: true},
	{Kind: Pool, Service: Octavia, Always: true, Drift: true},
	{Kind: Member, Service: Octavia, Always: true, Drift: true},
	{Kind: HealthMonitor, Service: Octavia},
	{Kind: FloatingIP, Service: Neutron, Markable: true, Always: true, Drift: true},
	{Kind: PortForwarding, Service: Neutron, Always: true, Drift: true},
	{Kind: Port, Service: Neutron, Markable: true, Always: true, Drift: true},
	{Kind: Trunk, Service: Neutron, Markable: true, Always: true, Drift: true},
	{Kind: Router, Service: Neutron, Markable: true, Always: true, Drift: true},
	{Kind: RouterInterface, Service: Neutron, Always: true, Drift: true},
	{Kind: Route, Service: Neutron, Always: true, Drift: true},
	{Kind: Subnet, Service: Neutron, Markable: true, Always: true, Drift: true},
	{Kind: Network, Service: Neutron, Markable: true, Always: true, Drift: true},
	{Kind: SecurityGroup, Service: Neutron, Markable: true, Always: true, Drift: true},
	{Kind: Secret, Service: Barbican, Always: true, Optional: true},
	{Kind: Image, Service: Glance},
	{Kind: RecordSet, Service: Designate, Always: true, Optional: true},
	{Kind: GroupRule, Service: Neutron},
	{Kind: Attachment, Service: Cinder, Always: true, Optional: true},
	{Kind: Backup, Service: Cinder, Data: true, Markable: true, Always: true, Optional: true},
	{Kind: ShareSnapshot, Service: Manila, Data: true, Always: true, Optional: true},
	{Kind: Share, Service: Manila, Data: true, Markable: true, Always: true, Optional: true},
	{Kind: ShareNetwork, Service: Manila, Optional: true},
	{Kind: Container, Service: Swift, Data: true, Optional: true},
	{Kind: RBACPolicy, Service: Neutron, Optional: true},
	{Kind: SubnetPool, Service: Neutron, Markable: true, Optional: true},
	{Kind: QoSPolicy, Service: Neutron, Markable: true, Optional: true},
	{Kind: ApplicationCredential, Service: Keystone, Optional: true},
	{Kind: StackResource, Service: Heat},
	{Kind: Stack, Service: Heat},
	{Kind: MagnumCluster, Service: Magnum, Drift: true},
	{Kind: NodeGroup, Service: Magnum},

	{Kind: ManagedCluster, Service: Hub, Drift: true},
	{Kind: AddOn, Service: Hub, Drift: true},
	{Kind: Work, Service: Hub, Drift: true},
	{Kind: Namespace, Service: Hub, Drift: true},
	{Kind: RoleBinding, Service: Hub, Drift: true},
	{Kind: SigningRequest, Service: Hub, Drift: true},
	{Kind: CAPICluster, Service: Hub, Drift: true},
	{Kind: CAPIObject, Service: Hub},
	{Kind: Object, Service: Hub},

	{Kind: Node, Service: Workload},
	{Kind: LiveService, Service: Workload},
	{Kind: EtcdMember, Service: Etcd},
}

var traitsByKind = func() map[Kind]Traits {
	byKind := make(map[Kind]Traits, len(kinds))
	for _, traits := range kinds {
		byKind[traits.Kind] = traits
	}
	return byKind
}()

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
