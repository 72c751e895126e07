package main

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

func labCAPO(r *rig, _ int) {
	const input = "Lab: a cluster of 2 machines, under Cluster API's own controllers"
	ours, theirs := r.raceControllers("RealCAPO", "capi")
	plain := r.table.add("`kubectl delete cluster`", input, theirs)
	r.table.add("`apply`", input, ours, atMost(1, "a plain delete", plain.wall))
}

func labOCM(r *rig, _ int) {
	const input = "Lab: a cluster with 2 works and an add-on's hook, on a real OCM hub"
	ours, theirs := r.raceControllers("RealOCM", "")
	plain := r.table.add("Deleting the ManagedCluster", input, theirs)
	r.table.add("`apply`", input, ours, atMost(1, "a plain delete", plain.wall), asksAtMost(150))
}

// raceControllers runs a benchmark of package e2e, whose rigs start the real controllers.
func (r *rig) raceControllers(benchmark, makers string) (ours, theirs samples) {
	for range r.runs {
		cmd := exec.CommandContext(context.Background(), "make", "e2e-makers", "MAKERS="+makers, "TESTFLAGS=-run NONE -benchtime 1x -bench "+benchmark)
		cmd.Stderr = os.Stderr
		out, err := cmd.Output()
		words := strings.Fields(string(out))
		metric := func(unit string) (value float64) {
			if at := slices.Index(words, unit); at > 0 {
				value, _ = strconv.ParseFloat(words[at-1], 64)
			}
			return value
		}
		seconds := func(unit string) time.Duration { return time.Duration(metric(unit) * float64(time.Second)) }
		if err != nil || seconds("unmoor-s") == 0 || seconds("by-hand-s") == 0 {
			r.Fatalf("%s gave no times: %v\n%s", cmd, err, out)
		}
		ours = append(ours, sample{wall: seconds("unmoor-s"), requests: int(metric("requests"))})
		theirs = append(theirs, sample{wall: seconds("by-hand-s")})
	}
	return ours, theirs
}
