package plan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

const (
	// silentPeriods is after how many missed leases the hub calls an agent Unknown.
	silentPeriods = 5
	// answerTime is how long an agent gets for a first sign of life, once its machines have gone.
	answerTime = 30 * time.Second
)

// machineState is what is known of the machines that an agent runs on.
type machineState int

const (
	machinesUndeclared machineState = iota
	machinesDeclared
	// machinesGone were seen, and none is left.
	machinesGone
)

// machinesOf takes a cluster's claims, of which either may be nil.
func machinesOf(cloud, capi *owner.Claims) machineState {
	switch {
	case cloud == nil && capi == nil:
		return machinesUndeclared
	case machinesLost(capi),
		capi == nil && !hasServers(cloud) && everInCloud(cloud, cloud.Prior.Roots):
		return machinesGone
	}
	return machinesDeclared
}

// everInCloud reports whether something of a cluster is in its project, or one of its recorded roots was.
func everInCloud(cloud *owner.Claims, roots []inventory.Ref) bool {
	return cloud.Alive() || slices.ContainsFunc(roots, func(root inventory.Ref) bool { return owner.SideOfRoot(root.Kind) == owner.CloudSide })
}

func hasServers(cloud *owner.Claims) bool {
	return len(cloud.Owned(inventory.Server, inventory.Stack, inventory.MagnumCluster)) > 0
}

// judgeAgent says whether the agent lives. The hub's word holds only while the ManagedCluster stands:
// once that is deleted the agent may not renew its lease, and a live one turns Unknown too.
func (t *detach) judgeAgent(machines machineState) record.Agent {
	d, known := t.draft, t.draft.removal.Memory.Agent
	hub := inventory.ManagedClusterDetail{}
	if t.cluster != nil {
		hub = *t.cluster.Object.Cluster
	}
	period := cmp.Or(hub.LeasePeriod, inventory.DefaultLeasePeriod)
	silence := silentPeriods * period
	waited := func(patience time.Duration) bool {
		return slices.ContainsFunc(t.awaitingAgent(), func(r *inventory.Resource) bool { return d.overdue(r, patience) })
	}
	answered, ignored := t.hookAnswers(silence)
	switch {
	case known == record.AgentDead && d.removal.Begun(),
		machines == machinesGone && !answered && waited(min(answerTime, d.patience())),
		machines == machinesGone && !hub.Available && waited(silence),
		t.stands() && !hub.Available:
		return record.AgentDead
	case t.stands() || answered:
		return record.AgentAlive
	case ignored:
		return record.AgentDead
	case t.cluster != nil && !hub.Available && hub.Since.Before(t.cluster.Object.DeletedAt):
		return record.AgentDead
	case t.cluster != nil && !t.namespaceTerminating():
		// A live agent renewed until a period or so before the delete, and turns Unknown five periods after that.
		if hub.Available || hub.Since.Sub(t.cluster.Object.DeletedAt) >= silence-2*period {
			return record.AgentAlive
		}
		if waited(silence) {
			return record.AgentDead
		}
	case known == record.AgentUnknown && waited(silence):
		return record.AgentDead
	}
	return known
}

// hookAnswers looks at the works of hooks, which are made after the delete. A live agent puts its finalizer
// on each at once, however long the hook then runs and however seldom it reports.
func (t *detach) hookAnswers(silence time.Duration) (answered, ignored bool) {
	for _, work := range t.hookWorks() {
		if len(t.agentsFinalizers(work)) > 0 {
			answered = true
		} else if t.draft.now.Sub(work.Created) > silence {
			ignored = true
		}
	}
	return answered, ignored
}

func (t *detach) hookWorks() []*inventory.Resource {
	return t.claims.Where(func(claim *owner.Claim) bool {
		return claim.Kind == inventory.Work && claim.Object.Namespace == t.name &&
			strings.HasPrefix(claim.Name, "addon-") && strings.HasSuffix(claim.Name, "-pre-delete")
	})
}
