package hub

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API groups of OCM and of Cluster API with its OpenStack provider.
var (
	OCMGroups  = []string{ocmClusters, ocmAddOns, ocmWorks, ocmOperator}
	CAPIGroups = []string{capi, capiControlPlane, capiBootstrap, capiInfrastructure}
)

const (
	ocmClusters        = "cluster.open-cluster-management.io"
	ocmAddOns          = "addon.open-cluster-management.io"
	ocmWorks           = "work.open-cluster-management.io"
	ocmOperator        = "operator.open-cluster-management.io"
	capi               = "cluster.x-k8s.io"
	capiControlPlane   = "controlplane." + capi
	capiBootstrap      = "bootstrap." + capi
	capiInfrastructure = "infrastructure." + capi

	accessReviews = "selfsubjectaccessreviews"
)

// kind is one resource of the API, with its objects.
type kind struct {
	schema.GroupVersionResource
	name       string
	namespaced bool
	objects    map[string]map[string]*object // by namespace and name
	watchers   map[*watcher]bool
}

func allKinds(capiVersion string) []*kind {
	var kinds []*kind
	add := func(group, version string, namespaced bool, names ...string) {
		for _, name := range names {
			plural := strings.ToLower(name) + "s"
			if strings.HasSuffix(name, "s") {
				plural = strings.ToLower(name) + "es"
			}
			kinds = append(kinds, &kind{
				GroupVersionResource: schema.GroupVersionResource{Group: group, Version: version, Resource: plural},
				name:                 name, namespaced: namespaced,
				objects: map[string]map[string]*object{}, watchers: map[*watcher]bool{},
			})
		}
	}
	add("", "v1", false, "Namespace", "Node")
	add("", "v1", true, "ConfigMap", "Event", "PersistentVolumeClaim", "Pod", "Secret", "Service", "ServiceAccount")
	add("apps", "v1", true, "DaemonSet", "Deployment", "ReplicaSet")
	add("certificates.k8s.io", "v1", false, "CertificateSigningRequest")
	add("coordination.k8s.io", "v1", true, "Lease")
	add("policy", "v1", true, "PodDisruptionBudget")
	add("rbac.authorization.k8s.io", "v1", true, "Role", "RoleBinding")
	add(ocmClusters, "v1", false, "ManagedCluster")
	add(ocmAddOns, "v1alpha1", true, "ManagedClusterAddOn")
	add(ocmWorks, "v1", true, "ManifestWork")
	add(ocmOperator, "v1", false, "Klusterlet")
	add(capi, capiVersion, true, "Cluster", "ClusterClass", "Machine", "MachineDeployment", "MachinePool", "MachineSet")
	add(capiControlPlane, capiVersion, true, "KubeadmControlPlane")
	add(capiBootstrap, capiVersion, true, "KubeadmConfig")
	add(capiInfrastructure, "v1beta1", true, "OpenStackCluster", "OpenStackMachine", "OpenStackMachineTemplate")
	add(capiInfrastructure, "v1alpha1", true, "OpenStackServer")
	return kinds
}

func (s *Server) find(group, resource string) *kind {
	for _, k := range s.kinds {
		if k.Group == group && k.Resource == resource {
			return k
		}
	}
	return nil
}

func (s *Server) core(resource string) *kind { return s.find("", resource) }

func (k *kind) is(coreResource string) bool { return k.Group == "" && k.Resource == coreResource }

// in returns the objects of a namespace, or with none named of all, in order.
func (k *kind) in(namespace string) []*object {
	var found []*object
	if namespace != "" {
		found = slices.Collect(maps.Values(k.objects[namespace]))
	} else {
		for _, objects := range k.objects {
			found = slices.AppendSeq(found, maps.Values(objects))
		}
	}
	slices.SortFunc(found, func(a, b *object) int { return strings.Compare(a.key, b.key) })
	return found
}
