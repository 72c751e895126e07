package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// Pushes use go-git's sessions rather than its Remote, whose push walks the
// whole history and cannot insist that a ref is absent.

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
	err = p.send(ctx)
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
	for at != d.base.commit && store.Has(at) {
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
		at = c.ParentHashes[0]
		if at == d.commit {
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

func (p *push) send(ctx context.Context) error {
	ref := p.command.Name.String()
	p.server.recent.use(ref)
	err := p.server.retry(ctx, pushTimeout, p.attempt)
	if errors.Is(err, ErrRejected) {
		// Servers word a lost race in many ways; the ref itself tells.
		if now, listErr := p.server.list(ctx, ref); listErr == nil && now.hashes[ref] != p.command.Old {
			return ErrMoved
		}
	}
	return err
}

// open spares a stateless server the list of all its refs. It compares the old commit by itself.
func (p *push) open(ctx context.Context) (transport.ReceivePackSession, *capability.List, error) {
	modern, err := p.server.stateless(ctx)
	if err != nil {
		return nil, nil, err
	}
	if modern != nil {
		offered := capability.NewList()
		_, _ = offered.Set(capability.ReportStatus), offered.Set(capability.Sideband64k)
		client, auth, _ := p.server.client(ctx)
		session, err := client.NewReceivePackSession(new(modern.endpoint), auth)
		return session, offered, err
	}
	session, advertised, err := greet(ctx, p.server, transport.Transport.NewReceivePackSession)
	if err != nil {
		return nil, nil, err
	}
	if advertised.References[p.command.Name.String()] != p.command.Old {
		_ = session.Close()
		return nil, nil, ErrMoved
	}
	return session, advertised.Capabilities, nil
}

func (p *push) attempt(ctx context.Context) error {
	session, offered, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = session.Close() }()
	var remarks bytes.Buffer
	request := packp.NewReferenceUpdateRequestFromCapabilities(offered)
	request.Commands = []*packp.Command{&p.command}
	request.Packfile = io.NopCloser(bytes.NewReader(p.pack))
	if offered.Supports(capability.Sideband64k) {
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
