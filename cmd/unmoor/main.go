// Command unmoor deletes what a cluster left on OpenStack and on the hub, once
// its declaration has been removed from Git.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// The exit codes.
const (
	exitOK = iota
	exitFailed
	exitUsage
	exitHeld
)

// exitCode ends a command that has said all that there is to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// usageError is a mistake in the flags or arguments.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() {
	// A pass holds every listing at once. At Go's default a large fleet takes a quarter more memory, for little less time.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(60)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(run(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	a := &app{stdout: stdout, stderr: stderr}
	root := a.root()
	root.SetArgs(withoutSecrets(args))
	err := root.ExecuteContext(ctx)
	if err == nil {
		return exitOK
	}
	if code, quiet := errors.AsType[exitCode](err); quiet {
		return int(code)
	}
	if mistakes, invalid := errors.AsType[spec.Errors](err); invalid {
		printMistakes(stderr, mistakes, "")
		return exitUsage
	}
	for line := range strings.Lines("unmoor: " + redact(err.Error())) {
		_, _ = fmt.Fprintln(stderr, reports.Plain(strings.TrimRight(line, "\n")))
	}
	if !a.running || errors.As(err, new(usageError)) || errors.Is(err, reconcile.ErrUnknownCluster) {
		return exitUsage
	}
	return exitFailed
}

func printMistakes(w io.Writer, mistakes spec.Errors, prefix string) {
	for _, mistake := range mistakes {
		_, _ = fmt.Fprintln(w, prefix+reports.Plain(mistake.Error()))
	}
}

// exitFor is the error, if any, that a report ends a command with.
func exitFor(report *record.Report, holdsCount bool) error {
	switch {
	case report.Failed():
		return exitCode(exitFailed)
	case holdsCount && report.NeedsPerson():
		return exitCode(exitHeld)
	}
	return nil
}
