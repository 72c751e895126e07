package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
)

func (a *app) explainCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "explain CLUSTER|ID|NAME|ADDRESS",
		Short: "Show what removing a cluster would do, or whose a resource is",
		Long: `Given a declared cluster, show what removing it would delete and keep.
Given a resource's exact ID, name or address, show whose it is and why, what needs it,
or when and by which commit it was deleted. It writes nothing.`,
		Example:           "  unmoor explain prod.example\n  unmoor explain 203.0.113.17",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeClusters,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args[0] == "" {
				return usagef("name a cluster, or a resource by its ID, name or address")
			}
			w, err := a.open(cmd.Context())
			if err != nil {
				return err
			}
			defer w.close()
			x, err := w.pass().Explain(cmd.Context(), args[0], func(ctx context.Context, text string) ([]record.Removal, error) {
				return w.journal.Find(ctx, text)
			})
			if err != nil {
				return err
			}
			switch err := reports.WriteExplanation(a.stdout, x, a.format, wantsColor(a.stdout)); {
			case err != nil:
				return err
			case len(x.Problems) > 0:
				return exitCode(exitFailed)
			case x.Empty():
				return fmt.Errorf("nothing on the watched branch, in its clouds and hubs or on record is called %q: give a whole name, ID or address", args[0])
			}
			return nil
		},
	}
}
