package spec

import (
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Entry is one file of a commit or a folder.
type Entry struct {
	// Content identifies the content, as a blob's hash does. It is empty for a
	// file that has gone.
	Content string `json:"c"`
	// Special names what stands there if it is no plain file, such as "symbolic link".
	Special string `json:"s,omitempty"`
}

// selection is the part of a repository in which a fleet's clusters are declared.
type selection struct {
	dir            string
	paths, exclude []string
}

func (s selection) equal(other selection) bool {
	return slices.Equal(s.paths, other.paths) && slices.Equal(s.exclude, other.exclude)
}

// within reports whether name is the folder or lies below it.
func within(name, folder string) bool {
	return folder == "." || strings.HasPrefix(name, folder) && (len(name) == len(folder) || name[len(folder)] == '/')
}

// relative returns a repository's path as seen from the fleet's folder.
func (s selection) relative(name string) (string, bool) {
	if s.dir == "." {
		return name, true
	}
	return strings.CutPrefix(name, s.dir+"/")
}

// reads reports whether the entry is, or might hide, a file of the fleet.
func (s selection) reads(name string, e Entry) bool {
	if s.excludes(name) {
		return false
	}
	if e.Special == "" {
		return s.covers(name) && isDocument(name)
	}
	name, inFleet := s.relative(name)
	return inFleet && !isProse(name) && slices.ContainsFunc(s.paths, func(p string) bool { return within(name, p) || within(p, name) })
}

func (s selection) covers(name string) bool {
	name, inFleet := s.relative(name)
	return inFleet && slices.ContainsFunc(s.paths, func(p string) bool { return within(name, p) })
}

// excludes matches as .gitignore does: a glob with no slash but at its end
// matches a name at any depth, and a folder takes its contents with it.
func (s selection) excludes(name string) bool {
	name, inFleet := s.relative(name)
	if !inFleet {
		return false
	}
	for _, glob := range s.exclude {
		anywhere := !strings.Contains(strings.TrimRight(glob, "/"), "/")
		glob = strings.TrimPrefix(path.Clean(glob), "/")
		for p := name; p != "." && p != "/"; p = path.Dir(p) {
			if doublestar.MatchUnvalidated(glob, p) || anywhere && doublestar.MatchUnvalidated(glob, path.Base(p)) {
				return true
			}
		}
	}
	return false
}

// mayHoldStray reports whether a file that is not read could be a declaration
// that slipped out: to another folder, or to a name such as prod.yaml.bak.
func (s selection) mayHoldStray(name string, e Entry) bool {
	base := strings.ToLower(path.Base(name))
	return e.Special == "" && !isProse(name) && (s.covers(name) ||
		strings.Contains(base, ".yaml") || strings.Contains(base, ".yml") || strings.Contains(base, ".json"))
}

func isDocument(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// foldersOf lists the folders above a path, outermost first, each with its slash.
func foldersOf(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for i, r := range name {
			if r == '/' && !yield(name[:i+1]) {
				return
			}
		}
	}
}

func isProse(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }
