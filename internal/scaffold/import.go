package scaffold

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/reconcile/adopt"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// Import declares the live clusters: by sources where the folder's files explain them, and
// otherwise by a file for each, in the first of the fleet's paths.
func (h Home) Import(folder gitrepo.Folder, discover Discover) (reports.Changes, error) {
	proposals, found, err := propose(folder, discover)
	if err != nil {
		return reports.Changes{}, err
	}
	changes := reports.Changes{Notes: slices.Clone(found.Notes)}
	if len(proposals) > 0 {
		change, err := h.addSources(proposals)
		if err != nil {
			return changes, err
		}
		changes.Files = append(changes.Files, change)
	}
	fleet, created := folder.Fleet, 0
	for _, p := range proposals {
		created += len(p.Live)
	}
	for _, c := range found.Clusters {
		change := reports.FileChange{Cluster: c.Cluster.Metadata.Name, Action: reports.Kept, Notes: c.Notes}
		var err error
		if c.Declared == nil {
			created++
			err = h.declare(&change, fleet.Spec.Paths[0], c.Cluster)
		} else if change.Path = path.Join(h.Dir, c.Declared.Path); c.Extended {
			err = h.extend(&change, c)
		}
		if err != nil {
			return changes, err
		}
		changes.Files = append(changes.Files, change)
	}
	if created == 0 {
		changes.Notes = append(changes.Notes, "No cluster needs a new file.")
		return changes, nil
	}
	// The new files point editors at the schema's copy.
	if schema := path.Join(h.Dir, schemaFile); !h.exists(schema) && slices.ContainsFunc(changes.Files, isCreated) {
		action, err := h.create(file{schema, spec.Schema()})
		if err != nil {
			return changes, err
		}
		changes.Files = append(changes.Files, reports.FileChange{Path: schema, Action: action})
	}
	changes.Notes = append(changes.Notes, fmt.Sprintf("Declared %s, protected by onRemove: hold. Read the files, then commit and push them.", words.Count(created, "cluster")))
	return changes, h.checkRead(changes.Files)
}

func isCreated(f reports.FileChange) bool { return f.Action == reports.Created }

func (h Home) declare(change *reports.FileChange, folder string, c spec.Cluster) (err error) {
	// Another tool's manifest for the same cluster may have the plain name.
	for _, ending := range []string{".yaml", ".unmoor.yaml"} {
		name := path.Join(folder, c.Metadata.Name+ending)
		change.Path = path.Join(h.Dir, name)
		if change.Action, err = h.create(file{change.Path, h.withSchema(name, spec.Marshal(c))}); err != nil || change.Action == reports.Created {
			return err
		}
	}
	return fmt.Errorf("%s is there already, and does not declare %s: move it away, or take it out of exclude", change.Path, c.Metadata.Name)
}

// extend adds what was found to a file that is just as import would write it, so that nothing can be lost.
func (h Home) extend(change *reports.FileChange, c adopt.Discovered) error {
	onDisk := filepath.Join(h.Top, change.Path)
	existing, _ := os.ReadFile(onDisk) // a source's path may be a folder
	if c.Cluster.Spec.OnRemove == spec.OnRemoveHold && bytes.Equal(existing, h.withSchema(c.Declared.Path, spec.Marshal(c.Declared.Cluster))) {
		change.Action = reports.Updated
		return os.WriteFile(onDisk, h.withSchema(c.Declared.Path, spec.Marshal(c.Cluster)), 0o644)
	}
	addition := spec.ClusterSpec{Hub: c.Cluster.Spec.Hub}
	if earlier := c.Declared.Cluster.Spec.OpenStack; earlier == nil || !slices.Equal(earlier.IDs, c.Cluster.Spec.OpenStack.IDs) {
		addition.OpenStack = c.Cluster.Spec.OpenStack
	}
	fields, err := json.Marshal(addition)
	advice := "The file was edited by hand, so it is left as it is. To declare that too, set in its spec: "
	if c.Declared.Source != "" {
		advice = "To declare that too, set under its source's overrides: " + c.Declared.Name() + ": "
	}
	change.Notes = append(change.Notes, advice+string(fields))
	return err
}

// checkRead makes sure that a pass will read the new files.
func (h Home) checkRead(files []reports.FileChange) error {
	folder, err := gitrepo.ValidateDir(h.Folder())
	if err != nil {
		return err
	}
	declared := map[string]bool{"": true}
	for _, d := range folder.Declared {
		declared[d.Name()] = true
	}
	for _, f := range files {
		if !declared[f.Cluster] {
			return fmt.Errorf("%s was written, but exclude in %s hides it: move it, or change exclude", f.Path, spec.FleetFile)
		}
	}
	return nil
}
