package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/google/uuid"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	cloudprovider "k8s.io/cloud-provider"
	"k8s.io/cloud-provider-openstack/pkg/openstack"
)

// clients hands the provider a cluster that exists only in memory.
type clients struct {
	cloudprovider.ControllerClientBuilder
	cluster kubernetes.Interface
}

func (c clients) ClientOrDie(string) kubernetes.Interface { return c.cluster }

func runProvider(ctx context.Context, r Request, result Result) error {
	config, err := openstack.ReadConfig(strings.NewReader(commonConfig() + fmt.Sprintf(
		"[LoadBalancer]\nsubnet-id = %q\nmanage-security-groups = %t\n[Route]\nrouter-id = %q\n", r.Subnet, r.Groups, r.Router)))
	if err != nil {
		return err
	}
	provider, err := openstack.NewOpenStack(config)
	if err != nil {
		return err
	}
	cluster := fake.NewSimpleClientset()
	provider.Initialize(clients{cluster: cluster}, ctx.Done())
	var nodes []*core.Node
	for _, n := range r.Nodes {
		node, err := cluster.CoreV1().Nodes().Create(ctx, n.object(), meta.CreateOptions{})
		if err != nil {
			return err
		}
		nodes = append(nodes, node)
	}
	factory := informers.NewSharedInformerFactory(cluster, 0)
	provider.SetInformers(factory)
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())

	for _, n := range r.Nodes {
		if err := addRoute(ctx, provider, r.Cluster, n); err != nil {
			return fmt.Errorf("route to %s: %w", n.Name, err)
		}
	}
	for _, s := range r.Services {
		service, err := cluster.CoreV1().Services("default").Create(ctx, s.object(), meta.CreateOptions{})
		if err != nil {
			return err
		}
		balancers, _ := provider.LoadBalancer()
		status, err := balancers.EnsureLoadBalancer(ctx, r.Cluster, service, nodes)
		if err != nil {
			return fmt.Errorf("make Service %s: %w", s.Name, err)
		}
		result.Balancers[s.Name] = service.Annotations[openstack.ServiceAnnotationLoadBalancerID]
		result.Addresses[s.Name] = status.Ingress[0].IP
		if !s.Deleted {
			continue
		}
		if err := balancers.EnsureLoadBalancerDeleted(ctx, r.Cluster, service); err != nil {
			return fmt.Errorf("delete Service %s: %w", s.Name, err)
		}
	}
	return nil
}

func addRoute(ctx context.Context, provider *openstack.OpenStack, cluster string, n Node) error {
	if n.PodCIDR == "" {
		return nil
	}
	routes, ok := provider.Routes()
	if !ok {
		return fmt.Errorf("cluster %s has no router that takes routes", cluster)
	}
	// Listing is how it learns the router's networks.
	if _, err := routes.ListRoutes(ctx, cluster); err != nil {
		return err
	}
	return routes.CreateRoute(ctx, cluster, n.Name, &cloudprovider.Route{TargetNode: types.NodeName(n.Name), DestinationCIDR: n.PodCIDR})
}

func (n Node) object() *core.Node {
	return &core.Node{
		ObjectMeta: meta.ObjectMeta{Name: n.Name},
		Spec:       core.NodeSpec{ProviderID: "openstack:///" + n.Server},
		Status:     core.NodeStatus{Addresses: []core.NodeAddress{{Type: core.NodeInternalIP, Address: n.Address}}},
	}
}

func (s Service) object() *core.Service {
	port := cmp.Or(s.Port, 80)
	return &core.Service{
		ObjectMeta: meta.ObjectMeta{Namespace: "default", Name: s.Name, UID: types.UID(uuid.NewString()), Annotations: s.Annotations},
		Spec: core.ServiceSpec{
			Type: core.ServiceTypeLoadBalancer, LoadBalancerIP: s.Address, SessionAffinity: core.ServiceAffinityNone,
			IPFamilies: []core.IPFamily{core.IPv4Protocol},
			Ports:      []core.ServicePort{{Protocol: core.ProtocolTCP, Port: port, NodePort: 30000 + port}},
		},
	}
}
