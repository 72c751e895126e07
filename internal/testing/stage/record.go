package stage

import (
	"maps"
	"slices"
	"sync"

	"unmoor.dev/unmoor/inventory"
)

// Fate is what should become of a thing when its owner is removed.
type Fate string

// The fates.
const (
	Goes  Fate = "goes"
	Stays Fate = "stays"
	// Data is the fate of data volumes and their snapshots: they go only under volumes: delete.
	Data Fate = "data"
)

// Thing is one line of the record.
type Thing struct {
	inventory.Ref
	Name string
	// Owners has whoever made it, then any who came to share it. It goes with the last of them.
	Owners []string
	Fate   Fate
	// Part marks what is only a piece of another thing, such as a pool's member
	// or a port that Nova made. A report need not list it.
	Part bool
}

// Removal says whose things have been removed.
type Removal struct {
	Owners  []string
	Volumes bool // under volumes: delete
}

// Takes reports whether the removal should delete the thing.
func (r Removal) Takes(t Thing) bool {
	survivor := func(owner string) bool { return !slices.Contains(r.Owners, owner) }
	return !slices.ContainsFunc(t.Owners, survivor) && (t.Fate == Goes || t.Fate == Data && r.Volumes)
}

type record struct {
	mu     sync.Mutex
	things map[inventory.Ref]Thing
	loans  []loan
}

// loan is a tag that an owner put on something that may outlive it.
type loan struct {
	owner string
	on    inventory.Ref
	tag   string
}

// Label is the marks that a thing is made with. A kind ignores those that it has no place for.
type Label struct {
	Name        string
	Description string
	Tags        []string
	Metadata    map[string]string
}

// Named is a label with nothing but a name.
func Named(name string) Label { return Label{Name: name} }

// Builder makes things on one owner's account.
type Builder struct {
	*Project
	Owner string
	fate  Fate
}

// As returns a builder whose things belong to owner and go with it. An owner is
// a cluster's name, or any other word for a stranger who is never removed.
func (p *Project) As(owner string) Builder { return Builder{Project: p, Owner: owner, fate: Goes} }

// Fated returns a builder for the same owner, whose things have that fate.
func (b Builder) Fated(fate Fate) Builder {
	b.fate = fate
	return b
}

func (b Builder) made(kind inventory.Kind, id, name string) inventory.Ref {
	return b.note(Thing{Ref: inventory.Ref{Kind: kind, ID: id}, Name: name})
}

func (b Builder) madePart(kind inventory.Kind, id string) inventory.Ref {
	return b.note(Thing{Ref: inventory.Ref{Kind: kind, ID: id}, Part: true})
}

// note adds a thing to the record, unless it is there already.
func (b Builder) note(t Thing) inventory.Ref {
	t.Owners, t.Fate = []string{b.Owner}, b.fate
	b.record.mu.Lock()
	defer b.record.mu.Unlock()
	if b.record.things == nil {
		b.record.things = map[inventory.Ref]Thing{}
	}
	if _, known := b.record.things[t.Ref]; !known {
		b.record.things[t.Ref] = t
	}
	return t.Ref
}

func (b Builder) lent(on inventory.Ref, tags ...string) {
	b.record.mu.Lock()
	defer b.record.mu.Unlock()
	for _, tag := range tags {
		b.record.loans = append(b.record.loans, loan{b.Owner, on, tag})
	}
}

func (p *Project) amend(refs []inventory.Ref, change func(*Thing)) {
	p.record.mu.Lock()
	defer p.record.mu.Unlock()
	for _, ref := range refs {
		if t, known := p.record.things[ref]; known {
			change(&t)
			p.record.things[ref] = t
		}
	}
}

// Expect changes the fate of things on record, as when a stranger has come to depend on them.
func (p *Project) Expect(fate Fate, refs ...inventory.Ref) {
	p.amend(refs, func(t *Thing) { t.Fate = fate })
}

// DependOn records that the builder's owner needs things of another's, which stay while it does.
func (b Builder) DependOn(refs ...inventory.Ref) {
	b.amend(refs, func(t *Thing) { t.Owners = append(slices.Clip(t.Owners), b.Owner) })
}

// Record returns everything that was made, by kind and ID.
func (p *Project) Record() []Thing {
	p.record.mu.Lock()
	defer p.record.mu.Unlock()
	return slices.SortedFunc(maps.Values(p.record.things), func(a, b Thing) int { return a.Compare(b.Ref) })
}

// Without returns what a snapshot should look like after a removal: what goes
// is gone, with the links to it and the tags that the removed owners put on
// what stays. Nothing else differs.
func (p *Project) Without(before State, removal Removal) State {
	p.record.mu.Lock()
	defer p.record.mu.Unlock()
	taken := func(ref inventory.Ref) bool {
		t, known := p.record.things[ref]
		return known && removal.Takes(t)
	}
	returned, stillLent := map[loan]bool{}, map[loan]bool{}
	for _, l := range p.record.loans {
		tag := loan{on: l.on, tag: l.tag}
		if slices.Contains(removal.Owners, l.owner) {
			returned[tag] = true
		} else {
			stillLent[tag] = true
		}
	}

	after := State{}
	for ref, item := range before {
		if taken(ref) {
			continue
		}
		item.Links = without(item.Links, taken)
		item.Rules = without(item.Rules, func(r Rule) bool { return taken(r.Remote) })
		item.Tags = without(item.Tags, func(tag string) bool {
			l := loan{on: ref, tag: tag}
			return returned[l] && !stillLent[l]
		})
		after[ref] = item
	}
	return after
}

// without returns a new slice, which is nil if it is empty.
func without[T any](all []T, drop func(T) bool) []T {
	var kept []T
	for _, v := range all {
		if !drop(v) {
			kept = append(kept, v)
		}
	}
	return kept
}
