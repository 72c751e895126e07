package git

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"
)

// Objects guards a go-git object store, which is not safe for concurrent use.
type Objects struct {
	mu    sync.Mutex
	store storer.Storer
	// layers, in place of a store, are asked in turn.
	layers []*Objects
	// absent is set where files may have been left out.
	absent *absent
	// compared spares each comparison along a history half of its reading.
	compared atomic.Pointer[trees]
	// damaged is set once an object that should be there could not be read.
	damaged atomic.Bool
}

// Has reports whether an object is there, and fetches nothing.
func (o *Objects) Has(h plumbing.Hash) bool {
	if o.layers != nil {
		return slices.ContainsFunc(o.layers, func(layer *Objects) bool { return layer.Has(h) })
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.store.HasEncodedObject(h) == nil
}

// with hands an object to use, under the lock.
func (o *Objects) with(t plumbing.ObjectType, h plumbing.Hash, use func(plumbing.EncodedObject) error) error {
	if t == plumbing.BlobObject && o.absent != nil && !o.Has(h) {
		if err := o.absent.load(o, h); err != nil {
			return err
		}
	}
	if len(o.layers) == 1 {
		return o.layers[0].with(t, h, use)
	}
	if o.layers != nil {
		holder := slices.IndexFunc(o.layers, func(layer *Objects) bool { return layer.Has(h) })
		return o.layers[max(holder, 0)].with(t, h, use)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	encoded, err := o.store.EncodedObject(t, h)
	if err == nil {
		err = use(encoded)
	}
	if err != nil {
		o.damaged.Store(true)
		// Not wrapped: a missing file of the store must not pass for a missing path.
		return fmt.Errorf("read %s %s: %s", t, h, err.Error())
	}
	return nil
}

// read returns an object's content, cut off after limit bytes.
func (o *Objects) read(t plumbing.ObjectType, h plumbing.Hash, limit int64) (data []byte, err error) {
	err = o.with(t, h, func(encoded plumbing.EncodedObject) error {
		r, err := encoded.Reader()
		if err != nil {
			return err
		}
		defer func() { _ = r.Close() }()
		data = make([]byte, min(encoded.Size(), limit))
		_, err = io.ReadFull(r, data)
		return err
	})
	return data, err
}

func (o *Objects) commit(h plumbing.Hash) (*object.Commit, error) {
	var c object.Commit
	return &c, o.with(plumbing.CommitObject, h, c.Decode)
}

// entries lists a tree. The zero hash is the empty one. Trees are walked
// through this alone, since go-git's walkers take a missing object for the end.
func (o *Objects) entries(h plumbing.Hash) ([]object.TreeEntry, error) {
	if h.IsZero() {
		return nil, nil
	}
	var t object.Tree
	if err := o.with(plumbing.TreeObject, h, t.Decode); err != nil {
		return nil, err
	}
	return t.Entries, nil
}

// closeFiles closes the open packs. A later read opens them again.
func (o *Objects) closeFiles() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if files, ok := o.store.(io.Closer); ok {
		_ = files.Close()
	}
}

// over returns a view that asks under for what o lacks.
func (o *Objects) over(under *Objects) *Objects {
	return &Objects{layers: []*Objects{o, under}, absent: cmp.Or(o.absent, under.absent)}
}

// own is the store of a backend's Head.
func (o *Objects) own() *Objects {
	if o.layers != nil {
		return o.layers[0]
	}
	return o
}

func inMemory(t plumbing.ObjectType, content []byte) plumbing.EncodedObject {
	o := &plumbing.MemoryObject{}
	o.SetType(t)
	_, _ = o.Write(content) // it only appends
	return o
}

// ReadBlob returns the content that an Entry names, cut off after limit bytes.
func (o *Objects) ReadBlob(content string, limit int64) ([]byte, error) {
	return o.read(plumbing.BlobObject, plumbing.NewHash(content), limit)
}
