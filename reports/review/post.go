package review

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	"unmoor.dev/unmoor/reports/forge"
)

// summaryLimit is the most that GitHub takes as one step's summary.
const summaryLimit = 1 << 20

func planMarker(fleet string) string { return forge.Marker("plan", fleet) }

// Post puts the preview in the CI job's summary and, if f is not nil and has a
// request's Number, in that request's one comment and in its commit status.
// A token that may not write, as on a fork, is logged and is no error.
func (p Preview) Post(ctx context.Context, f *forge.Forge, getenv func(string) string, log *slog.Logger) error {
	e := p.effect()
	d := p.document(e)
	err := appendSummary(getenv("GITHUB_STEP_SUMMARY"), d)
	if f == nil || f.Number == 0 {
		return err
	}
	unlessDenied := func(what string, err error) error {
		if errors.Is(err, forge.ErrDenied) {
			log.Warn("the token may not "+what+", so the plan is only in this job's output", "error", err)
			return nil
		}
		return err
	}
	err = errors.Join(err, unlessDenied("comment", p.comment(ctx, f, e, d)))
	if head := cmp.Or(p.Head, f.Head); head != "" {
		v := p.verdict(e)
		status := forge.Status{Name: "unmoor/" + p.fleet(), Failed: v.Failed, Description: v.Text}
		err = errors.Join(err, unlessDenied("set a commit status", f.SetStatus(ctx, head, status)))
	}
	return err
}

func (p Preview) comment(ctx context.Context, f *forge.Forge, e effect, d document) error {
	thread, err := f.Thread(ctx, f.Number)
	if err != nil {
		return err
	}
	return put(ctx, f, thread, planMarker(p.fleet()), hide(reviewedOf(e.own, f.Limit()/3)), d)
}

// put posts a document below its hidden lines, cut to what the forge takes.
func put(ctx context.Context, f *forge.Forge, thread *forge.Thread, marker, hidden string, d document) error {
	hidden += "\n"
	return thread.Put(ctx, marker, hidden+d.render(f.Limit()-len(marker+"\n")-len(hidden)))
}

func appendSummary(path string, d document) error {
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		_, err = file.WriteString(d.render(summaryLimit))
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fmt.Errorf("write the job summary: %w", err)
	}
	return nil
}
