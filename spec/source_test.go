package spec_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/spec"
)

// edit is a commit: the text of each file that it writes, or one of these.
type edit map[string]string

const (
	gone = "\x00gone"
	link = "\x00link"
)

// replay folds the edits. Each valid commit is also saved and resumed, and both ways must agree.
func replay(t testing.TB, edits ...edit) *spec.Fold {
	t.Helper()
	blobs := map[string]string{}
	read := func(content string) ([]byte, error) { return []byte(blobs[content]), nil }
	straight, resumed := spec.NewFold(".", read), spec.NewFold(".", read)
	for i, e := range edits {
		changes := map[string]spec.Entry{}
		for name, text := range e {
			entry := spec.Entry{Content: fmt.Sprintf("%x", sha256.Sum256([]byte(text)))}
			blobs[entry.Content] = text
			switch text {
			case gone:
				entry = spec.Entry{}
			case link:
				entry.Special = "symbolic link"
			}
			changes[name] = entry
		}
		commit := spec.Commit{Hash: fmt.Sprint("c", i)}
		same(t, nil, straight.Apply(commit, changes))
		same(t, nil, resumed.Apply(commit, changes))
		same(t, verdict(straight), verdict(resumed))
		if saved, err := resumed.Checkpoint(); err == nil {
			resumed, err = spec.ResumeFold(".", read, saved)
			same(t, nil, err)
		}
	}
	return straight
}

// verdict has the errors, or a line for each removal.
func verdict(f *spec.Fold) string {
	h, err := f.History()
	if err != nil {
		return "error " + err.Error()
	}
	var lines []string
	for _, r := range h.Removed {
		state := string(r.Last.Cluster.Spec.OnRemove)
		switch {
		case r.Successor != "":
			state = "renamed to " + r.Successor
		case state == "release":
		case r.Doubt != "":
			state = "doubted: " + r.Doubt
		case r.StillIn != "":
			state = "still in " + r.StillIn
		}
		lines = append(lines, strings.Join(append([]string{r.Last.Name(), state}, r.LeftOver...), " "))
	}
	return strings.Join(lines, "\n")
}

func sources(entries ...string) string {
	return fleetHead + "spec:\n  sources:\n  - {" + strings.Join(entries, "}\n  - {") + "}\n"
}

const (
	inLab     = "cluster: {spec: {openstack: {cloud: lab, provisioner: kops}}}"
	byValues  = `match: "clusters/{env}/{name}/values.yaml", cluster: {metadata: {name: "{env}-{name}"}, spec: {openstack: {cloud: "{env}", provisioner: kops}}}`
	byFolder  = `match: "clusters/{name}/", ` + inLab
	byField   = `match: "clusters/*.yaml", cluster: {metadata: {name: "{.spec.name}"}, spec: {` + kops + `}}`
	manifests = "manifests: [fleet], cluster: {spec: {openstack: {cloud: lab}, hub: {context: hub}}}"
)

func capiManifest(name, namespace, infrastructure string) string {
	return fmt.Sprintf("---\napiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata:\n  name: %s\n  namespace: %s\nspec: {infrastructureRef: {kind: %s}}\n", name, namespace, infrastructure)
}

func capo(name string) string { return capiManifest(name, "ns", "OpenStackCluster") }

func managed(name string) string {
	return "---\napiVersion: cluster.open-cluster-management.io/v1\nkind: ManagedCluster\nmetadata: {name: " + name + "}\nspec: {hubAcceptsClient: true}\n"
}

func kopsManifest(version, name, provider string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: Cluster\nmetadata: {name: %s}\nspec: {cloudProvider: %s}\n", version, name, provider)
}

