package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
)

// world is the latest picture behind each address. Addresses that lead to one
// system share a picture.
type world map[Address]*picture

// picture is one system at one moment.
type picture struct {
	// Graph is nil when the system was not reached, or not listed in this run.
	*inventory.Graph
	address  Address
	identity string
	err      error // why it was not reached
	taken    time.Time

	index func() *markerIndex

	// owners is each roster's claims on this picture, and drift its findings, worked out once.
	owners registry.Map[*roster, *ownership]
	drift  registry.Map[*driftRules, []Finding]
}

func newPicture(address Address, identity string, g *inventory.Graph, taken time.Time) *picture {
	return &picture{
		Graph: g, address: address, identity: identity, taken: taken,
		index: sync.OnceValue(func() *markerIndex { return newMarkerIndex(g) }),
	}
}

func (p *picture) listed() bool { return p != nil && p.Graph != nil }

// gaps says what keeps the picture from being whole in those kinds.
func (p *picture) gaps(kinds []inventory.Kind) []string {
	if p.err != nil {
		return []string{p.err.Error()}
	}
	if !p.listed() {
		return []string{fmt.Sprintf("%s was not listed", p.address)}
	}
	var gaps, causes []string
	for _, kind := range kinds {
		if err := p.Unknown(kind); err != nil && !slices.Contains(causes, err.Error()) {
			causes = append(causes, err.Error())
			gaps = append(gaps, fmt.Sprintf("%s: cannot list kind %s: %v", p.address, kind, err))
		}
	}
	return gaps
}
