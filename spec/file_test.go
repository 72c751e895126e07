package spec_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/google/go-cmp/cmp"
	encodings "golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/spec"
)

const (
	fleetHead   = "apiVersion: unmoor.dev/v1\nkind: Fleet\nmetadata: {name: east}\n"
	clusterHead = "apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: prod}\n"
	kops        = "openstack: {cloud: lab, provisioner: kops}"
	plain       = `apiVersion: unmoor.dev/v1
kind: Cluster
metadata:
  name: prod
spec:
  openstack:
    cloud: lab
    provisioner: kops
  nodes:
    - {name: gw-1, role: gateway}
    - {name: w-1}
`
)

func same[T any](t testing.TB, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func parse(t testing.TB, text string) *spec.File {
	t.Helper()
	f := spec.Parse([]byte(text))
	if len(f.Errors) > 0 || len(f.Clusters)+len(f.Fleets) != 1 {
		t.Fatalf("%d clusters and %d fleets in %q\n%v", len(f.Clusters), len(f.Fleets), text, f.Errors)
	}
	return f
}

func cluster(t testing.TB, text string) spec.Cluster {
	t.Helper()
	return parse(t, text).Clusters[0].Value
}

func TestDefaults(t *testing.T) {
	same(t, spec.ClusterSpec{
		OnRemove:  spec.OnRemoveDelete,
		OpenStack: &spec.OpenStack{Cloud: "lab", Provisioner: spec.Kops, ID: "prod", Volumes: spec.Keep, FloatingIPs: spec.Delete},
		Nodes:     []spec.Node{{Name: "gw-1", Role: spec.Gateway}, {Name: "w-1", Role: spec.Worker}},
	}, cluster(t, plain).Spec)
	for _, body := range []string{"", "spec:", "spec: {gracePeriod: , paths: , drift: {}, reports: {branch: ''}}"} {
		same(t, spec.DefaultFleet("east"), parse(t, fleetHead+body).Fleets[0].Value)
	}
}

func TestSettingsSurviveJSON(t *testing.T) {
	for _, zero := range []string{"0", "0s", `"0"`} {
		fleet := parse(t, fleetHead+`spec: {gracePeriod: `+zero+`, maxRemovals: 10%, timeout: 90m, suspend: yes, paths: [./a/, b],
  approve: [00123456, 12e45678], drift: {delete: [LoadBalancer, floatingip, security_groups]}}`).Fleets[0].Value
		want := spec.DefaultFleet("east")
		s := &want.Spec
		s.GracePeriod.Duration, s.Timeout.Duration, s.MaxRemovals, s.Suspend = 0, 90*time.Minute, spec.Cap{Value: 10, Percent: true}, true
		s.Paths, s.Approve = []string{"a", "b"}, []string{"00123456", "12e45678"}
		s.Drift.Delete = []spec.LeftoverKind{"load-balancer", "floating-ip", "security-group"}
		same(t, want, fleet)

		data, err := json.Marshal(fleet)
		same(t, nil, err)
		same(t, want, parse(t, string(data)).Fleets[0].Value)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order encodings.Endianness) string {
		text, err := encodings.UTF16(order, encodings.UseBOM).NewEncoder().String(plain)
		same(t, nil, err)
		return text
	}
	compact, err := yaml.YAMLToJSON([]byte(plain))
	same(t, nil, err)
	tabbed, err := json.MarshalIndent(json.RawMessage(compact), "", "\t")
	same(t, nil, err)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(plain, "\n", "\r\n"), "CR": strings.ReplaceAll(plain, "\n", "\r"),
		"BOM": "\ufeff" + plain, "UTF-16LE": utf16(encodings.LittleEndian), "UTF-16BE": utf16(encodings.BigEndian),
		"trailing spaces": strings.ReplaceAll(plain, "\n", " \t\n"), "no last newline": strings.TrimSpace(plain),
		"markers": "# é\n---\n" + plain + "...\n---\n", "directive": "%YAML 1.1\n---\n" + plain,
		"JSON": string(compact), "JSON with tabs": string(tabbed), "JSON with escapes": strings.ReplaceAll(string(compact), "/", `\/`),
		"among others": "apiVersion: v1\nkind: ConfigMap\n---\n" + plain + "---\n- 1\n",
		"anchors": clusterHead + `spec:
  openstack: {<<: [{cloud: lab}, {cloud: other, provisioner: kops}]}
  nodes: [&n {name: gw-1, role: gateway}, {<<: *n, name: w-1, role: worker}]`,
	} {
		t.Run(name, func(t *testing.T) { same(t, cluster(t, plain), cluster(t, text)) })
	}
}

