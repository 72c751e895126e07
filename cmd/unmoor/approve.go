package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

func (a *app) approveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "approve TOKEN...",
		Short: "Add tokens to approve in unmoor.yaml",
		Long: `Add tokens to approve in this checkout's unmoor.yaml, changing no other byte, and say what each one does.
They count once they are on the watched branch.`,
		Example: "  unmoor approve protected-0d39de73db56",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, tokens []string) error {
			for _, token := range tokens {
				if !reports.IsToken(token) {
					return usagef("%q is not a token: copy all of one, such as protected-0d39de73db56, from the plan or the comment", token)
				}
			}
			home, err := a.fleetHome()
			if err != nil {
				return err
			}
			change, fleet, err := home.Approve(tokens)
			if err != nil {
				return err
			}
			ledger := a.peekAtLedger(cmd.Context(), fleet)
			for _, token := range tokens {
				change.Notes = append(change.Notes, reports.ExplainToken(token, ledger)...)
			}
			note := "Commit the file. A token counts once it is on the watched branch."
			if change.Action == reports.Kept {
				note = "The file has every one of them already."
			}
			return reports.WriteChanges(a.stdout, reports.Changes{Files: []reports.FileChange{change}, Notes: []string{note}}, a.format, wantsColor(a.stdout))
		},
	}
}

// peekAtLedger returns nil if the ledger cannot be had soon, since approving works offline.
func (a *app) peekAtLedger(ctx context.Context, fleet spec.Fleet) *record.Ledger {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	w, err := a.open(ctx)
	if err != nil {
		return nil
	}
	defer w.close()
	journal, err := w.openJournal(fleet)
	if err != nil {
		return nil
	}
	ledger, _ := journal.Load(ctx)
	return ledger
}
