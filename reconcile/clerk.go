package reconcile

import . "unmoor.dev/unmoor/reconcile/record"
import "unmoor.dev/unmoor/internal/words"

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"unmoor.dev/unmoor/inventory"
)

// heartbeat is how often a job with no news shows that it is alive.
const heartbeat = 24 * time.Hour

// clerk gathers news and pushes it, one push for all who wait.
type clerk struct {
	journal Journal
	now     func() time.Time

	mu       sync.Mutex
	ledger   Ledger // as far as this run knows it
	pending  Update
	removals map[string]Removal
	// heirs names, by removal, the cluster whose record goes with the push that first has that removal.
	heirs map[string]string

	pushing sync.Mutex
}

func newClerk(s *session) *clerk {
	c := &clerk{journal: s.journal, now: s.now, ledger: *s.ledger, removals: map[string]Removal{}, heirs: map[string]string{}}
	c.ledger.Removals = maps.Clone(s.ledger.Removals)
	if c.ledger.Removals == nil {
		c.ledger.Removals = map[string]Removal{}
	}
	c.pending = Update{Fleet: s.history.Fleet, Commit: s.history.Tip}
	return c
}

func sameJSON[T any](a, b T) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

// note queues a removal, if it differs from what is on record.
func (c *clerk) note(r Removal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if delete(c.removals, r.ID); !sameJSON(r, c.ledger.Removals[r.ID]) {
		c.removals[r.ID] = r
	}
}

func (c *clerk) noteCluster(record ClusterRecord) {
	if !sameJSON(record, c.ledger.Clusters[record.Declaration.Name()]) {
		c.pending.Clusters = append(c.pending.Clusters, record)
	}
}

// succeed has a removal's record take over from its cluster's.
func (c *clerk) succeed(r Removal) {
	if _, recorded := c.ledger.Removals[r.ID]; recorded {
		c.pending.Forget = append(c.pending.Forget, r.Cluster)
	} else {
		c.heirs[r.ID] = r.Cluster
	}
}

func (c *clerk) noteProject(record ProjectRecord) {
	if !sameJSON(record, c.ledger.Projects[record.Identity]) {
		c.pending.Projects = append(c.pending.Projects, record)
	}
}

// wrote reports whether that is the record as this run last loaded or pushed it.
func (c *clerk) wrote(r Removal) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return sameJSON(r, c.ledger.Removals[r.ID])
}

// covers reports whether the record says that the removal has begun, and lists all that it would change.
func (c *clerk) covers(r Removal) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	stored := c.ledger.Removals[r.ID]
	actions := make(map[inventory.Ref]Action, len(stored.Resources))
	for _, entry := range stored.Resources {
		actions[entry.Ref] = entry.Action
	}
	return !stored.Started.IsZero() && every(r.Resources, func(e Entry) bool {
		return e.Outcome != OutcomePending || actions[e.Ref] == e.Action
	})
}

// flushEvery pushes, unless a push is under way or the last was more recent than that.
func (c *clerk) flushEvery(ctx context.Context, interval time.Duration) error {
	if !c.pushing.TryLock() {
		return nil
	}
	defer c.pushing.Unlock()
	if c.now().Sub(c.ledger.LastPass) < interval {
		return nil
	}
	return c.push(ctx)
}

func (c *clerk) flush(ctx context.Context) error {
	c.pushing.Lock()
	defer c.pushing.Unlock()
	return c.push(ctx)
}

func (c *clerk) push(ctx context.Context) error {
	c.mu.Lock()
	update := c.pending
	update.Time = c.now()
	for _, id := range slices.Sorted(maps.Keys(c.removals)) {
		update.Removals = append(update.Removals, c.removals[id])
		if cluster, inherits := c.heirs[id]; inherits {
			update.Forget = append(slices.Clip(update.Forget), cluster)
		}
	}
	c.mu.Unlock()
	if update.Summary = summarise(update); update.Summary == "" {
		if update.Time.Sub(c.ledger.LastPass) < heartbeat {
			return nil
		}
		update.Summary = "No news"
	}
	if err := c.journal.Save(ctx, update); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ledger.LastPass, c.pending = update.Time, Update{Fleet: update.Fleet, Commit: update.Commit}
	for _, saved := range update.Removals {
		c.ledger.Removals[saved.ID] = saved
		delete(c.heirs, saved.ID)
		if sameJSON(saved, c.removals[saved.ID]) {
			delete(c.removals, saved.ID)
		}
	}
	return nil
}

func summarise(u Update) string {
	var news []string
	for _, r := range u.Removals {
		news = append(news, fmt.Sprintf("%s is %s", r.Subject(), r.State))
	}
	if len(news) > 0 {
		return some(news)
	}
	if n := len(u.Clusters) + len(u.Forget); n > 0 {
		news = append(news, words.Count(n, "cluster"))
	}
	if n := len(u.Projects); n > 0 {
		news = append(news, "the findings of "+words.Count(n, "system"))
	}
	if len(news) == 0 {
		return ""
	}
	return "Record " + strings.Join(news, " and ")
}
