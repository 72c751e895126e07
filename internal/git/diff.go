package git

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/go-git/go-git/v5/plumbing"
)

// Entry is one file of a tree.
type Entry struct {
	// Content is the object's hash, or empty for a file that has gone.
	Content string
	// Special names what stands there if it is no plain file.
	Special string
}

// Changes are the files that differ between two trees, as the second has them.
type Changes map[string]Entry

// The limits of one comparison.
const (
	MaxDepth   = 100
	MaxChanges = 1_000_000
)

// ErrTooManyChanges means that two trees differ in more than MaxChanges files.
var ErrTooManyChanges = fmt.Errorf("it changes more than %d files", MaxChanges)

// differ compares trees in their stored form. Decoding a folder of thousands
// for each commit that touches one file would be most of the cost of a history.
type differ struct {
	objects *Objects
	changes Changes
	visited int
	// known has the trees that the comparison before ended on, and reached those that this one does.
	known, reached trees
}

// Diff compares two trees. The zero hash is the empty one.
func (o *Objects) Diff(from, to Hash) (Changes, error) {
	d := differ{objects: o, changes: Changes{}, reached: trees{}}
	if known := o.compared.Swap(nil); known != nil {
		d.known = *known
	}
	if err := d.trees("", 0, from, to); err != nil {
		return nil, err
	}
	o.compared.Store(&d.reached)
	if o.absent != nil {
		o.absent.note(d.changes)
	}
	return d.changes, nil
}

func (d *differ) trees(prefix string, depth int, from, to plumbing.Hash) error {
	if from == to {
		return nil
	}
	before, err := d.open(from)
	if err != nil {
		return err
	}
	after, err := d.open(to)
	if err != nil {
		return err
	}
	d.reached[to] = after
	for len(before) > 0 || len(after) > 0 {
		old := before.first()
		if len(old) > 0 && bytes.HasPrefix(after, old) {
			before, after = before[len(old):], after[len(old):]
			continue
		}
		next := after.first()
		if len(before) > 0 && old == nil || len(after) > 0 && next == nil {
			return fmt.Errorf("the tree %s or %s is malformed", from, to)
		}
		if order := compareEntries(old, next); order < 0 {
			next = nil
		} else if order > 0 {
			old = nil
		}
		before, after = before[len(old):], after[len(next):]
		if err := d.entries(prefix, depth, old, next); err != nil {
			return err
		}
		if bytes.Equal(before, after) {
			break
		}
	}
	return nil
}

// entries records one name's change. Either side may be absent.
func (d *differ) entries(prefix string, depth int, old, next rawEntry) error {
	d.visited++
	if d.visited > MaxChanges {
		return ErrTooManyChanges
	}
	either := next
	if next == nil {
		either = old
	}
	name := prefix + PathName(string(either.name()))
	switch {
	case either.isDir() && depth < MaxDepth:
		return d.trees(name+"/", depth+1, old.hash(), next.hash())
	case next != nil && next.isDir():
		d.changes[name] = Entry{Content: next.hash().String(), Special: DeepFolder}
	case next != nil:
		d.changes[name] = Entry{Content: next.hash().String(), Special: specialModes[string(next.mode())]}
	case d.changes[name].Content == "":
		d.changes[name] = Entry{}
	}
	return nil
}

// The values of Entry.Special.
const (
	Symlink    = "symbolic link"
	Submodule  = "submodule"
	DeepFolder = "folder more than 100 deep"
)

var specialModes = map[string]string{"120000": Symlink, "160000": Submodule}

// PathName escapes a name that is not UTF-8, which JSON could not carry.
func PathName(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	quoted := strconv.Quote(name)
	return quoted[1 : len(quoted)-1]
}

func (d *differ) open(h plumbing.Hash) (rawTree, error) {
	if h.IsZero() {
		return nil, nil
	}
	if tree, found := d.known[h]; found {
		return tree, nil
	}
	return d.objects.read(plumbing.TreeObject, h, math.MaxInt64)
}

// rawTree is a run of rawEntry, each "mode name\x00hash".
type (
	rawTree  []byte
	rawEntry []byte
	trees    map[plumbing.Hash]rawTree
)

const hashSize = len(plumbing.ZeroHash)

// first is nil at the end, and where the tree is malformed.
func (t rawTree) first() rawEntry {
	end := bytes.IndexByte(t, 0)
	if end < 0 || end+1+hashSize > len(t) || bytes.IndexByte(t[:end], ' ') < 0 {
		return nil
	}
	return rawEntry(t[:end+1+hashSize])
}

func (e rawEntry) mode() []byte { return e[:bytes.IndexByte(e, ' ')] }
func (e rawEntry) name() []byte { return e[len(e.mode())+1 : len(e)-hashSize-1] }
func (e rawEntry) isDir() bool  { return string(bytes.TrimLeft(e.mode(), "0")) == "40000" }

func (e rawEntry) hash() plumbing.Hash {
	if e == nil {
		return plumbing.ZeroHash
	}
	return plumbing.Hash(e[len(e)-hashSize:])
}

// compareEntries is Git's order, in which a folder's name ends with a slash.
// The end of a tree comes after every entry.
func compareEntries(a, b rawEntry) int {
	if a == nil || b == nil {
		return len(b) - len(a)
	}
	key := func(e rawEntry) string {
		if e.isDir() {
			return string(e.name()) + "/"
		}
		return string(e.name())
	}
	return cmp.Compare(key(a), key(b))
}
