package journal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"unmoor.dev/unmoor/reports/site"
)

// ErrNoLedger means that there is nothing to build a site from.
var ErrNoLedger = errors.New("no ledger")

// Export fetches the ledger and builds the fleet's whole site from it in dir,
// byte for byte as the branch has it. It deletes nothing there.
func (j *Journal) Export(ctx context.Context, dir string) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, err := j.fetch(ctx); err != nil {
		return err
	}
	if j.contents.manifest.Fleet == "" {
		return j.failed(fmt.Errorf("%w of fleet %q; run unmoor apply first", ErrNoLedger, j.owner.fleet))
	}
	return j.contents.export(dir)
}

// IsCheckout reports whether a folder holds a fleet's ledger, or the homes of fleets.
func IsCheckout(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, manifestFile))
	homes, _ := sharedHomes(checkout{os.DirFS(folder)})
	return err == nil || len(homes) > 0
}

// ExportCheckout builds in dir the sites of the ledgers in a folder: a checkout
// of the reports branch, or one fleet's home in it. The two may be the same.
func ExportCheckout(folder, dir string) error {
	t := checkout{os.DirFS(folder)}
	top, err := readManifest(t, "")
	if err != nil {
		return err
	}
	homes, err := sharedHomes(t)
	if err != nil {
		return err
	}
	for _, h := range homes {
		if err := ExportCheckout(filepath.Join(folder, h.Folder), filepath.Join(dir, h.Folder)); err != nil {
			return err
		}
	}
	switch {
	case top != nil:
		c, _, err := readContents(home{t, owner{top.Fleet, top.Dir}, ""})
		if err != nil {
			return err
		}
		return c.export(dir)
	case len(homes) > 0:
		files := site.Files{}
		if err := files.AddListing(homes); err != nil {
			return err
		}
		return writerTo(dir)(files)
	}
	return fmt.Errorf("%w in %s: %s is missing or was edited; give a checkout of the reports branch", ErrNoLedger, folder, manifestFile)
}

func (c *contents) export(dir string) error { return c.makePages(nil, nil, writerTo(dir)) }

// writerTo returns what writes a batch of files. That refuses a folder with
// other things in it, whose README.md or index.html would be lost, and follows
// no link out of it.
func writerTo(dir string) func(site.Files) error {
	_, err := os.Stat(filepath.Join(dir, site.SignatureFile))
	ours := err == nil || IsCheckout(dir)
	return func(files site.Files) error {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return err
		}
		defer func() { _ = root.Close() }() // every write has been checked by then
		for name := range files {
			if ours || strings.HasPrefix(name, ".") {
				continue
			}
			if _, err := root.Lstat(name); err == nil {
				return fmt.Errorf("%s is not from unmoor and would be overwritten; give an empty folder", filepath.Join(dir, name))
			}
		}
		return writeFiles(root, files)
	}
}

// writeFiles opens each folder once: a Root walks the whole of every path that it is given.
func writeFiles(root *os.Root, files site.Files) error {
	byFolder := map[string][]string{}
	for name := range files {
		byFolder[path.Dir(name)] = append(byFolder[path.Dir(name)], name)
	}
	for dir, names := range byFolder {
		if err := root.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		folder, err := root.OpenRoot(dir)
		if err != nil {
			return err
		}
		for _, name := range names {
			err = errors.Join(err, folder.WriteFile(path.Base(name), files[name], 0o644))
		}
		if err := errors.Join(err, folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

// checkout is a tree on disk.
type checkout struct{ fs.FS }

func (c checkout) Read(name string) ([]byte, error) { return fs.ReadFile(c.FS, name) }

func (c checkout) List(dir string) ([]string, error) {
	entries, err := fs.ReadDir(c.FS, path.Clean(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}
