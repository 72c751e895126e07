package scaffold

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"

	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
	"unmoor.dev/unmoor/spec/fleetfile"
)

// Approve adds those tokens to unmoor.yaml that it lacks. It edits only a valid file, and returns its Fleet.
func (h Home) Approve(tokens []string) (reports.FileChange, spec.Fleet, error) {
	change := reports.FileChange{Path: path.Join(h.Dir, spec.FleetFile), Action: reports.Kept}
	text, err := os.ReadFile(filepath.Join(h.Top, change.Path))
	if err != nil {
		return change, spec.Fleet{}, err
	}
	fleet, mistakes := spec.Parse(text).Fleet(change.Path)
	if len(mistakes) > 0 {
		return change, fleet, mistakes
	}
	var missing []string
	for _, token := range tokens {
		if !slices.Contains(fleet.Spec.Approve, token) && !slices.Contains(missing, token) {
			missing = append(missing, token)
		}
	}
	if len(missing) == 0 {
		return change, fleet, nil
	}
	if text, err = fleetfile.Approve(text, missing, nil); err != nil {
		return change, fleet, fmt.Errorf("edit %s: %w", change.Path, err)
	}
	change.Action = reports.Updated
	return change, fleet, h.replace(file{change.Path, text})
}
