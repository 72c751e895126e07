//go:build lab

package examples_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"unmoor.dev/unmoor/examples"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/inventory/hub"
)

const actionlint = "github.com/rhysd/actionlint/cmd/actionlint@v1.7.12"

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out)
	}
	return string(out)
}

func TestWorkflowsPassActionlint(t *testing.T) {
	args := []string{"run", actionlint, "../.github/workflows/release.yaml"}
	for _, forge := range []string{"github", "gitea"} {
		_, content, err := examples.Workflow(forge, "release/1", "east")
		check(t, err)
		path := filepath.Join(t.TempDir(), forge+".yaml")
		check(t, os.WriteFile(path, content, 0o600))
		args = append(args, path, "workflows/"+forge+".yaml")
	}
	run(t, "go", args...)
}

func TestAlertsFireWhenTheyShould(t *testing.T) {
	promtool, err := lab.Tool("promtool")
	check(t, err)
	run(t, promtool, "test", "rules", "testdata/alerts_test.yaml")
}

func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	if os.Getenv("LAB_HUB_BIN") == "" {
		t.Fatal("LAB_HUB_BIN is not set: start the lab")
	}
	return run(t, filepath.Join(os.Getenv("LAB_HUB_BIN"), "kubectl"), append(args, "--request-timeout=1m", "--kubeconfig="+os.Getenv("LAB_HUB_KUBECONFIG"))...)
}

// overlay wraps a folder as a user would, under names that no other test has.
func overlay(t *testing.T, name, folder string, components ...string) string {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("kubernetes")))
	text := fmt.Sprintf("namespace: %s\nnamePrefix: %[1]s-\nresources: [%s]\ncomponents: [%s]\n", name, folder, strings.Join(components, ", ")) +
		"images: [{name: unmoor.invalid/unmoor, newName: registry.example/unmoor, newTag: '1'}]\n" +
		"configMapGenerator: [{name: unmoor, namespace: unmoor, behavior: merge, literals: [UNMOOR_FORGE=gitea]}]\n"
	check(t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(text), 0o600))
	return dir
}

func TestManifestsPassADryRunAndGrantWhatTheHubNeeds(t *testing.T) {
	name := fmt.Sprint("examples-", time.Now().UnixNano())
	everything := overlay(t, name, "base", "optional/namespaces", "optional/nodes")
	t.Cleanup(func() { kubectl(t, "delete", "--wait=false", "--ignore-not-found", "-k", everything) })
	// A dry run needs the namespace, and the check of rights needs the roles.
	kubectl(t, "apply", "-k", overlay(t, name, "base"))

	for folder, want := range map[string][]string{
		"base":    {"kind: CronJob"},
		"serve":   {"kind: Deployment", "/readyz"},
		"sharded": {"completionMode: Indexed", "$(JOB_COMPLETION_INDEX)/4"},
	} {
		out := kubectl(t, "apply", "--dry-run=server", "--validate=strict", "--warnings-as-errors", "-o", "yaml", "-k", overlay(t, name, folder))
		for _, part := range append(want, "readOnlyRootFilesystem: true", "image: registry.example/unmoor:1", "defaultMode: 288") {
			if !strings.Contains(out, part) {
				t.Errorf("%s has no %q", folder, part)
			}
		}
		if folder == "serve" && strings.Contains(out, "CronJob") {
			t.Error("serve also runs the CronJob")
		}
	}

	config, err := clientcmd.LoadFromFile(os.Getenv("LAB_HUB_KUBECONFIG"))
	check(t, err)
	token := strings.TrimSpace(kubectl(t, "create", "token", name+"-unmoor", "-n", name))
	config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo] = &clientcmdapi.AuthInfo{Token: token}
	path := filepath.Join(t.TempDir(), "kubeconfig")
	check(t, clientcmd.WriteToFile(*config, path))
	lacking := func() []hub.Right {
		h, err := hub.Connect(t.Context(), "", hub.Options{Kubeconfig: path})
		check(t, err)
		checkup, err := h.Check(t.Context())
		check(t, err)
		return checkup.Lacking
	}
	base := lacking()
	if i := slices.IndexFunc(base, func(r hub.Right) bool { return !r.Optional }); i >= 0 {
		t.Errorf("the base may not %s", base[i])
	}
	if !slices.ContainsFunc(base, func(r hub.Right) bool { return r.String() == "list secrets" }) {
		t.Error("the base may list Secrets")
	}
	kubectl(t, "apply", "-k", everything)
	if rights := lacking(); len(rights) > 0 {
		t.Errorf("with every component, it still lacks %v", rights)
	}
}
