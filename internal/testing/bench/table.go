package main

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

type samples []sample

// median takes each figure's own, and of an even number the higher. Refusals are those of the worst run.
func (all samples) median() sample {
	sorted := func(figure func(sample) int64) []int64 {
		figures := make([]int64, len(all))
		for i, s := range all {
			figures[i] = figure(s)
		}
		slices.Sort(figures)
		return figures
	}
	middle := len(all) / 2
	return sample{
		wall:        time.Duration(sorted(func(s sample) int64 { return int64(s.wall) })[middle]),
		cpu:         time.Duration(sorted(func(s sample) int64 { return int64(s.cpu) })[middle]),
		firstDelete: time.Duration(sorted(func(s sample) int64 { return int64(s.firstDelete) })[middle]),
		memory:      sorted(func(s sample) int64 { return s.memory })[middle],
		requests:    int(sorted(func(s sample) int64 { return int64(s.requests) })[middle]),
		busiest:     int(sorted(func(s sample) int64 { return int64(s.busiest) })[middle]),
		refused:     int(slices.Max(sorted(func(s sample) int64 { return int64(s.refused) }))),
	}
}

// target judges a median, and says against what.
type target func(sample) (text string, holds bool)

func under(limit time.Duration) target {
	return func(s sample) (string, bool) { return fmt.Sprintf("under %g s", limit.Seconds()), s.wall < limit }
}

const megabyte = 1_000_000

func fitsIn(megabytes int64) target {
	return func(s sample) (string, bool) { return fmt.Sprintf("%d MB", megabytes), s.memory <= megabytes*megabyte }
}

func atMost(factor float64, what string, other time.Duration) target {
	return func(s sample) (string, bool) {
		ratio := s.wall.Seconds() / other.Seconds()
		return fmt.Sprintf("%g× %s (%.2f×)", factor, what, ratio), ratio <= factor
	}
}

func beginsWithin(factor float64, what string, other time.Duration) target {
	return func(s sample) (string, bool) {
		ratio := s.firstDelete.Seconds() / other.Seconds()
		return fmt.Sprintf("first delete within %g× %s (%.2f s, %.2f×)", factor, what, s.firstDelete.Seconds(), ratio), ratio <= factor
	}
}

func fasterBy(factor float64, what string, other time.Duration) target {
	return func(s sample) (string, bool) {
		ratio := other.Seconds() / s.wall.Seconds()
		return fmt.Sprintf("%g× as fast as %s (%.2f×)", factor, what, ratio), ratio >= factor
	}
}

func asksAtMost(requests int) target {
	return func(s sample) (string, bool) {
		return fmt.Sprintf("%d requests (%d)", requests, s.requests), s.requests <= requests
	}
}

func noneRefused(s sample) (string, bool) { return "none refused", s.refused == 0 }

// at keeps targets to the size that they are set for.
func at(size, setFor int, targets ...target) []target {
	if size != setFor {
		return nil
	}
	return targets
}

func growsWith(tenth sample) target {
	const limit = 12
	return func(s sample) (string, bool) {
		slower, larger := s.wall.Seconds()/tenth.wall.Seconds(), float64(s.memory)/float64(tenth.memory)
		return fmt.Sprintf("%d× a tenth (time %.1f×, memory %.1f×)", limit, slower, larger), max(slower, larger) <= limit
	}
}

// table prints each row as soon as it is measured.
type table struct {
	out io.Writer
	// smaller is the scenario's rows at the size before, by their work.
	smaller map[string]sample
}

func newTable(out io.Writer) *table {
	fmt.Fprintln(out, "| Work | Input | Runs | Time | CPU | Memory | Requests | Refused | Targets |")
	fmt.Fprintln(out, "|---|---|--:|--:|--:|--:|--:|--:|---|")
	return &table{out: out}
}

func (t *table) forgetSmaller() { t.smaller = map[string]sample{} }

func (t *table) add(work, input string, all samples, targets ...target) sample {
	s := all.median()
	if tenth, measured := t.smaller[work]; measured {
		targets = append(targets, growsWith(tenth))
	}
	t.smaller[work] = s
	verdicts := make([]string, len(targets))
	for i, judge := range targets {
		text, holds := judge(s)
		if verdicts[i] = "holds: " + text; !holds {
			verdicts[i] = "**missed**: " + text
		}
	}
	cost := fmt.Sprintf("%.2f s | %d MB | %s | %d", s.cpu.Seconds(), s.memory/megabyte, grouped(s.requests), s.refused)
	if s.memory == 0 { // it did not run under the meter
		cost = " |  |  | "
	}
	fmt.Fprintf(t.out, "| %s | %s | %d | %.2f s | %s | %s |\n", work, input, len(all), s.wall.Seconds(), cost, strings.Join(verdicts, "; "))
	return s
}

func grouped(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", grouped(n/1000), n%1000)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return grouped(n) + " " + noun
}
