package execute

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

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// heartbeat is how often a pass with no news shows that it is alive.
const heartbeat = 24 * time.Hour

// Journal is the reports branch of one fleet.
type Journal interface {
	// Load fetches the ledger. Where there is none, it is empty.
	Load(ctx context.Context) (*record.Ledger, error)
	// Save pushes an update on top of whatever the branch holds by then. Records
	// that the update does not name are left as they are.
	Save(ctx context.Context, update record.Update) error
}

// Recorder queues news for the ledger, and makes one push for all who wait.
type Recorder struct {
	journal Journal
	now     func() time.Time
	// turn admits one push at a time.
	turn chan struct{}

	mu       sync.Mutex
	ledger   record.Ledger // as far as this run knows it
	pending  record.Update
	removals map[string]record.Removal
	// replaces names, by removal, the cluster whose record is dropped by the push that first has that removal.
	replaces map[string]string
}

// NewRecorder starts from the ledger as it was loaded, which is to belong to that branch.
func NewRecorder(journal Journal, ledger *record.Ledger, history *spec.History, watched record.Watched, now func() time.Time) *Recorder {
	r := &Recorder{
		journal: journal, now: now, turn: make(chan struct{}, 1), ledger: *ledger,
		pending: record.Update{Fleet: history.Fleet, Commit: history.Tip, Watched: watched}, removals: map[string]record.Removal{}, replaces: map[string]string{},
	}
	r.ledger.Removals = map[string]record.Removal{}
	maps.Copy(r.ledger.Removals, ledger.Removals)
	return r
}

func sameJSON[T any](a, b T) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

// noteRemoval queues a removal, if it differs from what is on record.
func (r *Recorder) noteRemoval(removal record.Removal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.removals, removal.ID)
	if !sameJSON(removal, r.ledger.Removals[removal.ID]) {
		r.removals[removal.ID] = removal
	}
}

// NoteCluster queues a declared cluster, if it differs from what is on record.
func (r *Recorder) NoteCluster(cluster record.ClusterRecord) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !sameJSON(cluster, r.ledger.Clusters[cluster.Declaration.Name()]) {
		r.pending.Clusters = append(r.pending.Clusters, cluster)
	}
}

// NoteProject queues a system's findings, if they differ from what is on record.
func (r *Recorder) NoteProject(project record.ProjectRecord) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !sameJSON(project, r.ledger.Projects[project.Identity]) {
		r.pending.Projects = append(r.pending.Projects, project)
	}
}

// ReplaceCluster drops a cluster's record once that of its removal is stored.
func (r *Recorder) ReplaceCluster(removal record.Removal) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, stored := r.ledger.Removals[removal.ID]; stored {
		r.pending.Forget = append(r.pending.Forget, removal.Cluster)
	} else {
		r.replaces[removal.ID] = removal.Cluster
	}
}

// stored returns a removal as this run last loaded or pushed it.
func (r *Recorder) stored(id string) record.Removal {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ledger.Removals[id]
}

// covers reports whether the stored record says that the removal has begun, and lists all that it would change.
func (r *Recorder) covers(removal record.Removal) bool {
	stored := r.stored(removal.ID)
	actions := make(map[inventory.Ref]record.Action, len(stored.Resources))
	for _, entry := range stored.Resources {
		actions[entry.Ref] = entry.Action
	}
	return stored.Begun() && lists.Every(removal.Resources, func(e record.Entry) bool {
		return e.Outcome != record.OutcomePending || actions[e.Ref] == e.Action
	})
}

// Flush pushes all that is queued.
func (r *Recorder) Flush(ctx context.Context) error {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	return r.push(ctx)
}

// flushEvery pushes, unless a push is under way or the last was more recent than that.
func (r *Recorder) flushEvery(ctx context.Context, interval time.Duration) error {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	default:
		return nil
	}
	if r.now().Sub(r.ledger.LastPass) < interval {
		return nil
	}
	return r.push(ctx)
}

func (r *Recorder) push(ctx context.Context) error {
	update := r.queued()
	if update.Summary == "" {
		if update.Time.Sub(r.ledger.LastPass).Abs() < heartbeat && update.Watched == r.ledger.Watched {
			return nil
		}
		update.Summary = "No news"
	}
	if err := r.journal.Save(ctx, update); err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ledger.LastPass, r.ledger.Watched = update.Time, update.Watched
	r.pending = record.Update{Fleet: update.Fleet, Commit: update.Commit, Watched: update.Watched}
	for _, saved := range update.Removals {
		r.ledger.Removals[saved.ID] = saved
		delete(r.replaces, saved.ID)
		if sameJSON(saved, r.removals[saved.ID]) {
			delete(r.removals, saved.ID)
		}
	}
	return nil
}

func (r *Recorder) queued() record.Update {
	r.mu.Lock()
	defer r.mu.Unlock()
	update := r.pending
	update.Time = r.now()
	for _, id := range slices.Sorted(maps.Keys(r.removals)) {
		update.Removals = append(update.Removals, r.removals[id])
		if cluster, replaces := r.replaces[id]; replaces {
			update.Forget = append(slices.Clip(update.Forget), cluster)
		}
	}
	update.Summary = summarise(update)
	return update
}

// summarise returns the subject of an update's commit, or nothing if it has no news.
func summarise(u record.Update) string {
	if len(u.Removals) > 0 {
		return words.Some(lists.Map(u.Removals, func(r record.Removal) string { return fmt.Sprintf("%s is %s", r.Subject(), r.State) }))
	}
	var news []string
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
