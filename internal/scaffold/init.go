// Package scaffold writes a fleet's files into a working folder, for `unmoor
// init` and `unmoor import`. It never replaces anything that a person wrote.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"unmoor.dev/unmoor/examples"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// schemaFile is relative to the fleet's folder, and outside the default paths.
const schemaFile = ".unmoor/schema.json"

// spareFolder takes the clusters' files where the default folder is in use.
const spareFolder = "unmoor/clusters"

const fleetTemplate = `apiVersion: unmoor.dev/v1
kind: Fleet
metadata:
  name: %q
spec:
  suspend: true # passes only report, until this is false
  gracePeriod: 1h # from the first pass that reports a removal
  allowEmpty: false # removing the last cluster is held, until this is true
`

// Home is where a fleet's files are: Dir, with slashes, below the folder Top.
type Home struct{ Top, Dir string }

// Folder is the fleet's folder on disk.
func (h Home) Folder() string { return filepath.Join(h.Top, h.Dir) }

// Start says what a new fleet is called, and what CI it has. An empty Forge means none.
type Start struct{ Name, Forge, Branch string }

type file struct {
	path    string // from Top
	content []byte
}

// Init writes those files of a new fleet that are not there yet.
func (h Home) Init(s Start) (reports.Changes, error) {
	var changes reports.Changes
	fleet := file{path.Join(h.Dir, spec.FleetFile), fmt.Appendf(nil, fleetTemplate, s.Name)}
	folder := spec.DefaultFleet(s.Name).Spec.Paths[0]
	// An unmoor.yaml that is there already may name other folders.
	isNew := !h.exists(fleet.path)
	if isNew && h.isAnotherTools(folder) {
		fleet.content = fmt.Appendf(fleet.content, "  paths: [%s] # for unmoor's own files, since %s/ is another tool's\n", spareFolder, folder)
		changes.Notes = append(changes.Notes, fmt.Sprintf("%s/ belongs to another tool, so unmoor writes nothing there. unmoor import looks for your clusters in it.", folder))
	}
	files := []file{fleet}
	// Where a source may find the clusters, the fleet needs no other file.
	if isNew && !h.hasYAML() {
		files[0].content = h.withSchema(spec.FleetFile, fleet.content)
		files = append(files, file{path.Join(h.Dir, schemaFile), spec.Schema()})
		if !h.exists(path.Join(h.Dir, folder)) {
			files = append(files, file{path.Join(h.Dir, folder, ".gitkeep"), nil})
		}
	}
	if s.Forge == "" {
		changes.Notes = append(changes.Notes, "No workflow was written, as the forge is not known. For one, run: unmoor init --forge github, gitlab or gitea")
	} else {
		workflow, note, err := h.workflow(s)
		if err != nil {
			return changes, err
		}
		files, changes.Notes = append(files, workflow), append(changes.Notes, note)
	}
	for _, f := range files {
		action, err := h.create(f)
		if err != nil {
			return changes, err
		}
		changes.Files = append(changes.Files, reports.FileChange{Path: f.path, Action: action})
	}
	changes.Notes = append(changes.Notes, "Next, declare what runs: unmoor import --cloud NAME --context NAME")
	return changes, nil
}

// isAnotherTools reports whether a folder has files, and none that declares a cluster to unmoor.
func (h Home) isAnotherTools(folder string) bool {
	others, ours := false, false
	h.eachFile(folder, func(onDisk string) bool {
		others = true
		if info, err := os.Lstat(onDisk); err == nil && info.Mode().IsRegular() && info.Size() <= spec.MaxFileSize {
			data, _ := os.ReadFile(onDisk) // validate reports what cannot be read
			ours = bytes.Contains(data, []byte(spec.APIVersion))
		}
		return !ours
	})
	return others && !ours
}

// hasYAML reports whether the fleet's folder has files in which a source may find its clusters.
func (h Home) hasYAML() (found bool) {
	h.eachFile(".", func(onDisk string) bool {
		found = strings.HasSuffix(onDisk, ".yaml") || strings.HasSuffix(onDisk, ".yml")
		return !found
	})
	return found
}

// eachFile visits what is below a folder of the fleet, but for hidden files and prose, while visit returns true.
func (h Home) eachFile(folder string, visit func(onDisk string) bool) {
	root := filepath.Join(h.Folder(), folder)
	_ = filepath.WalkDir(root, func(onDisk string, e fs.DirEntry, err error) error {
		hidden := err != nil || onDisk != root && strings.HasPrefix(e.Name(), ".")
		switch {
		case hidden && e != nil && e.IsDir():
			return fs.SkipDir
		case hidden || e.IsDir() || strings.HasSuffix(e.Name(), ".md") || visit(onDisk):
			return nil
		}
		return fs.SkipAll
	})
}

// workflow goes beside the fleet where its usual place is taken by another pipeline, or another fleet's.
func (h Home) workflow(s Start) (f file, note string, err error) {
	if f.path, f.content, err = examples.Workflow(s.Forge, s.Branch, h.Dir); err != nil {
		return f, "", err
	}
	note = fmt.Sprintf("The workflow watches the branch %s. It begins with the variables and secrets that it needs.", s.Branch)
	existing, _ := os.ReadFile(filepath.Join(h.Top, f.path)) // create reports what stands in the way
	ours := bytes.Contains(existing, []byte("unmoor apply")) && bytes.Contains(existing, []byte("UNMOOR_DIR")) == (h.Dir != "") && bytes.Contains(existing, []byte(h.Dir))
	if len(existing) > 0 && !ours {
		aside := path.Join(h.Dir, path.Dir(schemaFile), s.Forge+"-workflow.yaml")
		f.path, note = aside, fmt.Sprintf("%s has other jobs, so the workflow is in %s: add its jobs to your CI.", f.path, aside)
	}
	return f, note, nil
}

// withSchema points editors at the schema's copy. The name is relative to the fleet's folder.
func (Home) withSchema(name string, content []byte) []byte {
	return fmt.Appendf(nil, "# yaml-language-server: $schema=%s%s\n%s", strings.Repeat("../", strings.Count(name, "/")), schemaFile, content)
}

func (h Home) exists(name string) bool {
	_, err := os.Lstat(filepath.Join(h.Top, name))
	return err == nil
}

// create writes a file unless something has its name. It follows no link out of Top.
func (h Home) create(f file) (reports.FileAction, error) {
	root, err := os.OpenRoot(h.Top)
	if err != nil {
		return "", err
	}
	defer root.Close()
	if err := root.MkdirAll(path.Dir(f.path), 0o755); err != nil {
		return "", err
	}
	out, err := root.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return reports.Kept, nil
	} else if err != nil {
		return "", err
	}
	_, err = out.Write(f.content)
	if err = errors.Join(err, out.Close()); err != nil {
		// Half a file would be kept by the next run.
		return "", errors.Join(err, root.Remove(f.path))
	}
	return reports.Created, nil
}
