package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/internal/connect"
	"unmoor.dev/unmoor/inventory/gitrepo"
	cloudconfig "unmoor.dev/unmoor/inventory/openstack/clouds"
	"unmoor.dev/unmoor/reconcile/adopt"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

func (a *app) importCommand() *cobra.Command {
	var clouds, hubs []string
	var region string
	var state stateImport
	cmd := &cobra.Command{
		Use:   "import",
		Short: "Declare the clusters that run in a cloud or on a hub",
		Long: `Find the live clusters of every provisioner, pair each with its hub objects where that is certain,
and declare those that this checkout does not, with onRemove: hold: by a source in unmoor.yaml
where the checkout's own files explain them, and otherwise by a file for each.
With neither --cloud nor --context, it searches the cloud of OS_CLOUD, or of an openrc.
It only reads the cloud and the hub, and commits nothing.

With --state, declare one cluster by the IDs in the output of "tofu show -json", and contact nothing.`,
		Example: "  unmoor import --cloud production\n  unmoor import --cloud production --cloud staging --context hub\n" +
			"  tofu show -json | unmoor import --cloud production --state - --name prod",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if name := cloudconfig.FromEnvironment().Default(); name != "" && len(clouds) == 0 && len(hubs) == 0 {
				clouds = []string{name}
			}
			if len(clouds) == 0 && (len(hubs) == 0 || region != "") {
				return usagef("say where to look: --cloud with an entry of clouds.yaml, --context with a hub's kubeconfig context, or both")
			}
			if state.path == "" && state.name != "" || state.path != "" && (len(clouds) != 1 || len(hubs) > 0) {
				return usagef("a state is one cluster in one cloud: give --state with one --cloud, --name if need be, and no --context")
			}
			state.stdin = cmd.InOrStdin()
			var addresses []record.Address
			for _, name := range clouds {
				addresses = append(addresses, record.Address{Type: record.CloudSystem, Name: name, Region: region})
			}
			for _, name := range hubs {
				addresses = append(addresses, record.Address{Type: record.HubSystem, Name: name})
			}
			return a.importFrom(cmd.Context(), addresses, state)
		},
	}
	cmd.Flags().StringArrayVar(&clouds, "cloud", nil, "entry of clouds.yaml to search; may be repeated")
	cmd.Flags().StringVar(&region, "region", "", "region of those clouds (default: each entry's own)")
	cmd.Flags().StringArrayVar(&hubs, "context", nil, "kubeconfig context of a hub to search; may be repeated")
	cmd.Flags().StringVar(&state.path, "state", "", `file with the output of "tofu show -json", or - for standard input`)
	cmd.Flags().StringVar(&state.name, "name", "", "name of the state's cluster, new or declared (default: the file's)")
	return cmd
}

func (a *app) importFrom(ctx context.Context, addresses []record.Address, state stateImport) error {
	home, err := a.fleetHome()
	if err != nil {
		return err
	}
	folder, err := gitrepo.ValidateDir(home.Folder())
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, folder.Fleet.Spec.Timeout.Duration)
	defer cancel()
	changes, err := home.Import(folder, func(declared []spec.Declaration) (*adopt.Discovery, error) {
		if state.path != "" {
			return state.discover(addresses[0], declared)
		}
		return adopt.Discover(ctx, connect.New(a.clients), addresses, declared)
	})
	if err != nil && len(changes.Files) == 0 {
		return err
	}
	return cmp.Or(reports.WriteChanges(a.stdout, changes, a.format, wantsColor(a.stdout)), err)
}
