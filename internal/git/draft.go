package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"
	"unicode"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// Change is one commit's worth of edits.
type Change struct {
	Message string
	Write   map[string][]byte
	// Remove names files or whole folders. It is applied before Write.
	Remove []string
	// Orphan starts from no files and gives the commit no parent, so that the
	// ref's history does not grow.
	Orphan bool
}

// draft is a commit that is not pushed yet, with only the objects that it adds.
type draft struct {
	base  *Snapshot
	added *memory.Storage
	// commit is zero when the change changes nothing.
	commit plumbing.Hash
}

// edits is a change arranged as a tree.
type edits struct {
	remove   bool
	write    bool
	content  []byte
	children map[string]*edits
}

func (e *edits) at(name string) (*edits, error) {
	parts := strings.Split(name, "/")
	isGit := func(part string) bool { return strings.EqualFold(part, ".git") }
	if !fs.ValidPath(name) || name == "." || strings.ContainsRune(name, 0) || slices.ContainsFunc(parts, isGit) {
		return nil, fmt.Errorf("%q is not a path in a repository", name)
	}
	for _, part := range parts {
		if e.children == nil {
			e.children = map[string]*edits{}
		}
		if e.children[part] == nil {
			e.children[part] = &edits{}
		}
		e = e.children[part]
	}
	return e, nil
}

func arrange(c Change) (*edits, error) {
	root := &edits{}
	for _, name := range c.Remove {
		e, err := root.at(name)
		if err != nil {
			return nil, err
		}
		e.remove = true
	}
	for name, content := range c.Write {
		e, err := root.at(name)
		if err != nil {
			return nil, err
		}
		e.write, e.content = true, content
	}
	return root, nil
}

// Author is who commits are made as. The zero value is unmoor itself.
type Author struct{ name, email string }

// NewAuthor refuses what a commit cannot hold. An empty name is unmoor.
func NewAuthor(name, email string) (Author, error) {
	if strings.ContainsFunc(name+email, func(r rune) bool { return r == '<' || r == '>' || unicode.IsControl(r) }) {
		return Author{}, errors.New("an author has no angle brackets or control characters")
	}
	return Author{name, email}, nil
}

func newDraft(base *Snapshot, c Change, by Author) (*draft, error) {
	root, err := arrange(c)
	if err != nil {
		return nil, err
	}
	d := &draft{base: base, added: memory.NewStorage()}
	from := base.tree
	var parents []plumbing.Hash
	if c.Orphan {
		from = plumbing.ZeroHash
	} else if !base.commit.IsZero() {
		parents = append(parents, base.commit)
	}
	tree, err := d.editTree(from, root)
	if err != nil || tree == base.tree {
		return d, err
	}
	if tree.IsZero() {
		tree, err = d.add(&object.Tree{})
		if err != nil || tree == base.tree {
			return d, err
		}
	}
	author := object.Signature{Name: cmp.Or(by.name, "unmoor"), Email: cmp.Or(by.email, "unmoor@localhost"), When: time.Now().UTC()}
	d.commit, err = d.add(&object.Commit{
		Author: author, Committer: author, TreeHash: tree, ParentHashes: parents,
		Message: strings.TrimRight(c.Message, "\n") + "\n",
	})
	return d, err
}

// editTree returns the edited tree, or the zero hash if nothing is left in it.
func (d *draft) editTree(from plumbing.Hash, e *edits) (plumbing.Hash, error) {
	before, err := d.base.folder(from)
	if err != nil {
		return from, err
	}
	after := maps.Clone(before)
	for name, child := range e.children {
		entry, err := d.editEntry(before[name], child)
		if err != nil {
			return from, err
		}
		entry.Name = name
		after[name] = entry
		if entry.Hash.IsZero() {
			delete(after, name)
		}
	}
	if len(after) == 0 {
		return plumbing.ZeroHash, nil
	}
	if maps.Equal(before, after) {
		return from, nil
	}
	entries := slices.Collect(maps.Values(after))
	sort.Sort(object.TreeEntrySorter(entries))
	return d.add(&object.Tree{Entries: entries})
}

func (d *draft) editEntry(old object.TreeEntry, e *edits) (object.TreeEntry, error) {
	if e.write {
		blob := inMemory(plumbing.BlobObject, e.content)
		var err error
		if blob.Hash() != old.Hash {
			_, err = d.added.SetEncodedObject(blob)
		}
		return object.TreeEntry{Mode: filemode.Regular, Hash: blob.Hash()}, err
	}
	if e.remove {
		old = object.TreeEntry{}
	}
	var from plumbing.Hash
	if old.Mode == filemode.Dir {
		from = old.Hash
	}
	tree, err := d.editTree(from, e)
	if tree == from {
		return old, err
	}
	return object.TreeEntry{Mode: filemode.Dir, Hash: tree}, err
}

func (d *draft) add(o object.Object) (plumbing.Hash, error) {
	encoded := d.added.NewEncodedObject()
	if err := o.Encode(encoded); err != nil {
		return plumbing.ZeroHash, err
	}
	return d.added.SetEncodedObject(encoded)
}

func (d *draft) pack() ([]byte, error) {
	var pack bytes.Buffer
	_, err := packfile.NewEncoder(&pack, d.added, false).Encode(slices.Collect(maps.Keys(d.added.Objects)), 0)
	return pack.Bytes(), err
}

// objects include the draft's tree.
func (d *draft) objects() *Objects {
	added := &Objects{store: d.added}
	if d.base.objects == nil {
		return added
	}
	return added.over(d.base.objects)
}
