package e2e

import "path/filepath"

// recordingPath is where the recording of that name is kept.
func recordingPath(name string) string { return filepath.Join("testdata", "recordings", name+".jsonl") }