func TestNamesStayAsTyped(t *testing.T) {
	for _, name := range []string{"no", "n", "off", "true", "010", "0x1F", "1.30", "1e3", "1_000", "2027-01-01", "NaN"} {
		c := cluster(t, strings.Replace(plain, "prod", name, 1))
		same(t, []string{name, name}, []string{c.Metadata.Name, c.Spec.OpenStack.ID})
		var other struct{ Metadata struct{ Name any } }
		same(t, nil, yaml.Unmarshal(spec.Marshal(c), &other))
		same[any](t, name, other.Metadata.Name)
	}
}

func TestLengthsOfTime(t *testing.T) {
	for text, want := range map[string]string{
		"7d": "7d", "2w": "14d", "1d": "24h", "1.5d": "36h", "1w2d": "9d", "1d12h30m": "36h30m", "48h": "2d", "0d": "0s", "90m": "1h30m",
	} {
		var d spec.Duration
		same(t, nil, d.UnmarshalText([]byte(text)))
		same(t, want, d.String())
	}
	for _, text := range []string{"d", "1.2.3d", "-1d", "7 d", "1days", "99999999w", "1e3d"} {
		if new(spec.Duration).UnmarshalText([]byte(text)) == nil {
			t.Errorf("%s is accepted", text)
		}
	}
}

func TestLabelsAndAnnotations(t *testing.T) {
	const metadata = `  name: prod
  labels: {team: payments, example.com/tier: 010, canary: }
  annotations:
    config.kubernetes.io/local-config: true
    notes: |
      Two
      lines
`
	c := cluster(t, strings.Replace(plain, "  name: prod\n", metadata, 1))
	same(t, spec.Metadata{
		Name: "prod", Labels: spec.Labels{"team": "payments", "example.com/tier": "010", "canary": ""},
		Annotations: spec.Annotations{"config.kubernetes.io/local-config": "true", "notes": "Two\nlines\n"},
	}, c.Metadata)
	same(t, c, cluster(t, string(spec.Marshal(c))))
	same(t, c.Metadata, parse(t, "apiVersion: unmoor.dev/v1\nkind: Fleet\nmetadata:\n"+metadata).Fleets[0].Value.Metadata)
}

func TestKeepProtectsHoweverItIsSpelt(t *testing.T) {
	f := parse(t, clusterHead+`spec: {openstack: {cloud: c, provisioner: kops,
  keep: [6BA7B810-9DAD-11D1-80B4-00C04FD430C8, 192.0.2.1/32, "2001:DB8:0::1", my-volume]}}`)
	same(t, []string{"6ba7b810-9dad-11d1-80b4-00c04fd430c8", "192.0.2.1", "2001:db8::1", "my-volume"}, f.Clusters[0].Value.Spec.OpenStack.Keep)
	same(t, `:5:79: spec.openstack.keep[3]: "my-volume" is neither a UUID nor an address; it protects whatever has that name, or an ID that begins so`, f.Warnings.Error())
}

