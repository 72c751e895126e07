package main

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/reports/lease"
	"unmoor.dev/unmoor/reports/review"
	"unmoor.dev/unmoor/reports/site"
	"unmoor.dev/unmoor/reports/webhook"
	"unmoor.dev/unmoor/spec"
)

// webhookAddress is a secret, so it has no flag and no field in the fleet's files.
func webhookAddress() string { return strings.TrimSpace(os.Getenv("UNMOOR_WEBHOOK")) }

// webhookReceiver returns nil where there is none.
func webhookReceiver() (*webhook.Receiver, error) {
	if webhookAddress() == "" {
		return nil, nil
	}
	receiver, err := webhook.NewReceiver(webhookAddress())
	if err != nil {
		return nil, usagef("UNMOOR_WEBHOOK: %w", err)
	}
	return receiver, nil
}

// link returns the address of a page on the published site, or else on the forge, or "".
func (w *workspace) link(f *forge.Forge, fleet spec.Fleet, page site.Page) string {
	switch settings := fleet.Spec.Reports; {
	case settings.URL != "":
		return reports.WebAddress(strings.TrimSuffix(settings.URL, "/") + "/" + path.Join(w.journal.Home(), page.HTML()))
	case f != nil && w.reports == w.watched:
		return reports.WebAddress(f.FileURL(settings.Branch, path.Join(w.journal.Home(), page.Markdown())))
	}
	return ""
}

func (w *workspace) sendMessages(ctx context.Context, receiver *webhook.Receiver, f *forge.Forge, fleet spec.Fleet) {
	delivery := webhook.Delivery{
		Receiver: receiver, Journal: w.journal, Leases: lease.New(w.reports), Identity: path.Join(w.dir, fleet.Metadata.Name),
		Link: func(page site.Page) string { return w.link(f, fleet, page) },
	}
	if err := delivery.Run(ctx); err != nil {
		w.log.Warn("not every message reached the webhook; a later pass sends the rest", "error", err)
	}
}

func (w *workspace) postOutcomes(ctx context.Context, f *forge.Forge, result *reconcile.Result) error {
	fleet := result.History.Fleet
	outcomes := review.Outcomes{
		Forge: f, Fleet: fleet.Metadata.Name, Load: w.journal.Removal,
		Link: func(id string) string { return w.link(f, fleet, site.RemovalPage(id)) },
	}
	changed, err := outcomes.Post(ctx, slices.Collect(maps.Values(result.Removals)))
	if len(changed) == 0 {
		return err
	}
	result.Report.NoteRequests(changed)
	return cmp.Or(err, w.journal.Save(ctx, record.Update{
		Time: time.Now().UTC(), Fleet: fleet, Commit: result.History.Tip, Summary: "Link removals to their requests", Removals: changed,
	}))
}
