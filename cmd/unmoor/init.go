package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/scaffold"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/spec"
)

func (a *app) initCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Start a fleet in this checkout",
		Long: `Write unmoor.yaml and the workflow for the forge, at the top of this checkout or in --dir.
Where there is no YAML yet, also write the folder for clusters and a schema for editors.
The fleet starts suspended. No file is overwritten.`,
		Example: "  unmoor init\n  unmoor init --forge gitea --dir fleets/east",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			home, err := a.home()
			if err != nil {
				return err
			}
			start := scaffold.Start{
				Name:   cmp.Or(name, spec.NameFrom(filepath.Base(home.Folder()), "fleet")),
				Branch: cmp.Or(a.branch, git.GuessDefaultBranch(home.Top)),
			}
			if !spec.ValidName(start.Name) {
				return usagef("--name %q is not a name: try %s", name, spec.NameFrom(name, "east"))
			}
			origin, noOrigin := git.Origin(home.Top)
			kind, err := forge.KindOf(a.forge, cmp.Or(a.repo, origin))
			if err != nil {
				return usageError{err}
			}
			start.Forge = string(kind)
			changes, err := home.Init(start)
			if err != nil {
				return err
			}
			if noOrigin != nil && a.repo == "" {
				changes.Notes = append(changes.Notes, "Passes read the fleet from Git, so commit these files and push them to a remote called origin.")
			}
			return reports.WriteChanges(a.stdout, changes, a.format, wantsColor(a.stdout))
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "name of the fleet (default: that of its folder)")
	return cmd
}

// fleetHome is home, for a command that needs the fleet to be there.
func (a *app) fleetHome() (scaffold.Home, error) {
	home, err := a.home()
	if err != nil {
		return home, err
	}
	if _, err := os.Lstat(filepath.Join(home.Folder(), spec.FleetFile)); errors.Is(err, fs.ErrNotExist) {
		return home, usagef("there is no %s in %s: run unmoor init first, or name the fleet's folder with --dir", spec.FleetFile, home.Folder())
	}
	return home, nil
}

// home is --dir in the current checkout or, outside one, in the current folder.
func (a *app) home() (scaffold.Home, error) {
	if err := a.cleanDir(); err != nil {
		return scaffold.Home{}, err
	}
	top, err := git.Top(".")
	if err != nil {
		top, err = os.Getwd()
	}
	return scaffold.Home{Top: top, Dir: a.dir}, err
}
