// Command bench times the built unmoor, and prints a Markdown table of medians.
// See docs/performance.md.
package main

import (
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
)

// scenario is one shape of input, and the commands that are timed on it.
type scenario struct {
	name string
	// sizes grow tenfold. A scenario with none runs once, on the lab.
	sizes []int
	run   func(r *rig, size int)
}

var scenarios = []scenario{
	{"lab-reference", nil, labReference},
	{"lab-five", nil, labFive},
	{"lab-slow", nil, labSlowBalancers},
	{"lab-magnum", nil, labMagnum},
	{"lab-kops", nil, labKops},
	{"lab-capo", nil, labCAPO},
	{"lab-ocm", nil, labOCM},
	{"one", []int{1}, oneCluster},
	{"many", []int{10, 100}, manyClusters},
	{"fleet", []int{100, 1000}, largeFleet},
	{"sourced", []int{100, 1000}, sourcedFleet},
	{"quiet", []int{5, 50}, quietFleet},
	{"one-project", []int{30, 300}, oneProject},
	{"small-projects", []int{30, 300}, smallProjects},
	{"history", []int{2000, 20000}, longHistory},
	{"cold-runner", []int{2000, 20000}, coldRunner},
	{"first-read", []int{300, 3000}, firstRead},
	{"first-read-wide", []int{1000, 10000}, wideFirstRead},
	{"old-removals", []int{1500, 15000}, oldRemovals},
	{"crowded", []int{50, 500}, crowded},
	{"slow-git", []int{1}, slowGit},
	{"validate", []int{100, 1000}, validate},
	{"other-files", []int{300, 3000}, otherFiles},
	{"ledger", []int{500, 5000}, longLedger},
	{"hub", []int{500, 5000}, busyHub},
}

// options is the flags.
type options struct {
	rows, binary        string
	runs                int
	seed                uint64
	lab, tenfold, small bool
	trace               bool
}

func main() {
	log.SetFlags(log.Ltime)
	var names []string
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	var o options
	flag.StringVar(&o.rows, "rows", "", "run only these, separated by commas: "+strings.Join(names, ", "))
	flag.IntVar(&o.runs, "runs", 3, "runs of each command")
	flag.BoolVar(&o.lab, "lab", false, "add the rows on the OpenStack lab, which must be up and otherwise idle")
	flag.BoolVar(&o.tenfold, "tenfold", false, "add each input at ten times its large size")
	flag.BoolVar(&o.small, "small", false, "leave out the large inputs")
	flag.BoolVar(&o.trace, "trace", false, "log each run's requests to the cloud and the hub, with their times")
	flag.Uint64Var(&o.seed, "seed", rand.Uint64(), "seed of the inputs (default: a fresh one)")
	flag.StringVar(&o.binary, "binary", "", "time this build of unmoor, not the checkout's")
	flag.Parse()
	chosen := strings.FieldsFunc(o.rows, func(r rune) bool { return r == ',' })
	if flag.NArg() > 0 || o.runs < 1 || slices.ContainsFunc(chosen, func(name string) bool { return !slices.Contains(names, name) }) {
		flag.Usage()
		os.Exit(2)
	}

	programs := &scope{}
	defer programs.close()
	b := &bench{options: o, programs: programs, table: newTable(os.Stdout)}
	b.build()
	for _, s := range scenarios {
		if slices.Contains(chosen, s.name) || len(chosen) == 0 && (o.lab || s.sizes != nil) {
			b.measure(s)
		}
	}
	binary, err := os.Stat(b.binary)
	programs.check(err)
	fmt.Printf("\nThe stripped binary has %d MB. Seed %d.\n", binary.Size()/megabyte, o.seed)
}

func (b *bench) measure(s scenario) {
	sizes := s.sizes
	switch {
	case sizes == nil:
		sizes = []int{1}
	case b.small:
		sizes = sizes[:1]
	case b.tenfold && len(sizes) > 1:
		sizes = append(slices.Clip(sizes), 10*sizes[len(sizes)-1])
	}
	b.table.forgetSmaller()
	for _, size := range sizes {
		log.Printf("%s at size %d", s.name, size)
		r := b.newRig()
		s.run(r, size)
		r.close()
	}
}
