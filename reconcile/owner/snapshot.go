package owner

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Snapshots is the latest snapshot behind each address. Addresses that lead to one system may share one.
type Snapshots map[record.Address]*Snapshot

// Snapshot is one system at one moment. It never changes.
type Snapshot struct {
	// Graph is nil when the system was not reached, or not listed in this pass.
	*inventory.Graph
	Address record.Address
	// Identity is the same for all addresses of one system. It is empty if the system was not reached.
	Identity string
	// Project is zero unless the system is a cloud that was listed.
	Project inventory.Project
	// Err says why it was not reached.
	Err error
	// Taken is when the listing began.
	Taken time.Time

	// The index and each group's claims are worked out on first use.
	index         func() *index
	owners        registry.Map[*Group, *Owners]
	listedExactly registry.Map[*Group, []string]
	// discovered is the IDs that each maker's markers name.
	discovered registry.Map[spec.Provisioner, []string]
	markedFor  func() map[*inventory.Resource][]Found
}

// NewSnapshot returns the snapshot of a system that was listed.
func NewSnapshot(address record.Address, identity string, g *inventory.Graph, taken time.Time) *Snapshot {
	s := &Snapshot{
		Graph: g, Address: address, Identity: identity, Taken: taken,
		index: sync.OnceValue(func() *index { return newIndex(g) }),
	}
	s.markedFor = sync.OnceValue(s.byMarker)
	return s
}

// Listed reports whether there is a graph. A nil snapshot has none.
func (s *Snapshot) Listed() bool { return s != nil && s.Graph != nil }

// NotLookedAt reports whether the system lacks or forbids a kind that can be done without.
func (s *Snapshot) NotLookedAt(kind inventory.Kind) bool {
	return kind.Traits().Optional && (s.Absent(kind) || errors.Is(s.Unknown(kind), inventory.ErrForbidden))
}

// Gaps says why the snapshot is not complete in those kinds. It is empty if it is.
func (s *Snapshot) Gaps(kinds []inventory.Kind) []string {
	if s.Err != nil {
		return []string{s.Err.Error()}
	}
	if !s.Listed() {
		return []string{fmt.Sprintf("%s was not listed", s.Address)}
	}
	var gaps, causes []string
	for _, kind := range kinds {
		if err := s.Unknown(kind); err != nil && !s.NotLookedAt(kind) && !slices.Contains(causes, err.Error()) {
			causes = append(causes, err.Error())
			gaps = append(gaps, fmt.Sprintf("%s: cannot list kind %s: %v", s.Address, kind, err))
		}
	}
	return gaps
}

// Identity returns that of the system behind an address, or nothing if it was not reached.
func (all Snapshots) Identity(address record.Address) string {
	if s := all[address]; s != nil {
		return s.Identity
	}
	return ""
}

// Addresses returns every address, in order.
func (all Snapshots) Addresses() []record.Address {
	return slices.SortedFunc(maps.Keys(all), func(a, b record.Address) int { return strings.Compare(a.String(), b.String()) })
}

// Distinct keeps the first address of each system, and each address that was not reached.
func (all Snapshots) Distinct(addresses []record.Address) []record.Address {
	seen := map[record.Address]bool{}
	return lists.Where(addresses, func(address record.Address) bool {
		if identity := all.Identity(address); identity != "" {
			address = record.Address{Type: address.Type, Name: identity}
		}
		first := !seen[address]
		seen[address] = true
		return first
	})
}
