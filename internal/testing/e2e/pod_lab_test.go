//go:build lab

package e2e

import (
	"context"
	"encoding/json"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/reconcile/record"
)

// inPod runs apply as a pod does: with no kubeconfig, and a token where the kubelet mounts it.
// The mount is in a namespace of the run's own, so nothing else sees it.
func (w *World) inPod(token string) Result {
	w.t.Helper()
	const script = `mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io &&
		ln -s "$1" /var/run/secrets/kubernetes.io/serviceaccount && exec "$0" apply -o json`
	mounted := w.t.TempDir()
	w.check(os.WriteFile(filepath.Join(mounted, "token"), []byte(token), 0o600))
	w.check(os.WriteFile(filepath.Join(mounted, "ca.crt"), w.HubConfig.CAData, 0o600))
	hub, err := url.Parse(w.HubConfig.Host)
	w.check(err)
	program, err := binary()
	w.check(err)

	env := maps.Clone(w.Env)
	delete(env, "KUBECONFIG")
	env["KUBERNETES_SERVICE_HOST"], env["KUBERNETES_SERVICE_PORT"], env["PATH"] = hub.Hostname(), hub.Port(), os.Getenv("PATH")
	cmd := exec.CommandContext(w.t.Context(), "unshare", "--map-root-user", "--mount", "sh", "-c", script, program, mounted)
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = w.Dir, &stderr
	out, err := cmd.Output()
	r := Result{Code: cmd.ProcessState.ExitCode(), Stdout: string(out), Stderr: stderr.String(), world: w}
	if json.Unmarshal(out, &r.Report) != nil {
		w.t.Fatalf("there is no report: %v\n%s", err, r.Stderr)
	}
	if strings.Contains(r.Stdout+r.Stderr, token) {
		w.t.Error("the output holds the token")
	}
	return r
}

func TestAPodDetachesAClusterWithItsMountedTokenAndTheExampleRole(t *testing.T) {
	w := New(t)
	kubectl := func(args ...string) string {
		cmd := exec.CommandContext(context.WithoutCancel(t.Context()), filepath.Join(w.LabHub.Bin, "kubectl"),
			append([]string{"--kubeconfig", w.LabHub.Kubeconfig, "--cache-dir", filepath.Join(w.home, "kubectl")}, args...)...)
		out, err := cmd.Output()
		w.check(err)
		return strings.TrimSpace(string(out))
	}
	account, name := lab.Unique("pod"), lab.Unique("prod")
	rights, err := os.ReadFile("../../../examples/kubernetes/base/rbac.yaml")
	w.check(err)
	manifest := w.writeFile("rbac.yaml", []byte(strings.ReplaceAll(string(rights), ": unmoor", ": "+account)))
	w.check(w.Hub.AddNamespace(t.Context(), account))
	kubectl("create", "--validate=false", "-f", manifest)
	t.Cleanup(func() { kubectl("delete", "-f", manifest) })

	w.ManagedCluster(busySpoke(name, hubstage.CleanupOn))
	gone, stays := hubOnly(name), hubOnly(name+"-2")
	gone.Spec.Hub.Context, stays.Spec.Hub.Context = "", ""
	w.Write(gone, stays)
	w.Remove(name)
	before := w.OnHub(name)

	w.inPod("not-a-token").Expect(1, record.Held, name)
	w.expectOnHub(name, before...)

	w.inPod(kubectl("create", "token", account, "--namespace", account)).Expect(0, record.Deleted, name)
	// The example's base role may not see what else lives in a namespace.
	w.expectOnHub(name, "Lease "+name+"/managed-cluster-lease", "Namespace "+name)
}
