package main

import (
	"log"
	"os"
	"slices"
)

// scope owns folders and servers, as a test does.
type scope struct {
	outer    *scope
	cleanups []func()
}

func (s *scope) Helper() {}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func (s *scope) TempDir() string {
	dir, err := os.MkdirTemp("", "unmoor-bench-")
	s.check(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Fatalf cleans up, and ends the benchmark: a run that went wrong has no time worth printing.
func (s *scope) Fatalf(format string, args ...any) {
	for ; s != nil; s = s.outer {
		s.close()
	}
	log.Fatalf(format, args...)
}

func (s *scope) check(err error) {
	if err != nil {
		s.Fatalf("%v", err)
	}
}

func (s *scope) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	s.cleanups = nil
}
