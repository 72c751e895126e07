package owner

import (
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

// This file says what goes in the cloud when a Cluster of Cluster API is deleted.

const (
	controlPlaneLabel = "cluster.x-k8s.io/control-plane"
	janitorFinalizer  = "janitor.capi.stackhpc.com"
	janitorPolicy     = janitorFinalizer + "/volumes-policy"
	// JanitorKeepMark makes the janitor spare a volume. No other value does, and nothing spares a snapshot.
	JanitorKeepMark = "janitor.capi.azimuth-cloud.com/keep=true"
)

// MachineServers returns the servers that a Cluster's objects name, whether or not they exist.
func MachineServers(hub *Claims) []inventory.Ref {
	var servers []inventory.Ref
	for _, r := range hub.Owned(inventory.CAPIObject) {
		if detail := r.Object.CAPI; detail != nil && detail.ServerID != "" {
			servers = append(servers, inventory.Ref{Kind: inventory.Server, ID: detail.ServerID})
		}
	}
	return inventory.SortedRefs(servers)
}

// InfrastructureClusters returns a Cluster's OpenStackCluster, while that exists.
func InfrastructureClusters(hub *Claims) []*inventory.Resource {
	return lists.Where(hub.Owned(inventory.CAPIObject), func(r *inventory.Resource) bool { return r.Object.Kind == "OpenStackCluster" })
}

// CAPIManager says what the controllers take when the Cluster of that name is deleted. Lead stands for them.
func CAPIManager(cloud, hub *Claims, name string, lead *inventory.Resource) Manager {
	m := Manager{Resource: lead, Takes: cloud.TakenByProvisioner()}
	for _, ref := range MachineServers(hub) {
		if server := cloud.Get(ref); server != nil && !cloud.Owns(server) {
			m.Besides = append(m.Besides, server)
		}
	}
	for _, r := range m.Takes {
		m.Besides = append(m.Besides, AddressesTakenWith(cloud, hub, r)...)
	}
	for _, r := range InfrastructureClusters(hub) {
		if slices.Contains(r.Object.Finalizers, janitorFinalizer) {
			policy := r.Object.Annotations[janitorPolicy]
			m.Besides = append(m.Besides, takenByJanitor(cloud.Snapshot, name, policy == "" || policy == "delete")...)
		}
	}
	return m
}

// AddressesTakenWith returns the floating IPs that the provider deletes with a load balancer or a server, whoever allocated
// them: those of the API, which is on the control plane if it has no load balancer, and of the bastion.
func AddressesTakenWith(cloud, hub *Claims, r *inventory.Resource) []*inventory.Resource {
	isAPI := func(r *inventory.Resource) bool {
		_, marked := capoFullName(r)
		return marked && r.Kind == inventory.LoadBalancer
	}
	inControlPlane := func(machine *inventory.Resource) bool {
		_, labelled := machine.Metadata[controlPlaneLabel]
		return labelled && machine.Object.CAPI != nil && machine.Object.CAPI.ServerID == r.ID
	}
	exposed := isAPI(r) || r.Kind == inventory.Server && (strings.HasSuffix(r.Name, "-bastion") ||
		slices.ContainsFunc(hub.Owned(inventory.CAPIObject), inControlPlane) && !slices.ContainsFunc(cloud.Owned(inventory.LoadBalancer), isAPI))
	if !exposed {
		return nil
	}
	var addresses []*inventory.Resource
	for _, port := range slices.Concat(cloud.Objects(r, inventory.Uses, inventory.Port), cloud.Subjects(r, inventory.PartOf, inventory.Port)) {
		addresses = append(addresses, cloud.Subjects(port, inventory.PointsAt, inventory.FloatingIP)...)
	}
	return addresses
}

// takenByJanitor returns what cluster-api-janitor-openstack deletes. It goes by the Cluster's name alone.
func takenByJanitor(s *Snapshot, name string, volumes bool) []*inventory.Resource {
	taken := lists.Where(s.index().byClusterName[name], func(r *inventory.Resource) bool {
		svc, _ := ServiceOf(r)
		return !r.Foreign && (!svc.Ingress || r.Kind == inventory.FloatingIP)
	})
	if volumes {
		taken = append(taken, lists.Where(inventory.Only(s.Marked(CSIClusterKey+"="+name), inventory.Volume, inventory.Snapshot), func(r *inventory.Resource) bool {
			return r.Kind == inventory.Snapshot || !r.Carries(JanitorKeepMark)
		})...)
	}
	return taken
}
