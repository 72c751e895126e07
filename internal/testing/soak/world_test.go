package soak

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const cloudName = "lab"

// world is one case: a project, a fleet's branches, and what the generator knows of both.
type world struct {
	*stage.Project
	dice
	t          *testing.T
	sim        *cloud.Cloud
	cloudsFile string
	branch     *branch
	journal    *journal
	// The hub is nil until a cluster is registered.
	hub        *hubstage.Stage
	hubServer  *simhub.Server
	kubeconfig string
	// narrow leaves out hubs, merges, wrong clocks, ties and oddities, so that the seeds of TestRareCases draw what they did.
	narrow bool

	clusters []*cluster
	// visitors are strangers' servers, which may leave.
	visitors []visitor
	operator stage.Builder
	office   stage.Subnet
	gateway  inventory.Ref // the office's router
	serial   int

	// before is the project as it was built, and state as it was last seen.
	before, state stage.State
	// gone names the owners whose things may have been deleted by now.
	gone  []string
	story []string
}

// cluster is a staged cluster, and where it stands in Git.
type cluster struct {
	*stage.Cluster
	place place
	// wayOut is what anything on its subnet depends on.
	wayOut []inventory.Ref
	// anybodys is its memberless load balancers, which any server on its subnet or behind its router may have made as well.
	anybodys []inventory.Ref
	// rootSnapshots are those of its first worker's root volume.
	rootSnapshots []inventory.Ref
	services      []service
	onRemove      spec.OnRemove
	onHub         *registration
	shelved       bool
	standing
}

// service is a Service's load balancer, and the cluster's name in its marker.
type service struct {
	stage.LoadBalancer
	cluster string
}

type visitor struct {
	owner  string
	server stage.Server
}

// inWorld runs a case on a clock of its own, so that waiting is free.
func inWorld(t *testing.T, seed uint64, options cloud.Options, play func(*world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Hour) // lets pollers and timers run out
		options.Timing = cloud.Instant
		w := &world{t: t, dice: newDice(seed), sim: cloud.New(options), branch: newBranch(), journal: newJournal()}
		login := w.sim.AddProject(cloudName)
		w.cloudsFile = filepath.Join(t.TempDir(), "clouds.yaml")
		w.check(os.WriteFile(w.cloudsFile, w.sim.CloudsYAML(), 0o600))
		w.kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
		defer w.closeHub()
		var err error
		w.Project, err = stage.Connect(t.Context(), gophercloud.AuthOptions{
			IdentityEndpoint: w.sim.AuthURL(), Username: login.User, Password: login.Password, DomainName: "Default", TenantID: login.ID,
		}, w.sim.Transport())
		w.check(err)
		w.operator = w.As("operator")
		w.tell("case %d; repeat it with -seed %[1]d -cases 1", seed)
		play(w)
	})
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

// fail ends the case, and prints all that happened in it.
func (w *world) fail(property string, details ...string) {
	w.t.Helper()
	w.t.Fatalf("%s:\n  %s\n\n%s", property, strings.Join(details, "\n  "), strings.Join(w.story, "\n"))
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.fail("the case cannot go on", err.Error())
	}
}

func (w *world) look() stage.State {
	state := w.Snapshot()
	w.check(w.Err())
	return state
}

// next returns a number that the case has not used, for ranges, ports and names.
func (w *world) next() int {
	w.serial++
	return w.serial
}

func (w *world) freshRange() string { return fmt.Sprintf("10.%d.0.0/24", w.next()) }

type dice struct{ *rand.Rand }

func newDice(seed uint64) dice { return dice{rand.New(rand.NewPCG(seed, 0))} }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func where[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
