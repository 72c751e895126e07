package cloud

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/google/uuid"
)

// base is what every resource has.
type base struct {
	ID      string `json:"id"`
	Name    string `json:"name"`
	project string
}

func (b *base) identity() *base { return b }

// init overwrites whatever a request's body said.
func (b *base) init(project string) { b.ID, b.project = uuid.NewString(), project }

type entity interface {
	comparable
	identity() *base
}

// Audiences other than a project's ID.
const (
	everyone       = "everyone"
	administrators = "administrators"
)

// table holds the resources of one kind, in order of creation, indexed by who
// can see them. Adding and removing take constant time, amortised.
type table[T entity] struct {
	// noun names the kind in errors; one and many are its JSON keys.
	noun, one, many string
	// sharedWith returns an item's audiences besides its project. It may be nil.
	sharedWith func(T) []string
	// controlledBy returns a second project that may change an item. It may be nil.
	controlledBy func(T) string
	// filters are the query parameters that are not plain fields.
	filters map[string]func(item T, value string) bool
	// render turns an item into its JSON. Nil means that it is its own.
	render func(*call, T) any
	// byName lets a path name an item by its name too.
	byName bool
	// revealing makes another project's item answer 403 instead of 404.
	revealing bool

	rows  map[string]*row[T]
	views map[string]*view[T]
	// serials outlives the rows, since a deleted item can still be a marker.
	serials map[string]int
}

type row[T entity] struct {
	item      T
	serial    int
	audiences []string
	gone      bool
}

type view[T entity] struct {
	rows []*row[T]
	gone int
}

func newTable[T entity](noun, one, many string) *table[T] {
	return &table[T]{
		noun: noun, one: one, many: many, filters: map[string]func(T, string) bool{},
		rows: map[string]*row[T]{}, views: map[string]*view[T]{}, serials: map[string]int{},
	}
}

// put adds an item, or indexes it again after its audiences have changed.
func (t *table[T]) put(item T) {
	id := item.identity().ID
	t.remove(item)
	if t.serials[id] == 0 {
		t.serials[id] = len(t.serials) + 1
	}
	audiences := []string{administrators, item.identity().project}
	if t.sharedWith != nil {
		audiences = append(audiences, t.sharedWith(item)...)
	}
	slices.Sort(audiences)
	r := &row[T]{item: item, serial: t.serials[id], audiences: slices.Compact(audiences)}
	t.rows[id] = r
	for _, audience := range r.audiences {
		v := t.views[audience]
		if v == nil {
			v = &view[T]{}
			t.views[audience] = v
		}
		v.rows = slices.Insert(v.rows, firstAfter(v.rows, r.serial), r)
	}
}

func (t *table[T]) remove(item T) {
	r, ok := t.rows[item.identity().ID]
	if !ok {
		return
	}
	delete(t.rows, item.identity().ID)
	r.gone = true
	for _, audience := range r.audiences {
		v := t.views[audience]
		if v.gone++; v.gone > len(v.rows)/2 {
			v.rows, v.gone = slices.DeleteFunc(slices.Clone(v.rows), func(r *row[T]) bool { return r.gone }), 0
		}
	}
}

func firstAfter[T entity](rows []*row[T], serial int) int {
	i, _ := slices.BinarySearchFunc(rows, serial+1, func(r *row[T], serial int) int { return cmp.Compare(r.serial, serial) })
	return i
}

func (t *table[T]) get(id string) (item T, ok bool) {
	if r, ok := t.rows[id]; ok {
		return r.item, true
	}
	return item, false
}

// find returns an item that the actor may see.
func (t *table[T]) find(who actor, key string) (T, error) {
	if t.byName {
		return t.findNamed(who, key)
	}
	return t.findByID(who, key)
}

func (t *table[T]) findByID(who actor, id string) (item T, err error) {
	r, ok := t.rows[id]
	switch {
	case ok && (who.admin || slices.Contains(r.audiences, who.project) || slices.Contains(r.audiences, everyone)):
		return r.item, nil
	case ok && t.revealing:
		return item, forbidden()
	}
	return item, notFound(t.noun, id)
}

