package hubstage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"
)

const (
	// resync is how often controllers look without being woken by a change.
	resync = time.Second
	// again is how soon they look when a callback or a request has failed.
	again = 50 * time.Millisecond
)

// role is one controller: it looks at what is there, and plans its writes.
type role func(t *turn)

// turn is one look at a controller's objects.
type turn struct {
	stage  *Stage
	all    objects
	writes []func(context.Context) error
}

// errNotYet is a callback's refusal, which is part of the scenario and no fault.
var errNotYet = errors.New("not yet")

// overtaken reports whether a write failed only because the world moved on.
func overtaken(err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) ||
		apierrors.HasStatusCause(err, "NamespaceTerminating")
}

// player runs roles whenever their objects change.
type player struct {
	stage      *Stage
	name       string
	selections []selection
	roles      []role
	wake       chan struct{}
}

func (s *Stage) play(name string, selections []selection, roles ...role) (*player, error) {
	p := &player{s, name, selections, roles, make(chan struct{}, 1)}
	for _, q := range selections {
		// The first watch is opened here, so that no event after the return is missed.
		w, err := s.api(q.kind, q.namespace).Watch(s.playing, q.options())
		if err != nil {
			return nil, fmt.Errorf("play %s: watch %s: %w", name, q.kind.plural(), err)
		}
		s.players.Go(func() { p.follow(q, w) })
	}
	s.players.Go(p.run)
	return p, nil
}

func (p *player) nudge() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

func (p *player) follow(q selection, w watch.Interface) {
	for {
		for change := range w.ResultChan() {
			if u, ok := change.Object.(*unstructured.Unstructured); ok && change.Type != watch.Error {
				p.stage.observe(change.Type, u)
				p.nudge()
			}
		}
		if !p.pause(resync, nil) {
			return
		}
		var err error
		if w, err = p.stage.api(q.kind, q.namespace).Watch(p.stage.playing, q.options()); err != nil {
			w = watch.NewEmptyWatch()
		}
	}
}

// pause reports whether the play goes on.
func (p *player) pause(atMost time.Duration, until <-chan struct{}) bool {
	select {
	case <-p.stage.playing.Done():
	case <-until:
	case <-time.After(atMost):
	}
	return p.stage.playing.Err() == nil
}

func (p *player) run() {
	for next := time.Duration(0); p.pause(next, p.wake); {
		err := p.take(p.stage.playing)
		next = cmp.Or(p.stage.Resync, resync)
		if err != nil {
			next = again
		}
		if overtaken(err) || errors.Is(err, errNotYet) || p.stage.playing.Err() != nil {
			err = nil
		}
		p.stage.mu.Lock()
		p.stage.faults[p.name] = err
		p.stage.mu.Unlock()
	}
}

// take gives a turn to each role until one has changed something, which puts
// the picture out of date and wakes the player again.
func (p *player) take(ctx context.Context) error {
	all, err := p.stage.list(ctx, p.selections...)
	if err != nil {
		return err
	}
	var failed error
	for _, act := range p.roles {
		t := &turn{stage: p.stage, all: all}
		act(t)
		if err := each(t.writes, func(write func(context.Context) error) error { return write(ctx) }); err != nil {
			failed = err // a role that is stuck must not starve the others
		} else if len(t.writes) > 0 {
			break
		}
	}
	return failed
}

func (s *Stage) standingFaults() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return errors.Join(slices.Collect(maps.Values(s.faults))...)
}

// Close stops the played controllers. It returns the faults that their last turns ran into.
func (s *Stage) Close() error {
	faults := s.standingFaults()
	s.stop()
	s.players.Wait()
	return faults
}

func (t *turn) plan(write func(context.Context) error) { t.writes = append(t.writes, write) }

// ensure creates an object unless it is there.
func (t *turn) ensure(o Object) {
	if t.all.get(o.Key) == nil {
		t.plan(func(ctx context.Context) error {
			_, err := t.stage.Create(ctx, o)
			return err
		})
	}
}

// remove deletes those of the objects that are not being deleted.
func (t *turn) remove(doomed ...*unstructured.Unstructured) {
	for _, u := range objects(doomed).where(living) {
		t.plan(func(ctx context.Context) error {
			return t.stage.delete(ctx, keyOf(u), *metav1.NewPreconditionDeleteOptions(string(u.GetUID())))
		})
	}
}

func (t *turn) patch(u *unstructured.Unstructured, patch Fields, subresource ...string) {
	t.plan(func(ctx context.Context) error {
		_, err := t.stage.Patch(ctx, keyOf(u), patch, subresource...)
		return err
	})
}

// held reports whether an object is being deleted and waits for that finalizer.
func held(u *unstructured.Unstructured, finalizer string) bool {
	return u != nil && deleting(u) && slices.Contains(u.GetFinalizers(), finalizer)
}

// release removes a finalizer from an object that waits for it, once the chores have succeeded.
func (t *turn) release(u *unstructured.Unstructured, finalizer string, chores ...func(context.Context) error) {
	if !held(u, finalizer) {
		return
	}
	t.plan(func(ctx context.Context) error {
		for _, chore := range chores {
			if err := chore(ctx); err != nil {
				return fmt.Errorf("%w: %w", errNotYet, err)
			}
		}
		kept := slices.DeleteFunc(u.GetFinalizers(), func(name string) bool { return name == finalizer })
		_, err := t.stage.Patch(ctx, keyOf(u), Fields{"metadata": Fields{"finalizers": kept, "resourceVersion": u.GetResourceVersion()}})
		return err
	})
}
