package e2e

import (
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// binary waits for the build that Main began, and returns the program's path.
var binary func() (string, error)

// Main is the body of TestMain in any package that uses a World. It builds
// unmoor once, while the first tests stage their clusters.
func Main(m *testing.M) int {
	// Scenarios spend much of their time waiting. The command line may still say otherwise.
	if !flag.Parsed() {
		_ = flag.Set("test.parallel", strconv.Itoa(4*runtime.GOMAXPROCS(0)))
	}
	dir, err := os.MkdirTemp("", "unmoor-e2e")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)

	binary = sync.OnceValues(func() (string, error) { return build(dir) })
	var building sync.WaitGroup
	building.Go(func() { _, _ = binary() }) // A test that needs it reports the error.
	defer building.Wait()
	return m.Run()
}

func build(dir string) (string, error) {
	path := filepath.Join(dir, "unmoor")
	cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-race="+strconv.FormatBool(racing()), "-ldflags=-s -w", "-o", path, "unmoor.dev/unmoor/cmd/unmoor")
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build unmoor: %w\n%s", err, out)
	}
	return path, nil
}

// racing reports whether the tests run under the race detector. Then so does the binary.
func racing() bool {
	info, _ := debug.ReadBuildInfo()
	return info != nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// readSources opens every folder of the module. go test repeats a cached result
// unless something that the test imports or opens has changed, and the binary's
// sources are otherwise neither.
var readSources = sync.OnceValue(func() error {
	goMod, err := exec.CommandContext(context.Background(), "go", "env", "GOMOD").Output()
	if err != nil {
		return fmt.Errorf("find the module: %w", err)
	}
	return filepath.WalkDir(filepath.Dir(string(goMod)), func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && strings.HasPrefix(entry.Name(), ".") {
			return fs.SkipDir
		}
		return err
	})
})
