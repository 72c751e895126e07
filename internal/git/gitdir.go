package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
	"github.com/gofrs/flock"
)

// gitDir is an opened repository. A linked worktree has a folder of its own
// beside the common one.
type gitDir struct {
	storage
	own, common string
	config      *config.Config
}

// openGitDir opens a bare repository or the top of a checkout. go-git's own
// PlainOpen refuses harmless extensions such as worktreeConfig.
func openGitDir(path string) (*gitDir, error) {
	own := path
	dotGit := filepath.Join(path, ".git")
	if info, err := os.Stat(dotGit); err == nil && info.IsDir() {
		own = dotGit
	} else if err == nil {
		own = follow(dotGit, "gitdir:")
	}
	g := &gitDir{own: own, common: own, config: config.New()}
	if common := follow(filepath.Join(own, "commondir"), ""); common != "" {
		g.common = common
	}
	for _, name := range []string{filepath.Join(g.own, "HEAD"), filepath.Join(g.common, "objects")} {
		if _, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || own == "" {
			return nil, errors.New("there is no Git repository there: name its top folder, and a fleet in a sub-folder with --dir")
		} else if err != nil {
			return nil, err
		}
	}
	for _, name := range []string{filepath.Join(g.common, "config"), filepath.Join(g.own, "config.worktree")} {
		if data, err := os.ReadFile(name); err == nil {
			if config.NewDecoder(bytes.NewReader(data)).Decode(g.config) != nil {
				return nil, fmt.Errorf("%s is malformed", name)
			}
		}
	}
	extensions := g.config.Section("extensions")
	if extensions.Option("objectformat") == "sha256" || extensions.Option("refstorage") == "reftable" {
		return nil, errors.New("repositories with SHA-256 or reftable are not supported")
	}
	files := osfs.New(g.own)
	if g.common != g.own {
		files = dotgit.NewRepositoryFilesystem(files, osfs.New(g.common))
	}
	g.storage = openStorage(files)
	return g, nil
}

// follow returns the folder that a file points at, or "".
func follow(file, prefix string) string {
	data, err := os.ReadFile(file)
	if err != nil {
		return ""
	}
	target := strings.TrimSpace(strings.TrimPrefix(string(data), prefix))
	if filepath.IsAbs(target) {
		return target
	}
	return filepath.Join(filepath.Dir(file), target)
}

// resolve returns the commit of a ref, or the zero hash if it is absent.
func (g *gitDir) resolve(ref string) (plumbing.Hash, error) {
	found, err := storer.ResolveReference(g, plumbing.ReferenceName(ref))
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		// go-git also says so of a ref that it may not read.
		if _, err := os.ReadFile(filepath.Join(g.common, ref)); errors.Is(err, fs.ErrPermission) {
			return plumbing.ZeroHash, err
		}
		return plumbing.ZeroHash, nil
	}
	if err != nil {
		return plumbing.ZeroHash, err
	}
	if strings.HasPrefix(ref, "refs/tags/") {
		if tag, err := object.GetTag(g, found.Hash()); err == nil {
			return tag.Target, nil
		}
	}
	return found.Hash(), nil
}

func (g *gitDir) head() string {
	head, err := g.Reference(plumbing.HEAD)
	if err != nil {
		return ""
	}
	return head.Target().String()
}

// moveRef follows Git's own protocol, a lock file renamed into place, since
// go-git's update is not atomic. An flock among unmoor's processes makes it
// safe to clear the lock file of one that was killed.
func (g *gitDir) moveRef(ctx context.Context, ref string, from, to plumbing.Hash) error {
	turn := flock.New(filepath.Join(g.common, "unmoor.flock"), flock.SetPermissions(0o666))
	if _, err := turn.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = turn.Unlock() }()

	name := filepath.Join(g.common, filepath.FromSlash(ref))
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	// The lock file appears with its content, because go-git cannot list refs
	// while an empty file lies among them.
	staged, lock := filepath.Join(g.common, "unmoor.ref"), name+".lock"
	if isSameFile(staged, lock) {
		_ = os.Remove(lock)
	}
	_ = os.Remove(staged)
	if err := os.WriteFile(staged, []byte(to.String()+"\n"), 0o666); err != nil {
		return err
	}
	defer func() { _ = os.Remove(staged) }()
	if err := takeLock(ctx, staged, lock); err != nil {
		return err
	}
	now, err := g.resolve(ref)
	if err == nil && now != from {
		err = ErrMoved
	}
	if err == nil {
		err = os.Rename(lock, name)
	}
	if err != nil {
		_ = os.Remove(lock)
	}
	return err
}

func takeLock(ctx context.Context, staged, lock string) error {
	for {
		if err := os.Link(staged, lock); !errors.Is(err, fs.ErrExist) {
			return err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%s is in the way: remove it if no git process is running", lock)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func isSameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
