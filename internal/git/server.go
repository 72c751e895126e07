package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// The exchanges below use go-git's sessions rather than its Remote, whose push
// walks the whole history and cannot insist that a ref is absent.

// reading runs one read-only session, with retries.
func (s *server) reading(ctx context.Context, use func(context.Context, transport.UploadPackSession, *packp.AdvRefs) error) error {
	return s.retry(ctx, fetchTimeout, func(ctx context.Context) error {
		session, advertised, err := greet(ctx, s, transport.Transport.NewUploadPackSession)
		if err != nil {
			return err
		}
		defer func() { _ = session.Close() }()
		return use(ctx, session, advertised)
	})
}

func (s *server) list(ctx context.Context) (found *refs, err error) {
	err = s.reading(ctx, func(_ context.Context, _ transport.UploadPackSession, advertised *packp.AdvRefs) error {
		found = refsOf(advertised)
		return nil
	})
	return found, err
}

func refsOf(advertised *packp.AdvRefs) *refs {
	found := &refs{hashes: maps.Clone(advertised.References)}
	maps.Copy(found.hashes, advertised.Peeled)
	for _, link := range advertised.Capabilities.Get(capability.SymRef) {
		if branch, ok := strings.CutPrefix(link, "HEAD:"); ok {
			found.head = branch
		}
	}
	return found
}

