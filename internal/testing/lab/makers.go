package lab

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
)

// Maker returns the path of the program that `make makers` builds from internal/testing/makers/NAME.
func Maker(name string) (string, error) {
	cache := cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(os.Getenv("HOME"), ".cache"))
	path := filepath.Join(cmp.Or(os.Getenv("LAB_MAKERS_DIR"), filepath.Join(cache, "unmoor", "makers")), name)
	if _, err := os.Stat(path); err != nil {
		return "", fmt.Errorf("%s is not built; run `make makers`: %w", name, err)
	}
	return path, nil
}

// Module is a Go module that a maker is built from.
type Module struct{ Path, Version, Dir string }

// String is the module's path and version.
func (m Module) String() string { return m.Path + " " + m.Version }

// MakerModule finds one of the modules that a maker's go.mod requires.
func MakerModule(ctx context.Context, maker, path string) (Module, error) {
	_, here, _, _ := runtime.Caller(0)
	cmd := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Version}} {{.Dir}}", path)
	cmd.Dir = filepath.Join(filepath.Dir(here), "..", "makers", maker)
	out, err := cmd.CombinedOutput()
	if err != nil {
		return Module{}, fmt.Errorf("find %s: %w\n%s", path, err, out)
	}
	version, dir, _ := strings.Cut(strings.TrimSpace(string(out)), " ")
	return Module{path, version, dir}, nil
}
