package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/reconcile"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/metrics"
)

func (a *app) serveCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Make a pass on every tick of the fleet's schedule",
		Example: "  unmoor serve --listen 127.0.0.1:8080 --log-format json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), listen) },
	}
	a.declareApply(cmd.Flags())
	cmd.Flags().StringVar(&listen, "listen", "", "serve /healthz, /readyz and /metrics at this address")
	return cmd
}

func (a *app) serve(ctx context.Context, listen string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	monitor := metrics.New()
	a.clients.OpenStack.Observe, a.clients.Hub.Observe = monitor.Request, monitor.Request
	if listen != "" {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", listen)
		if err != nil {
			return err
		}
		server := &http.Server{Handler: monitor.Handler(), ReadHeaderTimeout: 10 * time.Second}
		defer server.Close()
		go func() { _ = server.Serve(listener) }()
		a.log.Info("listening", "address", listener.Addr().String())
	}
	first := true
	reconcile.Serve(ctx, a.log, func(ctx context.Context) (*reconcile.Result, error) {
		began := time.Now()
		result, err := a.apply(ctx)
		// Flags do not mend themselves; the repository may.
		if first && errors.As(err, new(usageError)) {
			stop(err)
		}
		first = false
		if result != nil {
			monitor.Pass(result.Report, began, err == nil)
			a.logPass(result.Report, time.Since(began))
		}
		return result, err
	})
	if cause := context.Cause(ctx); errors.As(cause, new(usageError)) {
		return cause
	}
	return nil
}

func (a *app) logPass(report *record.Report, took time.Duration) {
	for _, problem := range report.Problems {
		a.log.Error(problem)
	}
	for _, removal := range report.Removals() {
		attributes := []any{"subject", removal.Subject(), "state", removal.State}
		for _, hold := range removal.Holds {
			attributes = append(attributes, string(hold.Kind), hold.Token)
		}
		a.log.Info(removal.Summary, attributes...)
	}
	a.log.Info("the pass is over", "commit", report.Commit.Hash, "clusters", len(report.Clusters), "findings", len(report.Findings), "took", took.Round(time.Millisecond))
}
