package journal

import (
	"context"
	"maps"
	"path"
	"slices"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/site"
	"unmoor.dev/unmoor/reports/webhook"
)

// StartOutbox has later saves queue the webhook's messages. Once a ledger has an
// outbox, every run adds to it, so that one without the address loses no news.
func (j *Journal) StartOutbox() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.wantsOutbox = true
}

// HasQueued reports whether a message waited when the branch was last loaded or saved.
func (j *Journal) HasQueued() bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.contents != nil && j.contents.outbox != nil && len(j.contents.outbox.Queue) > 0
}

// Queued fetches the messages that wait.
func (j *Journal) Queued(ctx context.Context) ([]webhook.Queued, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if _, err := j.fetch(ctx); err != nil || j.contents.outbox == nil {
		return nil, err
	}
	return j.contents.outbox.Queue, nil
}

// Dequeue takes the messages with those IDs out of the outbox.
func (j *Journal) Dequeue(ctx context.Context, ids []string) error {
	return j.commit(ctx, func(before *contents) (e edit, change git.Change, err error) {
		e = edit{contents: before.clone(), files: site.Files{}}
		if before.outbox == nil {
			return e, change, nil
		}
		e.outbox, err = put(e, outboxFile, new(before.outbox.Without(ids)))
		change = git.Change{Message: message("Note what the webhook took"), Write: map[string][]byte{path.Join(e.folder, outboxFile): e.files[outboxFile]}}
		return e, change, err
	})
}

// putNews queues a message for each change since before. It is worked out anew from
// the branch on each try of a push, so two runs that record the same news queue it once.
func (e edit) putNews(before *contents, changed map[string]record.Removal, u record.Update) (err error) {
	news := webhook.News{Fleet: e.owner.fleet, Labels: u.Fleet.Metadata.Labels, Time: u.Time}
	for _, id := range slices.Sorted(maps.Keys(e.summaries)) {
		r, whole := changed[id]
		if !whole {
			r = e.summaries[id].Removal
		}
		if !r.State.Closed() || r.State != before.summaries[id].State {
			news.Removals = append(news.Removals, r)
		}
	}
	for _, project := range u.Projects {
		known := map[string]bool{}
		for _, f := range before.projects[project.Identity].Findings {
			known[f.Token] = true
		}
		news.Findings = append(news.Findings, slices.DeleteFunc(slices.Clone(project.Findings), func(f record.Finding) bool { return known[f.Token] })...)
	}
	var outbox webhook.Outbox
	if before.outbox != nil {
		outbox = *before.outbox
	}
	e.outbox, err = put(e, outboxFile, new(outbox.With(news)))
	return err
}
