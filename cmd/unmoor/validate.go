package main

import (
	"cmp"
	"errors"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/internal/scaffold"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "validate [DIR]",
		Short:   "Check a fleet's files, offline",
		Example: "  unmoor validate\n  unmoor validate fleets/east",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			folder, err := gitrepo.ValidateDir(cmp.Or(append(args, a.dir, ".")...))
			printMistakes(a.stderr, folder.Warnings, "warning: ")
			mistakes, invalid := errors.AsType[spec.Errors](err)
			if err != nil && !invalid {
				return usageError{err}
			}
			result := reports.Validation{Fleet: folder.Fleet.Metadata.Name, Declared: len(folder.Declared), Errors: mistakes, Warnings: folder.Warnings}
			for _, d := range folder.Declared {
				result.Clusters = append(result.Clusters, reports.DeclaredCluster{Name: d.Name(), Path: d.Path, Source: d.Source, Declaration: d.Cluster})
			}
			if err == nil && len(folder.Declared) == 0 {
				result.Hints, err = scaffold.Hints(folder.Files)
			}
			return cmp.Or(err, reports.WriteValidation(a.stdout, result, a.format))
		},
	}
}
