//go:build lab

package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"k8s.io/client-go/tools/clientcmd"

	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
)

// disposableHub gives the World a hub that no other test shares, and returns what deletes OCM's CRDs there.
func (w *World) disposableHub() (uninstallOCM func()) {
	w.t.Helper()
	dir, err := os.MkdirTemp("", "unmoor-hub")
	w.check(err)
	w.check(os.Chmod(dir, 0o755)) // Gitea may run as another user
	kubeconfig := filepath.Join(dir, "kubeconfig")
	run := func(program string, args ...string) error {
		cmd := exec.CommandContext(context.WithoutCancel(w.t.Context()), program, args...)
		// The ports lie below those that the kernel hands out.
		cmd.Env = append(os.Environ(), "LAB_DIR="+dir, "LAB_HUB_TOOLS="+filepath.Join(w.LabHub.Bin, "..", ".."),
			fmt.Sprint("LAB_HUB_PORT=", 28000+4*rand.IntN(1000)))
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s %v: %w\n%s", program, args, err, out)
		}
		return nil
	}
	w.t.Cleanup(func() {
		w.check(run("bash", "../lab/hub.sh", "down"))
		w.check(os.RemoveAll(dir))
	})
	for err = run("bash", "../lab/hub.sh", "up"); err != nil && strings.Contains(err.Error(), "is taken"); {
		err = run("bash", "../lab/hub.sh", "up")
	}
	w.check(err)

	w.check(w.Hub.Close())
	w.Env["KUBECONFIG"] = kubeconfig
	w.HubConfig, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	w.check(err)
	w.Hub, err = hubstage.New(w.HubConfig)
	w.check(err)
	// The played controllers must stop before their hub does. The World reports their errors.
	w.t.Cleanup(func() { _ = w.Hub.Close() })
	return func() {
		const ocm = ".open-cluster-management.io"
		w.check(run(filepath.Join(w.LabHub.Bin, "kubectl"), "--kubeconfig", kubeconfig, "--cache-dir", filepath.Join(dir, "cache"),
			"delete", "crd", "--timeout=2m", "managedclusteraddons.addon"+ocm, "manifestworks.work"+ocm, "managedclusters.cluster"+ocm))
	}
}
