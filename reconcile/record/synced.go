package record

import (
	"fmt"

	"unmoor.dev/unmoor/inventory"
)

// Synced is a cluster's ManagedCluster, Cluster API Cluster or namespace that Flux or Argo CD manages.
// They prune it when its manifest goes, and know nothing of holds and grace periods.
type Synced struct {
	inventory.Ref
	Group      string `json:"group,omitempty"`
	ObjectKind string `json:"objectKind"`
	Namespace  string `json:"namespace,omitempty"`
	Name       string `json:"name"`
	// Tool is Flux or Argo CD, and ManagerKind and Manager are its Kustomization, HelmRelease or Application.
	Tool        string `json:"tool"`
	ManagerKind string `json:"managerKind"`
	Manager     string `json:"manager"`
	// Doubtful is set where the only sign is a label that Helm charts set too.
	Doubtful bool `json:"doubtful,omitempty"`
	// Annotation stops the pruning, and Spared is set if the object has it.
	Annotation string `json:"annotation"`
	Spared     bool   `json:"spared"`
}

// Object names it in a sentence.
func (s Synced) Object() string {
	if s.Namespace != "" {
		return s.ObjectKind + " " + s.Namespace + "/" + s.Name
	}
	return s.ObjectKind + " " + s.Name
}

// By names its manager in a sentence.
func (s Synced) By() string {
	if s.Doubtful {
		return fmt.Sprintf("%s, if the label app.kubernetes.io/instance=%s is its mark,", s.Tool, s.Manager)
	}
	return fmt.Sprintf("%s's %s %s", s.Tool, s.ManagerKind, s.Manager)
}

// Effect says what follows from pruning it.
func (s Synced) Effect() string {
	switch s.Kind {
	case inventory.ManagedCluster:
		return "the hub detaches the cluster and removes its add-ons and works"
	case inventory.CAPICluster:
		return "Cluster API deletes the machines"
	}
	return "everything in that namespace goes"
}

// Note says what the tool does to it, and what to do about that.
func (s Synced) Note() string {
	if s.Spared {
		return fmt.Sprintf("%s manages %s, and does not prune it. Remove its manifest together with the declaration, or it is made again.", s.By(), s.Object())
	}
	return fmt.Sprintf("%s manages %s. If it prunes, removing the manifest deletes that at once, whatever unmoor's holds and grace period say, and %s; "+
		"unmoor then finishes the job. To leave it all to unmoor, annotate it with %s.", s.By(), s.Object(), s.Effect(), s.Annotation)
}
