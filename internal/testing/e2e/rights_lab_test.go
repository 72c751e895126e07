//go:build lab

package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// becomeServiceAccount applies examples/kubernetes under a name of its own, and gives later runs only that account's token.
func (w *World) becomeServiceAccount(components string) {
	kubectl := func(args ...string) string {
		// Not the test's context, which has ended by the time of a cleanup.
		out, err := exec.CommandContext(context.Background(), filepath.Join(w.LabHub.Bin, "kubectl"),
			append(args, "--request-timeout=1m", "--kubeconfig="+w.LabHub.Kubeconfig)...).CombinedOutput()
		if err != nil {
			w.t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	name, dir := lab.Unique("rights"), w.t.TempDir()
	w.check(os.CopyFS(dir, os.DirFS("../../../examples/kubernetes")))
	overlay := fmt.Appendf(nil, "namespace: %s\nnamePrefix: %[1]s-\nresources: [base]\ncomponents: [%s]\n", name, components)
	w.check(os.WriteFile(filepath.Join(dir, "kustomization.yaml"), overlay, 0o600))
	kubectl("apply", "-k", dir)
	w.t.Cleanup(func() { kubectl("delete", "--wait=false", "-k", dir) })

	config, err := clientcmd.LoadFromFile(w.LabHub.Kubeconfig)
	w.check(err)
	token := kubectl("create", "token", name+"-unmoor", "-n", name)
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token}
	w.check(clientcmd.WriteToFile(*config, w.Env["KUBECONFIG"]))
	w.secrets = append(w.secrets, token)
}

func TestTheExampleServiceAccountMayTearDownOnTheHub(t *testing.T) {
	t.Parallel()
	for title, components := range map[string]string{"base": "", "with namespaces": "optional/namespaces"} {
		t.Run(title, func(t *testing.T) {
			w := New(t)
			w.becomeServiceAccount(components)
			name, machines := lab.Unique("edge"), lab.Unique("machines")
			w.ManagedCluster(hubstage.Cluster{Name: name, AddOns: []hubstage.AddOn{{Name: "metrics", Hook: true}}, Works: []hubstage.Work{{Name: "app"}}})
			capi := hubstage.CAPI{Namespace: machines, Name: name, ControlPlane: []hubstage.Machine{{Name: "cp-1"}}}
			w.check(w.Hub.AddCAPI(t.Context(), capi))
			w.check(w.Hub.PlayCAPI(capi, hubstage.Provider{}))
			edge := spec.Cluster{APIVersion: apiVersion, Kind: "Cluster", Metadata: spec.Metadata{Name: name}}
			other := edge
			edge.Spec.Hub = &spec.Hub{ManagedCluster: name, CAPI: &spec.CAPI{Namespace: machines, Name: name}}
			other.Metadata.Name, other.Spec.Hub = "other", &spec.Hub{ManagedCluster: lab.Unique("other")}
			w.Write(edge, other)
			w.Remove(name)

			w.Run("apply").Expect(0, record.Deleted, name)
			for _, left := range w.OnHub(name, machines) {
				kind, _, _ := strings.Cut(left, " ")
				ofCluster := strings.Contains(left, " "+name)
				if ofCluster && components != "" || strings.HasPrefix(kind, "Man") || kind == "Cluster" || kind == "Machine" {
					t.Errorf("the hub still has %s", left)
				}
			}
		})
	}
}
