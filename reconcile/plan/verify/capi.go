package verify

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
)

// addByProvider adds what goes in the cloud with one of Cluster API's objects.
func (c *cascade) addByProvider(cloud, hub *owner.Snapshot, r *inventory.Resource) {
	if server := cloud.Get(inventory.Ref{Kind: inventory.Server, ID: r.Object.CAPI.ServerID}); server != nil {
		c.add(cloud, server)
	}
	if r.Kind != inventory.CAPICluster {
		return
	}
	for _, edge := range hub.Out(r) {
		if infrastructure := edge.Other.Object; infrastructure.Kind == "OpenStackCluster" && infrastructure.CAPI != nil {
			c.addInfrastructure(cloud, r.Object.Namespace+"-"+r.Name, infrastructure.CAPI.SuppliedAddresses)
			c.addByJanitor(cloud, r.Name, infrastructure)
		}
	}
}

// addInfrastructure adds what the provider finds by its names, and any address on the API that it was not given.
func (c *cascade) addInfrastructure(cloud *owner.Snapshot, cluster string, supplied []string) {
	name := "k8s-clusterapi-cluster-" + cluster
	balancers := cloud.Named(inventory.LoadBalancer, name+"-kubeapi")
	taken := slices.Concat(cloud.Named(inventory.Network, name), cloud.Named(inventory.Router, name), balancers)
	for _, role := range []string{"controlplane", "worker", "bastion"} {
		taken = append(taken, cloud.Named(inventory.SecurityGroup, "k8s-cluster-"+cluster+"-secgroup-"+role)...)
	}
	for _, balancer := range balancers {
		for _, port := range cloud.Subjects(balancer, inventory.PartOf, inventory.Port) {
			taken = append(taken, cloud.Subjects(port, inventory.PointsAt, inventory.FloatingIP)...)
		}
	}
	c.add(cloud, slices.DeleteFunc(taken, func(r *inventory.Resource) bool {
		given := func(text string) bool { return text == r.ID || slices.Contains(r.IPs(), text) }
		return r.Foreign || r.Kind == inventory.FloatingIP && slices.ContainsFunc(supplied, given)
	})...)
}

// addByJanitor adds the data that the janitor takes, where it is installed and not told to keep it.
func (c *cascade) addByJanitor(cloud *owner.Snapshot, cluster string, infrastructure *inventory.ObjectDetail) {
	const janitor = "janitor.capi.stackhpc.com"
	if policy := infrastructure.Annotations[janitor+"/volumes-policy"]; !slices.Contains(infrastructure.Finalizers, janitor) || policy != "" && policy != "delete" {
		return
	}
	for _, r := range cloud.Marked(owner.CSIClusterKey + "=" + cluster) {
		if r.Kind == inventory.Snapshot || r.Kind == inventory.Volume && !r.Carries(owner.JanitorKeepMark) && !c.marked[r.Ref] {
			c.add(cloud, r)
		}
	}
}
