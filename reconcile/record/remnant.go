package record

import (
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
)

// RemnantTokenPrefix begins the token of each remnant.
const RemnantTokenPrefix = "leftover-"

// Remnant is something that a removal leaves, and that a person may want gone:
// a possible leftover, or data that was kept.
type Remnant struct {
	inventory.Ref
	Name string `json:"name"`
	Why  string `json:"why"`
	// Token deletes it when listed under approve, once the teardown has begun and unless something needs it.
	Token string `json:"token"`
	// Claim is the "namespace/name" of the claim that it was made for.
	Claim   string         `json:"claim,omitempty"`
	Size    inventory.Size `json:"size,omitzero"`
	Created time.Time      `json:"created,omitzero"`
}

// Remnants returns the removal's possible leftovers, and then the data that it keeps.
func (r Removal) Remnants() []Remnant { return slices.Concat(r.PossibleLeftovers, r.KeptData) }

// Remains is what one removal left in a project, and a later pass has not seen gone.
type Remains struct {
	Removal           string    `json:"removal"` // its ID
	Cluster           string    `json:"cluster"`
	PossibleLeftovers []Remnant `json:"possibleLeftovers,omitempty"`
	KeptData          []Remnant `json:"keptData,omitempty"`
}
