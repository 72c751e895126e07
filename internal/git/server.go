package git

import (
	"context"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// protocol is a way to read from a server.
type protocol interface {
	// refs lists at least the refs that begin with one of the prefixes.
	refs(ctx context.Context, prefixes []string) (*refs, error)
	fetch(ctx context.Context, o order, receive func(pack io.Reader, shallow []plumbing.Hash) error) error
}

// order is what one fetch asks for.
type order struct {
	wants, haves, shallow []plumbing.Hash
	// depth is in commits, or zero for all. filtered lets the server leave large files out.
	depth    int
	filtered bool
}

// stateless returns nil for a server that speaks only the classic protocol.
func (s *server) stateless(ctx context.Context) (*stateless, error) {
	if known := s.modern.Load(); known != nil || s.endpoint.Protocol == "ssh" || s.classicOnly.Load() {
		return known, nil
	}
	found, err := discover(ctx, s.endpoint, s.auth)
	if err != nil {
		return nil, err
	}
	s.modern.Store(found)
	return found, nil
}

// reading runs one read-only exchange, with retries.
func (s *server) reading(ctx context.Context, use func(context.Context, protocol) error) error {
	return s.retry(ctx, fetchTimeout, func(ctx context.Context) error {
		modern, err := s.stateless(ctx)
		if err != nil {
			return err
		}
		if modern != nil {
			err := use(ctx, modern)
			if err != nil {
				s.modern.Store(nil) // something else may answer there by now
			}
			return err
		}
		session, advertised, err := greet(ctx, s, transport.Transport.NewUploadPackSession)
		if err != nil {
			return err
		}
		defer func() { _ = session.Close() }()
		s.classicOnly.Store(true)
		return use(ctx, classic{session, advertised})
	})
}

func (s *server) list(ctx context.Context, prefixes ...string) (found *refs, err error) {
	err = s.reading(ctx, func(ctx context.Context, p protocol) error {
		found, err = p.refs(ctx, prefixes)
		return err
	})
	return found, err
}

// withClone gives use the clone of a ref to itself.
func (s *server) withClone(ctx context.Context, name string, use func(*clone) error) (*Objects, error) {
	c, err := s.cache.clone(name)
	if err != nil {
		return nil, err
	}
	release, err := c.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	err = use(c)
	return c.objects, err
}

func (s *server) fetch(ctx context.Context, ref string) (store *Objects, tip plumbing.Hash, err error) {
	store, err = s.withClone(ctx, ref, func(c *clone) error {
		if listed, known := s.recent.use(ref); known && (listed.IsZero() || c.holds(listed) && !c.objects.damaged.Load()) {
			tip = listed
			return nil
		}
		return s.reading(ctx, func(ctx context.Context, p protocol) error {
			found, err := p.refs(ctx, []string{ref})
			if err != nil {
				return err
			}
			tip = found.hashes[ref]
			return c.download(ctx, p, tip, func() int { return 1 }, false)
		})
	})
	return store, tip, err
}

func (s *server) fetchHistory(ctx context.Context, branch string, pick picker, depth func() int) (head Head, _ error) {
	name := branchPrefix + branch + " history"
	store, err := s.withClone(ctx, name, func(c *clone) error {
		return s.reading(ctx, func(ctx context.Context, p protocol) error {
			found, err := p.refs(ctx, slices.Concat(pick.prefixes, s.recent.prefixes))
			if err != nil {
				return err
			}
			s.recent.keep(found)
			head.Tip = pick.choose(found)
			err = c.download(ctx, p, head.Tip, depth, !s.unfiltered.Load())
			head.Shallow = len(c.state.Shallow) > 0
			return err
		})
	})
	if err != nil {
		return head, err
	}
	head.Objects = &Objects{layers: []*Objects{store}, absent: &absent{tip: head.Tip, fetch: func(blobs []plumbing.Hash) error {
		return s.fetchBlobs(ctx, name, store, blobs)
	}}}
	return head, nil
}

// fetchBlobs adds to a clone what a filter left out. If the server will not, the clone starts over, unfiltered.
func (s *server) fetchBlobs(ctx context.Context, name string, store *Objects, blobs []plumbing.Hash) error {
	_, err := s.withClone(ctx, name, func(c *clone) error {
		return s.reading(ctx, func(ctx context.Context, p protocol) error {
			return p.fetch(ctx, order{wants: blobs}, func(pack io.Reader, _ []plumbing.Hash) error { return c.receive(pack, plumbing.ZeroHash, nil) })
		})
	})
	if err != nil {
		s.unfiltered.Store(true)
		store.damaged.Store(true)
	}
	return err
}

// download completes a commit in the clone. depth is asked only if the clone is empty.
func (c *clone) download(ctx context.Context, p protocol, commit plumbing.Hash, depth func() int, filtered bool) error {
	if commit.IsZero() {
		return nil
	}
	if err := c.renew(); err != nil {
		return err
	}
	if !c.holds(commit) {
		o := order{wants: []plumbing.Hash{commit}, haves: c.state.Commits, shallow: c.state.Shallow, filtered: filtered}
		if len(o.haves) == 0 {
			o.depth = depth()
		}
		if err := p.fetch(ctx, o, func(pack io.Reader, shallow []plumbing.Hash) error { return c.receive(pack, commit, shallow) }); err != nil {
			return err
		}
	}
	_, err := c.objects.commit(commit)
	return err
}

// listing is the expected refs, as they were when a watched branch was last asked for.
type listing struct {
	prefixes []string

	mu   sync.Mutex
	refs *refs
	at   time.Time
	used map[string]bool
}

func (l *listing) keep(found *refs) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refs, l.at = found, time.Now()
}

// use answers once for each ref, so that whoever looks again sees it afresh.
func (l *listing) use(ref string) (_ plumbing.Hash, known bool) {
	const life = 10 * time.Second
	l.mu.Lock()
	defer l.mu.Unlock()
	first := !l.used[ref]
	l.used[ref] = true
	if !first || time.Since(l.at) > life || !slices.ContainsFunc(l.prefixes, func(prefix string) bool { return strings.HasPrefix(ref, prefix) }) {
		return plumbing.ZeroHash, false
	}
	return l.refs.hashes[ref], true
}
