package ocmlab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"
)

// Server is an API server that hub.sh runs.
type Server struct {
	Kubeconfig string
	Config     *rest.Config

	dir, kubectl string
	client       dynamic.Interface
}

// startServer leaves a server that was up already running, so that a series of tests can share it.
func startServer(t testing.TB, dir, bin string, port int) *Server {
	t.Helper()
	_, here, _, _ := runtime.Caller(0)
	script := func(command string) {
		cmd := exec.CommandContext(context.WithoutCancel(t.Context()), "bash", filepath.Join(filepath.Dir(here), "..", "hub.sh"), command)
		cmd.Env = append(os.Environ(), "LAB_DIR="+dir, "LAB_HUB_TOOLS="+filepath.Join(bin, "..", ".."), "LAB_HUB_PORT="+strconv.Itoa(port))
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("hub.sh %s: %v\n%s", command, err, out)
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "hub.env")); err != nil {
		t.Cleanup(func() { script("down") })
		script("up")
	}
	s := &Server{Kubeconfig: filepath.Join(dir, "kubeconfig"), dir: dir, kubectl: filepath.Join(bin, "kubectl")}
	var err error
	s.Config, err = clientcmd.BuildConfigFromFlags("", s.Kubeconfig)
	check(t, err)
	s.Config.QPS, s.Config.WarningHandler = -1, rest.NoWarnings{}
	s.client, err = dynamic.NewForConfig(s.Config)
	check(t, err)
	return s
}

// Kubectl returns what kubectl prints.
func (s *Server) Kubectl(t testing.TB, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), s.kubectl, append([]string{"--kubeconfig", s.Kubeconfig, "--cache-dir", t.TempDir()}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("kubectl %v: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

// Everything lists every object but events, as "Kind namespace/name uid".
func (s *Server) Everything(t testing.TB) []string {
	t.Helper()
	resources := slices.DeleteFunc(strings.Fields(s.Kubectl(t, "api-resources", "--verbs=list,delete", "-o", "name")), func(name string) bool {
		return strings.HasPrefix(name, "events")
	})
	const line = `jsonpath={range .items[*]}{.kind} {.metadata.namespace}/{.metadata.name} {.metadata.uid}{"\n"}{end}`
	text := s.Kubectl(t, "get", strings.Join(resources, ","), "--all-namespaces", "-o", line)
	return slices.Sorted(slices.Values(strings.Split(strings.TrimSpace(text), "\n")))
}

func (s *Server) api(apiVersion, kind, namespace string) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource((&metav1.TypeMeta{APIVersion: apiVersion, Kind: kind}).GroupVersionKind())
	return s.client.Resource(resource).Namespace(namespace)
}

// Apply applies YAML documents, and waits out webhooks that are still starting.
func (s *Server) Apply(t testing.TB, documents string) {
	t.Helper()
	for document := range strings.SplitSeq(documents, "\n---\n") {
		var u unstructured.Unstructured
		check(t, yaml.Unmarshal([]byte(document), &u))
		eventually(t, func() error {
			_, err := s.api(u.GetAPIVersion(), u.GetKind(), u.GetNamespace()).
				Apply(t.Context(), u.GetName(), &u, metav1.ApplyOptions{FieldManager: "lab", Force: true})
			return err
		})
	}
}

// patch merges YAML into an object, once that is there.
func patch(t testing.TB, api dynamic.ResourceInterface, name, change string, subresource ...string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(change))
	check(t, err)
	eventually(t, func() error {
		_, err := api.Patch(t.Context(), name, types.MergePatchType, body, metav1.PatchOptions{}, subresource...)
		return err
	})
}

// awaitCondition waits until an object has a true condition of that type.
func awaitCondition(t testing.TB, api dynamic.ResourceInterface, name, condition string) {
	t.Helper()
	eventually(t, func() error {
		u, err := api.Get(t.Context(), name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		conditions, _, _ := unstructured.NestedSlice(u.Object, "status", "conditions")
		for _, entry := range conditions {
			if c, _ := entry.(map[string]any); c["type"] == condition && c["status"] == "True" {
				return nil
			}
		}
		return fmt.Errorf("%s %s is not %s: %v", u.GetKind(), name, condition, conditions)
	})
}
