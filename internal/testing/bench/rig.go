package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/reconcile/record"
)

// bench is what all scenarios share.
type bench struct {
	options
	table           *table
	programs        *scope
	meter, baseline string
}

func (b *bench) build() {
	dir := b.programs.TempDir()
	build := func(pkg string) string {
		program := filepath.Join(dir, filepath.Base(pkg))
		cmd := exec.CommandContext(context.Background(), "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "unmoor.dev/unmoor/"+pkg)
		cmd.Stderr = os.Stderr
		b.programs.check(cmd.Run())
		return program
	}
	b.meter, b.baseline = build("internal/testing/bench/meter"), build("internal/testing/bench/baseline")
	if b.binary == "" {
		b.binary = build("cmd/unmoor")
	}
	var err error
	b.binary, err = filepath.Abs(b.binary)
	b.programs.check(err)
}

// rig is one input: a repository, the systems that it names, and the environment that reaches them.
type rig struct {
	*bench
	*scope
	random *rand.Rand
	home   string
	env    map[string]string
	// requests returns what has been asked of the cloud and the hub since it was last called, but for sign-ins.
	requests func() []request

	// account is that of the latest project on the lab.
	account lab.Account
	// fromSource has the clusters declared by a source over another tool's files.
	fromSource bool

	remote, checkout *gittest.Repo
	server           *gittest.Server
}

type request struct {
	time                  time.Time
	service, method, path string
	status                int
}

func (r request) writes() bool { return r.method != http.MethodGet }

func (b *bench) newRig() *rig {
	s := &scope{outer: b.programs}
	r := &rig{bench: b, scope: s, random: rand.New(rand.NewPCG(b.seed, 0)), home: s.TempDir(), requests: func() []request { return nil }}
	r.env = map[string]string{"HOME": r.home}
	r.forgetCache()
	return r
}

// forgetCache makes the next run start as on another machine.
func (r *rig) forgetCache() { r.env["UNMOOR_CACHE_DIR"] = r.TempDir() }

// provide writes a file, and names it in a variable.
func (r *rig) provide(variable string, content []byte) {
	r.env[variable] = filepath.Join(r.home, variable)
	r.check(os.WriteFile(r.env[variable], content, 0o600))
}

// sample is the cost of one run.
type sample struct {
	// firstDelete is when the first DELETE was answered, or zero.
	wall, cpu, firstDelete time.Duration
	memory                 int64
	requests, refused      int
	// busiest is the number of writes to the service that got the most.
	busiest int
}

// measure runs a program to its end, which must be a success. Prepare may be nil.
func (r *rig) measure(ctx context.Context, prepare func(*exec.Cmd), argv ...string) (s sample, stdout []byte) {
	cost, err := os.Create(filepath.Join(r.home, "cost"))
	r.check(err)
	defer cost.Close()
	var out, logged bytes.Buffer
	cmd := exec.CommandContext(ctx, r.meter, argv...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = r.home, &out, &logged, []*os.File{cost}
	for name, value := range r.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if prepare != nil {
		prepare(cmd)
	}
	r.requests()
	runtime.GC() // The staging's garbage is not to be collected on the program's time.
	began := time.Now()
	if err := cmd.Run(); cmd.ProcessState == nil || !cmd.ProcessState.Success() {
		const shown = 2000
		r.Fatalf("%v: %v\n%s\n%s", argv, err, logged.Bytes()[max(0, logged.Len()-shown):], out.Bytes()[:min(shown, out.Len())])
	}
	text, err := os.ReadFile(cost.Name())
	r.check(err)
	_, err = fmt.Sscan(string(text), &s.wall, &s.cpu, &s.memory)
	r.check(err)
	writes := map[string]int{}
	for _, asked := range r.requests() {
		if r.trace {
			log.Printf("%6.2f %d %s %s", asked.time.Sub(began).Seconds(), asked.status, asked.method, asked.path)
		}
		s.requests++
		if after := asked.time.Sub(began); asked.method == http.MethodDelete && (s.firstDelete == 0 || after < s.firstDelete) {
			s.firstDelete = after
		}
		if asked.writes() {
			writes[asked.service]++
			s.busiest = max(s.busiest, writes[asked.service])
		}
		// A read that finds nothing is how a poll ends.
		if asked.status >= http.StatusBadRequest && (asked.writes() || asked.status != http.StatusNotFound) {
			s.refused++
		}
	}
	return s, out.Bytes()
}

func (r *rig) unmoor(args ...string) sample {
	s, _ := r.measure(context.Background(), nil, append([]string{r.binary}, args...)...)
	return s
}

// expect runs plan or apply, which must leave that many removals in that state.
func (r *rig) expect(n int, state record.State, args ...string) (sample, []record.Removal) {
	s, stdout := r.measure(context.Background(), nil, append([]string{r.binary, "-o", "json"}, args...)...)
	var report record.Report
	r.check(json.Unmarshal(stdout, &report))
	var found []record.Removal
	for _, removal := range report.Removals() {
		if removal.State == state && len(removal.Resources) > 0 {
			found = append(found, removal)
		}
	}
	if len(found) != n {
		r.Fatalf("unmoor %v left %d removals %s, not %d", args, len(found), state, n)
	}
	return s, found
}

// repeat takes a sample for each run.
func (r *rig) repeat(take func(run int) sample) samples {
	all := make(samples, r.runs)
	for run := range all {
		all[run] = take(run)
	}
	return all
}

// deletes times an apply that must finish that many removals.
func (r *rig) deletes(n int) sample {
	s, _ := r.expect(n, record.Deleted, "apply")
	return s
}

// plans times a plan in which one removal must be due.
func (r *rig) plans(flags ...string) sample {
	s, _ := r.expect(1, record.Deleting, append([]string{"plan"}, flags...)...)
	return s
}
