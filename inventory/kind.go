package inventory

// Kind is a type of resource.
type Kind string

// The kinds: those in an OpenStack project, on a hub, and in a cluster that goes on living.
// What uses a thing comes before the thing, which is the order in which a drift policy deletes.
var (
	Server          = define("server", Traits{Service: Nova, Markable: true, Always: true, Drift: true})
	ServerGroup     = define("server-group", Traits{Service: Nova, Always: true, Drift: true})
	KeyPair         = define("key-pair", Traits{Service: Nova, Always: true, Drift: true})
	Volume          = define("volume", Traits{Service: Cinder, Data: true, Markable: true, Always: true, Drift: true})
	Snapshot        = define("snapshot", Traits{Service: Cinder, Data: true, Markable: true, Always: true, Drift: true})
	LoadBalancer    = define("load-balancer", Traits{Service: Octavia, Markable: true, Always: true, Drift: true})
	Listener        = define("listener", Traits{Service: Octavia, Always: true, Drift: true})
	Pool            = define("pool", Traits{Service: Octavia, Always: true, Drift: true})
	Member          = define("member", Traits{Service: Octavia, Always: true, Drift: true})
	HealthMonitor   = define("health-monitor", Traits{Service: Octavia})
	FloatingIP      = define("floating-ip", Traits{Service: Neutron, Markable: true, Always: true, Drift: true})
	PortForwarding  = define("port-forwarding", Traits{Service: Neutron, Always: true, Drift: true})
	Port            = define("port", Traits{Service: Neutron, Markable: true, Always: true, Drift: true})
	Trunk           = define("trunk", Traits{Service: Neutron, Markable: true, Always: true, Drift: true})
	Router          = define("router", Traits{Service: Neutron, Markable: true, Always: true, Drift: true})
	RouterInterface = define("router-interface", Traits{Service: Neutron, Always: true, Drift: true})
	Route           = define("route", Traits{Service: Neutron, Always: true, Drift: true})
	Subnet          = define("subnet", Traits{Service: Neutron, Markable: true, Always: true, Drift: true})
	Network         = define("network", Traits{Service: Neutron, Markable: true, Always: true, Drift: true})
	SecurityGroup   = define("security-group", Traits{Service: Neutron, Markable: true, Always: true, Drift: true})
	Secret          = define("secret", Traits{Service: Barbican, Always: true, Optional: true})
	Image           = define("image", Traits{Service: Glance})
	RecordSet       = define("record-set", Traits{Service: Designate, Always: true, Optional: true})
	// GroupRule is a security group's rule that admits another group.
	GroupRule = define("security-group-rule", Traits{Service: Neutron})
	// Attachment is a volume's attachment that Nova does not know of.
	Attachment            = define("volume-attachment", Traits{Service: Cinder, Always: true, Drift: true, Optional: true})
	Backup                = define("backup", Traits{Service: Cinder, Data: true, Markable: true, Always: true, Optional: true})
	ShareSnapshot         = define("share-snapshot", Traits{Service: Manila, Data: true, Always: true, Optional: true})
	Share                 = define("share", Traits{Service: Manila, Data: true, Markable: true, Always: true, Optional: true})
	ShareNetwork          = define("share-network", Traits{Service: Manila, Optional: true})
	Container             = define("container", Traits{Service: Swift, Data: true, Optional: true})
	RBACPolicy            = define("rbac-policy", Traits{Service: Neutron, Optional: true})
	SubnetPool            = define("subnet-pool", Traits{Service: Neutron, Markable: true, Optional: true})
	QoSPolicy             = define("qos-policy", Traits{Service: Neutron, Markable: true, Optional: true})
	ApplicationCredential = define("application-credential", Traits{Service: Keystone, Optional: true})
	// StackResource is a resource of a stack that is known only by what Heat says of it. Its status is its type.
	StackResource = define("stack-resource", Traits{Service: Heat})
	Stack         = define("stack", Traits{Service: Heat})
	MagnumCluster = define("magnum-cluster", Traits{Service: Magnum, Drift: true})
	NodeGroup     = define("node-group", Traits{Service: Magnum})

	ManagedCluster = define("managed-cluster", Traits{Service: Hub, Drift: true})
	AddOn          = define("add-on", Traits{Service: Hub, Drift: true})
	Work           = define("work", Traits{Service: Hub, Drift: true})
	Namespace      = define("namespace", Traits{Service: Hub, Drift: true})
	RoleBinding    = define("role-binding", Traits{Service: Hub, Drift: true})
	SigningRequest = define("signing-request", Traits{Service: Hub, Drift: true})
	CAPICluster    = define("capi-cluster", Traits{Service: Hub, Drift: true})
	// CAPIObject is any other object of Cluster API or of one of its providers.
	CAPIObject = define("capi-object", Traits{Service: Hub})
	// Object is anything else that lives in a namespace.
	Object = define("object", Traits{Service: Hub})

	Node = define("node", Traits{Service: Workload})
	// LiveService is a Service of type LoadBalancer. It is only ever read.
	LiveService = define("service", Traits{Service: Workload})
	EtcdMember  = define("etcd-member", Traits{Service: Etcd})
)
