package main

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/reports/review"
	"unmoor.dev/unmoor/spec"
)

func (a *app) applyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "apply",
		Short:   "Make one pass: delete what is due, and push the report",
		Example: "  unmoor apply\n  unmoor apply --cluster prod.example",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.apply(cmd.Context())
			if result == nil {
				return err
			}
			return cmp.Or(a.write(result.Report), err, exitFor(result.Report, true))
		},
	}
	a.declareApply(cmd.Flags())
	return cmd
}

// apply makes one pass, and then tells the forge. The forge never fails a pass.
func (a *app) apply(ctx context.Context) (*reconcile.Result, error) {
	w, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	defer w.close()
	f, err := w.detectForge(0)
	switch {
	case err != nil:
		return nil, err
	case a.propose && f == nil:
		return nil, usagef("--propose needs a forge: give --forge, and --forge-url if it is not at the repository's host")
	case a.propose && !f.HasToken():
		return nil, usagef("--propose needs a token that may open pull requests: set UNMOOR_TOKEN")
	case a.propose && (a.shard.Count > 1 || a.cluster != ""):
		return nil, usagef("--propose needs the findings of the whole fleet, so it does not go with --shard or --cluster")
	}
	result, err := w.pass().Apply(ctx)
	if err != nil || f == nil || !f.HasToken() || ctx.Err() != nil {
		return result, err
	}
	if err := w.postOutcomes(ctx, f, result); err != nil {
		a.log.Warn("outcomes were not posted; a later pass tries again", "error", err)
	}
	if a.propose {
		w.submitProposal(ctx, f, result)
	}
	return result, nil
}

func (w *workspace) postOutcomes(ctx context.Context, f *forge.Forge, result *reconcile.Result) error {
	fleet := result.History.Fleet
	outcomes := review.Outcomes{Forge: f, Fleet: fleet.Metadata.Name, Load: w.journal.Removal, Link: func(id string) string {
		switch {
		case fleet.Spec.Reports.URL != "":
			return strings.TrimSuffix(fleet.Spec.Reports.URL, "/") + "/" + w.journal.SitePath(id)
		case w.reports == w.watched:
			return f.FileURL(fleet.Spec.Reports.Branch, w.journal.PagePath(id))
		}
		return ""
	}}
	changed, err := outcomes.Post(ctx, slices.Collect(maps.Values(result.Removals)))
	if len(changed) == 0 {
		return err
	}
	return cmp.Or(err, w.journal.Save(ctx, record.Update{
		Time: time.Now().UTC(), Fleet: fleet, Commit: result.History.Tip, Summary: "Link removals to their requests", Removals: changed,
	}))
}

func (w *workspace) submitProposal(ctx context.Context, f *forge.Forge, result *reconcile.Result) {
	proposal := review.Proposal{Forge: f, Repo: w.watched, Branch: w.source.Branch(), Path: path.Join(w.dir, spec.FleetFile), InUse: result.TokensInUse()}
	if request, err := proposal.Submit(ctx, result.Report); err != nil {
		w.log.Warn("the leftovers were not proposed; a later pass tries again", "error", err)
	} else if request.Number != 0 {
		w.log.Info("the leftovers are proposed for deletion", "request", request.URL)
	}
}
