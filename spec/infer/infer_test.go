package infer_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/spec"
	"unmoor.dev/unmoor/spec/infer"
)

// filesOf takes lines of a path and, after a space, its content.
func filesOf(t *testing.T, lines string) spec.Files {
	t.Helper()
	fold := spec.NewFold(".", func(content string) ([]byte, error) {
		_, text, _ := strings.Cut(content, " ")
		return []byte(text), nil
	})
	entries := map[string]spec.Entry{}
	for line := range strings.Lines(lines) {
		line = strings.TrimSpace(line)
		name, _, _ := strings.Cut(line, " ")
		entries[name] = spec.Entry{Content: line}
	}
	if err := fold.Apply(spec.Commit{}, entries); err != nil {
		t.Fatal(err)
	}
	return fold.Files()
}

func kops(id string) spec.Cluster {
	return spec.Cluster{Metadata: spec.Metadata{Name: id}, Spec: spec.ClusterSpec{OpenStack: &spec.OpenStack{Cloud: "dev", Provisioner: spec.Kops, ID: id}}}
}

func capo(namespace, name string) spec.Cluster {
	return spec.Cluster{Metadata: spec.Metadata{Name: name}, Spec: spec.ClusterSpec{
		OpenStack: &spec.OpenStack{Cloud: "dev", Provisioner: spec.CAPO, ID: namespace + "-" + name},
		Hub:       &spec.Hub{Context: "hub", CAPI: &spec.CAPI{Namespace: namespace, Name: name}},
	}}
}

func manifest(metadata string) string {
	return "{apiVersion: cluster.x-k8s.io/v1beta1, kind: Cluster, metadata: {" + metadata + "}, spec: {infrastructureRef: {kind: OpenStackCluster}}}"
}

func TestAFileExplainsOnlyOneCluster(t *testing.T) {
	files := filesOf(t, "fleet/prod-2.yaml "+manifest("name: prod-2, namespace: ns"))
	proposals, err := infer.Sources(files, []spec.Cluster{capo("ns", "prod"), capo("ns", "prod-2")}, nil)
	if err != nil || len(proposals) != 1 || len(proposals[0].Live) != 1 || proposals[0].Live["prod-2"] == "" {
		t.Errorf("got %+v and %v, want one source, for prod-2 alone", proposals, err)
	}
}

func TestAFolderOfClustersIsNoClusterItself(t *testing.T) {
	files := filesOf(t, "clusters/prod/a/cluster.yaml\nclusters/prod/b/cluster.yaml")
	proposals, err := infer.Sources(files, []spec.Cluster{kops("a"), kops("b"), kops("prod")}, nil)
	if err != nil || len(proposals) != 1 || len(proposals[0].Live) != 2 {
		t.Errorf("got %+v and %v, want one source, for a and b", proposals, err)
	}
}

func TestNoFileIsGivenToOneOfTwoNamesakesByChance(t *testing.T) {
	named := func(name string, c spec.Cluster) spec.Cluster {
		c.Metadata.Name = name
		return c
	}
	elsewhere := named("twin", kops("a"))
	elsewhere.Spec.OpenStack.Cloud = "prod"
	capos := []spec.Cluster{capo("x", "a"), named("twin", capo("y", "a")), capo("x", "b")}
	for name, c := range map[string]struct {
		files string
		live  []spec.Cluster
		want  map[string]string
	}{
		"two namespaces":              {"clusters/a/f\nclusters/b/f", capos, map[string]string{"b": "b"}},
		"one is called like its own":  {"clusters/a/f", []spec.Cluster{capo("a", "a"), named("twin", capo("y", "a"))}, map[string]string{}},
		"two endings":                 {"clusters/a/f\nclusters/b/f", []spec.Cluster{kops("a-blue"), kops("b-blue"), kops("a-green"), kops("b-green")}, map[string]string{}},
		"one ending fits more":        {"clusters/a/f\nclusters/b/f", []spec.Cluster{kops("a-blue"), kops("b-blue"), kops("a-green")}, map[string]string{"a-blue": "a-blue", "b-blue": "b-blue"}},
		"two clouds":                  {"clusters/a/f\nclusters/b/f", []spec.Cluster{kops("a"), elsewhere, kops("b")}, map[string]string{"b": "b"}},
		"a manifest that is silent":   {"fleet/1.yaml " + manifest("name: a"), capos, map[string]string{}},
		"a manifest that says which":  {"fleet/1.yaml " + manifest("name: a, namespace: 'y'"), capos, map[string]string{"a": "twin"}},
		"a path that says which":      {"clusters/y/a/f\nclusters/x/b/f", capos, map[string]string{"a": "twin", "b": "b"}},
		"a field that says which one": {"flux/1.yaml {cluster_name: a, namespace: 'y'}\nflux/2.yaml {cluster_name: b, namespace: x}", capos, map[string]string{"a": "twin", "b": "b"}},
	} {
		t.Run(name, func(t *testing.T) {
			for range 2 {
				slices.Reverse(c.live)
				proposals, err := infer.Sources(filesOf(t, c.files), c.live, nil)
				got := map[string]string{}
				for _, p := range proposals {
					for _, found := range p.Found {
						got[found.Cluster.Metadata.Name] = p.Live[found.Cluster.Metadata.Name]
					}
				}
				if diff := cmp.Diff(c.want, got); diff != "" || err != nil {
					t.Errorf("%v (-want +got):\n%s", err, diff)
				}
			}
		})
	}
}

