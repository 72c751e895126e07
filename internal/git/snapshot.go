package git

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
)

// ErrNotPlain means that a folder, a link or a submodule stands at a path.
var ErrNotPlain = errors.New("not a plain file")

// Snapshot is the files of one commit. The zero value has none. It is safe for
// concurrent use.
type Snapshot struct {
	objects      *Objects
	commit, tree plumbing.Hash

	mu      sync.Mutex
	folders map[plumbing.Hash]map[string]object.TreeEntry
}

// Snapshot returns the files of a commit. The zero hash has none.
func (o *Objects) Snapshot(commit plumbing.Hash) (*Snapshot, error) {
	if commit.IsZero() {
		return &Snapshot{}, nil
	}
	c, err := o.commit(commit)
	if err != nil {
		return nil, err
	}
	return &Snapshot{objects: o, commit: commit, tree: c.TreeHash}, nil
}

// Hash is the commit's hash, or empty where the ref is absent.
func (s *Snapshot) Hash() string {
	if s.commit.IsZero() {
		return ""
	}
	return s.commit.String()
}

// Read returns a file, or an error that is fs.ErrNotExist.
func (s *Snapshot) Read(name string) ([]byte, error) { return s.ReadAtMost(name, math.MaxInt64) }

// ReadAtMost is Read, cut off after limit bytes.
func (s *Snapshot) ReadAtMost(name string, limit int64) ([]byte, error) {
	entry, err := s.find(name)
	if err != nil {
		return nil, err
	}
	if !entry.Mode.IsFile() || entry.Mode == filemode.Symlink {
		return nil, fmt.Errorf("%q is %w", name, ErrNotPlain)
	}
	return s.objects.read(plumbing.BlobObject, entry.Hash, limit)
}

// List returns the sorted names of the files and folders directly in dir. An
// absent folder has none.
func (s *Snapshot) List(dir string) ([]string, error) {
	entry, err := s.find(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if entry.Mode != filemode.Dir {
		return nil, fmt.Errorf("%q is not a folder", dir)
	}
	folder, err := s.folder(entry.Hash)
	var names []string
	for name := range folder {
		names = append(names, name)
	}
	slices.Sort(names)
	return names, err
}

func (s *Snapshot) find(name string) (object.TreeEntry, error) {
	entry := object.TreeEntry{Mode: filemode.Dir, Hash: s.tree}
	for part := range strings.FieldsFuncSeq(path.Clean("/"+name), func(r rune) bool { return r == '/' }) {
		found := false
		if entry.Mode == filemode.Dir {
			folder, err := s.folder(entry.Hash)
			if err != nil {
				return entry, err
			}
			entry, found = folder[part]
		}
		if !found {
			return entry, &fs.PathError{Op: "read", Path: name, Err: fs.ErrNotExist}
		}
	}
	return entry, nil
}

// folder indexes a tree once, so that reading all its files is not quadratic.
func (s *Snapshot) folder(h plumbing.Hash) (map[string]object.TreeEntry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if folder, ok := s.folders[h]; ok {
		return folder, nil
	}
	entries, err := s.objects.entries(h)
	if err != nil {
		return nil, err
	}
	folder := make(map[string]object.TreeEntry, len(entries))
	for _, e := range entries {
		folder[e.Name] = e
	}
	if s.folders == nil {
		s.folders = map[plumbing.Hash]map[string]object.TreeEntry{}
	}
	s.folders[h] = folder
	return folder, nil
}
