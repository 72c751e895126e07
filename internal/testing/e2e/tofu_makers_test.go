//go:build lab && makers

package e2e

import (
	"crypto/ed25519"
	"os"
	"os/exec"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// realTofu applies testdata/kubespray, and returns the cluster and what `tofu show -json` prints.
func (w *World) realTofu(name string) (*stage.Cluster, []byte) {
	w.t.Helper()
	dir := w.t.TempDir()
	w.check(os.CopyFS(dir, os.DirFS("testdata/kubespray")))
	plugins, err := lab.Maker("tofu/plugins")
	w.check(err)
	public, _, err := ed25519.GenerateKey(nil)
	w.check(err)
	key, err := ssh.NewPublicKey(public)
	w.check(err)
	tofu := func(args ...string) *exec.Cmd {
		cmd := w.Maker("tofu/bin/tofu", args...)
		// The provider's socket is in TMPDIR, and a test's own folder makes too long a path.
		cmd.Dir, cmd.Env = dir, append(cmd.Env, "TMPDIR="+os.TempDir(), "TF_VAR_name="+name, "TF_VAR_public_key="+string(ssh.MarshalAuthorizedKey(key)))
		return cmd
	}
	w.RunMaker(tofu("init", "-no-color", "-plugin-dir", plugins))
	b := w.As(name)
	b.Observe(func() { w.RunMaker(tofu("apply", "-no-color", "-auto-approve")) })
	return &stage.Cluster{Builder: b, Name: name, Declared: spec.OpenStack{Provisioner: spec.Kubespray, ID: name}}, w.RunMaker(tofu("show", "-json"))
}

// The second cluster's servers have names that would fit the first, and each has a neighbour whose name begins with its own.
func TestRealOpenTofuClustersGoByKubespraysNamesAndByTheirState(t *testing.T) {
	const byNames, byState = "prod", "prod-k8s"
	w := New(t)
	first, _ := w.realTofu(byNames)
	second, state := w.realTofu(byState)
	w.SaveRecording(Scene{
		Name: "kubespray", Makers: []string{"OpenTofu 1.11.5", "terraform-provider-openstack 1.31.0"},
		Clusters: []spec.Cluster{Declaration(first), Declaration(second)},
	})
	neighbour := w.Kubespray(byState+"-2", stage.Layout{Workers: 1})
	before := w.State()

	w.Dir = w.Checkout.Dir
	w.Run("import", "--cloud", CloudName, "--state", w.writeFile(byState+".json", state)).prints(0, Path(byState))
	w.Run("import", "--cloud", CloudName).prints(0, Path(byNames), Path(neighbour.Name))
	if text := w.checkedOut(Path(byState)); !strings.Contains(text, "provisioner: ids") {
		t.Fatalf("the cluster is not declared by its IDs:\n%s", text)
	}
	for _, name := range []string{byNames, byState} {
		w.editByHand(Path(name), "onRemove: hold", "onRemove: delete")
	}
	w.Commit("Declare the clusters", nil)
	w.Run("apply").Expect(0, "").expectFindings()

	w.Remove(byNames)
	w.Run("apply").Expect(0, record.Deleted, byNames).expectFindings()
	w.ExpectRemoved(before, byNames)

	w.Remove(byState)
	w.Run("apply").Expect(0, record.Deleted, byState).expectFindings()
	w.ExpectRemoved(before, byNames, byState)
	w.ExpectNoRefusals()
}
