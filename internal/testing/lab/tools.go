package lab

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Tool finds a program that `make tools` has installed: in LAB_TOOLS_DIR, or in the Makefile's default for that.
func Tool(name string) (string, error) {
	home, _ := os.UserHomeDir() // without one, the program is not found
	dir := cmp.Or(os.Getenv("LAB_TOOLS_DIR"), filepath.Join(cmp.Or(os.Getenv("XDG_CACHE_HOME"), filepath.Join(home, ".cache")), "unmoor", "tools"))
	path, err := exec.LookPath(filepath.Join(dir, "bin", name))
	if err != nil {
		return "", fmt.Errorf("%s is not installed; run `make tools`: %w", name, err)
	}
	return path, nil
}
