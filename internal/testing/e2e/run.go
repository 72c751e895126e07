package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"unmoor.dev/unmoor/reconcile/record"
)

// Result is how a run ended.
type Result struct {
	Code           int // -1 after a signal that it did not handle
	Stdout, Stderr string
	// Report is standard output, decoded, if that was a JSON report.
	Report record.Report

	world *World
}

// Process is a run that has not been waited for. It is killed when the test ends.
type Process struct {
	world          *World
	cmd            *exec.Cmd
	stdout, stderr output
	wait           func() error
}

// output can be read while it is written.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Run runs unmoor to its end. Plan and apply get -o json, unless args has -o.
func (w *World) Run(args ...string) Result {
	w.t.Helper()
	return w.Start(args...).Wait()
}

// Start starts unmoor as Run does, in Dir and with nothing but Env.
func (w *World) Start(args ...string) *Process {
	w.t.Helper()
	w.check(w.Err())
	program, err := binary()
	w.check(err)
	if len(args) > 0 && (args[0] == "plan" || args[0] == "apply") && !slices.Contains(args, "-o") {
		args = append(slices.Clip(args), "-o", "json")
	}

	p := &Process{world: w, cmd: exec.CommandContext(w.t.Context(), program, args...)}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = w.Dir, &p.stdout, &p.stderr
	for _, name := range slices.Sorted(maps.Keys(w.Env)) {
		p.cmd.Env = append(p.cmd.Env, name+"="+w.Env[name])
	}
	w.check(p.cmd.Start())
	p.wait = sync.OnceValue(p.cmd.Wait)
	w.t.Cleanup(func() {
		_ = p.wait() // The test's context has ended, which kills it.
		if strings.Contains(p.Stderr(), "WARNING: DATA RACE") {
			w.t.Error("the race detector has found a race in unmoor")
		}
		if w.t.Failed() {
			w.t.Logf("unmoor %v: %v; standard error:\n%s", args, p.cmd.ProcessState, &p.stderr)
		}
	})
	return p
}

// Signal sends a signal, such as os.Kill, unless the run has ended. Any goroutine may call it.
func (p *Process) Signal(signal os.Signal) {
	if err := p.cmd.Process.Signal(signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.world.t.Errorf("signal unmoor: %v", err)
	}
}

// Stderr returns what the run has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Wait waits for the run to end. Whatever a test is about, the run must not have printed a secret.
func (p *Process) Wait() Result {
	w := p.world
	w.t.Helper()
	if err := p.wait(); !errors.As(err, new(*exec.ExitError)) {
		w.check(err)
	}
	r := Result{Code: p.cmd.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String(), world: w}
	if slices.Contains(p.cmd.Args, "json") && r.Stdout != "" && r.Code >= 0 {
		if err := json.Unmarshal([]byte(r.Stdout), &r.Report); err != nil {
			w.t.Fatalf("standard output is not a JSON report: %v\n%s", err, r.Stdout)
		}
	}
	w.ExpectNoSecret("the output", r.Stdout+r.Stderr)
	return r
}
