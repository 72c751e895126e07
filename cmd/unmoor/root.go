package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// app is what all commands share.
type app struct {
	stdout, stderr io.Writer
	settings

	// running is set once the command line has been accepted.
	running bool
	format  reports.Format
	log     *slog.Logger
	// live draws progress when standard error is a terminal, and is otherwise nil.
	live *reports.Progress
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "unmoor",
		Short: "Remove a cluster's YAML from Git, and the cluster is gone",
		Long: `unmoor compares Git with OpenStack and the hub, deletes what removed clusters
left there, and writes a report back to Git.

Each flag can also be given as a variable: --reports-repo is UNMOOR_REPORTS_REPO.
UNMOOR_TOKEN serves the forge, and Git over HTTP.

Exit codes: 0 nothing is wrong; 1 something failed or is unfinished;
2 bad usage or invalid files; 3 something is held or blocked.`,
		Example:           "  unmoor demo\n  unmoor plan\n  unmoor apply",
		Version:           buildVersion(),
		SilenceUsage:      true,
		SilenceErrors:     true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return a.start(cmd) },
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	a.declare(root.PersistentFlags())
	root.AddCommand(a.demoCommand(), a.planCommand(), a.applyCommand(), a.serveCommand(), a.validateCommand(), a.siteCommand(), a.schemaCommand(), a.versionCommand())
	root.AddCommand(a.initCommand(), a.importCommand(), a.doctorCommand(), a.explainCommand(), a.approveCommand())
	a.addCompletion(root)
	return root
}

func variableFor(flag string) string {
	return "UNMOOR_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// start fills unset flags from the environment, and sets up the output.
func (a *app) start(cmd *cobra.Command) (err error) {
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		// UNMOOR_VERSION is what a workflow would call the release that it installs.
		if value := os.Getenv(variableFor(f.Name)); value != "" && !f.Changed && err == nil && f.Name != "version" {
			if err = cmd.Flags().Set(f.Name, value); err != nil {
				err = fmt.Errorf("%s: %w", variableFor(f.Name), err)
			}
		}
	})
	if err != nil {
		return err
	}
	for _, guess := range []string{"UNMOOR_DRY_RUN", "UNMOOR_DRYRUN", "UNMOOR_SUSPEND"} {
		if on, err := strconv.ParseBool(cmp.Or(os.Getenv(guess), "false")); (on || err != nil) && (cmd.Name() == "apply" || cmd.Name() == "serve") {
			return fmt.Errorf("%s is no setting, and would not stop any deletion: run plan, or set suspend in %s", guess, spec.FleetFile)
		}
	}
	// An unset variable in a script must not widen the pass.
	if cmd.Flags().Changed("cluster") && a.cluster == "" {
		return errors.New("--cluster is empty: name a cluster, or leave the flag out for the whole fleet")
	}
	if _, set := os.LookupEnv(variableFor("allowed-signers")); a.allowedSigners == "" && (set || cmd.Flags().Changed("allowed-signers")) {
		return errors.New("--allowed-signers or its variable is empty: name the file of keys, or leave both out to require no signatures")
	}
	if err := a.checkPaths(); err != nil {
		return err
	}
	if a.format, err = reports.ParseFormat(a.output); err != nil {
		return err
	}
	logs := a.stderr
	if isTerminal(a.stderr) && a.logFormat == "text" {
		a.live = reports.NewProgress(a.stderr, wantsColor(a.stderr))
		logs = a.live
	}
	switch a.logFormat {
	case "text":
		a.log = slog.New(slog.NewTextHandler(logs, nil))
	case "json":
		a.log = slog.New(slog.NewJSONHandler(logs, nil))
	default:
		return fmt.Errorf("--log-format is text or json, not %q", a.logFormat)
	}
	slog.SetDefault(a.log)
	a.running = true
	return nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

func wantsColor(w io.Writer) bool { return isTerminal(w) && os.Getenv("NO_COLOR") == "" }

func (a *app) progress(e record.Event) {
	if a.live != nil {
		a.live.Event(e)
		return
	}
	a.log.Info(e.Message, "subject", e.Subject, "done", e.Done, "total", e.Total)
}

func (a *app) write(report *record.Report) error {
	if a.live != nil {
		a.live.Stop()
	}
	return reports.Write(a.stdout, report, a.format, wantsColor(a.stdout))
}
