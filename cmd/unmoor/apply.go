package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/reports/metrics"
	"unmoor.dev/unmoor/reports/review"
	"unmoor.dev/unmoor/spec"
)

func (a *app) applyCommand() *cobra.Command {
	var metricsFile string
	cmd := &cobra.Command{
		Use:     "apply",
		Short:   "Make one pass: delete what is due, and push the report",
		Example: "  unmoor apply\n  unmoor apply --cluster prod.example",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			result, err := a.applyMeasured(cmd.Context(), metricsFile)
			if result == nil {
				return err
			}
			return cmp.Or(a.write(result.Report), err, exitFor(result.Report, true))
		},
	}
	a.declareApply(cmd.Flags())
	cmd.Flags().StringVar(&metricsFile, "metrics-file", "", "write the pass's metrics to this file, in Prometheus's text format")
	return cmd
}

// applyMeasured is apply, and writes the metrics to a file if one is named, also after a pass that failed.
func (a *app) applyMeasured(ctx context.Context, file string) (*reconcile.Result, error) {
	if file == "" {
		return a.apply(ctx)
	}
	monitor, began := metrics.New(), time.Now()
	if err := monitor.ReadFile(file); err != nil {
		return nil, usagef("--metrics-file: %w", err)
	}
	a.clients.OpenStack.Observe, a.clients.Hub.Observe = monitor.Request, monitor.Request
	result, err := a.apply(ctx)
	if result != nil {
		monitor.Pass(result.Report, began, err == nil)
	}
	if failure := monitor.WriteFile(file); failure != nil {
		err = errors.Join(err, fmt.Errorf("write the metrics: %w", failure))
	}
	return result, err
}

// apply makes one pass, and then tells the webhook and the forge. Neither ever fails a pass.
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
	receiver, err := webhookReceiver()
	if err != nil {
		return nil, err
	}
	result, err := w.pass().Apply(ctx)
	if result == nil || result.Elsewhere || ctx.Err() != nil {
		return result, err
	}
	w.bookmark(ctx, result)
	if receiver != nil {
		w.sendMessages(ctx, receiver, f, result.History.Fleet)
	}
	if err != nil || f == nil || !f.HasToken() {
		return result, err
	}
	if err := w.postOutcomes(ctx, f, result); err != nil {
		a.log.Warn("outcomes were not posted; a later pass tries again", "error", err)
	}
	if a.propose {
		w.submitProposal(ctx, f, result)
		w.proposeExpired(ctx, f, result)
	}
	return result, nil
}

func (w *workspace) submitProposal(ctx context.Context, f *forge.Forge, result *reconcile.Result) {
	proposal := review.Proposal{Forge: f, Repo: w.watched, Branch: w.source.Branch(), Path: path.Join(w.dir, spec.FleetFile), InUse: result.TokensInUse()}
	if request, err := proposal.Submit(ctx, result.Report); err != nil {
		w.log.Warn("the leftovers were not proposed; a later pass tries again", "error", err)
	} else if request.Number != 0 {
		w.log.Info("the leftovers are proposed for deletion", "request", request.URL)
	}
}
