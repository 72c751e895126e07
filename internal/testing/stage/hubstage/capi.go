package hubstage

import (
	"cmp"
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	capiClusterLabel = capiGroup + "/cluster-name"
	janitorFinalizer = "janitor.capi.stackhpc.com"
)

// capiFinalizers has the finalizer of each kind in a Cluster API tree.
var capiFinalizers = map[Kind]string{
	CAPICluster:         "cluster." + capiGroup,
	MachineDeployment:   capiGroup + "/machinedeployment",
	MachineSet:          capiGroup + "/machineset",
	CAPIMachine:         "machine." + capiGroup,
	KubeadmControlPlane: "kubeadm.controlplane." + capiGroup,
	OpenStackCluster:    "openstackcluster." + infrastructureGroup,
	OpenStackMachine:    "openstackmachine." + infrastructureGroup,
	OpenStackServer:     "openstackserver." + infrastructureGroup,
}

// CAPI is a Cluster API cluster. The Cluster and OpenStackCluster are called
// NAME; the others NAME-control-plane, NAME-md-0 (MachineDeployment and its template),
// NAME-md-0-set (MachineSet) and NAME-cloud-config (a Secret that nothing owns).
type CAPI struct {
	Namespace, Name       string
	ControlPlane, Workers []Machine
	Paused                bool
	// NoSecret leaves out the credentials, without which the provider deletes nothing.
	NoSecret bool
	// APIFloatingIP is an address that the user supplied.
	APIFloatingIP string
	// BastionID is the server of NAME-bastion, an OpenStackServer that the OpenStackCluster owns.
	BastionID string
	// Janitor adds the finalizer of cluster-api-janitor-openstack.
	Janitor bool
}

// Machine is a Machine with its OpenStackMachine and OpenStackServer.
type Machine struct {
	Name     string
	ServerID string
	// NotReady leaves out the provider ID, which comes only once the server is active.
	NotReady bool
}

func (c CAPI) key(kind Kind) Key {
	suffix := map[Kind]string{
		KubeadmControlPlane: "-control-plane", MachineDeployment: "-md-0", MachineSet: "-md-0-set", Secret: "-cloud-config",
		OpenStackTemplate: "-md-0",
	}[kind]
	return Key{kind, c.Namespace, c.Name + suffix}
}

func (c CAPI) object(key Key, owner *unstructured.Unstructured, spec Fields) Object {
	o := Object{Key: key, Owner: owner, Fields: Fields{"spec": spec}, Finalizers: []string{capiFinalizers[key.Kind]}}
	if key.Kind != CAPICluster {
		o.Labels = map[string]string{capiClusterLabel: c.Name}
	}
	if key.Kind == OpenStackCluster && c.Janitor {
		o.Finalizers = append(o.Finalizers, janitorFinalizer)
	}
	return o
}

func (c CAPI) server(name, id string, owner *unstructured.Unstructured) Object {
	o := c.object(Key{OpenStackServer, c.Namespace, name}, owner, Fields{})
	o.Status = Fields{"instanceID": id}
	return o
}

// reference names an object in the way of the server's version of Cluster API.
func (s *Stage) reference(key Key) Fields {
	if s.capiVersion == "v1beta1" {
		return Fields{"apiVersion": s.groupVersion(key.Kind).String(), "kind": key.Kind, "name": key.Name}
	}
	return Fields{"apiGroup": s.groupVersion(key.Kind).Group, "kind": key.Kind, "name": key.Name}
}

func (s *Stage) machineSpec(c CAPI, name string) Fields {
	return Fields{
		"clusterName": c.Name, "bootstrap": Fields{"dataSecretName": name},
		"infrastructureRef": s.reference(Key{OpenStackMachine, c.Namespace, name}),
	}
}

