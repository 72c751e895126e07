// Command meter runs a program, and writes what it cost to descriptor 3: wall
// and CPU time in nanoseconds, then peak memory in bytes. Linux counts a
// parent's peak in its child's, so the benchmark, which holds the simulator,
// cannot measure its own children.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: meter PROGRAM [ARGUMENT...] 3>COST")
	}
	ctx, _ := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	cmd := exec.CommandContext(ctx, os.Args[1], os.Args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	began := time.Now()
	err := cmd.Run()
	wall, state := time.Since(began), cmd.ProcessState
	if state == nil {
		log.Fatal(err)
	}
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	fmt.Fprintf(os.NewFile(3, "cost"), "%d %d %d\n", wall, state.UserTime()+state.SystemTime(), peak)
	os.Exit(state.ExitCode())
}
