package gittest

import (
	"io/fs"
	"path/filepath"
)

// FilesIn lists the files below a folder, such as a cache.
func FilesIn(t Owner, dir string) (names []string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return names
}
