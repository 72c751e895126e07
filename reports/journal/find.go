package journal

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"

	"unmoor.dev/unmoor/reconcile/record"
)

// ErrNoRemoval means that the ledger has no removal with that ID.
var ErrNoRemoval = errors.New("no such removal")

// Removal returns one removal with its Resources and Steps, from the branch as
// it was last loaded or saved.
func (j *Journal) Removal(ctx context.Context, id string) (record.Removal, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	c, err := j.current(ctx)
	if err != nil {
		return record.Removal{}, err
	}
	r, err := c.stored(id)
	if err == nil && r == nil {
		err = fmt.Errorf("%w: %q", ErrNoRemoval, id)
	}
	if err != nil {
		return record.Removal{}, j.failed(err)
	}
	return *r, nil
}

// Find returns the whole removals that hold exactly that ID, name or address,
// the last reported first, from the branch as it was last loaded or saved.
func (j *Journal) Find(ctx context.Context, text string) ([]record.Removal, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	c, err := j.current(ctx)
	if err != nil || text == "" {
		return nil, err
	}
	// Looking for the JSON string first spares decoding nearly every file.
	quoted, err := json.Marshal(text)
	if err != nil {
		return nil, err
	}
	var found []record.Removal
	for id := range c.summaries {
		file, err := c.Read(path.Join(c.folder, removalPath(id)))
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return nil, j.failed(err)
		}
		if !bytes.Contains(file, quoted) {
			continue
		}
		r, err := open[record.Removal](c.home, removalPath(id), file)
		if err != nil {
			return nil, j.failed(err)
		}
		if r != nil && (r.AnswersTo(text) || slices.ContainsFunc(r.Resources, func(e record.Entry) bool { return e.AnswersTo(text) })) {
			found = append(found, *r)
		}
	}
	slices.SortFunc(found, func(a, b record.Removal) int {
		return cmp.Or(b.FirstReported.Compare(a.FirstReported), cmp.Compare(a.ID, b.ID))
	})
	return found, nil
}
