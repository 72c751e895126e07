package drift

import (
	"fmt"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// findClusters reports the clusters that run undeclared, and the remains of those that no longer run.
func (s *search) findClusters() {
	all := owner.Discover(s.snapshot, s.names)
	for _, cloud := range s.finder.deleted[s.snapshot.Identity] {
		// Tags are not one cluster's for good, and a stack of the same name is another stack.
		if cloud.Provisioner != spec.Tags && cloud.Provisioner != spec.Heat {
			all = append(all, owner.FindInCloud(s.snapshot, cloud.Provisioner, cloud.ID))
		}
	}
	var remains []owner.Found
	for _, found := range all {
		cloud := found.Cluster.Spec.OpenStack
		switch {
		case cloud != nil && cloud.Provisioner == spec.CAPO && s.finder.known[cloud.ID], s.finder.WantedOnHub(cloud):
		case !found.Running():
			remains = append(remains, found)
			continue
		case s.explained(found.Root()) || slices.ContainsFunc(found.Claims.Owned(inventory.Server), s.claimed):
		default:
			s.findings = append(s.findings, undeclaredFinding(s.snapshot, found))
		}
		s.addNames(found.Claims)
		for _, claim := range found.Claims.List {
			s.undeclared[claim.Ref] = true
		}
	}
	for _, found := range remains {
		s.findRemains(found)
	}
}

func undeclaredFinding(in *owner.Snapshot, found owner.Found) record.Finding {
	what := found.Root().Describe()
	if cloud := found.Cluster.Spec.OpenStack; cloud != nil {
		what = fmt.Sprintf("The %s cluster %s", cloud.Provisioner, cloud.ID)
	}
	f := newFinding(record.Undeclared, in, found.Root(), what+" runs, and Git does not declare it.")
	f.Name, f.Adopt, f.Size = found.Cluster.Metadata.Name, &found.Cluster, inventory.Size{}
	f.Token = UndeclaredToken(in.Identity, f.Ref, found.Cluster.Spec)
	for _, claim := range found.Claims.List {
		if claim.Kind.Traits().Drift {
			f.Size = f.Size.Plus(claim.Size)
		}
	}
	return f
}

// findRemains reports what carries the marker of a cluster that no longer has a machine.
func (s *search) findRemains(found owner.Found) {
	cloud := found.Cluster.Spec.OpenStack
	if s.finder.known[cloud.ID] {
		return
	}
	decisions := decide.All(found.Claims, s.keep)
	for _, claim := range found.Claims.List {
		// What Services made has findings of its own, and a part goes with its whole.
		_, forService := owner.ServiceOf(claim.Resource)
		part := claim.Part || claim.Kind == inventory.RouterInterface || claim.Kind == inventory.Route ||
			claim.Kind == inventory.Subnet && found.Claims.PartOfOwned(claim.Resource)
		// Other kinds are listed only for the sake of some cluster, so their findings would come and go with it.
		if claim.Relation != owner.Own || forService || part || !claim.Kind.Traits().Drift || s.leadsToWanted(claim.Resource) ||
			decisions.For(claim.Resource).Keep == decide.Keepsake {
			continue
		}
		f := s.addLeftover(claim.Resource, fmt.Sprintf("It %s, and the %s cluster %s has no server and no declaration.", claim.Why, cloud.Provisioner, cloud.ID))
		if f != nil && s.spokenFor(cloud.ID) {
			f.Proposable = false
		}
	}
}

// leadsToWanted reports whether an address is on a port, or a load balancer, that somebody has.
func (s *search) leadsToWanted(r *inventory.Resource) bool {
	return slices.ContainsFunc(s.snapshot.Objects(r, inventory.PointsAt, inventory.Port), func(port *inventory.Resource) bool {
		return s.explained(port) || slices.ContainsFunc(s.snapshot.Objects(port, inventory.PartOf, inventory.LoadBalancer), s.explained)
	})
}
