// Package doctor checks all that a pass depends on, and changes nothing.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/gitrepo"
	"unmoor.dev/unmoor/inventory/hub"
	"unmoor.dev/unmoor/inventory/openstack"
	"unmoor.dev/unmoor/reconcile/adopt"
	"unmoor.dev/unmoor/reconcile/execute"
	"unmoor.dev/unmoor/reconcile/live"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/spec"
)

// Doctor has what a pass would have.
type Doctor struct {
	Source           *gitrepo.Source
	Watched, Reports *git.Repo
	Journal          func(spec.Fleet) (execute.Journal, error)
	Connector        live.Connector
	// Forge is nil where there is none.
	Forge    *forge.Forge
	HasToken bool
	// Folder is where the fleet's files may be on disk, for when the branch cannot be read.
	Folder string

	checkup reports.Checkup
}

func (d *Doctor) note(grade reports.Grade, subject, format string, args ...any) {
	d.checkup.Checks = append(d.checkup.Checks, reports.Check{Subject: subject, Grade: grade, Message: fmt.Sprintf(format, args...)})
}

// Examine makes every check that the failure of another does not rule out.
func (d *Doctor) Examine(ctx context.Context) reports.Checkup {
	fleet, declared, found := d.readFleet(ctx)
	d.checkReports(ctx, fleet, found)
	d.checkForge(ctx)
	if !found {
		return d.checkup
	}
	ctx, cancel := context.WithTimeout(ctx, fleet.Spec.Timeout.Duration)
	defer cancel()
	x := adopt.Examine(ctx, d.Connector, declared)
	for _, system := range x.Systems {
		d.checkSystem(ctx, system)
	}
	for _, m := range x.Mismatches {
		d.note(reports.Failure, "cluster "+m.Declaration.Name(), "%s: %s", m.Declaration.Path, m.Reason)
	}
	if len(declared) == 0 {
		d.note(reports.Warning, "clusters", "None is declared, so no cloud or hub was checked. Run unmoor import.")
	} else if x.Matched > 0 {
		d.note(reports.Pass, "clusters", "Found live, as declared: %d of %d.", x.Matched, len(declared))
	}
	if fleet.Spec.Suspend {
		d.note(reports.Warning, "fleet", "It is suspended, so passes only report. To let them delete, set suspend: false in %s.", spec.FleetFile)
	}
	return d.checkup
}

func (d *Doctor) readFleet(ctx context.Context) (_ spec.Fleet, _ []spec.Declaration, found bool) {
	const subject = "repository"
	history, err := d.Source.History(ctx)
	if err == nil {
		d.note(reports.Pass, subject, "%s, branch %s at %s: fleet %s, with %s.", d.Watched, d.Source.Branch(),
			reports.ShortHash(history.Tip.Hash), history.Fleet.Metadata.Name, words.Count(len(history.Declared), "cluster"))
		return history.Fleet, history.Declared, true
	}
	for line := range strings.Lines(err.Error()) {
		d.note(reports.Failure, subject, "%s", strings.TrimSpace(line))
	}
	folder, err := gitrepo.ValidateDir(d.Folder)
	if err == nil {
		d.note(reports.Warning, subject, "The checks below use the files in %s instead. A pass reads only what is pushed.", d.Folder)
	}
	return folder.Fleet, folder.Declared, err == nil
}

func (d *Doctor) checkReports(ctx context.Context, fleet spec.Fleet, hasFleet bool) {
	const subject = "reports"
	if err := d.Reports.CanPush(ctx); err != nil {
		d.note(reports.Failure, subject, "%v. apply deletes nothing unless it can push its plan: give it the right to write, or use --reports-repo.", err)
		return
	}
	if hasFleet {
		journal, err := d.Journal(fleet)
		if err == nil {
			_, err = journal.Load(ctx)
		}
		if err != nil {
			d.note(reports.Failure, subject, "%v", err)
			return
		}
	}
	d.note(reports.Pass, subject, "%s takes pushes. The protection of single branches cannot be seen from here.", d.Reports)
}