// AddCAPI builds a Cluster with its descendants, owner references and
// finalizers, and its namespace if need be.
func (s *Stage) AddCAPI(ctx context.Context, c CAPI) error {
	if err := s.installProvider(ctx); err != nil {
		return fmt.Errorf("install the provider's CRDs: %w", err)
	}
	b := &builder{s, s.AddNamespace(ctx, c.Namespace)}
	if !c.NoSecret {
		b.add(ctx, Object{Key: c.key(Secret)})
	}
	cluster := b.add(ctx, c.object(c.key(CAPICluster), nil, Fields{
		"paused": c.Paused, "controlPlaneRef": s.reference(c.key(KubeadmControlPlane)), "infrastructureRef": s.reference(c.key(OpenStackCluster)),
	}))
	infrastructure := b.add(ctx, c.object(c.key(OpenStackCluster), cluster, Fields{
		"identityRef": Fields{"name": c.key(Secret).Name, "cloudName": "openstack"}, "apiServerFloatingIP": c.APIFloatingIP,
	}))
	if c.BastionID != "" {
		b.add(ctx, c.server(c.Name+"-bastion", c.BastionID, infrastructure))
	}
	b.add(ctx, Object{Key: c.key(OpenStackTemplate), Owner: cluster})
	controlPlane := b.add(ctx, c.object(c.key(KubeadmControlPlane), cluster, Fields{
		"replicas": len(c.ControlPlane), "version": "v1.34.0",
		"machineTemplate": Fields{"spec": Fields{"infrastructureRef": s.reference(Key{OpenStackMachine, c.Namespace, c.Name})}},
	}))
	workers := Fields{
		"clusterName": c.Name, "replicas": len(c.Workers), "template": Fields{"spec": s.machineSpec(c, c.Name)},
		"selector": Fields{"matchLabels": Fields{capiClusterLabel: c.Name}},
	}
	deployment := b.add(ctx, c.object(c.key(MachineDeployment), cluster, workers))
	set := b.add(ctx, c.object(c.key(MachineSet), deployment, workers))
	for _, m := range c.ControlPlane {
		b.addMachine(ctx, c, controlPlane, m)
	}
	for _, m := range c.Workers {
		b.addMachine(ctx, c, set, m)
	}
	return b.err
}

func (b *builder) addMachine(ctx context.Context, c CAPI, owner *unstructured.Unstructured, m Machine) {
	if b.err != nil {
		return
	}
	spec := b.stage.machineSpec(c, m.Name)
	if m.ServerID != "" && !m.NotReady {
		spec["providerID"] = "openstack:///" + m.ServerID
	}
	machine := c.object(Key{CAPIMachine, c.Namespace, m.Name}, owner, spec)
	if Kind(owner.GetKind()) == KubeadmControlPlane {
		machine.Labels[capiGroup+"/control-plane"] = ""
	} else {
		machine.Labels[capiGroup+"/deployment-name"], machine.Labels[capiGroup+"/set-name"] = c.key(MachineDeployment).Name, owner.GetName()
	}
	provided := b.add(ctx, c.object(Key{OpenStackMachine, c.Namespace, m.Name}, b.add(ctx, machine), Fields{"providerID": cmp.Or(spec["providerID"], "")}))
	b.add(ctx, c.server(m.Name, m.ServerID, provided))
}

// installProvider gives a server that lacks them schemaless CRDs for OpenStack's provider.
func (s *Stage) installProvider(ctx context.Context) error {
	definitions := s.client.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for _, kind := range []Kind{OpenStackCluster, OpenStackMachine, OpenStackTemplate, OpenStackServer} {
		served := func(ctx context.Context) (bool, error) {
			_, err := s.api(kind, metav1.NamespaceDefault).List(ctx, metav1.ListOptions{Limit: 1})
			return err == nil, nil
		}
		if ok, _ := served(ctx); ok {
			continue
		}
		_, err := definitions.Create(ctx, &unstructured.Unstructured{Object: Fields{
			"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
			"metadata": Fields{"name": kind.plural() + "." + infrastructureGroup},
			"spec": Fields{
				"group": infrastructureGroup, "scope": "Namespaced", "names": Fields{"kind": kind, "plural": kind.plural()},
				"versions": []Fields{{
					"name": s.groupVersion(kind).Version, "served": true, "storage": true, "subresources": Fields{"status": Fields{}},
					"schema": Fields{"openAPIV3Schema": Fields{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
				}},
			},
		}}, metav1.CreateOptions{})
		if err != nil && !apierrors.IsAlreadyExists(err) {
			return err
		}
		if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, time.Minute, true, served); err != nil {
			return err
		}
	}
	return nil
}