func TestEveryMistakeIsListedOnce(t *testing.T) {
	f := spec.Parse([]byte(`apiVersion: unmoor.dev/v1
kind: Cluster
metadata: {Name: prod}
spec:
  onRemove: "\e[2J"
  openstack:
    cloud: lab
    cloud: other
    provisoner: kops
    volumes: delte
    keep: 192.0.2.1
---
` + fleetHead + "spec: {gracePeriod: 2y}"))
	same(t, `:3:12: metadata: unknown field "Name": did you mean "name"?
:5:13: spec.onRemove: "\x1b[2J" has a control character, an invisible one, or a space at one end
:8:5: spec.openstack.cloud: the field is already set on line 7
:9:5: spec.openstack: unknown field "provisoner": did you mean "provisioner"?
:10:14: spec.openstack.volumes: unknown value "delte": did you mean "delete"?
:11:11: spec.openstack.keep: expected a list such as [a, b], found "192.0.2.1"
:16:21: spec.gracePeriod: "2y" is not a length of time: write one such as 0, 90s, 15m, 48h, 7d or 2w`, f.Errors.Error())
}

var mistakes = func() map[string]string {
	named := func(name string) string { return strings.Replace(plain, "prod", name, 1) }
	c := func(body string) string { return clusterHead + "spec: {" + body + "}" }
	f := func(body string) string { return fleetHead + "spec: {" + body + "}" }
	return map[string]string{
		named("a\n  labels: [x]"):           "expected keys with values",
		named("a\n  labels: {a b: c}"):      "is not a key",
		named("a\n  labels: {a: b, a: c}"):  "already set",
		named("a\n  labels: {a: \"\\e\"}"):  "control character",
		named("a\n  annotations: {a: [b]}"): "expected a single value",
		named("null"):                       "put it in quotes",
		named(""):                           "metadata.name: the field is required",
		named("../x"):                       "is not a name",
		named("a..b"):                       "is not a name",
		named("prоd"):                       "is not a name",
		named("'prod '"):                    "a space at one end",
		named("!!binary cHJvZA=="):          "is not supported",
		named("[prod]"):                     "expected a single value",
		named(strings.Repeat("x", 201)):     "is not a name",
		plain + "  context: {{ .x }}":       "expected a single value",
		plain + "{{ end }}\nx":              "not valid YAML",
		plain + "  password: *hunter2":      "unknown anchor referenced (put a value that begins with * in quotes",
		plain + "\tcontext: a":              "indented with a tab",
		plain + "  context:\u00a0a\n":       "no-break space",
		"```yaml\n" + plain:                 "Markdown fence",
		clusterHead:                         "spec: the field is required",

		c(""):                            "openstack, hub or both",
		c("hub: {}"):                     "managedCluster, capi or both",
		c("hub: prod"):                   "expected fields",
		c("hub: {managedCluster: ''}"):   "managedCluster, capi or both",
		c("hub: {managedCluster: Prod}"): "not a Kubernetes name",
		c("hub: {capi: {name: a}}"):      "namespace: the field is required",
		c("hub: {managedCluster: a}, nodes: [{name: a}]"):            "needs openstack",
		c("openstack: {cloud: a, provisioner: tags}"):                "at least one tag",
		c("openstack: {cloud: a, provisioner: tags, tags: ['']}"):    "the entry is empty",
		c("openstack: {cloud: a, provisioner: tags, tags: ['a,b']}"): "is not one tag",
		c("openstack: {cloud: a, provisioner: kops, tags: [a]}"):     "only provisioner tags",
		c(kops + ", nodes: [{name: a}, {name: a}]"):                  "already listed",
		c(kops + ", nodes: [a]"):                                     "expected fields (name, role)",
		c(kops + ", nodes: [], minimum: {gateway: 1}"):               "below the minimum of 1",
		c(kops + ", minimum: {gatway: 1}"):                           `did you mean "gateway"`,
		c(kops + ", minimum: {gateway: -1}"):                         "whole number",
		c(kops + ", etcd: {endpoints: []}"):                          "at least one endpoint",
		c(kops + ", etcd: {endpoints: ['unix:///x']}"):               "http or https",
		c(kops + ", etcd: {endpoints: ['https://u:secret@h']}"):      "credentials do not belong",

		f("gracePeriod: 60"): "not a length of time", f("gracePeriod: -1h"): "not a length of time",
		f("timeout: 0"): "more than no time", f("suspend: maybe"): "true or false", f("windows: "): "has no value",
		f("maxRemovals: -1"): "whole number", f("maxRemovals: 101%"): "share", f("maxRemovals: 1.5"): "whole number",
		f("paths: []"): "at least one folder", f("paths: [../x]"): "outside the fleet", f("paths: [/x]"): "outside the fleet",
		f("paths: ['a/*']"): "no patterns", f("exclude: ['[']"): "not a glob", f("exclude: ['!a']"): "not a glob",
		f("drift: {delete: [snapshot]}"): "use one of load-balancer",
		f("reports: {branch: a..b}"):     "not a branch name", f("reports: {branch: refs/heads/main}"): "not a branch name",
		f("reports: {url: 'javascript:alert(1)'}"): "http or https",
		f("schedule: often"):                       "not a schedule", f("schedule: CRON_TZ=UTC"): "not a schedule",
		f("schedule: CRON_TZ=Mars/Base @daily"): "unknown time zone",
		f("schedule: ', * * * *'"):              "never fires", f("schedule: 0 0 30 2 *"): "never fires", f("schedule: '@every 0s'"): "at least 1s",
	}
}()