// findOwn returns an item that the actor may change.
func (t *table[T]) findOwn(who actor, id string) (T, error) {
	item, err := t.find(who, id)
	if err == nil && !who.admin && item.identity().project != who.project && (t.controlledBy == nil || t.controlledBy(item) != who.project) {
		err = forbidden()
	}
	return item, err
}

// findNamed is find, by ID or else by a unique name.
func (t *table[T]) findNamed(who actor, key string) (T, error) {
	item, err := t.findByID(who, key)
	if err == nil {
		return item, nil
	}
	named := t.where(who.project, func(item T) bool { return item.identity().Name == key })
	switch len(named) {
	case 0:
		return item, err
	case 1:
		return named[0], nil
	}
	return item, conflict("NoUniqueMatch", "Multiple %s exist with the name %s. Use an ID.", t.many, key)
}

// seenBy returns an audience's rows, gone ones among them. Do not change them.
func (t *table[T]) seenBy(audience string) []*row[T] {
	var own []*row[T]
	if v := t.views[audience]; v != nil {
		own = v.rows
	}
	public := t.views[everyone]
	if public == nil || audience == administrators {
		return own
	}
	rows := slices.DeleteFunc(slices.Concat(own, public.rows), func(r *row[T]) bool { return r.gone })
	slices.SortFunc(rows, func(a, b *row[T]) int { return cmp.Compare(a.serial, b.serial) })
	return slices.Compact(rows)
}

func (t *table[T]) where(audience string, keep func(T) bool) []T {
	var items []T
	for _, r := range t.seenBy(audience) {
		if !r.gone && keep(r.item) {
			items = append(items, r.item)
		}
	}
	return items
}

func (t *table[T]) json(r *call, item T) any {
	if t.render != nil {
		return t.render(r, item)
	}
	return item
}

// reply is an item in its envelope, if its kind has one.
func (t *table[T]) reply(r *call, item T) any {
	if t.one == "" {
		return t.json(r, item)
	}
	return object{t.one: t.json(r, item)}
}

// show is the handler of GET /{id}.
func (t *table[T]) show(r *call) (any, error) {
	item, err := t.find(r.actor, r.id())
	if err != nil {
		return nil, err
	}
	return t.reply(r, item), nil
}

// with makes a handler out of a function of the caller's own item {id}.
func (t *table[T]) with(handle func(*call, T) (any, error)) handler {
	return func(r *call) (any, error) {
		item, err := t.findOwn(r.actor, r.id())
		if err != nil {
			return nil, err
		}
		return handle(r, item)
	}
}

// doing is with, for a handler whose reply is empty.
func (t *table[T]) doing(do func(*call, T) error) handler {
	return t.with(func(r *call, item T) (any, error) { return nil, do(r, item) })
}

// updating is with, for a handler whose reply is the item.
func (t *table[T]) updating(update func(*call, T) error) handler {
	return t.with(func(r *call, item T) (any, error) {
		if err := update(r, item); err != nil {
			return nil, err
		}
		return t.reply(r, item), nil
	})
}

// creating makes a handler whose reply is the new item.
func (t *table[T]) creating(create func(*call) (T, error)) handler {
	return func(r *call) (any, error) {
		item, err := create(r)
		if err != nil {
			return nil, err
		}
		return t.reply(r, item), nil
	}
}

// dropping is the DELETE handler of a kind that nothing can block.
func (t *table[T]) dropping() handler {
	return t.doing(func(_ *call, item T) error {
		t.remove(item)
		return nil
	})
}

// nullable is a string that is null in JSON when empty.
type nullable string

func (n nullable) MarshalJSON() ([]byte, error) {
	if n == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(n))
}

// optional is a field of an update: absent, or a value that may be null.
type optional[T any] struct {
	given bool
	value T
}

func (o *optional[T]) UnmarshalJSON(text []byte) error {
	o.given = true
	return json.Unmarshal(text, &o.value)
}

func (o optional[T]) apply(field *T) {
	if o.given {
		*field = o.value
	}
}

// orEmpty keeps a nil slice from becoming null in JSON.
func orEmpty[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}

// without returns a copy, so that a caller may be ranging over the original.
func without[T comparable](items []T, item T) []T {
	return orEmpty(slices.DeleteFunc(slices.Clone(items), func(other T) bool { return other == item }))
}

func including[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}
