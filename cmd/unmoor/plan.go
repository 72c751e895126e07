package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/review"
	"unmoor.dev/unmoor/spec"
)

func (a *app) planCommand() *cobra.Command {
	var (
		head       string
		request    int
		holdsCount bool
	)
	cmd := &cobra.Command{
		Use:   "plan",
		Short: "Show what apply would do",
		Long:  "Show what apply would do. It writes nothing to the cloud, the hub or Git.",
		Example: `  unmoor plan
  unmoor plan --head my-branch
  unmoor plan --head refs/pull/7/head --pr 7`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			defer w.close()
			if head != "" || request != 0 {
				return w.preview(cmd.Context(), head, request, holdsCount)
			}
			result, err := w.pass().Plan(cmd.Context())
			if err != nil {
				return err
			}
			return cmp.Or(a.write(result.Report), exitFor(result.Report, holdsCount))
		},
	}
	a.declareScope(cmd.Flags())
	cmd.Flags().StringVar(&head, "head", "", "preview the merge of this branch, ref or commit")
	cmd.Flags().IntVar(&request, "pr", 0, "comment on this pull request (default with --head: the one that CI's variables name)")
	cmd.Flags().BoolVar(&holdsCount, "exit-code", false, "exit with 3 when something is held or blocked")
	return cmd
}

// preview plans the branch as it is and as it would be after a merge, and tells the request.
func (w *workspace) preview(ctx context.Context, head string, request int, holdsCount bool) error {
	f, err := w.detectForge(request)
	if err != nil {
		return err
	}
	if request < 0 || request > 0 && f == nil {
		return usagef("--pr needs a request's number and a forge: give --forge, and --forge-url if it is not at the repository's host")
	}
	if head == "" {
		head = f.HeadRef()
	}
	var p review.Preview
	// Asked before planning, so that a push in the meantime does not get a verdict on its parent.
	if f != nil && f.Number != 0 && f.Head == "" {
		if snapshot, err := w.watched.Fetch(ctx, f.HeadRef()); err == nil {
			p.Head = snapshot.Hash()
		} else {
			w.log.Warn("the request's last commit is not known, so it gets no status", "error", err)
		}
	}
	p.BaseHistory, p.MergedHistory, err = w.source.Preview(ctx, head)
	if errors.As(err, new(spec.Errors)) {
		p.Invalid = err
		if p.BaseHistory == nil {
			p.BaseHistory, _ = w.source.History(ctx) // only for the fleet's name
		}
	} else if err != nil {
		return err
	} else if p.Base, p.Merged, err = w.pass().Preview(ctx, p.BaseHistory, p.MergedHistory); err != nil {
		return err
	}
	if p.Invalid == nil {
		if err := w.writePreview(p); err != nil {
			return err
		}
	}
	if err := p.Post(ctx, f, os.Getenv, w.log); err != nil {
		return cmp.Or(p.Invalid, fmt.Errorf("the plan could not be posted: %w", err))
	}
	if p.Invalid != nil {
		return p.Invalid
	}
	return exitFor(p.Merged, holdsCount)
}

func (w *workspace) writePreview(p review.Preview) error {
	if w.format == reports.Markdown {
		_, err := fmt.Fprint(w.stdout, p.Markdown())
		return err
	}
	err := w.write(p.Merged)
	for _, difference := range p.MergedHistory.Landings {
		if w.format == reports.JSON {
			w.log.Warn(difference.String())
		} else {
			fmt.Fprintf(w.stdout, "\n%s\n", difference)
		}
	}
	return err
}
