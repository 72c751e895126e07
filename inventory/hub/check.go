package hub

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.dev/unmoor/inventory"
)

// Checkup is what a hub offers to these credentials.
type Checkup struct {
	// APIs holds the group and version, such as "cluster.x-k8s.io/v1beta2", of
	// each kind that the hub has. CAPIObject, which spans groups, is not among them.
	APIs map[inventory.Kind]string
	// Broken says why some APIs could not be discovered, and is nil when all were.
	Broken  error
	Lacking []Right
}

// Right is a verb on a resource, in all namespaces.
type Right struct {
	Verb, Group, Resource string
	// Purpose completes "needed to".
	Purpose string
	// Optional marks a right without which a cluster can still be removed.
	Optional bool
}

// String gives the right as `kubectl auth can-i` takes it.
func (r Right) String() string {
	return r.Verb + " " + (&metav1.GroupResource{Group: r.Group, Resource: r.Resource}).String()
}

// Check asks the hub for its APIs and for the rights that are lacking. It changes nothing.
func (h *Hub) Check(ctx context.Context) (*Checkup, error) {
	c, err := h.discover(ctx)
	if err != nil {
		return nil, err
	}
	checkup := &Checkup{APIs: map[inventory.Kind]string{}, Broken: c.failure(func(string) bool { return true })}
	for _, a := range c.apis {
		if kind := singleKinds[a.groupKind()]; slices.Contains(hubKinds, kind) {
			checkup.APIs[kind] = a.GroupVersion().String()
		}
	}
	rights := c.rights()
	allowed := make([]bool, len(rights))
	group, ctx := errgroup.WithContext(ctx)
	for i, right := range rights {
		group.Go(func() error {
			review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: right.Verb, Group: right.Group, Resource: right.Resource},
			}}
			err := h.post(ctx, review, &review, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews")
			allowed[i] = err == nil && review.Status.Allowed
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, h.explain("review its rights", err)
	}
	for i, right := range rights {
		if !allowed[i] {
			checkup.Lacking = append(checkup.Lacking, right)
		}
	}
	return checkup, nil
}

// rights are those that List, Expand, Do and Poll use on the APIs that are there.
func (c *catalog) rights() []Right {
	var rights []Right
	add := func(a api, purpose string, optional bool, verbs ...string) {
		for _, verb := range verbs {
			rights = append(rights, Right{verb, a.Group, a.Resource, purpose, optional})
		}
	}
	for _, kind := range hubKinds {
		apis, _ := c.serving(kind) // Checkup.Broken has the error
		for _, a := range apis {
			add(a, "find what belongs to a cluster", false, "list")
			add(a, "wait with fewer requests", true, "watch")
			switch kind {
			case inventory.ManagedCluster, inventory.AddOn, inventory.Work, inventory.RoleBinding:
				add(a, "detach a cluster", false, "get", "patch", "delete")
			case inventory.CAPIObject:
				if slices.Contains([]string{"Machine", "MachineSet", "MachineDeployment", "KubeadmControlPlane"}, a.kind) {
					add(a, "remove a single node", true, "get", "patch")
				}
				if a.kind == "OpenStackCluster" {
					add(a, "wake a provider that has backed off", true, "get", "patch")
				}
			default:
				add(a, "remove a cluster", false, "get", "delete")
			}
		}
	}
	if clusters, _ := c.serving(inventory.CAPICluster); len(clusters) > 0 {
		add(nodes, "recognise a Cluster that hosts the hub", true, "list")
		add(secrets, "notice a missing credentials Secret", true, "get")
	}
	for _, a := range c.apis {
		if a.groupKind() == klusterletKind {
			add(a, "recognise the ManagedCluster that is the hub itself", true, "list")
		}
	}
	for _, a := range c.contents() {
		if kindOfAPI(a.groupKind()) == inventory.Object {
			add(a, "see that a cluster's namespace holds nothing else", true, "list")
		}
	}
	return rights
}
