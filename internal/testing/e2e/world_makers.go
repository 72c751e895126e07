//go:build lab && makers

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/recording"
	"unmoor.dev/unmoor/spec"
)

// Maker returns a command for a program of `make makers`. It inherits no variable, and ends with the test.
func (w *World) Maker(name string, args ...string) *exec.Cmd {
	w.t.Helper()
	program, err := lab.Maker(name)
	w.check(err)
	cmd := exec.CommandContext(w.t.Context(), program, args...)
	cmd.Env = []string{"HOME=" + w.t.TempDir(), "TMPDIR=" + w.t.TempDir()}
	return cmd
}

// MakerModule finds one of the modules that a maker is built from.
func (w *World) MakerModule(maker, path string) lab.Module {
	w.t.Helper()
	module, err := lab.MakerModule(w.t.Context(), maker, path)
	w.check(err)
	return module
}

// Serve starts a maker, and waits until it prints those words. The function that it returns kills it.
// A test that fails shows the end of its log.
func (w *World) Serve(cmd *exec.Cmd, ready string) (kill func()) {
	w.t.Helper()
	var log output
	cmd.Stdout, cmd.Stderr = &log, &log
	w.check(cmd.Start())
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	kill = sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // It may have ended.
		<-ended
	})
	w.t.Cleanup(func() {
		kill()
		if lines := slices.Collect(strings.Lines(log.String())); w.t.Failed() {
			w.t.Logf("%s:\n%s", cmd, strings.Join(lines[max(0, len(lines)-40):], ""))
		}
	})
	w.Eventually(cmd.Path+" is ready", func() bool {
		if len(ended) > 0 {
			w.t.Fatalf("%s has ended", cmd.Path)
		}
		return strings.Contains(log.String(), ready)
	})
	return kill
}

// Scene says what a recording is of. The clusters in it must be healthy.
type Scene struct {
	// Name names its file.
	Name string
	// Makers names the programs that ran, with their versions.
	Makers []string
	// Clusters declares each cluster as import should, under its owner's name on the stage's record.
	Clusters []spec.Cluster
	// OnHub is the names under which the hub has their objects; see recording's AddHub.
	OnHub []string
}

// SaveRecording records the project and the hub. Unless LAB_RECORD is set, it then leaves the file as it is.
func (w *World) SaveRecording(scene Scene) {
	w.t.Helper()
	r := &recording.Recording{Header: recording.Header{Makers: scene.Makers, User: w.Account.UserID, Clusters: scene.Clusters}}
	w.check(r.AddCloud(w.Project))
	if len(scene.OnHub) > 0 {
		w.check(r.AddHub(w.t.Context(), w.HubConfig, scene.OnHub...))
	}
	text, err := r.Text()
	w.check(err)
	w.ExpectNoSecret("the recording", string(text))
	if os.Getenv("LAB_RECORD") != "" && !w.t.Failed() {
		w.check(r.Write(recordingPath(scene.Name)))
	}
}
