package soak

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// branch is a watched branch without Git: each commit goes straight into the fold.
type branch struct {
	fold  *spec.Fold
	blobs map[string]string
	// steps is the first-parent commits. A swap keeps the first settled of them.
	steps   []spec.Step
	settled int
}

func newBranch() *branch {
	b := &branch{blobs: map[string]string{}}
	b.restart()
	return b
}

func (b *branch) restart() {
	b.steps, b.fold = nil, spec.NewFold("", func(content string) ([]byte, error) { return []byte(b.blobs[content]), nil })
}

// files is a commit's changes, by path. An empty text deletes the file.
type files map[string]string

func (b *branch) step(subject string, changed files) spec.Step {
	entries := map[string]spec.Entry{}
	for path, text := range changed {
		entries[path] = spec.Entry{}
		if text != "" {
			entries[path], b.blobs[hash(text)] = spec.Entry{Content: hash(text)}, text
		}
	}
	return spec.Step{Commit: spec.Commit{Hash: hash(b.fold.At() + subject), Author: "Platform team", Date: time.Now().UTC(), Subject: subject}, Changes: entries}
}

func (b *branch) apply(step spec.Step) error {
	b.steps = append(b.steps, step)
	return b.fold.Apply(step.Commit, step.Changes, step.Merged...)
}

func (b *branch) commit(subject string, changed files) error {
	return b.apply(b.step(subject, changed))
}

// settle keeps later swaps from hiding the commits so far. The generator's record cannot say what a hidden rename or revert would mean.
func (b *branch) settle() { b.settled = len(b.steps) }

// swap makes all but the first commits the second parent of a merge.
func (b *branch) swap(kept int) error {
	steps, merge := b.steps, b.step("Merge the remote branch", nil)
	for _, step := range steps[kept:] {
		maps.Copy(merge.Changes, step.Changes)
	}
	merge.Merged = [][]spec.Step{steps[kept:]}
	b.restart()
	for _, step := range append(slices.Clip(steps[:kept]), merge) {
		if err := b.apply(step); err != nil {
			return err
		}
	}
	return nil
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:20])
}

func (b *branch) History(context.Context) (*spec.History, error) { return b.fold.History() }
func (b *branch) Tip(context.Context) (string, error)            { return b.fold.At(), nil }

// journal keeps the ledger as JSON, so that nothing reaches the next run that would not survive a push.
type journal struct {
	mu     sync.Mutex
	stored []byte
	saves  []record.Update
	// refuses makes every save fail.
	refuses bool
	// meanwhile is called before each save.
	meanwhile func()
}

func newJournal() *journal {
	return &journal{stored: []byte(`{"Clusters":{},"Removals":{},"Projects":{}}`)}
}

func (j *journal) refuse(refuses bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.refuses = refuses
}

func (j *journal) whole() (*record.Ledger, error) {
	ledger := &record.Ledger{}
	return ledger, json.Unmarshal(j.stored, ledger)
}

func (j *journal) Load(context.Context) (*record.Ledger, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	ledger, err := j.whole()
	if err != nil {
		return nil, err
	}
	for id, r := range ledger.Removals {
		if r.State.Closed() {
			r.Resources, r.Steps = nil, nil
			ledger.Removals[id] = r
		}
	}
	return ledger, nil
}

func (j *journal) Save(_ context.Context, update record.Update) error {
	if j.meanwhile != nil {
		j.meanwhile()
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.refuses {
		return errors.New("the push was refused")
	}
	ledger, err := j.whole()
	if err != nil {
		return err
	}
	ledger.LastPass, ledger.Watched = update.Time, cmp.Or(update.Watched, ledger.Watched)
	for _, name := range update.Forget {
		delete(ledger.Clusters, name)
	}
	for _, record := range update.Clusters {
		ledger.Clusters[record.Declaration.Name()] = record
	}
	for _, record := range update.Removals {
		ledger.Removals[record.ID] = record
	}
	for _, record := range update.Projects {
		ledger.Projects[record.Identity] = record
	}
	j.saves = append(j.saves, update)
	j.stored, err = json.Marshal(ledger)
	return err
}

// soleRun is the lease where runs never overlap.
type soleRun struct{}

func (soleRun) Acquire(context.Context, string) (execute.Lease, error) { return soleRun{}, nil }
func (soleRun) Held() error                                            { return nil }
func (soleRun) Release(context.Context) error                          { return nil }