func TestWhatSourcesDeclare(t *testing.T) {
	const onHub = "hub: {context: hub, capi: {namespace: ns, name: a}}"
	for name, c := range map[string]struct {
		source  string
		files   edit
		want    map[string]string // each cluster's spec
		warning string
	}{
		"a path, whatever the file holds": {byValues, edit{
			"clusters/lab/a/values.yaml": "", "clusters/lab/b/values.yaml": "{{ if }}", "clusters/lab/c/values.yaml": link,
			"clusters/lab/d/other.yaml": "a: b", "clusters/lab/a/deep/values.yaml": "a: b",
		}, map[string]string{"lab-a": kops, "lab-b": kops, "lab-c": kops}, ""},
		"a folder": {byFolder + ", exclude: [base]", edit{"clusters/a/x/y.tf": "", "clusters/base/z": "", "clusters/file": "", "clusters/_shared/x": ""},
			map[string]string{"a": kops}, `clusters/_shared/:1:1: this declares nothing: "_shared" is not a name`},
		"stars, and a capture twice": {`match: "**/k8s-{name}/{name}*.ini", ` + inLab, edit{"k8s-a/a.ini": "", "x/y/k8s-b/b.ini": "", "k8s-c/d.ini": ""},
			map[string]string{"a": kops, "b": kops}, ""},
		"a forgotten slash": {`match: "clusters/{name}", ` + inLab, edit{"clusters/a/x": ""}, nil, "to match folders, end it with /"},
		"a field": {byField, edit{"clusters/1.yaml": "kind: x\n---\nspec: {name: 010}", "clusters/2.yaml": "kind: x"},
			map[string]string{"010": kops}, "clusters/2.yaml:1:1: this declares nothing: the file has no field {.spec.name}"},
		"a field that differs":    {byField, edit{"clusters/1.yaml": "spec: {name: a}\n---\nspec: {name: b}"}, nil, `is both "a" and "b"`},
		"a field to be rendered":  {byField, edit{"clusters/1.yaml": "spec:\n  name: ${NAME}"}, nil, "nothing is rendered"},
		"a field that sops hides": {byField, edit{"clusters/1.yaml": "spec:\n  name: ENC[AES256_GCM,data:x]"}, nil, "nothing is rendered or decrypted"},
		"fields in lists and enums": {`match: "{name}.json", cluster: {spec: {onRemove: "{.x[1]['a.b']}", ` + kops + `}}`, edit{"a.json": `{"x": [0, {"a.b": "hold"}]}`},
			map[string]string{"a": "onRemove: hold, " + kops}, ""},
		"an override": {byFolder + `, overrides: {a: {onRemove: hold, openstack: {id: "{name}.k8s.local"}}, bb: {onRemove: hold}}`, edit{"clusters/a/x": "", "clusters/b/x": ""},
			map[string]string{"a": "onRemove: hold, openstack: {cloud: lab, provisioner: kops, id: a.k8s.local}", "b": kops}, `finds no cluster "bb": did you mean "b"?`},
		"an override that keeps more": {
			`match: "{name}.tf", cluster: {spec: {openstack: {cloud: lab, provisioner: kops, keep: [shared]}}}, overrides: {a: {openstack: {keep: [db]}}}`, edit{"a.tf": ""},
			map[string]string{"a": "openstack: {cloud: lab, provisioner: kops, keep: [shared, db]}"}, ""},

		"manifests of one name": {manifests, edit{"fleet/a.yaml": capo("a"), "fleet/hub/all.yml": managed("a") + managed("b"), "other/c.yaml": managed("c")}, map[string]string{
			"a": "openstack: {cloud: lab, provisioner: capo}, hub: {context: hub, managedCluster: a, capi: {namespace: ns, name: a}}",
			"b": "hub: {context: hub, managedCluster: b}",
		}, ""},
		"marked to keep": {manifests, edit{"fleet/a.yaml": strings.Replace(managed("a"), "name: a", "name: a, annotations: {unmoor.dev/keep: yes}", 1)},
			map[string]string{"a": "onRemove: hold, hub: {context: hub, managedCluster: a}"}, ""},
		"in a List":         {manifests, edit{"fleet/a.json": `{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "cluster.open-cluster-management.io/v1", "kind": "ManagedCluster", "metadata": {"name": "a"}}]}`}, map[string]string{"a": "hub: {context: hub, managedCluster: a}"}, ""},
		"not on OpenStack":  {manifests, edit{"fleet/a.yaml": capiManifest("a", "ns", "AWSCluster")}, map[string]string{"a": onHub}, ""},
		"no cloud is named": {"manifests: [.]", edit{"a.yaml": capo("a")}, map[string]string{"a": "hub: {capi: {namespace: ns, name: a}}"}, ""},
		"no namespace":      {manifests, edit{"fleet/a.yaml": capiManifest("a", "", "OpenStackCluster")}, nil, "has no namespace: give the source one"},
		"the source's namespace": {"manifests: [fleet], cluster: {spec: {hub: {context: hub, capi: {namespace: ns}}}}",
			edit{"fleet/a.yaml": capiManifest("a", "${NS}", "X") + capiManifest("b", "own", "X") + managed("c")},
			map[string]string{"a": onHub, "b": "hub: {context: hub, capi: {namespace: own, name: b}}", "c": "hub: {context: hub, managedCluster: c}"}, ""},
		"two namespaces": {manifests, edit{"fleet/a.yaml": capo("a") + capiManifest("a", "other", "OpenStackCluster")}, nil, `are two clusters called "a"`},
		"kops": {manifests, edit{"fleet/k.yaml": kopsManifest("kops.k8s.io/v1alpha2", "a", "openstack") + kopsManifest("kops/v1alpha2", "b", "openstack") + kopsManifest("kops/v1alpha2", "c", "aws")},
			map[string]string{"a": kops, "b": kops}, `"c" is not on OpenStack`},
		"a placeholder": {manifests, edit{"fleet/a.yaml": capo("${NAME}") + capo("{{ .Values.name }}")}, nil, "its name is a placeholder"},
		"a template":    {manifests, edit{"fleet/a.yaml": "{{- if .x }}\n" + capo("a") + "{{- end }}"}, nil, "templates are not rendered"},
		"a fragment":    {manifests, edit{"fleet/a.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: a, namespace: ns}\nspec: {paused: true}"}, nil, "taken for a patch"},
		"a patch": {manifests, edit{"fleet/o/p.yaml": managed("a"), "fleet/o/q.yaml": managed("b"), "fleet/o/kustomization.yaml": "patches: [{path: p.yaml}]\npatchesStrategicMerge: [../o/q.yaml]"},
			nil, "a kustomization applies it as a patch"},
		"other people's files": {"manifests: [clusters]", edit{
			"clusters/a.yaml": managed("a"), "clusters/empty.yaml": "", "clusters/comment.yaml": "# x", "clusters/link.yaml": link, "clusters/broken.yaml": "a: b: c",
			"clusters/chart.yaml": "{{- if .x }}\nurl: https://github.com/capi\nprovisioner: cinder.csi.openstack.org", "clusters/sops.yaml": "kind: ENC[AES256_GCM,data:x]\nsops: {}",
		}, map[string]string{"a": "hub: {managedCluster: a}"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := replay(t, c.files, edit{"unmoor.yaml": sources(c.source)})
			h, err := f.History()
			if err != nil {
				t.Fatal(err)
			}
			var want, got []spec.Cluster
			for _, name := range slices.Sorted(maps.Keys(c.want)) {
				want = append(want, cluster(t, strings.Replace(clusterHead, "prod", name, 1)+"spec: {"+c.want[name]+"}"))
			}
			for _, d := range h.Declared {
				got = append(got, d.Cluster)
			}
			same(t, want, got)
			if warnings := f.Warnings().Error(); !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
				t.Errorf("got the warnings\n%s\nwant %q", warnings, c.warning)
			}
		})
	}
}

