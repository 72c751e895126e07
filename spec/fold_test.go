package spec_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"unmoor.dev/unmoor/spec"
)

const (
	fileA, fileB, fileC = "clusters/a.yaml", "clusters/b.yaml", "clusters/c.yaml"
	plainFleet          = "apiVersion: unmoor.dev/v1\nkind: Fleet\nmetadata: {name: east}\n"
	conflicted          = "<<<<<<< HEAD\napiVersion: unmoor.dev/v1\n"
)

// declares returns a kops cluster's file, with further lines of its spec.
func declares(name string, lines ...string) string { return declaresAt(name, "id: "+name, lines...) }

func declaresAt(name, openstack string, lines ...string) string {
	return fmt.Sprintf("apiVersion: unmoor.dev/v1\nkind: Cluster\nmetadata: {name: %s}\nspec:\n  openstack: {cloud: lab, provisioner: kops, %s}\n  %s\n",
		name, openstack, strings.Join(lines, "\n  "))
}

func setting(s string) edit { return edit{"unmoor.yaml": plainFleet + "spec: {" + s + "}\n"} }

// commit is an edit, or a merge.
type commit interface {
	step(hash string) spec.Step
}

func (e edit) step(hash string) spec.Step {
	changes := map[string]spec.Entry{}
	for name, text := range e {
		changes[name] = spec.Entry{Content: "=" + text}
		if text == gone {
			changes[name] = spec.Entry{}
		}
	}
	return spec.Step{Commit: spec.Commit{Hash: hash}, Changes: changes}
}

type merge struct {
	result edit
	branch []commit
}

// merging is a merge that changes result on its first parent, and brings in the branch's commits.
func merging(result edit, branch ...commit) commit { return merge{result, branch} }

func (m merge) step(hash string) spec.Step {
	step := m.result.step(hash)
	step.Merged = [][]spec.Step{nil}
	for i, c := range m.branch {
		step.Merged[0] = append(step.Merged[0], c.step(fmt.Sprint(hash, ".", i+1)))
	}
	return step
}