func TestEachMistakeHasOneClearMessage(t *testing.T) {
	for text, want := range mistakes {
		errs := spec.Parse([]byte(text)).Errors
		if len(errs) != 1 || !strings.Contains(errs.Error(), want) || strings.Contains(errs.Error(), "secret@") {
			t.Errorf("%s\ngot  %v\nwant %s", text, errs, want)
		}
	}
}

func TestALostSeparatorHidesNoCluster(t *testing.T) {
	for _, before := range []string{plain, "apiVersion: v1\nkind: ConfigMap\n"} {
		if errs := spec.Parse([]byte(before + plain)).Errors; !strings.Contains(errs.Error(), "already set") {
			t.Errorf("after %q: got %v", before, errs)
		}
	}
}

func TestNearMissesAreNoticedAndOthersFilesAreNot(t *testing.T) {
	slip := func(old, typo string) string { return strings.Replace(plain, old, typo, 1) }
	indented := strings.ReplaceAll("\n"+plain, "\n", "\n  ")
	for _, text := range []string{
		slip("unmoor.dev", "unmore.dev"), slip("/v1", "/v2"), slip("unmoor.dev/v1", "apps/v1"), slip("apiVersion: unmoor.dev/v1\n", ""),
		slip("Cluster", "cluster"), slip("kind", "knid"), slip("Cluster", "Deployment"),
		"-" + indented, "apiVersion: v1\nkind: List\nitems:\n-" + indented, "a: b\n---\n\ufeff" + plain,
	} {
		f := spec.Parse([]byte(text))
		if len(f.Clusters) == 0 && (len(f.Warnings) != 1 || !cmp.Equal(f.Mentions, []string{"prod"})) {
			t.Errorf("%s\ngot %+v", text, f)
		}
	}
	for _, text := range []string{
		"apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: prod}\nspec: {infrastructureRef: {kind: OpenStackCluster}}",
		"apiVersion: kops.k8s.io/v1alpha2\nkind: Cluster\nmetadata: {name: prod}\nspec: {cloudConfig: {openstack: {}}}",
		"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\npatches: [{target: {kind: Cluster, name: prod}}]",
	} {
		same(t, &spec.File{}, spec.Parse([]byte(text)))
	}
}

func hostile() map[string]string {
	bomb := "x0: &x0 [a, a, a, a, a, a, a, a, a]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("x%d: &x%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*x%d, ", i-1), 9))
	}
	wide := "a: &a {" + strings.Repeat("k: v, ", 5000) + "}\n"
	return map[string]string{
		"larger than 2 MiB":  plain + "#" + strings.Repeat("x", spec.MaxFileSize),
		"lines and values":   plain + "x: [" + strings.Repeat("a,", spec.MaxValues) + "]",
		"expands to more":    plain + bomb,
		"nested more than":   plain + "x: " + strings.Repeat("[", 200) + strings.Repeat("]", 200),
		"refers to itself":   clusterHead + "spec: &s {<<: *s}",
		"exceeded max depth": plain + "x: " + strings.Repeat("[", 100_000),
		"merges more than":   "# unmoor.dev\n" + wide + "b: [" + strings.Repeat("{<<: *a}, ", 5000) + "]",
		"longer than 1024":   plain + "  context: " + strings.Repeat("x", 1025),
		"more mistakes":      fleetHead + "spec: {approve: [" + strings.Repeat("[], ", 5000) + "]}",
	}
}