func TestWhatRemovesASourcesCluster(t *testing.T) {
	const a, b = "clusters/dev/a/values.yaml", "clusters/dev/b/values.yaml"
	fleet := func(entries ...string) edit { return edit{"unmoor.yaml": sources(entries...)} }
	with := func(edits ...edit) edit {
		all := edit{}
		for _, e := range edits {
			maps.Copy(all, e)
		}
		return all
	}
	values := with(fleet(byValues), edit{a: "size: 1", b: "size: 2"})
	folders := with(fleet(byFolder), edit{"clusters/a/x.tf": "x", "clusters/a/y/z.tf": "z", "clusters/b/x.tf": "b"})
	fields := with(fleet(byField), edit{"clusters/1.yaml": "spec: {name: a}"})
	documents := with(fleet(manifests), edit{"fleet/a/capi.yaml": capo("a"), "fleet/hub.yaml": managed("b") + managed("c")})
	own := edit{"unmoor.yaml": fleetHead, "clusters/prod.yaml": plain}
	module := func(name, source string) string {
		return fmt.Sprintf("module \"c\" {\n  source = %q\n  name = %q\n  workers = 3\n}\n", source, name)
	}
	const edge, long, edited = "tofu/k8s-edge/main.tf", "w: 1\nx: 2\ny: 3\nz: 4\n", "w: 1\nx: 2\ny: 3\nz: 5\n"
	tofu := with(fleet(`match: "tofu/k8s-{name}/", `+inLab), edit{edge: module("edge", "../m"), "tofu/k8s-core/main.tf": module("core", "../m")})
	const fellOut = "doubted: it fell out of its source"

	for name, c := range map[string]struct {
		edits []edit
		want  []string // how each line of the verdict begins
	}{
		"its file goes":                    {[]edit{values, {a: gone}}, []string{"dev-a delete"}},
		"it went before the source":        {[]edit{{"unmoor.yaml": fleetHead, a: "x: 1"}, {a: gone}, fleet(byValues)}, nil},
		"it went with the source's coming": {[]edit{{"unmoor.yaml": fleetHead, a: "x: 1"}, with(fleet(byValues), edit{a: gone})}, nil},
		"it goes in a large update":        {[]edit{with(values, edit{"charts/a/x.yaml": "1"}), {a: gone, b: "size: 3", "charts/a/y.yaml": "{{ x }}", "clusters/.gitkeep": ""}}, []string{"dev-a delete"}},
		"a twin stays":                     {[]edit{with(values, edit{"clusters/prod/a/values.yaml": "size: 1"}), {a: gone}}, []string{"dev-a delete"}},
		"only the matched file":            {[]edit{with(values, edit{"clusters/dev/a/s/x.yaml": ""}), {a: gone}}, []string{"dev-a delete clusters/dev/a/s/x.yaml"}},
		"only the rest":                    {[]edit{with(values, edit{"clusters/dev/a/x.yaml": ""}), {"clusters/dev/a/x.yaml": gone}}, nil},
		"it is emptied":                    {[]edit{values, {a: ""}}, nil},

		"the source is dropped":                {[]edit{values, {"unmoor.yaml": fleetHead}}, []string{"dev-a " + fellOut, "dev-b " + fellOut}},
		"the source is dropped, then the file": {[]edit{values, {"unmoor.yaml": fleetHead}, {a: gone}}, []string{"dev-a " + fellOut, "dev-b " + fellOut}},
		"the source and the files go":          {[]edit{values, {"unmoor.yaml": fleetHead, a: gone, b: gone}}, []string{"dev-a " + fellOut, "dev-b " + fellOut}},
		"the source is mistyped":               {[]edit{values, fleet(strings.Replace(byValues, "values", "value", 1))}, []string{"dev-a " + fellOut, "dev-b " + fellOut}},
		"the source is mended":                 {[]edit{values, fleet(strings.Replace(byValues, "values", "value", 1)), fleet(byValues)}, nil},
		"its field is mistyped":                {[]edit{fields, fleet(strings.Replace(byField, "spec.name", "spec.nam", 1))}, []string{"a " + fellOut}},
		"it is excluded":                       {[]edit{values, fleet(byValues + ", exclude: [a]")}, []string{"dev-a " + fellOut}},
		"the source changes for another":       {[]edit{values, with(fleet(byValues+", exclude: [z]"), edit{a: gone})}, []string{"dev-a delete"}},

		"its separator is lost": {[]edit{documents, {"fleet/hub.yaml": strings.ReplaceAll(managed("b")+managed("c"), "---\n", "")}}, []string{"error fleet/hub.yaml:"}},
		"a Kustomization takes its place": {
			[]edit{documents, {"fleet/a/capi.yaml": "kind: Kustomization\nspec: {substitute: {NAME: a}}"}}, []string{"a doubted: the same commit put its name into fleet/a/capi.yaml"},
		},
		"a chart's values get its name": {
			[]edit{with(documents, edit{"chart/values.yaml": "all:\n- x\n"}), {"fleet/a/capi.yaml": gone, "chart/values.yaml": "all:\n- x\n- a\n"}},
			[]string{"a doubted: the same commit put its name into chart/values.yaml"},
		},
		"a list loses its name, and a comment says so": {
			[]edit{with(documents, edit{"all.yaml": "all: [a, x]"}), {"fleet/a/capi.yaml": gone, "all.yaml": "all: [x] # a has gone"}}, []string{"a delete"},
		},
		"its lines go into the file beside it": {
			[]edit{with(values, edit{"clusters/dev/a/apps.yaml": long}), {a: gone, "clusters/dev/a/apps.yaml": long + "size: 1"}}, []string{"dev-a doubted: the same commit put the lines of"},
		},
		"its matched file is a manifest that is marked to keep": {
			[]edit{with(values, edit{a: strings.Replace(managed("a"), "name: a", "name: a, labels: {unmoor-keep: x}", 1)}), {a: gone}}, []string{"dev-a hold"},
		},
		"a patch that goes with it was marked to keep": {
			[]edit{
				with(documents, edit{"fleet/a/keep.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: a, labels: {unmoor-keep: x}}"}),
				{"fleet/a/capi.yaml": gone, "fleet/a/keep.yaml": gone},
			}, []string{"a hold"},
		},
		"a kustomization that goes with it marked all to keep": {
			[]edit{
				with(documents, edit{"fleet/a/kustomization.yaml": "commonAnnotations:\n  unmoor-keep: 'true'"}),
				{"fleet/a/capi.yaml": gone, "fleet/a/kustomization.yaml": gone},
			}, []string{"a hold"},
		},
		"a claim in its folder was marked to keep": {
			[]edit{with(values, edit{"clusters/dev/a/db.yaml": "metadata: {annotations: {unmoor: keep}}"}), {a: gone, "clusters/dev/a/db.yaml": gone}}, []string{"dev-a hold"},
		},
		"another's mark goes in the same commit": {
			[]edit{with(values, edit{"apps/db.yaml": "metadata: {annotations: {unmoor-keep: x}}"}), {a: gone, "apps/db.yaml": gone}}, []string{"dev-a delete"},
		},
		"its file is overwritten with its groups": {
			[]edit{documents, {"fleet/a/capi.yaml": "kind: MachineDeployment\nspec:\n  clusterName: a\n"}}, []string{"a doubted: fleet/a/capi.yaml has lost the cluster's own document"},
		},
		"its manifest is commented out beside another document": {
			[]edit{documents, {"fleet/a/capi.yaml": "kind: Secret\n---\n# kind: Cluster\n# metadata:\n#   name: a\n"}}, []string{"a doubted: fleet/a/capi.yaml has lost the cluster's own document"},
		},
		"its override has its id for a name": {
			[]edit{{"unmoor.yaml": sources(`match: "k/{name}.tf", overrides: {x-1: {onRemove: hold}}, cluster: {spec: {openstack: {cloud: lab, provisioner: kops, id: x-1}}}`), "k/web.tf": "a"}, {"k/web.tf": gone}},
			[]string{"web doubted: there is an override for x-1"},
		},
		"it is held under a source that does not find it": {
			[]edit{with(with(values, fleet(byValues+", overrides: {c: {onRemove: hold}}")), edit{fileC: declares("c")}), {fileC: gone}}, []string{"c hold"},
		},
		"its own file gives way to a mistyped one": {
			[]edit{with(values, edit{fileC: declares("c")}), {fileC: gone, "clusters/dev/c/values.yml": "size: 3"}}, []string{"c doubted: the same commit added clusters/dev/c/values.yml"},
		},
		"its own file gives way to a misplaced manifest": {
			[]edit{with(documents, edit{"clusters/d.yaml": declares("d")}), {"clusters/d.yaml": gone, "fleets/x.yaml": managed("d")}}, []string{"d doubted: the same commit added fleets/x.yaml"},
		},
		"it is generated from now on": {
			[]edit{documents, {"fleet/a/capi.yaml": gone, "all.jsonnet": "[cluster('a')]"}}, []string{"a doubted: the same commit put its name into all.jsonnet"},
		},
		"it moves over a neighbour's": {[]edit{values, {a: gone, b: "size: 1"}}, []string{"dev-a doubted: " + a + " has moved over " + b}},
		"it moves out of the match":   {[]edit{values, {a: gone, "old/x.yaml": "size: 1"}}, []string{"dev-a doubted: its file has moved to old/x.yaml"}},
		"it moves and is edited":      {[]edit{values, {a: gone, "clusters/a/v.yaml": "size: 9"}}, []string{"dev-a doubted: the same commit added clusters/a/v.yaml"}},
		"it moves to another name":    {[]edit{values, {a: gone, "clusters/prod/a/values.yaml": "size: 9"}}, []string{"dev-a doubted: the same commit added"}},
		"its ending changes":          {[]edit{values, {a: gone, "clusters/dev/a/values.yml": "size: 9"}}, []string{"dev-a doubted: the same commit added"}},
		"it is copied, and then goes": {[]edit{values, {"new/a/values.yaml": "size: 1"}, {a: gone}}, []string{"dev-a still in new/a/values.yaml"}},
		"it moves to no name":         {[]edit{values, {a: gone, "clusters/dev/a b/values.yaml": "size: 9"}}, []string{"dev-a doubted: clusters/dev/a b/values.yaml has what looks like"}},
		"its folder becomes a link":   {[]edit{values, {a: gone, "clusters/dev": link, b: gone}}, []string{"error clusters/dev:1:1: this is a symbolic link"}},
		"a restructure keeps the infrastructure": {[]edit{values, with(edit{a: gone, b: gone, "c/a.yaml": "size: 1"},
			fleet(`match: "c/{name}.yaml", cluster: {spec: {openstack: {cloud: dev, provisioner: kops, id: "dev-{name}"}}}`))}, []string{"dev-a renamed to a", "dev-b " + fellOut}},

		"released in the same commit":     {[]edit{values, with(fleet(byValues+", overrides: {dev-a: {onRemove: release}}"), edit{a: gone}), fleet(byValues)}, []string{"dev-a release"}},
		"all released in the same commit": {[]edit{values, with(fleet(strings.Replace(byValues, "spec: {", "spec: {onRemove: release, ", 1)), edit{a: gone})}, []string{"dev-a release"}},
		"held afterwards":                 {[]edit{values, {a: gone}, fleet(byValues + ", overrides: {dev-a: {onRemove: hold}}")}, []string{"dev-a hold"}},
		"not purged afterwards":           {[]edit{values, with(fleet(byValues+", overrides: {dev-a: {onRemove: purge}}"), edit{a: gone})}, []string{"dev-a delete"}},
		"its hold goes with it":           {[]edit{with(values, fleet(byValues+", overrides: {dev-a: {onRemove: hold}}")), with(fleet(byValues), edit{a: gone})}, []string{"dev-a hold"}},
		"its release is mistyped":         {[]edit{values, with(fleet(byValues+", overrides: {a: {onRemove: release}}"), edit{a: gone})}, []string{"dev-a doubted: the same commit added an override for a"}},
		"an override that cannot be":      {[]edit{values, fleet(byValues + ", overrides: {dev-a: {openstack: {tags: [x]}}}")}, []string{"error " + a + `:1:1: the source makes no valid cluster "dev-a"`}},

		"a part of its folder":   {[]edit{folders, {"clusters/a/x.tf": gone}}, nil},
		"its folder":             {[]edit{folders, {"clusters/a/x.tf": gone, "clusters/a/y/z.tf": gone}}, []string{"a delete"}},
		"its folder is renamed":  {[]edit{folders, {"clusters/a/x.tf": gone, "clusters/a/y/z.tf": gone, "clusters/c/x.tf": "x"}}, []string{"a doubted: its file has moved to clusters/c/x.tf"}},
		"its files are replaced": {[]edit{folders, {"clusters/b/x.tf": gone, "clusters/b/y.tf": "y"}}, nil},

		"its folder is copied with an edit": {[]edit{tofu, {"tofu/prod/k8s-edge/main.tf": module("edge", "../../m")}, {edge: gone}}, []string{"edge doubted: tofu/prod/k8s-edge/main.tf is nearly a copy"}},
		"its folder is moved with an edit":  {[]edit{tofu, {edge: gone, "tofu/sites/oslo/site.tf": module("edge", "../../m")}}, []string{"edge doubted: tofu/sites/oslo/site.tf is nearly a copy"}},
		"only the copy's text names it":     {[]edit{tofu, {"oslo/main.tf": module("edge", "m")}, {edge: gone}}, []string{"edge doubted: oslo/main.tf is nearly a copy"}},
		"a copy is another cluster's":       {[]edit{tofu, {"oslo/main.tf": module("edge-2", "../m")}, {edge: gone}}, []string{"edge delete"}},
		"another file only names it":        {[]edit{with(tofu, edit{"dns/main.tf": "zone {\n  for = \"edge\"\n}\n"}), {edge: gone}}, []string{"edge delete"}},
		"a file has just begun to name it":  {[]edit{tofu, {"dns/main.tf": "zone {\n  for = \"edge\"\n}\n"}, {edge: gone}}, []string{"edge still in dns/main.tf"}},
		"its copy is edited":                {[]edit{with(values, edit{a: long}), {"new/a/values.yaml": long}, {"new/a/values.yaml": edited}, {a: gone}}, []string{"dev-a doubted: new/a/values.yaml is nearly a copy"}},
		"it is copied after another goes":   {[]edit{with(values, edit{a: long}), {b: gone}, {"new/a.yml": edited}, {a: gone}}, []string{"dev-b delete", "dev-a doubted: new/a.yml is nearly a copy"}},
		"its edited copy has gone":          {[]edit{with(values, edit{a: long, "new/a.yml": edited}), {b: gone}, {"new/a.yml": gone}, {a: gone}}, []string{"dev-b delete", "dev-a delete"}},
		"an edited copy comes afterwards":   {[]edit{values, {a: gone}, {"new/a/values.yml": "size: 9"}}, []string{"dev-a still in new/a/values.yml"}},
		"that copy goes again":              {[]edit{values, {a: gone}, {"new/a/values.yml": "size: 9"}, {"new/a/values.yml": gone}}, []string{"dev-a delete"}},
		"other files come afterwards":       {[]edit{values, {a: gone}, {"apps/a/web.yaml": "x", "clusters/prod/a/values.yaml": "size: 9"}}, []string{"dev-a delete"}},
		"a near twin stays":                 {[]edit{with(values, edit{a: long, "clusters/prod/a/values.yaml": edited}), {a: gone}}, []string{"dev-a delete"}},

		"another manifest is copied over it": {[]edit{with(documents, edit{"fleet/d.yaml": capo("d")}), {"fleet/a/capi.yaml": capo("d")}}, []string{"a doubted: fleet/a/capi.yaml now has the cluster d of fleet/d.yaml"}},
		"another manifest is moved over it":  {[]edit{with(documents, edit{"fleet/d.yaml": capo("d")}), {"fleet/a/capi.yaml": capo("d"), "fleet/d.yaml": gone}}, []string{"a doubted: fleet/a/capi.yaml now has"}},

		"its field changes":         {[]edit{fields, {"clusters/1.yaml": "spec: {name: b}"}}, []string{"a doubted: clusters/1.yaml is still there"}},
		"its field goes":            {[]edit{fields, {"clusters/1.yaml": "spec: {}"}}, []string{"error clusters/1.yaml:1:1: "}},
		"its field's file is moved": {[]edit{fields, {"clusters/1.yaml": gone, "clusters/2.yaml": "spec: {name: a}"}}, nil},

		"its manifest goes":         {[]edit{documents, {"fleet/a/capi.yaml": gone}}, []string{"a delete"}},
		"its document goes":         {[]edit{documents, {"fleet/hub.yaml": managed("c")}}, []string{"b delete"}},
		"one of two manifests goes": {[]edit{with(documents, edit{"fleet/m.yaml": managed("a")}), {"fleet/a/capi.yaml": gone}}, nil},
		"its manifest is moved":     {[]edit{documents, {"fleet/a/capi.yaml": gone, "fleet/z.yaml": capo("a")}}, nil},
		"its manifest is elsewhere": {[]edit{with(documents, edit{"x/y.yaml": managed("b")}), {"fleet/hub.yaml": managed("c")}}, []string{"b still in x/y.yaml"}},
		"its kind is mistyped":      {[]edit{documents, {"fleet/a/capi.yaml": strings.Replace(capo("a"), "kind: Cluster", "kind: Clutser", 1)}}, []string{"a doubted: fleet/a/capi.yaml has what looks like"}},
		"its kind is in capitals":   {[]edit{documents, {"fleet/a/capi.yaml": strings.Replace(capo("a"), "kind: Cluster", "kind: CLUSTER", 1)}}, []string{"a doubted: fleet/a/capi.yaml has what looks like"}},
		"its name is mistyped":      {[]edit{documents, {"fleet/a/capi.yaml": capo("A")}}, []string{"a doubted: fleet/a/capi.yaml has what looks like"}},
		"its name is substituted":   {[]edit{documents, {"fleet/a/capi.yaml": capo("${NAME}")}}, []string{"a doubted: fleet/a/capi.yaml has what looks like"}},
		"it becomes a chart":        {[]edit{documents, {"fleet/a/capi.yaml": gone, "chart/t.yaml": "{{- if .x }}\n" + capo("x")}}, []string{"a doubted: chart/t.yaml has what looks like"}},
		"its new name was never added": {[]edit{with(documents, edit{"fleet/kustomization.yaml": "resources: [a/capi.yaml]"}),
			{"fleet/a/capi.yaml": gone, "fleet/kustomization.yaml": "resources: [new.yaml]"}}, []string{"a doubted: the same commit made fleet/kustomization.yaml build from"}},
		"it becomes a patch":          {[]edit{documents, {"fleet/kustomization.yaml": "patches: [{path: a/capi.yaml}]"}}, []string{"a doubted: fleet/a/capi.yaml has what looks like"}},
		"it loses its namespace":      {[]edit{documents, {"fleet/a/capi.yaml": capiManifest("a", "", "OpenStackCluster")}}, []string{"error fleet/a/capi.yaml:5:9: the Cluster API Cluster"}},
		"its manifest is emptied":     {[]edit{documents, {"fleet/a/capi.yaml": "# x"}}, []string{"error fleet/a/capi.yaml:1:1: "}},
		"its manifest is broken":      {[]edit{documents, {"fleet/a/capi.yaml": "a: b: c"}, {"x": ""}}, []string{"error fleet/a/capi.yaml:1:1: "}},
		"its manifest is encrypted":   {[]edit{documents, {"fleet/a/capi.yaml": "kind: ENC[AES256_GCM,data:x]"}}, []string{"error fleet/a/capi.yaml:1:1: "}},
		"its manifest becomes a link": {[]edit{documents, {"fleet/a/capi.yaml": link}}, []string{"error fleet/a/capi.yaml:1:1: "}},
		"it is broken, and then goes": {[]edit{documents, {"fleet/a/capi.yaml": ""}, {"fleet/a/capi.yaml": gone}}, []string{"a delete"}},

		"from its own file to a source, and back": {[]edit{own, with(fleet(byFolder), edit{"clusters/prod.yaml": gone, "clusters/prod/x": ""}), own}, nil},
		"from its own file to a mistyped source":  {[]edit{own, with(fleet(byFolder), edit{"clusters/prod.yaml": gone, "cluster/prod/x": ""})}, []string{"prod doubted: the same commit changed sources"}},
		"a file and a source at once":             {[]edit{own, with(fleet(byFolder), edit{"clusters/prod/x": ""})}, []string{`error clusters/prod/:1:1: the cluster "prod" is declared twice`}},
		"two paths at once":                       {[]edit{with(fleet(`match: "*/{name}/", `+inLab), edit{"x/a/f": "", "y/a/f": ""})}, []string{`error y/a/:1:1: the cluster "a" is declared twice`}},
		"its own file is emptied":                 {[]edit{own, {"clusters/prod.yaml": ""}}, []string{"error clusters/prod.yaml:1:1: "}},
		"its own document is commented out beside another": {
			[]edit{own, {"clusters/prod.yaml": strings.Replace(plain, "prod", "shop", 1) + "\n---\n# " + strings.ReplaceAll(plain, "\n", "\n# ")}}, []string{"prod still in clusters/prod.yaml"},
		},
		"its own file is commented away":   {[]edit{own, {"clusters/prod.yaml": gone, "clusters/x.yaml": "#" + strings.ReplaceAll(plain, "\n", "\n#")}}, []string{"prod doubted: clusters/x.yaml got a changed declaration"}},
		"its own file gives way to a link": {[]edit{own, {"clusters/prod.yaml": gone, "clusters/more": link}}, []string{"prod still in clusters/more"}},
	} {
		t.Run(name, func(t *testing.T) {
			got := strings.FieldsFunc(verdict(replay(t, c.edits...)), func(r rune) bool { return r == '\n' })
			if !slices.EqualFunc(got, c.want, func(got, want string) bool {
				return got == want || !strings.HasSuffix(want, "delete") && strings.HasPrefix(got, want)
			}) {
				t.Errorf("got  %q\nwant %q", got, c.want)
			}
		})
	}
}

