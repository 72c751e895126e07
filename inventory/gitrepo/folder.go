package gitrepo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

// Folder is a fleet as a working folder has it. Paths are relative to the folder.
type Folder struct {
	Fleet    spec.Fleet
	Declared []spec.Declaration
	Files    spec.Files
	// Warnings are about what is valid but probably not meant.
	Warnings spec.Errors
}

// ValidateDir reads the fleet in a folder, committed or not, offline. Mistakes
// are spec.Errors, and come with a Folder that has only the warnings.
func ValidateDir(dir string) (Folder, error) {
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return Folder{}, spec.Errors{{File: dir, Line: 1, Column: 1, Message: "this is not a folder: name the one that holds " + spec.FleetFile}}
	}
	files := changes{}
	// With no fleet file this may be any folder, of any size.
	if _, err := os.Lstat(filepath.Join(dir, spec.FleetFile)); !errors.Is(err, fs.ErrNotExist) {
		if err := listFolder(dir, "", files); err != nil {
			return Folder{}, err
		}
	}
	earlier := earlierVersions(dir)
	fold, err := foldFolder(files, earlier)
	if err != nil {
		return Folder{}, err
	}
	folder := Folder{Warnings: append(fold.Warnings(), fold.MinimumWarnings(earlier)...)}
	history, err := fold.History()
	if err == nil {
		folder.Fleet, folder.Declared, folder.Files = history.Fleet, history.Declared, fold.Files()
	}
	return folder, err
}

// foldFolder takes the files as one commit. Those that cannot be read are then put back as
// Git had them, and changed again, so that one that declared a cluster is the error it will be.
func foldFolder(files changes, earlier func(name string) [][]byte) (*spec.Fold, error) {
	committed := map[string][]byte{}
	fold := spec.NewFold(".", func(content string) ([]byte, error) {
		if data, found := committed[content]; found {
			return data, nil
		}
		return readFile(content)
	})
	if err := fold.Apply(spec.Commit{}, files); err != nil {
		return nil, err
	}
	before, after := changes{}, changes{}
	for _, name := range fold.Unreadable() {
		if versions := earlier(name); len(versions) > 0 {
			before[name], after[name] = spec.Entry{Content: "\x00" + name}, files[name]
			committed[before[name].Content] = versions[0]
		}
	}
	if err := fold.Apply(spec.Commit{}, before); err != nil {
		return nil, err
	}
	return fold, fold.Apply(spec.Commit{}, after)
}

// listFolder adds what a commit of the folder would hold, each file under its own name on disk.
func listFolder(dir, prefix string, files changes) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) && prefix != "" {
		files[prefix] = spec.Entry{Content: dir, Special: "folder that cannot be read"}
		return nil
	}
	if err != nil {
		return err
	}
	if len(files)+len(entries) > spec.MaxFiles {
		return fmt.Errorf("the folder has more than %d files", spec.MaxFiles)
	}
	for _, e := range entries {
		name, entry := path.Join(prefix, git.PathName(e.Name())), spec.Entry{Content: filepath.Join(dir, e.Name())}
		switch {
		case e.Name() == ".git":
			continue
		case e.IsDir() && !git.IsCheckout(entry.Content):
			if err := listFolder(entry.Content, name, files); err != nil {
				return err
			}
			continue
		case e.IsDir():
			entry.Special = git.Submodule
		case e.Type()&fs.ModeSymlink != 0:
			entry.Special = git.Symlink
		case !e.Type().IsRegular():
			entry.Special = "special file"
		}
		files[name] = entry
	}
	return nil
}

// earlierVersions finds how a file differed in the checkout's last two commits.
// Where there are no such commits it finds nothing.
func earlierVersions(dir string) func(name string) [][]byte {
	var commits []*git.Snapshot
	top, err := git.Top(dir)
	if err == nil {
		commits = git.Committed(top, "HEAD", "HEAD^")
	}
	absolute, _ := filepath.Abs(dir)
	prefix, _ := filepath.Rel(top, absolute)
	return func(name string) (versions [][]byte) {
		now, _ := readFile(filepath.Join(dir, name))
		for _, s := range commits {
			if data, err := s.ReadAtMost(path.Join(filepath.ToSlash(prefix), name), spec.MaxFileSize+1); err == nil && !bytes.Equal(data, now) {
				versions = append(versions, data)
			}
		}
		return versions
	}
}

func readFile(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, spec.MaxFileSize+1))
}
