//go:build lab && makers

package e2e

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
)

// realFlux is Flux's own kustomize-controller, which applies the folder fleet of the World's repository and prunes.
// The source-controller is played: sync serves an archive of the watched branch.
type realFlux struct {
	world     *World
	namespace string
	archives  string
	url       string
}

const fluxSourceCRD = `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.source.toolkit.fluxcd.io}
spec:
  group: source.toolkit.fluxcd.io
  names: {kind: %[1]s, plural: %[2]s}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`

const fluxObjects = `
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: fleet}
spec: {interval: 1h}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: fleet}
spec: {interval: 1h, path: ./fleet, prune: true, sourceRef: {kind: GitRepository, name: fleet}}
`

func (w *World) startFlux(namespace string) *realFlux {
	w.t.Helper()
	crds, err := os.ReadFile(w.MakerModule("flux", "github.com/fluxcd/kustomize-controller").Dir + "/config/crd/bases/kustomize.toolkit.fluxcd.io_kustomizations.yaml")
	w.check(err)
	for kind, plural := range map[string]string{
		"GitRepository": "gitrepositories", "OCIRepository": "ocirepositories", "Bucket": "buckets", "ExternalArtifact": "externalartifacts",
	} {
		crds = fmt.Appendf(crds, fluxSourceCRD, kind, plural)
	}
	w.kubectl(crds, "apply", "--server-side", "-f", "-")
	w.kubectl(crds, "wait", "--for", "condition=Established", "-f", "-")
	w.kubectl([]byte(fluxObjects), "create", "-n", namespace, "-f", "-")

	cmd := w.Maker("flux", "--metrics-addr=127.0.0.1:0", "--health-addr=127.0.0.1:0", "--no-remote-bases", "--watch-all-namespaces=false")
	cmd.Env = append(cmd.Env, "KUBECONFIG="+w.LabHub.Kubeconfig, "RUNTIME_NAMESPACE="+namespace, "AWS_EC2_METADATA_DISABLED=true")
	w.Serve(cmd, "Starting workers")
	flux := &realFlux{world: w, namespace: namespace, archives: w.t.TempDir()}
	server := httptest.NewServer(http.FileServer(http.Dir(flux.archives)))
	w.t.Cleanup(server.Close)
	flux.url = server.URL
	return flux
}

// sync waits until Flux has applied the watched branch as it is now.
func (f *realFlux) sync() {
	w := f.world
	w.t.Helper()
	w.Checkout.Git("fetch", "--quiet", "origin", "main")
	commit := strings.TrimSpace(w.Checkout.Git("rev-parse", "FETCH_HEAD"))
	name := commit + ".tar.gz"
	w.Checkout.Git("archive", "-o", filepath.Join(f.archives, name), commit)
	archive, err := os.ReadFile(filepath.Join(f.archives, name))
	w.check(err)
	w.kubectl(nil, "patch", "gitrepository", "fleet", "-n", f.namespace, "--type", "merge", "-p", fmt.Sprintf(
		`{"status": {"artifact": {"url": %q, "path": %q, "revision": "main@sha1:%s", "digest": "sha256:%x"}}}`, f.url+"/"+name, name, commit, sha256.Sum256(archive)))
	w.Eventually("Flux has applied "+commit, func() bool {
		return strings.HasSuffix(w.kubectl(nil, "get", "kustomization", "fleet", "-n", f.namespace, "-o", "jsonpath={.status.lastAppliedRevision}"), commit)
	})
}

func (f *realFlux) stopPruning() {
	f.world.kubectl(nil, "patch", "kustomization", "fleet", "-n", f.namespace, "--type", "merge", "-p", `{"spec": {"prune": false}}`)
}