// withClone gives use the clone of a ref to itself. Only branches are worth the disk.
func (s *server) withClone(ctx context.Context, name string, use func(*clone) error) (*Objects, error) {
	c, err := s.cache.clone(name, strings.HasPrefix(name, "refs/heads/"))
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

func (s *server) fetch(ctx context.Context, ref string) (*Objects, plumbing.Hash, error) {
	return s.fetchInto(ctx, ref, func(r *refs) plumbing.Hash { return r.hashes[ref] }, true)
}

func (s *server) fetchHistory(ctx context.Context, branch string, pick picker) (*Objects, plumbing.Hash, error) {
	return s.fetchInto(ctx, "refs/heads/"+branch+" history", pick, false)
}

func (s *server) fetchInto(ctx context.Context, name string, pick picker, tipOnly bool) (store *Objects, tip plumbing.Hash, err error) {
	store, err = s.withClone(ctx, name, func(c *clone) error {
		return s.reading(ctx, func(ctx context.Context, session transport.UploadPackSession, advertised *packp.AdvRefs) error {
			if tip = pick(refsOf(advertised)); tip.IsZero() {
				return nil
			}
			if err := c.renew(); err != nil {
				return err
			}
			return download(ctx, session, advertised, c, tip, tipOnly)
		})
	})
	return store, tip, err
}

// download completes a commit in the clone. With tipOnly, an empty clone skips
// the history before it.
func download(ctx context.Context, session transport.UploadPackSession, advertised *packp.AdvRefs, c *clone, commit plumbing.Hash, tipOnly bool) error {
	if c.holds(commit) {
		_, err := c.objects.commit(commit)
		return err
	}
	request := packp.NewUploadPackRequestFromCapabilities(advertised.Capabilities)
	request.Wants = []plumbing.Hash{commit}
	request.Haves = append(request.Haves, c.state.Commits...)
	if advertised.Capabilities.Supports(capability.NoProgress) {
		_ = request.Capabilities.Set(capability.NoProgress)
	}
	if tipOnly && advertised.Capabilities.Supports(capability.Shallow) {
		_ = request.Capabilities.Set(capability.Shallow)
		request.Shallows = append(request.Shallows, c.state.Shallow...)
		if len(request.Haves) == 0 {
			request.Depth = packp.DepthCommits(1)
		}
	}
	response, err := session.UploadPack(ctx, request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Close() }()
	var pack io.Reader = response
	if request.Capabilities.Supports(capability.Sideband64k) {
		pack = sideband.NewDemuxer(sideband.Sideband64k, response)
	} else if request.Capabilities.Supports(capability.Sideband) {
		pack = sideband.NewDemuxer(sideband.Sideband, response)
	}
	if err := c.receive(pack, commit, response.Shallows); err != nil {
		return err
	}
	_, err = c.objects.commit(commit)
	return err
}

func (s *server) canPush(ctx context.Context) error {
	return s.retry(ctx, pushTimeout, func(ctx context.Context) error {
		session, _, err := greet(ctx, s, transport.Transport.NewReceivePackSession)
		if err == nil {
			_ = session.Close()
		}
		return err
	})
}

func (s *server) swap(ctx context.Context, ref string, d *draft) (*Objects, error) {
	pack, err := d.pack()
	if err != nil {
		return nil, err
	}
	p := push{server: s, pack: pack, command: packp.Command{Name: plumbing.ReferenceName(ref), Old: d.base.commit, New: d.commit}}
	err = s.retry(ctx, pushTimeout, p.attempt)
	if errors.Is(err, ErrRejected) {
		// Servers word a lost race in many ways; the ref itself tells.
		if now, listErr := s.list(ctx); listErr == nil && now.hashes[ref] != d.base.commit {
			err = ErrMoved
		}
	}
	if errors.Is(err, ErrMoved) && p.unanswered {
		return s.findLanded(ctx, ref, d)
	}
	if err != nil {
		return nil, err
	}
	store, err := s.withClone(ctx, ref, func(c *clone) error {
		if !d.base.commit.IsZero() && !c.holds(d.base.commit) {
			return errors.New("the clone has started over")
		}
		return c.receive(bytes.NewReader(pack), d.commit, nil)
	})
	if err != nil {
		// The push has landed, whatever became of the cache.
		store = d.objects()
	}
	return store, nil
}

// findLanded settles a push whose reply was lost: either its commit is in the
// ref's history, or another's took its place.
func (s *server) findLanded(ctx context.Context, ref string, d *draft) (*Objects, error) {
	store, at, err := s.fetch(ctx, ref)
	if err != nil {
		return nil, err
	}
	for at != d.base.commit && store.has(at) {
		if at == d.commit {
			return store, nil
		}
		c, err := store.commit(at)
		if err != nil {
			return nil, err
		}
		if len(c.ParentHashes) == 0 {
			break
		}
		if at = c.ParentHashes[0]; at == d.commit {
			return d.objects(), nil
		}
	}
	return nil, ErrMoved
}

// push is one update of a ref, over all its attempts.
type push struct {
	server  *server
	command packp.Command
	pack    []byte
	// unanswered is set once an attempt may have landed without our hearing of it.
	unanswered bool
}

func (p *push) attempt(ctx context.Context) error {
	session, advertised, err := greet(ctx, p.server, transport.Transport.NewReceivePackSession)
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()
	if advertised.References[p.command.Name.String()] != p.command.Old {
		return ErrMoved
	}
	var remarks bytes.Buffer
	request := packp.NewReferenceUpdateRequestFromCapabilities(advertised.Capabilities)
	request.Commands = []*packp.Command{&p.command}
	request.Packfile = io.NopCloser(bytes.NewReader(p.pack))
	if advertised.Capabilities.Supports(capability.Sideband64k) {
		_ = request.Capabilities.Set(capability.Sideband64k)
		request.Progress = &remarks
	}
	report, err := session.ReceivePack(ctx, request)
	switch {
	case report == nil || report.Error() == nil && len(report.CommandStatuses) == 0:
		p.unanswered = true
		if err == nil {
			err = io.ErrUnexpectedEOF
		}
		return err
	case report.Error() == nil:
		return nil
	}
	reason := p.server.clean(report.Error().Error() + " " + remarks.String())
	if strings.Contains(reason, ".lock") {
		// Another push holds the ref, and may yet fail.
		return errors.New(reason)
	}
	return fmt.Errorf("%w (%s): check the branch's protection and the right to push", ErrRejected, reason)
}
