package review

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestWhatFluxPrunesAtTheMergeComesFirstAndMayFailTheStatus(t *testing.T) {
	const (
		annotation = "kustomize.toolkit.fluxcd.io/prune: disabled"
		manifest   = "{apiVersion: cluster.x-k8s.io/v1beta2, kind: Cluster, metadata: {name: prod}}"
	)
	type changes = []spec.FileChange
	gone := func(path, text string) spec.FileChange { return spec.FileChange{Path: path, Before: []byte(text)} }
	added := func(path, text string) spec.FileChange { return spec.FileChange{Path: path, After: []byte(text)} }
	own := gone("clusters/prod.yaml", "{apiVersion: unmoor.dev/v1, kind: Cluster, metadata: {name: prod}}")
	both := changes{own, gone("capi/all.yaml", manifest)}
	waiting, held, released := removal("prod", record.Waiting), removal("prod", record.Held, "t"), removal("prod", record.Released)
	sourced, risky := held, removal("prod", record.Waiting)
	sourced.Declaration.Source, risky.Resources[2].AtRisk = "sources[0]", true

	for name, c := range map[string]struct {
		removal          *record.Removal
		changes          changes
		spared, doubtful bool
		pruned           bool
		fault            string
	}{
		"both go":                            {removal: &waiting, changes: both, pruned: true},
		"both go, and it is spared":          {removal: &waiting, changes: both, spared: true},
		"its values go with its file":        {removal: &waiting, changes: changes{own, gone("envs/prod/config.yaml", "size: 3")}, pruned: true},
		"it is held":                         {removal: &held, changes: both, pruned: true, fault: "is held"},
		"it comes from a source and is held": {removal: &sourced, pruned: true, fault: "is held"},
		"it is released":                     {removal: &released, changes: both, pruned: true, fault: "is released"},
		"only its file goes, released":       {removal: &released, changes: changes{own}},
		"data is in the provider's way":      {removal: &risky, changes: both, pruned: true, fault: "prod-data"},
		"only its file goes":                 {removal: &waiting, changes: changes{own}, fault: "not the manifest"},
		"a label that may be Helm's":         {removal: &waiting, changes: changes{own}, doubtful: true},
		"only its manifest goes":             {changes: both[1:], pruned: true, fault: "stays declared"},
		"only its folder goes":               {changes: changes{gone("flux/prod/kustomization.yaml", "components: [../base]")}, pruned: true, fault: "stays declared"},
		"only its Kustomization goes": {
			changes: changes{gone("flux/k.yaml", "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: fleet}}")},
			pruned:  true, fault: "stays declared",
		},
		"its manifest moves":           {changes: changes{gone("a.yaml", manifest), added("b.yaml", manifest)}},
		"its folder moves":             {changes: changes{gone("a/prod/kustomization.yaml", "{}"), added("b/prod/kustomization.yaml", "{}")}},
		"a neighbour's manifest goes":  {changes: changes{gone("prod-2/kustomization.yaml", strings.ReplaceAll(manifest, "prod", "prod-2"))}},
		"its manifest becomes illegal": {changes: changes{{Path: "a.yaml", Before: []byte(manifest), After: []byte("{{ .x")}}},
	} {
		t.Run(name, func(t *testing.T) {
			p := Preview{Base: report(), Merged: report(), BaseHistory: history("prod"), MergedHistory: history("prod")}
			p.Merged.Clusters = []record.ClusterReport{{Name: "prod", State: record.Declared}}
			if c.removal != nil {
				p = removing(*c.removal)
			}
			p.MergedHistory.Changed = c.changes
			p.Merged.Clusters[0].Synced = []record.Synced{{
				Ref: inventory.Ref{Kind: inventory.CAPICluster, ID: "uid"}, Group: "cluster.x-k8s.io", ObjectKind: "Cluster", Namespace: "fleet", Name: "prod",
				Tool: "Flux", ManagerKind: "Kustomization", Manager: "fleet", Annotation: annotation, Spared: c.spared, Doubtful: c.doubtful,
			}}
			text, verdict := p.Markdown(), p.Verdict()
			if verdict.Failed != (c.fault != "") || strings.Contains(text, "at the merge**") != c.pruned {
				t.Fatalf("the verdict is %+v:\n%s", verdict, text)
			}
			if first, _, _ := strings.Cut(text[strings.Index(text, "\n- ")+1:], "\n"); c.pruned {
				contains(t, first, "Kustomization fleet", "Cluster API deletes the machines", annotation, c.fault)
				contains(t, verdict.Text, "Flux or Argo CD deletes 1 cluster at the merge")
				if strings.Contains(text, "nothing of it is deleted") || strings.Contains(strings.ToLower(verdict.Text), "deletes nothing") {
					t.Errorf("it promises that nothing is deleted:\n%s", text)
				}
			} else {
				contains(t, first, c.fault)
			}
		})
	}
}
