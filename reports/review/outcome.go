package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/forge"
)

// Outcomes tells requests what came of the removals that they asked for.
type Outcomes struct {
	Forge *forge.Forge
	Fleet string
	// Link returns the address of a removal's report, or "" if it has none. It may be nil.
	Link func(id string) string
	// Load returns the whole of a closed removal that came without its resources. It may be nil.
	Load func(ctx context.Context, id string) (record.Removal, error)
}

// told is the hidden record in an outcome.
type told struct {
	State record.State `json:"state"`
}

// Post finds the requests behind each removal: the one that removed it, and each that added
// a token. It comments on all of them once the removal is closed, held, blocked or failed.
// It returns the removals whose requests changed, to be saved, even with an error; what
// failed is tried again by the next call.
func (o Outcomes) Post(ctx context.Context, removals []record.Removal) ([]record.Removal, error) {
	if o.Forge == nil {
		return nil, nil
	}
	p := outcomePass{
		Outcomes: o, removals: slices.Clone(removals),
		requests: map[string]*record.Request{}, threads: map[int]*forge.Thread{}, summed: map[string]bool{}, changed: map[string]bool{},
	}
	slices.SortFunc(p.removals, func(a, b record.Removal) int { return cmp.Compare(a.ID, b.ID) })
	for i, r := range p.removals {
		p.removals[i].Approvals = slices.Clone(r.Approvals)
	}
	// All are found first, since one comment may speak of many removals.
	outage, err := p.forEachCause(ctx, p.find)
	if !outage {
		_, telling := p.forEachCause(ctx, p.tell)
		err = errors.Join(err, telling)
	}
	return slices.DeleteFunc(p.removals, func(r record.Removal) bool { return !p.changed[r.ID] }), err
}

// outcomePass asks the forge once about each commit and each request.
type outcomePass struct {
	Outcomes
	removals []record.Removal
	requests map[string]*record.Request // by commit
	threads  map[int]*forge.Thread
	summed   map[string]bool // the comments on leftovers that are up to date, by marker
	changed  map[string]bool // by removal
}

// cause is a commit that a removal rests on, and where the removal notes that commit's request.
type cause struct {
	commit  string
	request **record.Request
}

func causesOf(r *record.Removal) []cause {
	causes := []cause{{r.Commit.Hash, &r.Request}}
	for i, a := range r.Approvals {
		causes = append(causes, cause{a.Commit.Hash, &r.Approvals[i].Request})
	}
	return slices.DeleteFunc(causes, func(c cause) bool { return c.commit == "" })
}

// forEachCause goes on past a locked or deleted request, and stops at an outage, which is not worth a wait for each.
func (p outcomePass) forEachCause(ctx context.Context, do func(context.Context, *record.Removal, cause) error) (outage bool, all error) {
	for i := range p.removals {
		r := &p.removals[i]
		for _, c := range causesOf(r) {
			err := do(ctx, r, c)
			if err == nil {
				continue
			}
			all = errors.Join(all, fmt.Errorf("post the outcome of %s: %w", r.Subject(), err))
			if !refused(err) {
				return true, all
			}
		}
	}
	return false, all
}

func refused(err error) bool {
	return errors.Is(err, forge.ErrDenied) || errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrInvalid)
}

// find notes the request of a commit, and who agreed to it.
func (p outcomePass) find(ctx context.Context, r *record.Removal, c cause) error {
	if *c.request != nil {
		return nil
	}
	if p.requests[c.commit] == nil {
		found, err := p.Forge.MergedBy(ctx, c.commit)
		if err != nil {
			return err
		}
		var people forge.People
		if found.Number != 0 {
			// A forge that will not name them all still gets the outcome.
			people, err = p.Forge.People(ctx, found.Number)
			if err != nil && !refused(err) {
				return err
			}
		}
		p.requests[c.commit] = &record.Request{Number: found.Number, URL: found.URL, Author: people.Author, Approvers: people.Approvers, MergedBy: people.MergedBy}
	}
	*c.request, p.changed[r.ID] = p.requests[c.commit], true
	return nil
}

// tell comments on the request of a commit, if the removal has news for it.
func (p outcomePass) tell(ctx context.Context, r *record.Removal, c cause) (err error) {
	request := *c.request
	if worthTelling := r.State.Closed() || reports.NeedsPerson(r.State); !worthTelling || request == nil || request.Number == 0 || request.Told == r.State {
		return nil
	}
	thread := p.threads[request.Number]
	if thread == nil {
		if thread, err = p.Forge.Thread(ctx, request.Number); err != nil {
			return err
		}
		p.threads[request.Number] = thread
	}
	if isLeftover(*r) {
		err = p.commentOnLeftovers(ctx, thread, request.Number, r.Memory.System)
	} else {
		err = p.comment(ctx, thread, r)
	}
	if err == nil {
		told := *request
		told.Told = r.State
		*c.request, p.changed[r.ID] = &told, true
	}
	return err
}

func (p outcomePass) comment(ctx context.Context, thread *forge.Thread, r *record.Removal) error {
	marker := forge.Marker("outcome", p.Fleet, r.ID)
	if unhide[told](thread.Find(marker)).State == r.State {
		return nil
	}
	if p.Load != nil && r.State.Closed() && r.Resources == nil {
		whole, err := p.Load(ctx, r.ID)
		if err != nil {
			return err
		}
		r.Resources, r.Steps = whole.Resources, whole.Steps
	}
	plan := unhide[reviewed](thread.Find(planMarker(p.Fleet))).plan(r.ID)
	return put(ctx, p.Forge, thread, marker, hide(told{r.State}), p.document(*r, plan))
}

func isLeftover(r record.Removal) bool { return r.Finding != nil && r.Finding.Type == record.Leftover }

// commentOnLeftovers keeps one comment for all that a request approved in one system, which falls to one shard.
func (p outcomePass) commentOnLeftovers(ctx context.Context, thread *forge.Thread, number int, system record.Address) error {
	marker := forge.Marker("leftovers", p.Fleet, strconv.Itoa(number), system.String())
	if p.summed[marker] {
		return nil
	}
	byThisRequest := func(a record.Approval) bool { return a.Request != nil && a.Request.Number == number }
	cleanups := slices.DeleteFunc(slices.Clone(p.removals), func(r record.Removal) bool {
		return !isLeftover(r) || r.Memory.System != system || !slices.ContainsFunc(r.Approvals, byThisRequest)
	})
	err := put(ctx, p.Forge, thread, marker, "", p.leftoversDocument(cleanups))
	p.summed[marker] = err == nil
	return err
}
