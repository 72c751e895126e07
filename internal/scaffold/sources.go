package scaffold

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/reconcile/adopt"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
	"unmoor.dev/unmoor/spec/fleetfile"
	"unmoor.dev/unmoor/spec/infer"
)

// Hints says what looks like clusters in a folder.
func Hints(files spec.Files) ([]string, error) {
	lookalikes, err := infer.Lookalikes(files)
	var hints []string
	for _, l := range lookalikes {
		hints = append(hints, fmt.Sprintf("There may be clusters in %s. A source with %s would find them.", words.Some(slices.Compact(l.Paths)), l.Source))
	}
	if len(hints) > 0 {
		hints = append(hints, "unmoor import writes the source that explains what runs.")
	}
	return hints, err
}

// Discover finds the live clusters, set against some declarations.
type Discover func(declared []spec.Declaration) (*adopt.Discovery, error)

// propose returns the sources that explain undeclared clusters, and the live clusters as they stand with those.
func propose(folder gitrepo.Folder, discover Discover) ([]infer.Proposal, *adopt.Discovery, error) {
	first, err := discover(folder.Declared)
	if err != nil {
		return nil, nil, err
	}
	var live []spec.Cluster
	notes := map[string][]string{}
	for _, c := range first.Clusters {
		// No path says which IDs are a cluster's.
		if cloud := c.Cluster.Spec.OpenStack; c.Declared == nil && (cloud == nil || len(cloud.IDs) == 0) {
			live, notes[c.Cluster.Metadata.Name] = append(live, c.Cluster), c.Notes
		}
	}
	proposals, err := infer.Sources(folder.Files, live, lists.Map(folder.Declared, spec.Declaration.Name))
	// A source for the files in our own folder would also match the ones that import writes there.
	proposals = slices.DeleteFunc(proposals, func(p infer.Proposal) bool {
		return path.Dir(p.Source.Match) == folder.Fleet.Spec.Paths[0] && p.Source.Match != "" && len(p.Live) < len(live)+len(folder.Declared)
	})
	if err != nil || len(proposals) == 0 {
		return nil, first, err
	}

	// Looking again shows what the sources really cover, by the rules of a pass.
	declared, evidence := slices.Clone(folder.Declared), map[string][]string{}
	for _, p := range proposals {
		for _, found := range p.Found {
			name := found.Cluster.Metadata.Name
			declared = append(declared, spec.Declaration{Cluster: found.Cluster, Path: found.Paths[0], Source: p.Source.String()})
			evidence[name] = append([]string{"The source makes this the cluster " + name + "."}, notes[p.Live[name]]...)
		}
	}
	second, err := discover(declared)
	if err != nil {
		return nil, nil, err
	}
	for i, c := range second.Clusters {
		known := evidence[c.Cluster.Metadata.Name]
		second.Clusters[i].Notes = slices.Concat(known, lists.Where(c.Notes, func(note string) bool { return !slices.Contains(known, note) }))
	}
	return proposals, second, nil
}

// addSources writes the proposals into unmoor.yaml.
func (h Home) addSources(proposals []infer.Proposal) (reports.FileChange, error) {
	change := reports.FileChange{Path: path.Join(h.Dir, spec.FleetFile), Action: reports.Updated}
	text, err := os.ReadFile(filepath.Join(h.Top, change.Path))
	if err != nil {
		return change, err
	}
	for _, p := range proposals {
		if text, err = fleetfile.AddSource(text, p.Source); err != nil {
			return change, fmt.Errorf("%s: %w. Or add this to spec.sources by hand:\n%s", change.Path, err, spec.MarshalSources(p.Source))
		}
		change.Notes = append(change.Notes, describe(p)...)
	}
	return change, h.replace(file{change.Path, text})
}

func describe(p infer.Proposal) []string {
	notes := []string{fmt.Sprintf("Added a source (%s) that explains %s, as listed below.", p.Source, words.Count(len(p.Live), "live cluster"))}
	if n := len(p.Source.Overrides); n > 0 {
		notes = append(notes, fmt.Sprintf("What differs from the rest in %s is under overrides.", words.Count(n, "cluster")))
	}
	if len(p.Unclear) > 0 {
		notes = append(notes, "It excludes "+words.Some(p.Unclear)+": several live clusters fit that name, and the files do not say which is meant. Each gets a file of its own.")
	}
	var unseen []string
	for _, found := range p.Found {
		if name := found.Cluster.Metadata.Name; p.Live[name] == "" {
			unseen = append(unseen, fmt.Sprintf("%s (%s)", name, found.Paths[0]))
		}
	}
	if len(unseen) > 0 {
		notes = append(notes, "It also declares "+words.Some(unseen)+", of which nothing was found live. List what is no cluster of this fleet under its exclude.")
	}
	return notes
}

// replace writes over a file in one step, so that a full disk cannot leave half of it.
func (h Home) replace(f file) error {
	onDisk := filepath.Join(h.Top, f.path)
	info, err := os.Stat(onDisk)
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(onDisk), ".unmoor-*")
	if err != nil {
		return err
	}
	_, err = draft.Write(f.content)
	if err := errors.Join(err, draft.Chmod(info.Mode().Perm()), draft.Close()); err != nil {
		return errors.Join(err, os.Remove(draft.Name()))
	}
	return os.Rename(draft.Name(), onDisk)
}