// fold starts from the clusters a and b in commit 1. The commits that commit 3 merges are 3.1, 3.2 and so on.
// With resume, it goes through a checkpoint wherever it can.
func fold(t testing.TB, resume bool, commits ...commit) *spec.Fold {
	t.Helper()
	f := spec.NewFold("", readContent)
	for i, c := range slices.Insert(commits, 0, firstCommit) {
		step := c.step(strconv.Itoa(i + 1))
		err := f.Apply(step.Commit, step.Changes, step.Merged...)
		if saved, invalid := f.Checkpoint(); resume && err == nil && invalid == nil {
			f, err = spec.ResumeFold("", readContent, saved)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return f
}

// recall is fold for runs with no cache, which go on from a bookmark before each commit.
func recall(t *testing.T, all commits) *spec.Fold {
	t.Helper()
	f, files := spec.NewFold("", readContent), map[string]spec.Entry{}
	for i, c := range append(commits{firstCommit}, all...) {
		step := c.step(strconv.Itoa(i + 1))
		maps.Copy(files, step.Changes)
		maps.DeleteFunc(files, func(_ string, e spec.Entry) bool { return e.Content == "" })
		err := f.Apply(step.Commit, step.Changes, step.Merged...)
		if saved, invalid := f.Bookmark(); i < len(all) && err == nil && invalid == nil {
			f, err = spec.RecallFold("", readContent, saved, spec.Step{Commit: step.Commit, Changes: files})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return f
}

func readContent(content string) ([]byte, error) { return []byte(content[1:]), nil }

var firstCommit commit = edit{"unmoor.yaml": plainFleet, fileA: declares("a"), fileB: declares("b")}

// says puts a history in one line. -a@2 is the removal of a by commit 2, +c is another fleet's cluster, and ~c one that it has removed.
func says(h *spec.History, err error) string {
	if err != nil {
		return err.Error()
	}
	var parts []string
	note := func(label, value string) {
		if value != "" {
			parts[len(parts)-1] += " " + label + value
		}
	}
	flag := func(set bool, word string) {
		if set {
			note("", word)
		}
	}
	for _, d := range h.Declared {
		parts = append(parts, d.Name())
	}
	for _, r := range h.Removed {
		s := r.Last.Cluster.Spec
		parts = append(parts, "-"+r.Last.Name()+"@"+r.Commit.Hash)
		flag(s.OnRemove != spec.OnRemoveDelete, string(s.OnRemove))
		flag(s.OpenStack.Volumes == spec.Delete, "volumes")
		note("keep=", strings.Join(s.OpenStack.Keep, "+"))
		note("added=", strings.Join(r.Added, "+"))
		flag(r.Doubt != "", "doubt")
		if r.Doubt == "" {
			note("stillIn=", r.StillIn)
		}
		note("successor=", r.Successor)
		flag(r.WasProtected, "wasProtected")
		flag(r.Emptied, "emptied")
		note("unsigned=", r.Unsigned)
	}
	for _, r := range h.RemovedNodes {
		parts = append(parts, "-"+r.Cluster+"/"+r.Node.Name+"@"+r.Commit.Hash)
		note("added=", strings.Join(r.Added, "+"))
		note("unsigned=", r.Unsigned)
	}
	for _, d := range h.Neighbours {
		parts = append(parts, "+"+d.Name())
	}
	for _, d := range h.NeighboursRemoved {
		parts = append(parts, "~"+d.Name())
		flag(d.Cluster.Spec.OnRemove != spec.OnRemoveDelete, string(d.Cluster.Spec.OnRemove))
	}
	return strings.Join(parts, ", ")
}

type (
	commits = []commit
	rules   map[string]struct {
		commits commits
		want    string
	}
)

// check folds each history at once, and through checkpoints. Of an error, the beginning is compared.
func (all rules) check(t *testing.T) {
	for name, rule := range all {
		t.Run(name, func(t *testing.T) {
			whole, err := fold(t, false, rule.commits...).History()
			got := says(whole, err)
			if got != rule.want && (!errors.As(err, new(spec.Errors)) || !strings.HasPrefix(got, rule.want)) {
				t.Errorf("got  %s\nwant %s", got, rule.want)
			}
			resumed, err := fold(t, true, rule.commits...).History()
			same(t, got, says(resumed, err))
			same(t, whole, resumed)
			recalled, err := recall(t, rule.commits).History()
			same(t, got, says(recalled, err))
			if diff := cmp.Diff(whole, recalled, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(spec.Removal{}, "Recalled"), cmpopts.IgnoreFields(spec.NodeRemoval{}, "Recalled")); diff != "" {
				t.Errorf("a bookmark forgets (-whole, +recalled):\n%s", diff)
			}
		})
	}
}

var (
	removeA, removeB = edit{fileA: gone}, edit{fileB: gone}
	plainA, plainB   = edit{fileA: declares("a")}, edit{fileB: declares("b")}
	holdA, releaseA  = edit{fileA: declares("a", "onRemove: hold")}, edit{fileA: declares("a", "onRemove: release")}
	purgeA           = edit{fileA: declares("a", "onRemove: purge")}
	keepA            = edit{fileA: declaresAt("a", "keep: [192.0.2.1]")}
	dataGoesWithA    = edit{fileA: declaresAt("a", "volumes: delete")}
	repointA         = edit{fileA: declaresAt("a", "id: other")}
	breakB           = edit{fileB: conflicted}
)

func nodesOfA(list string) edit { return edit{fileA: declares("a", "nodes: "+list)} }

func TestAClusterIsRemovedWhenItsNameGoes(t *testing.T) {
	both := declares("a") + "---\n" + declares("b")
	rules{
		"removed":                             {commits{removeA}, "b, -a@2"},
		"oldest first":                        {commits{removeB, removeA}, "-b@2, -a@3 emptied"},
		"emptied, then filled":                {commits{edit{fileA: gone, fileB: gone}, edit{fileC: declares("c")}}, "c, -a@2 emptied, -b@2 emptied"},
		"reverted":                            {commits{removeA, plainA}, "a, b"},
		"removed twice":                       {commits{removeA, plainA, removeA}, "b, -a@4"},
		"moved":                               {commits{edit{fileA: gone, "clusters/deep/er/x.YML": declares("a")}}, "a, b"},
		"copied then removed":                 {commits{edit{fileC: declares("a")}, removeA}, "a, b"},
		"joined then split":                   {commits{edit{fileA: both, fileB: gone}, edit{fileA: declares("a"), fileB: declares("b")}}, "a, b"},
		"swapped":                             {commits{edit{fileA: declares("b"), fileB: declares("a")}}, "a, b"},
		"one of two documents":                {commits{edit{fileA: both, fileB: gone}, plainA}, "a, -b@3"},
		"as last declared":                    {commits{releaseA, purgeA, removeA}, "b, -a@4 purge"},
		"protection lifted":                   {commits{holdA, plainA, removeA}, "b, -a@4 wasProtected"},
		"back after a release":                {commits{releaseA, removeA, plainA, removeA}, "b, -a@5"},
		"a marked file first":                 {commits{edit{"clusters/a/x.yaml": "unmoor-keep: true\n"}, edit{"clusters/a/x.yaml": gone}, removeA}, "b, -a@4 hold"},
		"the fleet renamed":                   {commits{setting("reports: {branch: other}"), removeA}, "b, -a@3"},
		"prepared elsewhere":                  {commits{edit{"live/a/main.tf": "x = 1\n"}, removeA}, "b, -a@3 stillIn=live/a/"},
		"listed in a generator's file":        {commits{edit{"all.tf": "x = []\n"}, edit{"all.tf": "x = [\"a\"]\n"}, removeA}, "b, -a@4 stillIn=all.tf"},
		"moved into a program":                {commits{edit{fileA: gone, "pulumi/index.ts": "new Cluster(\"a\")\n"}}, "b, -a@2 doubt"},
		"and taken out of that":               {commits{edit{"all.tf": "x = [\"a\"]\n"}, removeA, edit{"all.tf": "x = []\n"}}, "b, -a@3"},
		"below a mark's file":                 {commits{edit{"clusters/unmoor-keep": "\n"}, removeA}, "b, -a@3 hold"},
		"a mark's file comes later":           {commits{removeA, edit{"clusters/unmoor-keep": "\n"}}, "b, -a@2 hold"},
		"a marked document comes later":       {commits{removeA, edit{"values/a/v.yaml": "unmoor-keep: true\n"}}, "b, -a@2 hold"},
		"a later mark goes again":             {commits{removeA, edit{"clusters/unmoor-keep": "\n"}, edit{"clusters/unmoor-keep": gone}}, "b, -a@2"},
		"a keep list has strayed":             {commits{edit{fileA: strings.Replace(declares("a"), "name: a", "name: a, annotations: {keep: db}", 1)}, removeA}, "b, -a@3 hold wasProtected"},
		"put back under another ending":       {commits{removeA, edit{"a.ymal": declares("a")}}, "b, -a@2 stillIn=a.ymal"},
		"parked in the notes":                 {commits{edit{fileA: gone, "docs/parked.md": declares("a")}}, "b, -a@2 stillIn=docs/parked.md"},
		"asked not to":                        {commits{edit{fileA: strings.Replace(declares("a"), "name: a", "name: a, labels: {do-not-delete: x}", 1)}, removeA}, "b, -a@3 hold wasProtected"},
		"changed as it moves out":             {commits{edit{fileA: gone, "old/x.yaml": declares("a") + "# ours\n"}, edit{"old/x.yaml": gone}}, "b, -a@2 doubt"},
		"changed once it is out":              {commits{edit{fileA: gone, "old/a.yaml": declares("a")}, edit{"old/a.yaml": declares("a") + "# ours\n"}, edit{"old/a.yaml": gone}}, "b, -a@2 doubt"},
		"a comment asks not to":               {commits{edit{fileA: "# DO NOT DELETE!\n" + declares("a")}, removeA}, "b, -a@3 hold"},
		"a banner asks not to":                {commits{edit{fileA: "# WARNING: do not delete - billing runs here\n" + declares("a")}, removeA}, "b, -a@3 hold"},
		"a comment has a word for a piece":    {commits{edit{fileA: "# Do not delete before the block storage has moved\n" + declares("a")}, removeA}, "b, -a@3 hold"},
		"a comment forbids more":              {commits{edit{fileA: "# Do not edit or delete this file\n" + declares("a")}, removeA}, "b, -a@3 hold"},
		"a comment forbids more of a line":    {commits{edit{fileA: "# Do not remove or edit this line, it is generated\n" + declares("a")}, removeA}, "b, -a@3"},
		"a comment wraps":                     {commits{edit{fileA: "# It bills, so do not\r\n  # delete it\n" + declares("a")}, removeA}, "b, -a@3 hold"},
		"a wrapped comment is about a line":   {commits{edit{fileA: "# do not\n# delete the next line\n" + declares("a")}, removeA}, "b, -a@3"},
		"a comment says more":                 {commits{edit{fileA: "# Do not remove a without asking SRE\n" + declares("a")}, removeA}, "b, -a@3 hold"},
		"a comment says keep":                 {commits{edit{fileA: "# Keep this cluster\n" + declares("a")}, removeA}, "b, -a@3 hold"},
		"a comment says keep and why":         {commits{edit{fileA: "# keep: billing runs here\n" + declares("a")}, removeA}, "b, -a@3 hold"},
		"a comment says keep sorted":          {commits{edit{fileA: "# keep sorted\n# keep: [db]\n" + declares("a")}, removeA}, "b, -a@3"},
		"a comment is about a line":           {commits{edit{fileA: "# do not delete the next line\n" + declares("a")}, removeA}, "b, -a@3"},
		"a file asks not to":                  {commits{edit{"clusters/DO_NOT_DELETE": "\n"}, removeA}, "b, -a@3 hold"},
		"a later mark is another's":           {commits{removeA, edit{"values/b/unmoor-keep": "\n"}}, "b, -a@2"},
		"alone with a mark":                   {commits{edit{fileA: gone, "clusters/x/c.yaml": declares("a"), "clusters/x/v.yaml": "unmoor-keep: true\n"}, edit{"clusters/x/c.yaml": gone}}, "b, -a@3 hold"},
		"alone with a mark that goes too":     {commits{edit{fileA: gone, "clusters/x/c.yaml": declares("a"), "clusters/x/v.yaml": "unmoor-keep: true\n"}, edit{"clusters/x/c.yaml": gone, "clusters/x/v.yaml": gone}}, "b, -a@3 hold"},
		"beside a mark that another may have": {commits{edit{"clusters/v.yaml": "unmoor-keep: true\n"}, removeA}, "b, -a@3"},
		"a namesake is new":                   {commits{holdA, removeA, plainA, removeA}, "b, -a@5"},
	}.check(t)
}

func TestTheSameInfrastructureUnderAnotherNameIsARename(t *testing.T) {
	z := edit{fileA: declaresAt("z", "id: a")}
	const hub = "hub: {managedCluster: m}"
	rules{
		"renamed":            {commits{z}, "b, z, -a@2 added=z successor=z"},
		"in two commits":     {commits{removeA, z}, "b, z, -a@2 successor=z"},
		"successor has gone": {commits{z, removeA}, "b, -a@2 added=z successor=z, -z@3"},
		"twins go together":  {commits{edit{fileB: declaresAt("b", "id: a")}, edit{fileA: gone, fileB: gone}}, "-a@3 emptied, -b@3 emptied"},
		"same hub object":    {commits{edit{fileA: declares("a", hub), fileB: declares("b", hub)}, removeA}, "b, -a@3 successor=b"},
	}.check(t)
}

func TestWhatLooksLikeASlipIsMarked(t *testing.T) {
	typo := func(old, typo string) edit { return edit{fileA: strings.Replace(declares("a"), old, typo, 1)} }
	rules{
		"typo in the name":   {commits{edit{fileA: declares("aa")}}, "aa, b, -a@2 added=aa"},
		"typo in kind":       {commits{typo("Cluster", "Clsuter")}, "b, -a@2 stillIn=" + fileA},
		"typo in apiVersion": {commits{typo("unmoor.dev/v1", "v1")}, "b, -a@2 stillIn=" + fileA},
		"typo in its key":    {commits{typo("apiVersion", "apiversion")}, "b, -a@2 stillIn=" + fileA},
		"typo, then deleted": {commits{typo("Cluster", "cluster"), removeA}, "b, -a@2"},
		"overwritten":        {commits{edit{fileA: "oops\n"}}, "b, -a@2 stillIn=" + fileA},
		"outside paths":      {commits{edit{fileA: gone, "old/a.yaml": declares("a")}}, "b, -a@2 stillIn=old/a.yaml"},
		"outside and broken": {commits{edit{fileA: gone, "old/a.yaml": declares("a") + "\t}"}}, "b, -a@2 doubt"},
		"another extension":  {commits{edit{fileA: gone, "clusters/a.ymal": declares("a")}}, "b, -a@2 stillIn=clusters/a.ymal"},
		"no extension":       {commits{edit{fileA: gone, "europe": declares("a")}}, "b, -a@2 stillIn=europe"},
		"none, and an edit":  {commits{edit{fileA: gone, "cluster/a": declares("a") + "# moved"}}, "b, -a@2 stillIn=cluster/a"},
		"none, then deleted": {commits{edit{fileA: gone, "europe": declares("a")}, edit{"europe": gone}}, "b, -a@2"},
		"into a template":    {commits{edit{fileA: gone, "clusters/t.yaml": "{{ range .all }}\nx: y\n"}}, "b, -a@2 stillIn=clusters/t.yaml"},
		"paths changed":      {commits{setting("paths: [other]")}, "-a@2 doubt emptied, -b@2 doubt emptied"},
		"exclude changed":    {commits{setting("exclude: [a.*]")}, "b, -a@2 doubt"},
		"paths widened":      {commits{edit{"more/c.yaml": declares("c")}, setting("paths: [.]")}, "a, b, c"},
		"others' files are no slip": {commits{edit{
			"clusters/capi.yaml": "apiVersion: cluster.x-k8s.io/v1beta1\nkind: Cluster\nmetadata: {name: a}\nspec: {}\n",
			"clusters/helm.yaml": "{{ if .on }}\nname: a\n{{ end }}\n", "clusters/README.md": "For example:\n\n" + declares("a"),
		}, removeA}, "b, -a@3"},
	}.check(t)
}

func TestANodeIsRemovedWhenItLeavesTheList(t *testing.T) {
	one, none := nodesOfA("[{name: n}]"), nodesOfA("[]")
	rules{
		"removed":                    {commits{nodesOfA("[{name: m}, {name: n}]"), nodesOfA("[{name: m}]")}, "a, b, -a/n@3"},
		"replaced":                   {commits{one, nodesOfA("[{name: o}]")}, "a, b, -a/n@3 added=o"},
		"changes role":               {commits{one, nodesOfA("[{name: n, role: gateway}]")}, "a, b"},
		"emptied":                    {commits{one, none}, "a, b, -a/n@3"},
		"left blank":                 {commits{one, nodesOfA("")}, "a, b"},
		"field dropped":              {commits{one, plainA, none}, "a, b"},
		"field dropped on a branch":  {commits{one, merging(none, plainA, none)}, "a, b"},
		"field dropped while broken": {commits{one, breakB, plainA, none, plainB}, "a, b"},
		"removed on a branch":        {commits{one, merging(none, none)}, "a, b, -a/n@3"},
		"back":                       {commits{one, none, one}, "a, b"},
		"then its cluster":           {commits{one, none, removeA}, "b, -a@4"},
		"rebuilt smaller":            {commits{one, removeA, none}, "a, b"},
	}.check(t)
}

func TestAnInvalidTipIsAnError(t *testing.T) {
	rules{
		"empty":         {commits{edit{fileA: ""}}, fileA + ":1:1: there is no document left"},
		"only comments": {commits{edit{fileA: "# kind: Cluster\n---\n"}}, fileA + ":1:1: there is no document left"},
		"conflict":      {commits{edit{fileA: conflicted}}, fileA + ":1:1: there is a conflict marker"},
		"twice":         {commits{edit{fileC: declares("a")}}, fileC + `:3:18: the cluster "a" is declared twice, here and at ` + fileA + ":3:18"},
		"LFS":           {commits{edit{fileA: "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"}}, fileA + ":1:1: this is a Git LFS pointer"},
		"encrypted":     {commits{edit{fileA: "\x00GITCRYPT\x00"}}, fileA + ":1:1: this is not valid YAML"},
		"templated":     {commits{edit{fileA: "{{ template }}\nx: y\n"}, removeB}, fileA + ":1:1: this is not valid YAML"},
		"no fleet file": {commits{edit{"unmoor.yaml": gone}}, "unmoor.yaml:1:1: there is no such file"},
	}.check(t)
}

func TestAnInvalidCommitOnlyProtects(t *testing.T) {
	wide, elsewhere := setting("paths: [clusters, more]"), "more/c.yaml"
	rules{
		"broken, repaired":          {commits{breakB, plainB, removeA}, "b, -a@4"},
		"removed while broken":      {commits{breakB, removeA, plainB}, "b, -a@4"},
		"lived only while broken":   {commits{breakB, edit{fileC: declares("c")}, edit{fileC: gone}, plainB}, "a, b"},
		"lived without fleet file":  {commits{edit{"unmoor.yaml": gone, fileC: declares("c")}, edit{"unmoor.yaml": plainFleet, fileC: gone}}, "a, b"},
		"release":                   {commits{breakB, releaseA, removeA, plainB}, "b, -a@5 release"},
		"hold":                      {commits{breakB, holdA, removeA, plainB}, "b, -a@5 hold wasProtected"},
		"keep":                      {commits{dataGoesWithA, breakB, keepA, removeA, plainB}, "b, -a@6 keep=192.0.2.1"},
		"purge does not count":      {commits{breakB, purgeA, removeA, plainB}, "b, -a@5"},
		"nor does lifting a hold":   {commits{holdA, breakB, plainA, removeA, plainB}, "b, -a@6 hold wasProtected"},
		"a change of mind":          {commits{breakB, releaseA, plainA, removeA, plainB}, "b, -a@6"},
		"another id":                {commits{breakB, repointA, removeA, plainB}, "b, -a@5 doubt"},
		"a mistyped release":        {commits{edit{fileA: declares("a", "onRemove: relase")}, removeA}, "b, -a@3 doubt"},
		"a release that is no YAML": {commits{edit{fileA: declares("a") + "\tonRemove: release\n"}, removeA}, "b, -a@3 doubt"},
		"emptied, then deleted":     {commits{edit{fileA: ""}, removeA}, "b, -a@3"},
		"under a broken fleet file": {commits{
			wide, edit{elsewhere: declares("c")}, edit{"unmoor.yaml": conflicted}, edit{elsewhere: declares("c", "onRemove: release")}, edit{elsewhere: gone}, wide,
		}, "a, b, -c@7 release"},
		"without a fleet file": {commits{edit{"unmoor.yaml": gone}, releaseA, removeA, setting("")}, "b, -a@5 release"},
	}.check(t)
}

// After git pull has swapped the first parents, the branch's own history is the merged line.
func TestAMergedCommitOnlyProtects(t *testing.T) {
	addC, removeC := edit{fileC: declares("c")}, edit{fileC: gone}
	releaseC := edit{fileC: declares("c", "onRemove: release")}
	rules{
		"a plain removal":         {commits{merging(removeA, removeA)}, "b, -a@2"},
		"release":                 {commits{merging(removeA, releaseA, removeA)}, "b, -a@2 release"},
		"hold":                    {commits{merging(removeA, holdA, removeA)}, "b, -a@2 hold wasProtected"},
		"keep":                    {commits{merging(removeA, keepA, removeA)}, "b, -a@2 keep=192.0.2.1"},
		"volumes no longer go":    {commits{dataGoesWithA, merging(removeA, plainA, removeA)}, "b, -a@3"},
		"volumes go on both":      {commits{dataGoesWithA, merging(removeA, removeA)}, "b, -a@3 volumes"},
		"purge does not count":    {commits{merging(removeA, purgeA, removeA)}, "b, -a@2"},
		"nor does lifting a hold": {commits{holdA, merging(removeA, plainA, removeA)}, "b, -a@3 hold wasProtected"},
		"a hold that was lifted":  {commits{merging(nil, holdA, plainA), removeA}, "b, -a@3 wasProtected"},
		"a change of mind":        {commits{merging(removeA, releaseA, plainA, removeA)}, "b, -a@2"},
		"a merge within":          {commits{merging(removeA, merging(removeA, releaseA, removeA))}, "b, -a@2 release"},
		"after the removal":       {commits{removeA, merging(nil, holdA)}, "b, -a@2 hold wasProtected"},
		"beside a broken file":    {commits{breakB, merging(removeA, releaseA, removeA), plainB}, "b, -a@4 release"},
		"another id":              {commits{merging(removeA, repointA, removeA)}, "b, -a@2 doubt"},
		"an ID taken out":         {commits{edit{fileA: declaresAt("a", "ids: [0b0e7c1e-5f0a-4c57-9a55-3d1f6f0f7a11]")}, merging(removeA, plainA, removeA)}, "b, -a@3 doubt"},
		"renamed on the way":      {commits{merging(removeA, edit{fileA: declaresAt("z", "id: a", "onRemove: hold")}, removeA)}, "b, -a@2 hold wasProtected"},
		"came and went":           {commits{merging(nil, addC, removeC)}, "a, b"},
		"came and was released":   {commits{merging(nil, releaseC, removeC)}, "a, b, -c@2 release"},
		"a removal left out":      {commits{merging(nil, removeA)}, "a, b"},
		"a broken file left out":  {commits{merging(nil, breakB, setting("paths: [other]"))}, "a, b"},
	}.check(t)
}

func TestOtherFleetsDeclarationsAreNeighbours(t *testing.T) {
	const file = "west/clusters/w.yaml"
	west := edit{"west/unmoor.yaml": plainFleet, file: declaresAt("w", "id: a")}
	rules{
		"the same infrastructure": {commits{west, removeA}, "b, -a@3, +w"},
		"files before the fleet":  {commits{edit{file: declares("w")}, edit{"west/unmoor.yaml": plainFleet}}, "a, b, +w"},
		"removed there":           {commits{west, edit{file: gone}}, "a, b, ~w"},
		"the fleet has gone":      {commits{west, edit{"west/unmoor.yaml": gone}}, "a, b, ~w"},
		"removed under hold":      {commits{west, edit{file: declares("w", "onRemove: hold")}, edit{file: gone}}, "a, b, ~w hold"},
		"its paths are mistyped":  {commits{west, edit{"west/unmoor.yaml": plainFleet + "spec: {paths: [cluster]}"}}, "a, b, ~w"},
		"declared again":          {commits{west, edit{file: gone}, west}, "a, b, +w"},
		"the fleet is back":       {commits{west, edit{"west/unmoor.yaml": gone}, west}, "a, b, +w"},
		"moved to this fleet":     {commits{west, edit{file: gone, fileC: west[file]}}, "a, b, w"},
		"copied, then removed":    {commits{west, edit{fileB: declares("b") + "---\n" + declares("c"), file: declares("c")}, edit{file: gone}}, "a, b, c, ~w"},
		"copied, then held":       {commits{west, edit{fileC: declares("w"), file: declares("w", "onRemove: hold")}, edit{file: gone}}, "a, b, w, ~w hold"},
		"a namesake here":         {commits{west, edit{file: gone, fileC: declares("w")}}, "a, b, w, ~w"},
		"its file is broken":      {commits{west, edit{file: conflicted}, removeA}, "b, -a@4, +w"},
		"its file is emptied":     {commits{west, edit{file: ""}, removeA}, "b, -a@4, +w"},
		"broken, then removed":    {commits{west, edit{file: conflicted}, edit{file: gone}}, "a, b, ~w"},
		"its fleet is broken":     {commits{west, edit{"west/unmoor.yaml": conflicted}, removeA}, "b, -a@4, +w"},
	}.check(t)
}

func TestOnlySignedCommitsRemoveAndApprove(t *testing.T) {
	const token = "protected-0123456789ab"
	approve, policy := setting("approve: ["+token+"]"), setting("drift: {delete: [port]}")
	for name, c := range map[string]struct {
		commits        commits
		unsigned, want string
	}{
		"a removal":               {commits{removeA}, "2", "b, -a@2 unsigned=2"},
		"an earlier commit":       {commits{removeA}, "1", "b, -a@2"},
		"a node":                  {commits{nodesOfA("[{name: n}]"), nodesOfA("[]")}, "3", "a, b, -a/n@3 unsigned=3"},
		"under a signed repair":   {commits{edit{fileA: gone, fileB: conflicted}, plainB}, "2", "b, -a@3 unsigned=2"},
		"under a signed merge":    {commits{merging(removeA, removeA)}, "2.1", "b, -a@2 unsigned=2.1"},
		"beside it on the branch": {commits{merging(removeA, edit{"notes": "x"}, removeA)}, "2.1", "b, -a@2"},
		"a signed token":          {commits{approve, setting("suspend: true, approve: [" + token + "]")}, "3", "a, b; token@2"},
		"an unsigned token":       {commits{approve, setting("suspend: true, approve: [" + token + "]")}, "2", "a, b; token unsigned=2"},
		"added again":             {commits{approve, setting(""), approve}, "2", "a, b; token@4"},
		"a token under a repair":  {commits{edit{"unmoor.yaml": approve["unmoor.yaml"] + "\t}"}, approve}, "2", "a, b; token unsigned=2"},
		"a token under a merge":   {commits{merging(approve, approve)}, "2.1", "a, b; token unsigned=2.1"},
		"a signed policy":         {commits{policy}, "1", "a, b; policy"},
		"an unsigned policy":      {commits{policy}, "2", "a, b; policy unsigned=2"},
	} {
		for _, resume := range []bool{false, true} {
			f := fold(t, resume, c.commits...)
			f.Signed = func(commit string) bool { return commit != c.unsigned }
			h, err := f.History()
			got := says(h, err)
			if slices.Contains(h.Fleet.Spec.Approve, token) {
				got += "; token@" + h.Approvals[token].Hash
			}
			if len(h.Fleet.Spec.Drift.Delete) > 0 {
				got += "; policy"
			}
			for key, commit := range h.Unsigned {
				got += "; " + map[string]string{token: "token", spec.DriftPolicy: "policy"}[key] + " unsigned=" + commit
			}
			if got != c.want {
				t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
			}
		}
	}
}
