package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"unmoor.dev/unmoor/internal/tfstate"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/adopt"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// stateImport is what `import --state` was asked for.
type stateImport struct {
	path, name string
	stdin      io.Reader
}

// discover reads the state as one cluster. It contacts nothing.
func (s stateImport) discover(cloud record.Address, declared []spec.Declaration) (*adopt.Discovery, error) {
	name := cmp.Or(s.name, strings.TrimSuffix(filepath.Base(s.path), filepath.Ext(s.path)))
	if !spec.ValidName(name) {
		return nil, usagef("%q cannot name a cluster: give a name of letters, digits, dashes and dots with --name", name)
	}
	input := s.stdin
	if s.path != "-" {
		file, err := os.Open(s.path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		input = file
	}
	state, err := tfstate.Read(input)
	if err != nil {
		return nil, fmt.Errorf("cannot import the state %q: %w", s.path, err)
	}
	cluster, err := adopt.FromIDs(name, cloud, state.IDs, declared)
	if err != nil {
		return nil, err
	}
	if len(state.Unsupported) > 0 {
		cluster.Notes = append(cluster.Notes, "Left out, since unmoor does not delete them: "+words.OneLine(strings.Join(state.Unsupported, ", "))+".")
	}
	return &adopt.Discovery{Clusters: []adopt.Discovered{cluster}}, nil
}