func TestAnOverrideKeepsDataAfterTheFileHasGone(t *testing.T) {
	const deleting = `match: "{name}/", cluster: {spec: {openstack: {cloud: lab, provisioner: kops, volumes: delete}}}`
	h, err := replay(t, edit{"unmoor.yaml": sources(deleting), "a/x": ""}, edit{"a/x": gone},
		edit{"unmoor.yaml": sources(deleting + ", overrides: {a: {openstack: {id: b, volumes: keep, keep: [192.0.2.1/32]}}}")}).History()
	same(t, nil, err)
	same(t, &spec.OpenStack{Cloud: "lab", Provisioner: spec.Kops, ID: "a", Volumes: spec.Keep, FloatingIPs: spec.Delete, Keep: []string{"192.0.2.1"}}, h.Removed[0].Last.Cluster.Spec.OpenStack)
}

func TestEachMistakeInASourceHasOneClearMessage(t *testing.T) {
	named := func(name string) string {
		return `match: "{env}/", cluster: {metadata: {name: ` + name + `}, spec: {` + kops + `}}`
	}
	for source, want := range map[string]string{
		"":                                "either match or manifests",
		"match: a, manifests: [b]":        "either match or manifests",
		`match: "{name}/"`:                "say where these clusters are",
		`match: "../{name}", ` + inLab:    "outside the fleet",
		`match: "a\\{name}", ` + inLab:    "is not a pattern",
		`match: "{a,b}/{name}", ` + inLab: "is no capture",
		`match: "{name}/**", ` + inLab:    "ends with **",
		`match: "a/*.yaml", ` + inLab:     "nothing names the clusters",
		named(`"{evn}"`):                  `spec.sources[0].cluster.metadata.name: "{evn}" is not captured: did you mean "env"?`,
		named(`"{.a}"`):                   "only the cluster of a match for files",
		named(`"${env}"`):                 "is no placeholder",
		named(`"{{ env }}"`):              "is no placeholder",
		named(`{env}`):                    "put it in quotes",
		named(`{env}-a`):                  "placeholder in quotes",
		`match: "{name}/", cluster: {spec: {openstack: {cloud: a}}}`: "cluster.spec.openstack.provisioner: the field is required",
		`match: "{name}/", cluster: {openstack: {cloud: a}}`:         `unknown field "openstack"`,
		`match: "{name}/", cluster: [a]`:                             "expected keys with values",
		"manifests: fleet":                                           "expected a list",
		"manifests: ['a/*']":                                         "no patterns",
		"manifests: [a], cluster: {spec: {openstack: {region: a}}}":  "cloud: the field is required",
		"manifests: [a], overrides: {a: {onRemove: hodl}}":           `spec.sources[0].overrides.a.onRemove: unknown value "hodl": did you mean "hold"?`,
		"manifests: [a], overrides: {a: {spec: {onRemove: hold}}}":   `unknown field "spec"`,
		"manifests: [a], overrides: {a: {}, a: {}}":                  "already set",
	} {
		errs := spec.Parse([]byte(sources(source))).Errors
		if len(errs) == 0 || !strings.Contains(errs[0].Message, want) || len(errs) > 1 && !strings.Contains(want, "unknown field") {
			t.Errorf("%s\ngot  %v\nwant %s", source, errs, want)
		}
	}
}

func BenchmarkOtherPeoplesFiles(b *testing.B) {
	files := edit{"unmoor.yaml": sources("manifests: [.]"), "a.yaml": capo("a")}
	for i := range 3000 {
		files[fmt.Sprintf("clusters/%d/%d.yaml", i%50, i)] = fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\ndata:\n%s  z: %d\n", strings.Repeat("  key: some value\n", 150), i)
	}
	for b.Loop() {
		replay(b, files)
	}
}

func TestAnOverrideThatIsMistypedRetiresNoNode(t *testing.T) {
	const source = `match: "k/{name}.yaml", cluster: {spec: {openstack: {cloud: lab, provisioner: kops}, nodes: [{name: w1}]}}, overrides: `
	fleet := func(overrides string) edit {
		return edit{"unmoor.yaml": sources(source + overrides), "k/edge.yaml": "x: 1"}
	}
	for overrides, want := range map[string]int{"{egde: {nodes: [{name: w1}, {name: w2}]}}": 0, "{edge: {nodes: [{name: w1}]}}": 1} {
		h, err := replay(t, fleet("{edge: {nodes: [{name: w1}, {name: w2}]}}"), fleet(overrides)).History()
		same(t, nil, err)
		same(t, want, len(h.RemovedNodes))
	}
}
