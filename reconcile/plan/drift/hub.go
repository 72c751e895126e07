package drift

import (
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
)

// findHubLeftovers finds what a plain delete of a ManagedCluster leaves.
func (s *search) findHubLeftovers() {
	for _, kind := range []inventory.Kind{inventory.AddOn, inventory.Work, inventory.RoleBinding, inventory.SigningRequest} {
		for _, r := range s.OfKind(kind) {
			// An add-on takes its works along.
			if !isOrphan(s.snapshot, r) || slices.ContainsFunc(s.Objects(r, inventory.Made, inventory.Work), s.wanted) {
				continue
			}
			name := owner.ManagedClusterOf(r)
			f := s.addLeftover(r, "It is for ManagedCluster "+name+", which does not exist.")
			if f != nil && (s.finder.known[name] || s.spokenFor(name) || slices.ContainsFunc(s.Named(inventory.Namespace, name), s.keep.Keeps)) {
				f.Proposable = false
			}
		}
	}
	for _, namespace := range orphanNamespaces(s.snapshot) {
		if s.explained(namespace) || len(owner.Strangers(namespace, owner.InOCM(s.snapshot, namespace.Name, owner.Prior{}), nil)) > 0 {
			continue
		}
		reason := "It is the namespace of ManagedCluster " + namespace.Name + ", which does not exist"
		if namespace.Shallow && namespace.Phase != inventory.Deleting {
			s.addLeftover(namespace, reason+". What lives there could not be read.")
			s.findings[len(s.findings)-1].Proposable = false
		} else {
			s.addLeftover(namespace, reason+", and nothing else lives there.")
		}
	}
}

func isOrphan(s *owner.Snapshot, r *inventory.Resource) bool {
	name := owner.ManagedClusterOf(r)
	return name != "" && len(s.Named(inventory.ManagedCluster, name)) == 0
}

// orphanNamespaces returns those that the hub labelled for a cluster that has gone. One that still has
// add-ons, works or bindings waits for those: it would hang on their finalizers.
func orphanNamespaces(s *owner.Snapshot) []*inventory.Resource {
	return lists.Where(s.OfKind(inventory.Namespace), func(namespace *inventory.Resource) bool {
		return owner.ManagedClusterOf(namespace) == namespace.Name && isOrphan(s, namespace) && owner.WhyNamespaceIsWanted(namespace) == "" &&
			len(inventory.Only(s.InNamespace(namespace.Name), inventory.AddOn, inventory.Work, inventory.RoleBinding)) == 0
	})
}

// UnreadNamespaces returns those that are leftovers unless something lives there.
func (f *Finder) UnreadNamespaces(s *owner.Snapshot) []*inventory.Resource {
	suspects := lists.Where(orphanNamespaces(s), inventory.IsShallow)
	if len(suspects) == 0 || len(s.Gaps(f.Needs(s))) > 0 {
		return nil
	}
	return slices.DeleteFunc(suspects, newSearch(f, s, nil).explained)
}
