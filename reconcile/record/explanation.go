package record

import "unmoor.dev/unmoor/inventory"

// Explanation is all that is known of a cluster's name, or of a resource's ID, name or address.
type Explanation struct {
	Query string `json:"query"`
	// IfRemoved is the plan that removing a declared cluster now would give. With it, there is nothing else.
	IfRemoved *Removal       `json:"ifRemoved,omitempty"`
	Live      []LiveResource `json:"live"`
	// Removals is those of that cluster and, cut down to the matching resources, those that list one.
	Removals []Removal `json:"removals"`
	// Problems is what could not be searched.
	Problems []string `json:"problems"`
}

// LiveResource is something that exists now.
type LiveResource struct {
	inventory.Ref
	Name      string   `json:"name"`
	Where     string   `json:"where"`
	Addresses []string `json:"addresses,omitempty"`
	Owners    []Owner  `json:"owners"`
	// UsedBy is what keeps it from being deleted.
	UsedBy  []User   `json:"usedBy"`
	Finding *Finding `json:"finding,omitempty"`
}

// Owner is a cluster that has a claim on a resource.
type Owner struct {
	Cluster string `json:"cluster"`
	// Standing is declared, removed or released.
	Standing string `json:"standing"`
	// Tenure is own, data, reserved, borrowed or retained.
	Tenure string `json:"tenure"`
	Why    string `json:"why"`
}

// User is a resource that needs another.
type User struct {
	inventory.Ref
	Name     string   `json:"name"`
	Clusters []string `json:"clusters"`
}

// Empty reports whether nothing of that name was found.
func (x *Explanation) Empty() bool { return x.IfRemoved == nil && len(x.Live)+len(x.Removals) == 0 }
