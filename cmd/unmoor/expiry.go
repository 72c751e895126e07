package main

import (
	"context"

	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/reports/review"
)

func (w *workspace) proposeExpired(ctx context.Context, f *forge.Forge, result *reconcile.Result) {
	expiries := review.Expiries{Forge: f, Repo: w.watched, Plan: func(ctx context.Context, branch string) (p review.Preview, err error) {
		p.BaseHistory, p.MergedHistory, err = w.source.Preview(ctx, branch)
		if err == nil {
			p.Base, p.Merged, err = w.pass().Preview(ctx, p.BaseHistory, p.MergedHistory)
		}
		return p, err
	}}
	opened, err := expiries.Submit(ctx, result.History, result.Report.Time)
	for _, request := range opened {
		w.log.Info("an expired cluster is proposed for removal", "request", request.URL)
	}
	if err != nil {
		w.log.Warn("not every expired cluster was proposed for removal; a later pass tries again", "error", err)
	}
}
