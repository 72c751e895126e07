package hubstage

import (
	"context"
	"slices"

	"github.com/google/uuid"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Provider is what the played Cluster API does to the cloud. An object lingers until its callback
// succeeds. They may be nil, and may be called side by side or twice for one object.
type Provider struct {
	// DeleteServer is called again shortly if it fails.
	DeleteServer func(ctx context.Context, m Machine) error
	// DeleteInfrastructure is called once the Machines, the control plane and the bastion have gone. The real
	// provider backs off for minutes, so after a failure it is called again only when the OpenStackCluster changes.
	DeleteInfrastructure func(ctx context.Context) error
	// Hasty makes nothing wait for worker Machines, which can then outlive their Cluster.
	Hasty bool
}

type capiControllers struct {
	cluster  CAPI
	provider Provider
	// failedAt is the version of the OpenStackCluster at which DeleteInfrastructure last failed.
	failedAt *string
}

// PlayCAPI plays the controllers of a cluster that AddCAPI built. They delete
// the workers, the control plane and the infrastructure in turn. They follow
// replica counts, taking annotated Machines first and replacing deleted ones.
func (s *Stage) PlayCAPI(c CAPI, provider Provider) error {
	selections := []selection{only(c.key(Secret))}
	// Machines are read after their managers, so that an annotation is seen whenever the count that followed it is.
	for _, kind := range []Kind{OpenStackServer, OpenStackMachine, OpenStackCluster, KubeadmControlPlane, MachineSet, MachineDeployment, CAPIMachine} {
		selections = append(selections, selection{kind: kind, namespace: c.Namespace, labels: capiClusterLabel + "=" + c.Name})
	}
	selections = append(selections, only(c.key(CAPICluster)))
	p := capiControllers{c, provider, new("")}
	_, err := s.play("Cluster API for "+c.key(CAPICluster).String(), selections,
		p.unlessPaused(p.deleteCluster), p.unlessPaused(p.cascade), p.unlessPaused(p.scale),
		p.unlessPaused(p.deleteServers), p.unlessPaused(p.deleteInfrastructure))
	return err
}

func (p capiControllers) unlessPaused(act role) role {
	return func(t *turn) {
		if cluster := t.all.get(p.cluster.key(CAPICluster)); cluster != nil {
			paused, _, _ := unstructured.NestedBool(cluster.Object, "spec", "paused")
			if _, annotated := cluster.GetAnnotations()[capiGroup+"/paused"]; paused || annotated {
				return
			}
		}
		act(t)
	}
}

func (p capiControllers) deleteCluster(t *turn) {
	cluster := t.all.get(p.cluster.key(CAPICluster))
	if !held(cluster, capiFinalizers[CAPICluster]) {
		return
	}
	workers := t.all.of(MachineDeployment)
	if !p.provider.Hasty {
		workers = slices.Concat(workers, t.all.of(MachineSet), t.all.of(CAPIMachine).where(func(m *unstructured.Unstructured) bool {
			_, controlPlane := m.GetLabels()[capiGroup+"/control-plane"]
			return !controlPlane
		}))
	}
	for _, stage := range []struct {
		reason  string
		awaited objects
	}{
		{"WaitingForWorkersDeletion", workers},
		{"WaitingForControlPlaneDeletion", t.all.of(KubeadmControlPlane)},
		{"WaitingForInfrastructureDeletion", t.all.of(OpenStackCluster)},
	} {
		if len(stage.awaited) > 0 {
			t.remove(stage.awaited.ownedBy(cluster)...)
			t.announce(cluster, stage.reason)
			return
		}
	}
	t.release(cluster, capiFinalizers[CAPICluster])
}

// announce sets the condition Deleting, which v1beta1 keeps under status.v1beta2.
func (t *turn) announce(cluster *unstructured.Unstructured, reason string) {
	status, path := conditions("Deleting", "True", reason), []string{"status", "conditions"}
	if t.stage.capiVersion == "v1beta1" {
		status, path = Fields{"v1beta2": status}, []string{"status", "v1beta2", "conditions"}
	}
	present, _, _ := unstructured.NestedSlice(cluster.Object, path...)
	if !slices.ContainsFunc(present, func(entry any) bool {
		condition, _ := entry.(Fields)
		return condition["reason"] == reason
	}) {
		t.patch(cluster, Fields{"status": status}, "status")
	}
}

// cascade has each owner below the Cluster delete what it owns, and wait for it.
func (p capiControllers) cascade(t *turn) {
	for _, kind := range []Kind{MachineDeployment, MachineSet, KubeadmControlPlane, CAPIMachine, OpenStackMachine} {
		for _, owner := range t.all.of(kind).where(deleting) {
			owned := t.all.ownedBy(owner)
			t.remove(owned...)
			if len(owned) == 0 || p.provider.Hasty && kind == MachineSet && len(owned.where(living)) == 0 {
				t.release(owner, capiFinalizers[kind])
			}
		}
	}
}

func replicas(u *unstructured.Unstructured) int {
	count, _, _ := unstructured.NestedInt64(u.Object, "spec", "replicas")
	return int(count)
}

func (p capiControllers) scale(t *turn) {
	if !living(t.all.get(p.cluster.key(CAPICluster))) {
		return
	}
	for _, deployment := range t.all.of(MachineDeployment).where(living) {
		for _, set := range t.all.ownedBy(deployment) {
			if replicas(set) != replicas(deployment) {
				t.patch(set, Fields{"spec": Fields{"replicas": replicas(deployment)}})
				return
			}
		}
	}
	for _, manager := range slices.Concat(t.all.of(MachineSet), t.all.of(KubeadmControlPlane)).where(living) {
		machines := t.all.ownedBy(manager).where(living)
		annotated := machines.where(func(m *unstructured.Unstructured) bool {
			_, ok := m.GetAnnotations()[capiGroup+"/delete-machine"]
			return ok
		})
		switch {
		case len(machines) > replicas(manager):
			t.remove(slices.Concat(annotated, machines)[0])
		case len(machines) < replicas(manager):
			t.plan(func(ctx context.Context) error {
				b := &builder{stage: t.stage}
				b.addMachine(ctx, p.cluster, manager, Machine{Name: manager.GetName() + "-" + uuid.NewString()[:5]})
				return b.err
			})
		}
	}
}

func (p capiControllers) deleteServers(t *turn) {
	if t.all.get(p.cluster.key(Secret)) == nil {
		return
	}
	for _, server := range t.all.of(OpenStackServer) {
		id, _, _ := unstructured.NestedString(server.Object, "status", "instanceID")
		t.release(server, capiFinalizers[OpenStackServer], func(ctx context.Context) error {
			if p.provider.DeleteServer == nil || id == "" {
				return nil
			}
			return p.provider.DeleteServer(ctx, Machine{Name: server.GetName(), ServerID: id})
		})
	}
}

func (p capiControllers) deleteInfrastructure(t *turn) {
	infrastructure := t.all.get(p.cluster.key(OpenStackCluster))
	if infrastructure == nil || !deleting(infrastructure) || t.all.get(p.cluster.key(Secret)) == nil {
		return
	}
	if bastions := t.all.ownedBy(infrastructure); len(bastions) > 0 {
		t.remove(bastions...)
		return
	}
	if !held(infrastructure, capiFinalizers[OpenStackCluster]) {
		t.release(infrastructure, janitorFinalizer)
		return
	}
	if *p.failedAt == infrastructure.GetResourceVersion() {
		return
	}
	t.release(infrastructure, capiFinalizers[OpenStackCluster], func(ctx context.Context) error {
		if p.provider.DeleteInfrastructure == nil {
			return nil
		}
		err := p.provider.DeleteInfrastructure(ctx)
		if err != nil {
			*p.failedAt = infrastructure.GetResourceVersion()
		}
		return err
	})
}