func TestInputPastALimitIsRefused(t *testing.T) {
	for want, text := range hostile() {
		if got := spec.Parse([]byte(text)).Errors.Error(); !strings.Contains(got, want) {
			t.Errorf("got %.300s, want %s", got, want)
		}
	}
}

func TestMarshalLeavesOutDefaults(t *testing.T) {
	same(t, plain, string(spec.Marshal(cluster(t, plain))))
	emptied := cluster(t, clusterHead+"spec: {"+kops+", nodes: []}")
	same(t, emptied, cluster(t, string(spec.Marshal(emptied))))
}

func TestSchedulesAreInUTCUnlessTheySayOtherwise(t *testing.T) {
	from := time.Date(2027, time.July, 1, 12, 0, 0, 0, time.FixedZone("", 5*3600))
	for text, want := range map[string]string{
		"0 9 * * *": "2027-07-01T09:00:00Z", "CRON_TZ=Europe/Oslo\t0 10 * * *": "2027-07-01T08:00:00Z",
		"@daily": "2027-07-02T00:00:00Z", "@every  5m": "2027-07-01T07:05:00Z", "0 0 29 2 *": "2028-02-29T00:00:00Z",
	} {
		schedule, err := spec.ParseSchedule(text)
		same(t, nil, err)
		same(t, want, schedule.Next(from).UTC().Format(time.RFC3339))
	}
}

func FuzzParse(f *testing.F) {
	f.Add(plain)
	for text := range mistakes {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file := spec.Parse([]byte(text))
		for _, e := range append(file.Errors, file.Warnings...) {
			if e.Line < 1 || e.Column < 1 || strings.ContainsFunc(e.Message, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Errorf("an error with no position, or unsafe to print: %q", e)
			}
		}
		if len(file.Errors) > 0 {
			return
		}
		for _, c := range file.Clusters {
			same(t, true, spec.ValidName(c.Value.Metadata.Name))
			written := spec.Marshal(c.Value)
			same(t, string(written), string(spec.Marshal(cluster(t, string(written)))))
		}
	})
}

func FuzzParseSchedule(f *testing.F) {
	for _, seed := range []string{"*/15 * * * *", "CRON_TZ=Europe/Oslo @daily", "@every 5m", "TZ=", ""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		now := time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)
		if schedule, err := spec.ParseSchedule(text); err == nil && !schedule.Next(now).After(now) {
			t.Errorf("%q is accepted, and never fires", text)
		}
	})
}

func BenchmarkRefusal(b *testing.B) {
	inputs := hostile()
	inputs["densest"] = plain + "x: [" + strings.Repeat("a,", spec.MaxValues-200) + "]"
	inputs["most documents"] = strings.Repeat("---\na\n", spec.MaxValues/2)
	inputs["slowest schedules"] = strings.Repeat("---\n"+fleetHead+"spec: {schedule: ', * * * *'}\n", 1000)
	for name, text := range inputs {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				spec.Parse([]byte(text))
			}
		})
	}
}

func TestASeparatorInsideAClusterIsAnError(t *testing.T) {
	f := spec.Parse([]byte(declares("a") + "\n---\n  onRemove: hold\n"))
	same(t, `:9:3: this looks like a part of the document above: remove the "---" between them`, f.Errors.Error())
	for _, part := range []string{"nodes:\n- name: w-3\n", "spec:\n  onRemove: hold\n", "suspend: true\n"} {
		f = spec.Parse([]byte(declares("a") + "\n---\n" + part))
		same(t, `:9:1: this looks like a part of the document above: remove the "---" between them`, f.Errors.Error())
	}
}
