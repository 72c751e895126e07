package inventory

// Kind is a type of resource.
type Kind string

// Kinds in an OpenStack project.
const (
	Server          Kind = "server"
	ServerGroup     Kind = "server-group"
	KeyPair         Kind = "key-pair"
	Volume          Kind = "volume"
	Snapshot        Kind = "snapshot"
	Image           Kind = "image"
	LoadBalancer    Kind = "load-balancer"
	Listener        Kind = "listener"
	Pool            Kind = "pool"
	Member          Kind = "member"
	HealthMonitor   Kind = "health-monitor"
	FloatingIP      Kind = "floating-ip"
	PortForwarding  Kind = "port-forwarding"
	Port            Kind = "port"
	Trunk           Kind = "trunk"
	Router          Kind = "router"
	RouterInterface Kind = "router-interface"
	Route           Kind = "route"
	Subnet          Kind = "subnet"
	Network         Kind = "network"
	SecurityGroup   Kind = "security-group"
	RecordSet       Kind = "record-set"
	Secret          Kind = "secret"
	Stack           Kind = "stack"
	MagnumCluster   Kind = "magnum-cluster"
	NodeGroup       Kind = "node-group"

	Backup                Kind = "backup"
	Share                 Kind = "share"
	ShareSnapshot         Kind = "share-snapshot"
	ShareNetwork          Kind = "share-network"
	Container             Kind = "container"
	SubnetPool            Kind = "subnet-pool"
	QoSPolicy             Kind = "qos-policy"
	RBACPolicy            Kind = "rbac-policy"
	ApplicationCredential Kind = "application-credential"
	// Attachment is a volume's attachment that Nova does not know of.
	Attachment Kind = "volume-attachment"
	// GroupRule is a security group's rule that admits another group.
	GroupRule Kind = "security-group-rule"
	// StackResource is a resource of a stack that is known only by what Heat says of it. Its status is its type.
	StackResource Kind = "stack-resource"
)

// Kinds on a hub.
const (
	ManagedCluster Kind = "managed-cluster"
	AddOn          Kind = "add-on"
	Work           Kind = "work"
	Namespace      Kind = "namespace"
	RoleBinding    Kind = "role-binding"
	SigningRequest Kind = "signing-request"
	CAPICluster    Kind = "capi-cluster"
	// CAPIObject is any other object of Cluster API or of one of its providers.
	CAPIObject Kind = "capi-object"
	// Object is anything else that lives in a namespace.
	Object Kind = "object"
)

// Kinds in a cluster that goes on living.
const (
	Node       Kind = "node"
	EtcdMember Kind = "etcd-member"
	// LiveService is a Service of type LoadBalancer. It is only ever read.
	LiveService Kind = "service"
)
