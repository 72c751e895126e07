package e2e

import (
	"strings"

	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/spec"
)

const (
	apiVersion    = "unmoor.dev/v1"
	reportsBranch = "unmoor/reports"
)

// Eager is the spec of the Fleet that a World starts with: removals are due at once, however many.
const Eager = "{gracePeriod: 0s, maxRemovals: 100, timeout: 10m}"

// Fleet returns an unmoor.yaml with that spec, for Commit.
func Fleet(yamlSpec string) gittest.Files {
	return gittest.Files{"unmoor.yaml": "apiVersion: " + apiVersion + "\nkind: Fleet\nmetadata: {name: east}\nspec: " + yamlSpec + "\n"}
}

// Path is where a cluster's file is kept.
func Path(cluster string) string { return "clusters/" + cluster + ".yaml" }

// Declaration returns what declares a staged cluster, for a test to add to.
func Declaration(c *stage.Cluster) spec.Cluster {
	cloud := c.Declared
	cloud.Cloud = CloudName
	return spec.Cluster{APIVersion: apiVersion, Kind: "Cluster", Metadata: spec.Metadata{Name: c.Name}, Spec: spec.ClusterSpec{OpenStack: &cloud}}
}

// Commit changes files on the watched branch of the remote, and returns the commit's hash.
func (w *World) Commit(subject string, files gittest.Files) string {
	w.t.Helper()
	hash := w.Checkout.Commit(subject, files)
	w.Checkout.Git("push", "--quiet", "origin", "HEAD:main")
	return hash
}

// Write commits a file for each declaration.
func (w *World) Write(declarations ...spec.Cluster) string {
	w.t.Helper()
	return w.WriteAs("Declare clusters", declarations...)
}

// WriteAs is Write with a subject of the caller's.
func (w *World) WriteAs(subject string, declarations ...spec.Cluster) string {
	w.t.Helper()
	files := gittest.Files{}
	for _, d := range declarations {
		text, err := yaml.Marshal(d)
		w.check(err)
		files[Path(d.Metadata.Name)] = string(text)
	}
	return w.Commit(subject, files)
}

// Declare commits the declarations of staged clusters.
func (w *World) Declare(clusters ...*stage.Cluster) string {
	w.t.Helper()
	w.check(w.Err())
	declarations := make([]spec.Cluster, len(clusters))
	for i, c := range clusters {
		declarations[i] = Declaration(c)
	}
	return w.Write(declarations...)
}

// Remove commits the removal of clusters' files.
func (w *World) Remove(clusters ...string) string {
	w.t.Helper()
	files := gittest.Files{}
	for _, name := range clusters {
		files[Path(name)] = gittest.Gone
	}
	return w.Commit("Remove "+strings.Join(clusters, ", "), files)
}

// Bystander stages a cluster with no servers. Declare it beside the others, since removing a fleet's last cluster is held.
func (w *World) Bystander() *stage.Cluster { return w.Kops("bystander.example", stage.Layout{}) }

// Reports is the reports branch as the remote had it at one moment. It is zero while there is no such branch.
type Reports struct {
	Commits int
	Files   gittest.Files
}

// Reports fetches the reports branch.
func (w *World) Reports() Reports {
	w.t.Helper()
	const tip = "origin/" + reportsBranch
	git := w.Checkout.Git
	git("fetch", "--quiet", "--prune", "origin")
	if git("branch", "--remotes", "--list", tip) == "" {
		return Reports{}
	}
	reports := Reports{Commits: len(strings.Fields(git("rev-list", tip))), Files: gittest.Files{}}
	for path := range strings.FieldsFuncSeq(git("ls-tree", "-r", "-z", "--name-only", tip), func(r rune) bool { return r == 0 }) {
		reports.Files[path] = git("show", tip+":"+path)
	}
	return reports
}

// Text joins the files whose names end in suffix.
func (r Reports) Text(suffix string) string {
	var all strings.Builder
	for path, text := range r.Files {
		if strings.HasSuffix(path, suffix) {
			all.WriteString(text + "\n")
		}
	}
	return all.String()
}

// Approve commits the Eager fleet with those tokens.
func (w *World) Approve(tokens ...string) {
	w.t.Helper()
	w.Commit("Approve", Fleet(strings.TrimSuffix(Eager, "}")+", approve: ["+strings.Join(tokens, ", ")+"]}"))
}
