package hubstage

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
)

type eventID struct {
	verb string
	uid  types.UID
}

type event struct {
	revision int
	text     string
}

// note records the first time that something happened to an object. One store
// numbers all changes, so resource versions order events across kinds.
func (s *Stage) note(verb string, u *unstructured.Unstructured) {
	revision, _ := strconv.Atoi(u.GetResourceVersion())
	id := eventID{verb, u.GetUID()}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, known := s.events[id]; !known {
		s.events[id] = event{revision, verb + " " + keyOf(u).String()}
	}
}

func (s *Stage) observe(what watch.EventType, u *unstructured.Unstructured) {
	switch {
	case what == watch.Added:
		s.note("created", u)
	case what == watch.Deleted:
		s.note("gone", u)
	case deleting(u):
		s.note("deleting", u)
	}
	if repels(u) {
		s.note("tainted", u)
	}
}

// Events returns what happened to the objects of played controllers, in order,
// whoever did it. Each is a verb and a Key, as in "gone ManifestWork prod/app".
// The verbs are created, tainted, deleting and gone, and for a work agent's own
// deeds, ran (a hook) and uninstalled. The latest may still be on its way: see Await.
func (s *Stage) Events() []string {
	s.mu.Lock()
	events := slices.Collect(maps.Values(s.events))
	s.mu.Unlock()
	slices.SortFunc(events, func(a, b event) int { return cmp.Or(cmp.Compare(a.revision, b.revision), cmp.Compare(a.text, b.text)) })
	texts := make([]string, len(events))
	for i, e := range events {
		texts[i] = e.text
	}
	return texts
}

// Await waits until all those events have happened, and fails unless they first did in that order.
func (s *Stage) Await(ctx context.Context, events ...string) error {
	var seen []string
	for _, wanted := range events {
		if err := wait.PollUntilContextCancel(ctx, 5*time.Millisecond, true, func(context.Context) (bool, error) {
			seen = s.Events()
			return slices.Contains(seen, wanted), nil
		}); err != nil {
			return fmt.Errorf("%q did not happen: %w; events: %q; faults: %s", wanted, err, seen, fmt.Sprint(s.standingFaults()))
		}
	}
	if !slices.IsSortedFunc(events, func(a, b string) int { return slices.Index(seen, a) - slices.Index(seen, b) }) {
		return fmt.Errorf("%q happened in another order: %q", events, seen)
	}
	return nil
}
