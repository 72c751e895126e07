package cloud

import (
	"fmt"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
)

// Faults are the ways in which a cloud in particular goes wrong. For those of
// any HTTP server, see Inject.
type Faults struct {
	// IgnoreFilters makes listings ignore every filter, project_id included.
	IgnoreFilters bool
	// LinksDropFilters makes every service's next links drop the query's
	// filters, as Octavia's always do.
	LinksDropFilters bool
	// FailSecondPage makes these services answer 500 for any page but the first.
	FailSecondPage []Service
	// DownCell has the IDs of the servers in a Nova cell that is down. They are
	// missing from listings, but for a stub in an unfiltered one from 2.69 on.
	DownCell []string
	// Stalled has the IDs of resources that stay in any pending state that they
	// enter, until the fault ends.
	Stalled []string
	// FailedDeletes has the IDs of servers, load balancers, volumes and
	// snapshots whose delete is accepted and ends in an error state.
	FailedDeletes []string
	// SurvivingVolumes has the IDs of volumes that outlive their server in
	// spite of delete_on_termination.
	SurvivingVolumes []string
	// Forbidden has the IDs (for a key pair, the name) of resources whose
	// delete is refused by policy.
	Forbidden []string
	// ForbiddenServices refuse every request by policy.
	ForbiddenServices []Service
}

// SetFaults replaces the faults. The zero value ends them all.
func (c *Cloud) SetFaults(faults Faults) { c.locked(func() { c.faults = faults }) }

// Inject replaces the plan of HTTP faults. The zero value ends them all. The
// plan's hooks may call the cloud.
func (c *Cloud) Inject(plan fault.Plan) { c.injector.Set(plan) }

// ExpireTokens ends every token issued so far.
func (c *Cloud) ExpireTokens() {
	c.locked(func() {
		for _, token := range c.tokens {
			token.expires = time.Time{}
		}
	})
}

// SetStatus puts a server, load balancer, volume, snapshot, stack or Magnum
// cluster into a state, such as "ERROR" or "PENDING_UPDATE", and cancels the
// operation that it had under way.
func (c *Cloud) SetStatus(id, status string) (err error) {
	c.locked(func() {
		field := c.statusOf(id)
		if field == nil {
			err = fmt.Errorf("the simulated cloud has nothing with a status and the ID %q", id)
			return
		}
		*field = status
		if s, ok := c.servers.get(id); ok {
			s.task = ""
		}
	})
	return err
}

func (c *Cloud) statusOf(id string) *string {
	if s, ok := c.servers.get(id); ok {
		return &s.Status
	}
	if lb, ok := c.balancers.get(id); ok {
		return &lb.Status
	}
	if v, ok := c.volumes.get(id); ok {
		return &v.Status
	}
	if s, ok := c.snapshots.get(id); ok {
		return &s.Status
	}
	if s, ok := c.stacks.get(id); ok {
		return &s.Status
	}
	if cluster, ok := c.clusters.get(id); ok {
		return &cluster.Status
	}
	return nil
}

// pend puts a resource into a pending state and finishes the operation later,
// unless something else has changed the state by then.
func (c *Cloud) pend(id string, state *string, pending string, delay time.Duration, finish func()) {
	*state = pending
	c.timeline.after(delay, func() {
		c.timeline.when(func() bool { return !slices.Contains(c.faults.Stalled, id) }, func() {
			if *state == pending {
				finish()
			}
		})
	})
}

// pendCreate is pend for a creation that ends in the state ready.
func (c *Cloud) pendCreate(id string, state *string, pending, ready string) {
	c.pend(id, state, pending, c.timeline.timing.Create, func() { *state = ready })
}

func (c *Cloud) deleteFails(id string) bool { return slices.Contains(c.faults.FailedDeletes, id) }
