package owner_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
)

func TestServersNamesTellHowManyClustersTheyAre(t *testing.T) {
	for servers, want := range map[string]string{
		"prod-master-1 prod-worker-1 bastion":               "prod",
		"prod-master-1 prod-gpu-worker-1 prod-gpu-a-node-1": "prod",
		"prod-gpu-worker-1 prod-cpu-worker-1":               "prod",
		"k8s-cp-1 k8s-md-0-x7k2p":                           "k8s",
		"master-1 worker-1":                                 "",
		"prod-master-1 listed-worker-1":                     "prod",
		"prod-master-1 prod-2-master-1 prod-2-worker-1":     "prod prod-2",
		"Blue_Control_1 green-worker-1":                     "blue green",
		"prod-gpu-worker-1 prod2-worker-1":                  "prod prod2",
	} {
		var all []*inventory.Resource
		for name := range strings.FieldsSeq(servers) {
			all = append(all, f.New(inventory.Server, name, f.Tagged("prod")))
		}
		claims := owner.InCloud(f.Cloud(all...), f.ByTags("prod"), owner.Prior{})
		namings := claims.Namings("prod", func(r *inventory.Resource) bool { return r.Name == "listed-worker-1" })
		if got := strings.Join(slices.Sorted(maps.Keys(namings)), " "); got != want {
			t.Errorf("%s are named for %q, want %q", servers, got, want)
		}
	}
}

func TestIsUnmarkedNodeOf(t *testing.T) {
	for name, want := range map[string]bool{
		"k8s-edge-master-1": true, "edge-k8s-master-0": true, "EdgeMaster01": true, "master-1.edge.example.com": true, "edge-pool1-x7k2p": true,
		"edge-control-plane-a": true, "edge-workers-node-0": true, "edge": false, "edge.example": false, "edge2-worker-1": false, "edge-2-worker-1": false, "edge-eu-node-1": false,
		"hedge-node-1": false, "edge-jenkins": false, "master-1.edge2.example": false,
	} {
		if got := owner.IsUnmarkedNodeOf(&inventory.Resource{Name: name}, "edge.example"); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if owner.IsUnmarkedNodeOf(&inventory.Resource{Name: "master-1.edge.other", Metadata: map[string]string{owner.KopsClusterKey: "edge.other"}}, "edge") {
		t.Error("another cluster's node counts")
	}
}
