package plan

import (
	"path"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/plan/drift"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// policyCap is how many findings drift.delete may take in one system in one pass.
const policyCap = 10

// permission is what stands in for Git's removal when a finding is deleted.
type permission int

const (
	notPermitted permission = iota
	byToken
	byPolicy
	byExpiry
)

func permissionFor(fleet spec.FleetSpec, f record.Finding, now time.Time) permission {
	oldEnough := now.Sub(f.FirstSeen) >= fleet.Drift.MinAge.Duration
	switch {
	case f.Type.InGit() || slices.Contains(fleet.Drift.Ignore, f.Token):
	case slices.Contains(fleet.Approve, f.Token) && !f.Lapsed:
		return byToken
	case ignoredByName(fleet.Drift, f):
	case f.Outlived:
		return byExpiry
	case f.Proposable && f.Sighted && oldEnough && slices.Contains(fleet.Drift.Delete, spec.LeftoverKind(f.Kind)):
		return byPolicy
	}
	return notPermitted
}

// ignoredByName reports whether drift.ignore may mean a finding: by its name, a pattern, or its ID or token with a slip.
func ignoredByName(settings spec.Drift, f record.Finding) bool {
	return slices.ContainsFunc(settings.Ignore, func(entry string) bool {
		name := strings.ToLower(strings.ReplaceAll(entry, "/", "-")) // Cluster API's NAMESPACE/NAME
		matches, _ := path.Match(name, strings.ToLower(f.Name))
		return matches || entry == f.ID || words.NearlyID(entry, f.ID) || words.NearlyToken(entry, f.Token) || words.HasFold(f.Name, entry) || words.HasFold(f.Name, name)
	})
}

func findingsOf(targets []*Target) []record.Finding {
	var findings []record.Finding
	for _, t := range targets {
		if t.Removal.Kind() == record.OfFinding {
			findings = append(findings, *t.Removal.Finding)
		}
	}
	return findings
}

// dueFindings returns the findings in one system that may go now. The policy leaves what
// something that stays still needs, and takes users before what they use.
func (p *Planner) dueFindings(project record.ProjectRecord) []record.Finding {
	by := map[permission][]record.Finding{}
	for _, f := range project.Findings {
		permitted := permissionFor(p.fleet(), f, p.in.Now)
		by[permitted] = append(by[permitted], f)
	}
	approved, aged := by[byToken], by[byPolicy]
	if s := p.in.Snapshots[project.Address]; len(aged) > 0 && s.Address.Type == record.CloudSystem {
		decisions, kinds := drift.DecideAlone(s, liveLeftovers(s, slices.Concat(approved, aged))), owner.AlwaysListed()
		aged = lists.Where(aged, func(f record.Finding) bool { return decisions.Goes(s.Get(f.Ref)) })
		slices.SortStableFunc(aged, func(a, b record.Finding) int { return slices.Index(kinds, a.Kind) - slices.Index(kinds, b.Kind) })
	}
	return slices.Concat(approved, by[byExpiry], aged[:min(len(aged), policyCap)])
}

// WithCleanups returns the planner's targets with one for each finding that may go now.
// A finding that has a target already gives it this pass's evidence.
func (p *Planner) WithCleanups(projects []record.ProjectRecord) []*Target {
	targets := slices.Clone(p.in.Targets)
	position := map[string]int{}
	for i, t := range targets {
		position[t.Removal.ID] = i
	}
	for _, project := range projects {
		for _, f := range p.dueFindings(project) {
			id := newID(p.in.Ledger, true, p.in.History.Fleet.Metadata.Name, f.Token)
			if i, open := position[id]; open {
				removal := targets[i].Removal
				removal.Finding = &f
				targets[i] = targets[i].With(removal)
			} else {
				targets = append(targets, &Target{Removal: p.newCleanup(id, f, project.Address)})
			}
		}
	}
	return targets
}

func (p *Planner) newCleanup(id string, f record.Finding, system record.Address) record.Removal {
	removal := record.Removal{ID: id, Finding: &f, Memory: record.Memory{System: system}}
	if f.Adopt != nil {
		removal.Declaration.Cluster = *f.Adopt
		removal.Declaration.Cluster.Spec.OnRemove = spec.OnRemoveDelete
	}
	if cluster := p.declared.Named(f.Cluster); cluster != nil {
		removal.Cluster = cluster.Name
		removal.Memory.System, _ = owner.EtcdAddress(cluster.Spec)
		removal.Declaration.Cluster.Spec.OpenStack = cluster.Spec.OpenStack
	}
	return removal
}

const noLongerApproved = "It is no longer approved."

// planCleanup plans the deletion of a finding.
func planCleanup(p *Planner, d *draft) {
	f := *d.removal.Finding
	permitted := permissionFor(d.fleet, f, d.now)
	s := d.snapshots[d.removal.Memory.System]
	kinds := []inventory.Kind{f.Kind}
	switch {
	case f.Type == record.Undeclared:
		planUndeclared(p, d, s, permitted)
		return
	case f.Type == record.StaleMember && p.declared.Named(f.Cluster) == nil:
		d.setState(record.Cancelled, "Its cluster is no longer declared.")
		return
	case f.Type != record.StaleMember:
		kinds = append(p.drift.Needs(s), f.Kind)
	}
	gaps := s.Gaps(kinds)
	if len(gaps) > 0 && permitted != byToken && !slices.Contains(d.fleet.Drift.Delete, spec.LeftoverKind(f.Kind)) {
		d.setState(record.Cancelled, noLongerApproved)
		return
	}
	d.problems = gaps
	if len(gaps) > 0 || !requireCompleteListings(d, p.groups(), owner.CloudSide) {
		return
	}
	switch r := s.Get(f.Ref); {
	case r == nil:
	case r.Phase == inventory.Deleting && r.Object == nil && d.removal.Begun():
		d.entries, d.steps = d.removal.Resources, []*order.Step{order.NewStep(s, order.Await, r)}
	case !p.stillDrift(s, f):
		d.setState(record.Cancelled, "It has changed, or is in use again.")
	case permitted == notPermitted:
		d.setState(record.Cancelled, noLongerApproved)
	case f.Type == record.StaleMember:
		d.addEntry(r, record.ActionDelete, f.Reason)
		d.steps, d.exclusive = []*order.Step{order.NewStep(s, inventory.Delete, r)}, true
		holdIfQuorumLost(d, s, r, r)
	case r.Kind == inventory.Namespace:
		d.steps = planNamespace(d, p.policy(d, s), owner.InOCM(s, r.Name, owner.Prior{}), nil)
	case r.Kind == inventory.Container && r.Shallow:
		d.problems = append(d.problems, "the marks of "+r.Describe()+" could not be read")
	case r.Object != nil:
		planHubLeftover(d, s, r)
	default:
		planLeftover(p, d, s, r)
	}
}

// planUndeclared plans the teardown of a cluster that Git never had, as if it had been removed.
func planUndeclared(p *Planner, d *draft, s *owner.Snapshot, permitted permission) {
	f := d.removal.Finding
	switch {
	case permitted == byExpiry:
		planOutlived(p, d, s)
	case permitted != byToken:
		d.setState(record.Cancelled, noLongerApproved)
	case s.Identity != "" && f.Token != drift.UndeclaredToken(s.Identity, f.Ref, d.spec()):
		d.setState(record.Cancelled, "Its token is for another cluster or project.")
	default:
		holdIfAdopted(p, d, s)
		planCluster(p, d)
	}
}

// holdIfAdopted holds an approved cluster that the repository names too, as after an adoption with a slip in it.
func holdIfAdopted(p *Planner, d *draft, s *owner.Snapshot) {
	f := *d.removal.Finding
	_, mentioned := slices.BinarySearch(p.in.History.Mentioned, f.Name)
	if id := cloudIDOf(f); !d.removal.Begun() && (mentioned && !p.hasLived(f.Name) || id != "" && p.spokenFor(s.Identity, id, f.Ref)) {
		d.hold(record.HoldSlip, "It looks like a slip: a file in the repository may mean "+f.Name+", and does not find it. Mend that file, or take the token out.")
	}
}

// stillDrift checks a finding against the snapshot, since the ledger's word is not enough.
func (p *Planner) stillDrift(s *owner.Snapshot, f record.Finding) bool {
	var findings []record.Finding
	if f.Type == record.StaleMember {
		findings, _ = drift.StaleMembers(p.in.Snapshots, p.declared, p.declared.Named(f.Cluster))
	} else {
		findings, _ = p.drift.In(s)
	}
	return slices.ContainsFunc(findings, func(live record.Finding) bool { return live.Ref == f.Ref && live.Token == f.Token })
}

// planHubLeftover deletes an add-on, a work or the like. With no ManagedCluster, no agent will finish it.
func planHubLeftover(d *draft, s *owner.Snapshot, r *inventory.Resource) {
	d.addEntry(r, record.ActionDelete, d.removal.Finding.Reason)
	t := &detach{draft: d, claims: owner.NewClaims(s, owner.Prior{}), name: owner.ManagedClusterOf(r), machinesFirst: true}
	if d.overdue(r, d.patience()) && len(t.strippable(r)) == 0 {
		d.stuck = append(d.stuck, r.DescribeStuck()+" is still terminating")
		return
	}
	// The garbage collector would take an add-on's works, and leave them hanging on their finalizers.
	works := s.Objects(r, inventory.Made, inventory.Work)
	for _, work := range works {
		d.addEntry(work, record.ActionDelete, "belongs to "+r.Describe())
	}
	d.steps = t.remove(append(works, r))
}

func liveLeftovers(s *owner.Snapshot, findings []record.Finding) []*inventory.Resource {
	var live []*inventory.Resource
	for _, f := range findings {
		if r := s.Get(f.Ref); r != nil && f.Type == record.Leftover {
			live = append(live, r)
		}
	}
	return live
}

// planLeftover decides on a leftover together with the others that go in this pass,
// so that they do not block each other, and keeps the entries and steps that are its own.
func planLeftover(p *Planner, d *draft, s *owner.Snapshot, r *inventory.Resource) {
	others := lists.Where(liveLeftovers(s, p.leftovers), func(other *inventory.Resource) bool { return other != r })
	claims := owner.NewClaims(s, owner.Prior{})
	// An interface is deleted once: with its router, if that goes too.
	for _, router := range inventory.Only(others, inventory.Router) {
		drift.ClaimLeftover(claims, router, "")
	}
	from := len(claims.List)
	drift.ClaimLeftover(claims, r, d.removal.Finding.Reason)
	to := len(claims.List)
	for _, other := range others {
		drift.ClaimLeftover(claims, other, "")
	}
	policy := p.policy(d, s)
	policy.Keep = append(policy.Keep, p.drift.IgnoredIDs(s)...)
	holdIfEvidenceLost(d, s)
	decisions := decide.All(claims, policy)
	all := order.NewSweep(decisions, nil)
	d.entries = all.Entries()[from:to]
	for _, claim := range claims.List[from:to] {
		d.addObstacle(decisions.For(claim.Resource))
	}
	mine := func(step *order.Step) bool { return hasEntry(d.entries, step.Target.Ref) }
	d.steps = lists.Where(all.Steps, mine)
	for _, step := range d.steps {
		step.Later = !lists.Every(step.After, mine)
	}
}
