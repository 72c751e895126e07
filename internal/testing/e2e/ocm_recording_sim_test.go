//go:build !lab

package e2e

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"unmoor.dev/unmoor/internal/testing/recording"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
)

func TestTheStageLeavesOnTheHubWhatRealOCMDoes(t *testing.T) {
	w := New(t)
	r, err := recording.Read(recordingPath("ocm"))
	w.check(err)
	random := regexp.MustCompile(`-([a-z0-9]{5}|agent)$`)
	marks := func(u *unstructured.Unstructured) string {
		name, labels := u.GetName(), u.GetLabels()
		switch hubstage.Kind(u.GetKind()) {
		case hubstage.SigningRequest:
			name = random.ReplaceAllString(name, "")
		case hubstage.ManagedCluster, hubstage.Namespace:
			labels = map[string]string{"cluster": labels["open-cluster-management.io/cluster-name"]}
		}
		if hubstage.Kind(u.GetKind()) == hubstage.ManagedClusterAddOn {
			u.SetOwnerReferences(nil) // Its definition is not staged.
		}
		text, err := json.Marshal([]any{u.GetKind(), u.GetNamespace(), name, labels, slices.Sorted(slices.Values(u.GetFinalizers())), len(u.GetOwnerReferences())})
		w.check(err)
		return string(text)
	}
	// The first cluster's add-on signs in with a token, and the second's with a certificate.
	for i, c := range r.Clusters {
		name := c.Metadata.Name
		w.check(w.Hub.AddCluster(t.Context(), hubstage.Cluster{
			Name: name, AddOns: []hubstage.AddOn{{Name: "backup-" + name, Hook: true, Token: i == 0, Registers: true}},
			Works: []hubstage.Work{{Name: "app-" + name}, {Name: "ingress-" + name, Priority: 50}},
		}))
	}
	var recorded, staged []string
	for _, object := range r.HubObjects() {
		var u unstructured.Unstructured
		w.check(u.UnmarshalJSON(object))
		// The hub removes its cluster roles by itself, and an add-on's definition is no cluster's.
		if !slices.Contains([]string{"ClusterRole", "ClusterRoleBinding", "AddOnTemplate", "ClusterManagementAddOn"}, u.GetKind()) && u.GetName() != "default" {
			recorded = append(recorded, marks(&u))
		}
	}
	for _, line := range w.OnHub(r.Clusters[0].Metadata.Name, r.Clusters[1].Metadata.Name) {
		kind, name, _ := strings.Cut(line, " ")
		key := hubstage.Key{Kind: hubstage.Kind(kind), Name: name}
		if namespace, name, namespaced := strings.Cut(name, "/"); namespaced {
			key.Namespace, key.Name = namespace, name
		}
		u, err := w.Hub.Get(t.Context(), key)
		w.check(err)
		staged = append(staged, marks(u))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(recorded)), slices.Sorted(slices.Values(staged))); diff != "" {
		t.Errorf("the stage disagrees with %v (-recorded, +staged):\n%s", r.Makers, diff)
	}
}
