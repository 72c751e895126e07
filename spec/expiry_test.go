package spec_test

import (
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/spec"
	"unmoor.dev/unmoor/spec/fleetfile"
)

func TestExpiresIsADateOrALength(t *testing.T) {
	for text, want := range map[string]string{
		"2027-03-01": "2027-03-01", "2027-03-01T18:00:00+01:00": "2027-03-01T17:00:00Z", "1w": "7d", "8h": "8h",
		"01/03/2027": "", "2027-02-30": "", "2027-03-01 18:00": "", "0": "", "never": "", "0001-01-01": "",
	} {
		f := spec.Parse([]byte(plain + "  expires: " + text))
		if want == "" {
			same(t, true, strings.Contains(f.Errors.Error(), "neither a date nor a length of time"))
			continue
		}
		written, err := cluster(t, string(spec.Marshal(f.Clusters[0].Value))).Spec.Expires.MarshalText()
		same(t, nil, err)
		same(t, want, string(written))
	}
}

func TestARuleOfExpiryNeedsALiteralPartAndAnAge(t *testing.T) {
	for rule, want := range map[string]string{
		`name: "*", after: 1h`: "literal part", `name: "?*-*", after: 1h`: "literal part", `name: "[a-z]*", after: 1h`: "not a pattern",
		`name: "^pr-.+", after: 1h`: "not a pattern", `name: "pr-*", after: 0`: "more than no time", `name: "pr-*"`: "after: the field is required",
	} {
		errs := spec.Parse([]byte(fleetHead + "spec: {drift: {expire: [{cloud: ci, " + rule + "}]}}")).Errors
		if len(errs) != 1 || !strings.Contains(errs.Error(), want) {
			t.Errorf("%s: got %v, want %s", rule, errs, want)
		}
	}
}

func TestTheEditThatRemovesAnExpiredClusterLeavesTheOthers(t *testing.T) {
	own := func(name string) string { return strings.Replace(plain, "prod", name, 1) }
	files := edit{
		"unmoor.yaml": sources(
			`manifests: [fleet], overrides: {a: {expires: 1d}, b: {expires: 1d}}`,
			`match: "values/{name}/v.yaml", cluster: {spec: {expires: "{.until}", `+kops+`}}`),
		"fleet/a/capi.yaml": capo("a"), "fleet/a/secret.yaml": "kind: Secret", "fleet/hub.yaml": managed("a") + managed("c"), "fleet/b.yaml": managed("b") + "---\nkind: Secret\n",
		"values/v/v.yaml": "until: 2027-03-01", "values/w/v.yaml": "size: 1",
		"clusters/two.yaml": "# ours\n" + own("x") + "---\n" + own("y") + "  expires: 2d\n", "clusters/z.yaml": "# z\n---\n" + own("z") + "  expires: 2d\n",
	}
	h, err := replay(t, files).History()
	same(t, nil, err)
	march, began := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC), time.Time{}
	same(t, []spec.Expiry{
		{Cluster: "a", At: began.AddDate(0, 0, 1), Delete: []string{"fleet/a"}, Cut: map[string][]int{"fleet/hub.yaml": {4}}},
		{Cluster: "b", At: began.AddDate(0, 0, 1), Delete: []string{"fleet/b.yaml"}, Cut: map[string][]int{}},
		{Cluster: "v", At: march, Delete: []string{"values/v"}, Cut: map[string][]int{}},
		{Cluster: "y", At: began.AddDate(0, 0, 2), Cut: map[string][]int{"clusters/two.yaml": {17}}},
		{Cluster: "z", At: began.AddDate(0, 0, 2), Cut: map[string][]int{"clusters/z.yaml": {6}}},
	}, h.Expiries)
	same(t, managed("c"), string(fleetfile.Cut([]byte(files["fleet/hub.yaml"]), []int{4})))
	same(t, "# ours\n"+own("x"), string(fleetfile.Cut([]byte(files["clusters/two.yaml"]), []int{17})))
	same(t, nil, fleetfile.Cut([]byte(files["clusters/z.yaml"]), []int{6}))
}

func TestTheEditThatRemovesAnExpiredClusterLeavesOtherFleets(t *testing.T) {
	for name, c := range map[string]struct {
		match  string
		others edit
		want   []string
	}{
		"a fleet in its folder":         {"k/{name}/v.yaml", edit{"k/a/west/unmoor.yaml": fleetHead}, []string{"k/a/v.yaml"}},
		"a fleet that reads its folder": {"k/{name}/v.yaml", edit{"k/unmoor.yaml": fleetHead + "spec: {paths: [a]}", "k/a/w.yaml": plain}, []string{"k/a/v.yaml"}},
		"a fleet elsewhere":             {"k/{name}/v.yaml", edit{"k/west/unmoor.yaml": fleetHead}, []string{"k/a"}},
		"the folder is the cluster":     {"k/{name}/", edit{"k/a/west/unmoor.yaml": fleetHead}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			own := edit{"unmoor.yaml": sources(`match: "` + c.match + `", overrides: {a: {expires: 1d}}, ` + inLab), "k/a/v.yaml": "size: 1"}
			h, err := replay(t, own, c.others).History()
			same(t, nil, err)
			same(t, c.want, h.Expiries[0].Delete)
			same(t, 0, len(h.Expiries[0].Cut))
		})
	}
}

func TestAFileThatOnlyMeansToDeclareStillMentionsItsCluster(t *testing.T) {
	files := setting(`drift: {expire: [{cloud: ci, name: "pr-*", after: 8h}]}`)
	files["clusters/1.yaml"] = strings.Replace(declaresAt("demo", "id: pr-1"), "kind: Cluster", "kind: Clutser", 1)
	files["cluster/2.yaml"], files["notes/3.md"] = declares("pr-2"), declares("pr-3")
	h, err := fold(t, false, files).History()
	same(t, nil, err)
	same(t, []string{"a", "b", "demo", "pr-1", "pr-2"}, h.Mentioned)
}

func TestWhatASourceMayHaveMissedIsMentioned(t *testing.T) {
	files := setting(`drift: {expire: [{cloud: ci, name: "pr-*", after: 8h}]}, sources: [{` + manifests + `, overrides: {pr-1: {onRemove: hold}}}]`)
	files["k/pr-2/values.yml"], files["fleets/x.yaml"] = "size: 1", managed("pr-3")
	h, err := fold(t, false, files).History()
	same(t, nil, err)
	same(t, []string{"a", "b", "pr-1", "pr-2", "pr-3"}, h.Mentioned)
}