func TestSources(t *testing.T) {
	const inKops = "spec: {onRemove: hold, openstack: {cloud: dev, provisioner: kops}}"
	inCAPO := func(namespace, name string) string {
		return fmt.Sprintf(`spec: {onRemove: hold, openstack: {cloud: dev, provisioner: capo}, hub: {context: hub, capi: {namespace: %q, name: %q}}}`, namespace, name)
	}
	const values = `clusters/dev/a/infra-values.yaml
		clusters/dev/a/apps.yaml
		clusters/dev/b/infra-values.yaml
		clusters/prod/a/infra-values.yaml
		clusters/_shared/x.yaml
		charts/dev/a/values.yaml`
	for name, c := range map[string]struct {
		files string
		live  []spec.Cluster
		taken []string
		want  string
	}{
		"values in every environment": {values, []spec.Cluster{capo("c", "dev-a-cluster"), capo("c", "dev-b-cluster"), capo("c", "prod-a-cluster")}, nil,
			`{match: "clusters/{env}/{name}/infra-values.yaml", cluster: {metadata: {name: "{env}-{name}-cluster"}, ` + inCAPO("c", "{env}-{name}-cluster") + `}}`},
		"values in one environment": {values, []spec.Cluster{capo("c", "dev-a-cluster")}, nil,
			`{match: "clusters/dev/{name}/infra-values.yaml", cluster: {metadata: {name: "dev-{name}-cluster"}, ` + inCAPO("c", "dev-{name}-cluster") + `}}`},
		"a folder, and not one of its files or its applications": {"clusters/a/infrastructure.yaml\nclusters/b/infrastructure.yaml\nclusters/c/x\napps/a/x\napps/b/x\napps/c/x",
			[]spec.Cluster{capo("a", "a"), capo("b", "b"), capo("other", "c")}, nil,
			`{match: "clusters/{name}/", cluster: {` + inCAPO("{name}", "{name}") + `}, overrides: {c: {hub: {capi: {namespace: other}}}}}`},
		"a folder whose name has more": {"tofu/k8s-a/main.tf\ntofu/modules/a.tf", []spec.Cluster{kops("a")}, nil, `{match: "tofu/k8s-{name}/", cluster: {` + inKops + `}}`},
		"a name that has more": {"kops/a.yaml\nkops/b.yaml", []spec.Cluster{kops("a.k8s.local"), kops("b.k8s.local")}, nil,
			`{match: "kops/{name}.yaml", cluster: {metadata: {name: "{name}.k8s.local"}, ` + inKops + `}}`},
		"a name that is taken": {"clusters/a/x\nclusters/b/x", []spec.Cluster{kops("a")}, []string{"b"}, `{match: "clusters/{name}/", exclude: [/clusters/b], cluster: {` + inKops + `}}`},
		"a field": {"flux/1.yaml {spec: {targetNamespace: x, vars: {cluster_name: a}}}\nflux/2.yaml {spec: {targetNamespace: z, vars: {cluster_name: b}}}\nflux/3.yaml {}",
			[]spec.Cluster{capo("x", "a"), capo("z", "b")}, nil,
			`{match: "flux/*.yaml", cluster: {metadata: {name: "{.spec.vars.cluster_name}"}, ` + inCAPO("{.spec.targetNamespace}", "{.spec.vars.cluster_name}") + `}}`},
		"manifests before paths": {"fleet/a/cluster.yaml " + manifest("name: a, namespace: ns") + "\nsamples/x.yaml " + manifest("name: x, namespace: ns"), []spec.Cluster{capo("ns", "a")}, nil,
			`{manifests: [fleet], cluster: {spec: {onRemove: hold, openstack: {cloud: dev}, hub: {context: hub}}}}`},
		"manifests with no namespace": {"fleet/x.yaml " + manifest("name: a"), []spec.Cluster{capo("ns", "a")}, nil,
			`{manifests: [fleet], cluster: {spec: {onRemove: hold, openstack: {cloud: dev}, hub: {context: hub, capi: {namespace: ns}}}}}`},
		"chance":           {"config/prod.yaml\ndocs/clusters/prod.md\n.github/clusters/prod.yaml", []spec.Cluster{kops("prod")}, nil, ""},
		"a part of a word": {"clusters/production/x", []spec.Cluster{kops("prod")}, nil, ""},
	} {
		t.Run(name, func(t *testing.T) {
			proposals, err := infer.Sources(filesOf(t, c.files), c.live, c.taken)
			if err != nil {
				t.Fatal(err)
			}
			var got, want []spec.Source
			for _, p := range proposals {
				got = append(got, p.Source)
				if len(p.Live) != len(c.live) {
					t.Errorf("it explains only %v", p.Live)
				}
			}
			if err := yaml.Unmarshal([]byte("["+c.want+"]"), &want); err != nil {
				t.Fatal(err)
			}
			text := func(sources []spec.Source) string {
				data, _ := json.MarshalIndent(append([]spec.Source{}, sources...), "", " ")
				return string(data)
			}
			if diff := cmp.Diff(text(want), text(got)); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestLookalikes(t *testing.T) {
	for files, want := range map[string]string{
		"hub/x/a.yaml " + manifest("name: a"):                          "[manifests: [hub] [hub/x/a.yaml]]",
		"clusters/a/x.yaml\nclusters/a/s/y.yaml\nclusters/_all/x.yaml": "[match: clusters/{name}/ [clusters/a/]]",
		"k/clusters/dev/a/x.yaml\nk/clusters/dev/a/y.yaml":             "[match: k/clusters/{env}/{name}/ [k/clusters/dev/a/]]",
		"clusters/.gitkeep\napps/a/x.yaml":                             "[]",
	} {
		found, err := infer.Lookalikes(filesOf(t, files))
		var got []string
		for _, l := range found {
			got = append(got, fmt.Sprint(l.Source, l.Paths))
		}
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s: got %v, %v, want %s", files, got, err, want)
		}
	}
}
