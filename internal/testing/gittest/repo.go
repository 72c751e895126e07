// Package gittest makes repositories with the real git program, and serves them
// over HTTP with faults on demand.
package gittest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// Files maps paths to contents. The content Gone removes a file or a folder.
type Files map[string]string

// Gone stands for a path that a commit removes.
const Gone = "\x00gone"

// Owner is a test or a benchmark, which cleans up after a repository and ends when Git fails.
type Owner interface {
	Helper()
	TempDir() string
	Cleanup(func())
	Fatalf(format string, args ...any)
}

// Repo is a checkout whose branch is main. It also takes pushes to other branches.
type Repo struct {
	Dir string
	t   Owner
}

// New makes an empty checkout.
func New(t Owner) *Repo { return create(t) }

// NewBare makes an empty bare repository.
func NewBare(t Owner) *Repo { return create(t, "--bare") }

func create(t Owner, flags ...string) *Repo {
	t.Helper()
	r := &Repo{Dir: t.TempDir(), t: t}
	r.Git(append([]string{"init", "--quiet", "--template=", "--initial-branch=main"}, flags...)...)
	return r
}

// environment keeps the user's own Git settings out.
func environment() []string {
	env := []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Platform team", "GIT_AUTHOR_EMAIL=platform@example.com",
		"GIT_COMMITTER_NAME=Platform team", "GIT_COMMITTER_EMAIL=platform@example.com",
	}
	settings := [][2]string{{"gc.auto", "0"}, {"maintenance.auto", "false"}, {"receive.autogc", "false"}, {"core.fsync", "none"}, {"http.receivepack", "true"}, {"uploadpack.allowFilter", "true"}}
	for i, s := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s[1]))
	}
	return append(env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(settings)))
}

// Git runs git in the repository, and returns its output trimmed.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return r.Pipe("", args...)
}

// Pipe is Git with standard input.
func (r *Repo) Pipe(input string, args ...string) string {
	r.t.Helper()
	var stderr bytes.Buffer
	// Not the test's context, which has ended by the time of a cleanup.
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = r.Dir, environment(), strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		r.t.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// Write changes files in the checkout, and commits nothing.
func (r *Repo) Write(files Files) {
	r.t.Helper()
	for name, content := range files {
		name = filepath.Join(r.Dir, name)
		if content == Gone {
			r.check(os.RemoveAll(name))
			continue
		}
		r.check(os.MkdirAll(filepath.Dir(name), 0o755))
		r.check(os.WriteFile(name, []byte(content), 0o644))
	}
}

// Commit changes files, commits the whole checkout and returns the hash.
func (r *Repo) Commit(subject string, files Files) string {
	r.t.Helper()
	r.Write(files)
	r.Git("add", "--all")
	r.Git("commit", "--quiet", "--allow-empty", "--message", subject)
	return r.Git("rev-parse", "HEAD")
}

// Step is one commit of an import.
type Step struct {
	Subject string
	Files   Files
}

// Import adds a whole history to main in one call, which
// is far quicker than Commit. It leaves the working folder alone.
func (r *Repo) Import(steps ...Step) {
	r.t.Helper()
	var stream strings.Builder
	for i, step := range steps {
		fmt.Fprintf(&stream, "commit refs/heads/main\ncommitter Platform team <platform@example.com> %d +0000\ndata %d\n%s\n",
			1_700_000_000+60*i, len(step.Subject), step.Subject)
		if i == 0 && r.Git("branch", "--list", "main") != "" {
			stream.WriteString("from refs/heads/main^0\n")
		}
		for name, content := range step.Files {
			if content == Gone {
				fmt.Fprintf(&stream, "D %s\n", name)
			} else {
				fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
			}
		}
	}
	r.Pipe(stream.String(), "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet")
}

// Hook installs a shell script, such as a pre-receive that refuses pushes. It
// runs only for pushes through a Server.
func (r *Repo) Hook(name, script string) {
	r.t.Helper()
	dir := filepath.Join(r.Git("rev-parse", "--absolute-git-dir"), "hooks")
	r.check(os.MkdirAll(dir, 0o755))
	r.check(os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755))
}

func (r *Repo) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}
