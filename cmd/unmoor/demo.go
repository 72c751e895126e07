package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"unmoor.dev/unmoor/internal/demo"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/review"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Remove a cluster from a simulated cloud and hub",
		Long: `Run the whole job against a cloud and a hub that are simulated inside this program.
It needs no credentials, network or other program, and ignores the environment's settings.
The repository and the reports stay in DIR, which must be empty (default: a new temporary folder).`,
		Example: "  unmoor demo",
		Args:    cobra.MaximumNArgs(1),
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().NFlag() > 0 {
				return errors.New("the demo takes no flags")
			}
			keepOnlyVariables("TERM", "NO_COLOR", "TMPDIR")
			return a.start(cmd)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := demoFolder(args)
			if err != nil {
				return err
			}
			return a.demo(cmd.Context(), dir)
		},
	}
}

// keepOnlyVariables hides the rest from the libraries too, which read variables of their own.
func keepOnlyVariables(names ...string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !slices.Contains(names, name) {
			_ = os.Unsetenv(name) // It cannot fail for a variable that is set.
		}
	}
}

func demoFolder(args []string) (string, error) {
	if len(args) == 0 {
		return os.MkdirTemp("", "unmoor-demo-")
	}
	if entries, _ := os.ReadDir(args[0]); len(entries) > 0 {
		return "", usagef("%s is not empty: name a new folder for the demo, or none", args[0])
	}
	if err := os.MkdirAll(args[0], 0o755); err != nil {
		return "", err
	}
	return filepath.Abs(args[0])
}

func (a *app) demo(ctx context.Context, dir string) error {
	scratch, err := os.MkdirTemp(dir, "scratch")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	world, err := demo.NewWorld(ctx, scratch)
	if err != nil {
		return err
	}
	defer world.Close()
	a.repo, a.branch, a.cacheDir, a.clients = filepath.Join(dir, "fleet"), demo.MainBranch, scratch, world.Clients
	repository, err := demo.NewRepository(a.repo, world.Clusters)
	if err != nil {
		return err
	}
	w, err := a.open(ctx)
	if err != nil {
		return err
	}
	defer w.close()

	a.narrate("1. A simulated OpenStack and hub have three clusters: analytics, and %s and %s, whose kops manifests are in Git.", demo.Doomed, demo.Lookalike)
	if _, err := w.pass().Apply(ctx); err != nil {
		return err
	}
	a.narrate("2. A pull request deletes %s. unmoor plan --head %s shows, in brief:", demo.Manifest(demo.Doomed), demo.RequestBranch)
	if err := repository.Propose(demo.Doomed); err != nil {
		return err
	}
	comment, site := filepath.Join(dir, "comment.md"), filepath.Join(dir, "site")
	if err := w.demoPreview(ctx, comment); err != nil {
		return err
	}
	a.narrate("\n4. The request is merged, and unmoor apply runs:\n")
	if err := repository.Merge(); err != nil {
		return err
	}
	pass := w.pass()
	if a.live == nil {
		steps := log.New(a.stderr, "  ", 0)
		pass.Progress = func(e record.Event) { steps.Printf("%2d/%d  %s", e.Done, e.Total, e.Message) }
	}
	result, err := pass.Apply(ctx)
	if err != nil {
		return err
	}
	if a.live != nil {
		a.live.Stop()
	}
	fmt.Fprint(a.stdout, "\n", reports.Totals(result.Report))
	if err := cmp.Or(world.Verify(ctx), exitFor(result.Report, true), w.journal.Export(ctx, site)); err != nil {
		return err
	}
	fmt.Fprintf(a.stdout, "A separate listing confirms it: %s has gone but for its data volume, and nothing else has changed.\n", demo.Doomed)
	a.narrate("\n5. The report is in Git, and is a static site too:\n")
	_, err = fmt.Fprintf(a.stdout, "  Site     %s\n  Comment  %s\n  Report   git -C %s show %s:%s\n", filepath.Join(site, "index.html"), comment,
		a.repo, result.History.Fleet.Spec.Reports.Branch, w.journal.PagePath(result.Report.Removals()[0].ID))
	return err
}

// demoPreview shows the plan and the top of the comment, and saves the whole comment.
func (w *workspace) demoPreview(ctx context.Context, commentFile string) error {
	var p review.Preview
	var err error
	if p.BaseHistory, p.MergedHistory, err = w.source.Preview(ctx, demo.RequestBranch); err != nil {
		return err
	}
	if p.Base, p.Merged, err = w.pass().Preview(ctx, p.BaseHistory, p.MergedHistory); err != nil {
		return err
	}
	if err := reports.WriteBrief(w.stdout, p.Merged, wantsColor(w.stdout)); err != nil {
		return err
	}
	w.narrate("\n3. With --pr, the request gets a comment, which begins:\n")
	comment := []byte(p.Markdown())
	unfolded, _, _ := bytes.Cut(comment, []byte("<details"))
	for line := range bytes.Lines(bytes.TrimSpace(unfolded)) {
		fmt.Fprintln(w.stdout, strings.TrimSpace("│ "+string(line)))
	}
	return os.WriteFile(commentFile, comment, 0o644)
}

func (a *app) narrate(format string, args ...any) {
	fmt.Fprintln(a.stdout, reports.Bold(fmt.Sprintf(format, args...), wantsColor(a.stdout)))
}
