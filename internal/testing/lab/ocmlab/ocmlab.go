// Package ocmlab runs the real Open Cluster Management on loopback: a hub with its controllers and webhooks, and
// agents on a second API server. The programs come from the folder that LAB_OCM_BIN names. See docs/testing.md.
package ocmlab

import (
	"cmp"
	_ "embed"
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	domain             = "open-cluster-management.io"
	hubPort, spokePort = 26480, 26484
	// patience is long, since the programs are slow to start on a busy machine.
	patience = 8 * time.Minute
)

//go:embed webhooks.yaml
var webhooks string

// Lab is a hub, and an API server that stands for every spoke.
type Lab struct {
	Hub, Spoke *Server

	bin, logs string
}

// Start runs the hub until the test ends. Tools is the folder of the hub lab's kubectl.
func Start(t testing.TB, tools string) *Lab {
	t.Helper()
	dir := cmp.Or(os.Getenv("LAB_OCM_DIR"), filepath.Join(os.TempDir(), "unmoor-lab", "ocm"))
	l := &Lab{bin: os.Getenv("LAB_OCM_BIN"), logs: filepath.Join(dir, "logs")}
	if l.bin == "" {
		t.Fatal("LAB_OCM_BIN must name a folder with Open Cluster Management's programs; see docs/testing.md")
	}
	check(t, os.MkdirAll(l.logs, 0o755))
	l.Hub = startServer(t, filepath.Join(dir, "hub"), tools, hubPort)
	l.Spoke = startServer(t, filepath.Join(dir, "spoke"), tools, spokePort)

	// It is a hub of OCM alone.
	for name := range strings.FieldsSeq(l.Hub.Kubectl(t, "get", "crd", "-o", "name")) {
		if _, crd, _ := strings.Cut(name, "/"); strings.HasSuffix(crd, "cluster.x-k8s.io") {
			check(t, l.Hub.api("apiextensions.k8s.io/v1", "CustomResourceDefinition", "").Delete(t.Context(), crd, metav1.DeleteOptions{}))
		}
	}
	l.startWebhooks(t)
	l.controller(t, l.Hub, "hub", "registration", "controller")
	l.controller(t, l.Hub, "hub", "addon", "manager")
	l.controller(t, l.Hub, "hub", "placement", "controller")
	l.controller(t, l.Hub, "hub", "work", "manager", "--feature-gates=ManifestWorkReplicaSet=true")
	return l
}

// Version is the first line of what the registration program says of itself.
func (l *Lab) Version(t testing.TB) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), filepath.Join(l.bin, "registration"), "--version").Output()
	check(t, err)
	line, _, _ := strings.Cut(string(out), "\n")
	return line
}

func (l *Lab) startWebhooks(t testing.TB) {
	t.Helper()
	// They serve with the API server's own certificate, which is for 127.0.0.1.
	certificates := t.TempDir()
	for from, to := range map[string]string{"server.crt": "tls.crt", "server.key": "tls.key"} {
		check(t, os.Symlink(filepath.Join(l.Hub.dir, "hub-state", "pki", from), filepath.Join(certificates, to)))
	}
	values := map[string]string{"CA": base64.StdEncoding.EncodeToString(l.Hub.Config.CAData)}
	for _, program := range []string{"registration", "work", "addon"} {
		port := freePort(t)
		values[program] = "https://127.0.0.1:" + port
		// A build without --host refuses to start, instead of listening on every interface.
		l.run(t, l.Hub, "webhook", program, "webhook-server", "--host=127.0.0.1", "--port="+port, "--certdir="+certificates,
			"--metrics-port=0", "--health-probe-port=0")
	}
	l.Hub.Apply(t, fill(webhooks, values))
	for _, plural := range []string{"managedclusteraddons", "clustermanagementaddons"} {
		patch(t, l.Hub.api("apiextensions.k8s.io/v1", "CustomResourceDefinition", ""), plural+".addon."+domain, fill(
			`spec: {conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "${addon}/convert", caBundle: "${CA}"}}}}`, values))
	}
}

func (l *Lab) controller(t testing.TB, at *Server, owner, program string, args ...string) (stop func()) {
	t.Helper()
	return l.run(t, at, owner, program, append(args,
		"--kubeconfig="+at.Kubeconfig, "--namespace=default", "--disable-leader-election", "--listen=127.0.0.1:"+freePort(t))...)
}

// run starts a program that is killed by stop, or when the test ends.
func (l *Lab) run(t testing.TB, at *Server, owner, program string, args ...string) (stop func()) {
	t.Helper()
	log, err := os.Create(filepath.Join(l.logs, owner+"-"+program+".log"))
	check(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(l.bin, program), args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"KUBECONFIG=" + at.Kubeconfig, "TMPDIR=" + t.TempDir()}, log, log
	check(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It may have ended.
		_ = cmd.Wait()
		_ = log.Close()
	})
	t.Cleanup(stop)
	return stop
}

func freePort(t testing.TB) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	_, port, err := net.SplitHostPort(listener.Addr().String())
	check(t, err)
	return port
}

func fill(text string, values map[string]string) string {
	return os.Expand(text, func(name string) string { return values[name] })
}

func eventually(t testing.TB, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(500 * time.Millisecond) {
		err := try()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			check(t, fmt.Errorf("gave up waiting: %w", err))
		}
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
