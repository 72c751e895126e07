package ocmlab

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
)

//go:embed workloads.yaml
var workloads string

// Agent is the registration agent and the work agent of one cluster.
type Agent struct {
	Cluster string
	// Lease is how often it renews its lease; the default is a minute.
	Lease time.Duration
	// StatusSync is how often it reports on works; the default is ten seconds.
	StatusSync time.Duration
	// Tokens has its add-ons sign in with tokens instead of certificates.
	Tokens bool

	lab   *Lab
	dir   string
	stops []func()
}

// Register starts a registration agent, and waits until it has asked to join.
func (l *Lab) Register(t testing.TB, a Agent) *Agent {
	t.Helper()
	a.lab, a.dir = l, t.TempDir()
	l.Spoke.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: open-cluster-management-agent}}")
	l.Spoke.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: open-cluster-management-agent-addon}}")
	auth := map[bool]string{false: "csr", true: "token"}[a.Tokens]
	a.stops = append(a.stops, l.controller(t, l.Spoke, a.Cluster, "registration", "agent", "--spoke-cluster-name="+a.Cluster, "--agent-id="+a.Cluster,
		"--bootstrap-kubeconfig="+l.Hub.Kubeconfig, "--hub-kubeconfig-dir="+a.dir, "--hub-kubeconfig-secret=hub-"+a.Cluster,
		"--addon-kubeclient-registration-auth="+auth))
	a.request(t)
	return &a
}

func (a *Agent) requests() dynamic.ResourceInterface {
	return a.lab.Hub.api("certificates.k8s.io/v1", "CertificateSigningRequest", "")
}

func (a *Agent) request(t testing.TB) (name string) {
	t.Helper()
	eventually(t, func() error {
		list, err := a.requests().List(t.Context(), metav1.ListOptions{LabelSelector: domain + "/cluster-name=" + a.Cluster})
		if err != nil || len(list.Items) == 0 {
			return cmp.Or(err, errors.New("the agent has made no signing request"))
		}
		name = list.Items[0].GetName()
		return nil
	})
	return name
}

// Accept lets the cluster in, as an administrator does, and starts its work agent.
func (a *Agent) Accept(t testing.TB) {
	t.Helper()
	hub := a.lab.Hub
	clusters := hub.api("cluster."+domain+"/v1", "ManagedCluster", "")
	patch(t, clusters, a.Cluster, fmt.Sprintf("spec: {hubAcceptsClient: true, leaseDurationSeconds: %.0f}", cmp.Or(a.Lease, time.Minute).Seconds()))
	patch(t, a.requests(), a.request(t), `status: {conditions: [{type: Approved, status: "True", reason: Lab}]}`, "approval")
	awaitCondition(t, clusters, a.Cluster, "ManagedClusterConditionAvailable")
	kubeconfig := filepath.Join(a.dir, "kubeconfig")
	_, err := os.Stat(kubeconfig)
	check(t, err)
	a.stops = append(a.stops, a.lab.controller(t, a.lab.Spoke, a.Cluster, "work", "agent", "--spoke-cluster-name="+a.Cluster, "--agent-id="+a.Cluster,
		"--workload-source-driver=kube", "--workload-source-config="+kubeconfig, "--status-sync-interval="+cmp.Or(a.StatusSync, 10*time.Second).String()))
}

// Deploy gives the cluster an add-on with a pre-delete hook and works of two priorities, and waits until they are applied.
func (a *Agent) Deploy(t testing.TB) {
	t.Helper()
	hub := a.lab.Hub
	hub.Apply(t, fill(workloads, map[string]string{"cluster": a.Cluster}))
	for _, name := range []string{"app-" + a.Cluster, "ingress-" + a.Cluster, "addon-backup-" + a.Cluster + "-deploy-0"} {
		awaitCondition(t, hub.api("work."+domain+"/v1", "ManifestWork", a.Cluster), name, "Applied")
	}
	addOns := hub.api("addon."+domain+"/v1alpha1", "ManagedClusterAddOn", a.Cluster)
	awaitCondition(t, addOns, "backup-"+a.Cluster, "RegistrationApplied")
	eventually(t, func() error {
		addOn, err := addOns.Get(t.Context(), "backup-"+a.Cluster, metav1.GetOptions{})
		if err == nil && len(addOn.GetFinalizers()) == 0 {
			return errors.New("the add-on has no finalizer for its hook")
		}
		return err
	})
}

// Kill ends both agents without a word to the hub.
func (a *Agent) Kill() {
	for _, stop := range a.stops {
		stop()
	}
}

func (a *Agent) jobs() dynamic.ResourceInterface {
	return a.lab.Spoke.api("batch/v1", "Job", "default")
}

// AwaitHook waits until the add-on's hook has been started on the spoke.
func (a *Agent) AwaitHook(t testing.TB) (job *unstructured.Unstructured) {
	t.Helper()
	eventually(t, func() (err error) {
		job, err = a.jobs().Get(t.Context(), "hook-"+a.Cluster, metav1.GetOptions{})
		return err
	})
	return job
}

// FinishHook has the hook succeed. No kubelet runs it.
func (a *Agent) FinishHook(t testing.TB) {
	t.Helper()
	patch(t, a.jobs(), a.AwaitHook(t).GetName(), fmt.Sprintf(`status: {startTime: %[1]q, completionTime: %[1]q, succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`, time.Now().UTC().Format(time.RFC3339)), "status")
}