func (d *Doctor) checkForge(ctx context.Context) {
	const subject = "forge"
	if d.Forge == nil {
		d.note(reports.Warning, subject, "None is known, so pull requests get no comment. Give --forge, unless CI's variables will name it.")
		return
	}
	if !d.HasToken {
		d.note(reports.Warning, subject, "UNMOOR_TOKEN is not set, so no outcome is posted on %s. Set it to a token that may comment.", d.Forge.Kind)
	} else if account, err := d.Forge.Check(ctx); err != nil {
		d.note(reports.Failure, subject, "%v", err)
	} else {
		d.note(reports.Pass, subject, "%s accepts the token for %s. Comments come from %s.", d.Forge.Kind, d.Forge.Repo, account)
	}
}

func (d *Doctor) checkSystem(ctx context.Context, s adopt.Examined) {
	subject := s.Address.String()
	if s.Err != nil {
		d.note(reports.Failure, subject, "%v", s.Err)
		return
	}
	for _, gap := range s.Gaps {
		d.note(reports.Failure, subject, "%s. Nothing that depends on it is deleted until it can be listed.", strings.TrimPrefix(gap, subject+": "))
	}
	var err error
	switch {
	case s.Address.Type == record.HubSystem:
		err = d.checkHub(ctx, s.Address)
	case len(s.Gaps) > 0:
	case s.Address.Type == record.CloudSystem:
		err = d.checkCloud(ctx, s.Address)
	default:
		d.note(reports.Pass, subject, "It can be listed.")
	}
	if err != nil {
		d.note(reports.Failure, subject, "%v", err)
	}
}

func (d *Doctor) checkCloud(ctx context.Context, address record.Address) error {
	system, err := d.Connector.Cloud(ctx, address.Name, address.Region)
	project, ok := system.(*openstack.Project)
	if !ok {
		return err
	}
	var present, absent []string
	for _, service := range project.Services() {
		if service.URL != "" {
			present = append(present, service.Name)
		} else {
			absent = append(absent, service.Name)
		}
	}
	message := "It leads to the project " + project.Describe().String() + ". Listed " + strings.Join(present, ", ") + "."
	if len(absent) > 0 {
		message += " It has no " + strings.Join(absent, ", ") + "."
	}
	d.note(reports.Pass, address.String(), "%s", message)
	return nil
}

func (d *Doctor) checkHub(ctx context.Context, address record.Address) error {
	system, err := d.Connector.Hub(ctx, address.Name)
	h, ok := system.(*hub.Hub)
	if !ok {
		return err
	}
	checkup, err := h.Check(ctx)
	if err != nil {
		return err
	}
	subject := address.String()
	var apis []string
	for _, kind := range []inventory.Kind{inventory.ManagedCluster, inventory.CAPICluster} {
		if api := checkup.APIs[kind]; api != "" {
			apis = append(apis, api)
		}
	}
	if len(apis) == 0 && checkup.Broken == nil {
		return errors.New("it has neither OCM nor Cluster API: check that the context is the hub's")
	}
	if checkup.Broken != nil {
		d.note(reports.Warning, subject, "%v. Until that API answers or is removed, no namespace is deleted.", checkup.Broken)
	}
	lacking := map[hub.Right][]string{} // by purpose
	for _, right := range checkup.Lacking {
		purpose := hub.Right{Purpose: right.Purpose, Optional: right.Optional}
		lacking[purpose] = append(lacking[purpose], right.String())
	}
	for _, purpose := range slices.SortedFunc(maps.Keys(lacking), func(a, b hub.Right) int { return strings.Compare(a.Purpose, b.Purpose) }) {
		grade := reports.Failure
		if purpose.Optional {
			grade = reports.Warning
		}
		d.note(grade, subject, "To %s, grant: %s. examples/kubernetes has the roles.", purpose.Purpose, strings.Join(lacking[purpose], ", "))
	}
	if len(lacking) == 0 && len(apis) > 0 {
		d.note(reports.Pass, subject, "It serves %s, and grants every right that is needed.", strings.Join(apis, " and "))
	}
	return nil
}
