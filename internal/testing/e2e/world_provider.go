//go:build lab && makers

package e2e

import (
	"bytes"
	"encoding/json"
	"os/exec"
	"slices"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
)

// RunMaker runs a maker to its end with the World's credentials in the OS_ variables, and returns what it printed.
func (w *World) RunMaker(cmd *exec.Cmd) []byte {
	w.t.Helper()
	cmd.Env = append(cmd.Env, w.Account.Environment()...)
	var log bytes.Buffer
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", cmd, err, log.Bytes()[max(0, log.Len()-6000):])
	}
	return out
}

// Workload is what the real cloud provider and Cinder driver are to do for a cluster. Its fields are
// explained in internal/testing/makers/cloudprovider.
type Workload struct {
	Cluster        string
	Subnet, Router string
	Groups         bool
	Nodes          []WorkloadNode
	Services       []WorkloadService
	Claims         []WorkloadClaim
}

// WorkloadNode is a server. With a PodCIDR it gets a route.
type WorkloadNode struct{ Name, Server, Address, PodCIDR string }

// WorkloadService is a Service of type LoadBalancer.
type WorkloadService struct {
	Name        string
	Port        int
	Annotations map[string]string
	Address     string
	Deleted     bool
}

// WorkloadClaim is a claim, attached to a server if one is named.
type WorkloadClaim struct{ Name, Server string }

// Provided is what a Workload got, by the name of the Service or claim. Balancers and Volumes are IDs.
type Provided struct{ Balancers, Addresses, Volumes map[string]string }

// Provide runs the real cloud provider, and puts what it makes on record as the owner's.
func (w *World) Provide(owner string, workload Workload) (provided Provided) {
	w.t.Helper()
	request, err := json.Marshal(workload)
	w.check(err)
	cmd := w.Maker("cloudprovider")
	cmd.Stdin = bytes.NewReader(request)
	w.As(owner).Observe(func() { w.check(json.Unmarshal(w.RunMaker(cmd), &provided)) })
	for _, id := range provided.Volumes {
		w.Expect(stage.Data, inventory.Ref{Kind: inventory.Volume, ID: id})
	}
	return provided
}

// NodeOf describes a server to the cloud provider.
func (w *World) NodeOf(state stage.State, server inventory.Ref) WorkloadNode {
	w.t.Helper()
	for ref, port := range state {
		if ref.Kind == inventory.Port && slices.Contains(port.Links, server) {
			return WorkloadNode{Name: state[server].Name, Server: server.ID, Address: port.Addresses[0]}
		}
	}
	w.t.Fatalf("server %s has no port", state[server].Name)
	return WorkloadNode{}
}
