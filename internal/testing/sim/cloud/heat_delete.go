package cloud

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
)

// deleteStack ends in DELETE_COMPLETE, or in DELETE_FAILED with what could not
// go, and everything under that, still there.
func (c *Cloud) deleteStack(who actor, s *stack) {
	if s.Status == deleteInProgress {
		return
	}
	s.reason = ""
	c.pend(s.ID, &s.Status, deleteInProgress, c.timeline.timing.StackDelete, func() { c.deleteWave(who, s, waveLinks) })
}

func (c *Cloud) deleteWave(who actor, top *stack, wave int) {
	var due []*stackResource
	top.walk(func(one *stackResource) {
		if (one.nested == nil || one.retained) && one.handler.wave == wave {
			due = append(due, one)
			c.startDelete(who, one)
		}
	})
	c.timeline.when(func() bool { return !slices.ContainsFunc(due, c.stillGoing) }, func() {
		var failure error
		for _, one := range due {
			if one.status == deleteInProgress {
				c.concludeDelete(one)
			}
			if one.status == deleteFailed && failure == nil {
				failure = fmt.Errorf("resources.%s: %s", one.name, one.failure)
			}
		}
		top.prune()
		switch {
		case failure != nil:
			top.Status, top.reason = deleteFailed, "Resource DELETE failed: "+failure.Error()
		case wave == waveNetworks:
			top.Status = deleteComplete
		default:
			c.deleteWave(who, top, wave+1)
		}
	})
}

// walk visits the resources at every depth, but not those of a retained stack.
func (s *stack) walk(visit func(*stackResource)) {
	for _, one := range s.resources {
		visit(one)
		if one.nested != nil && !one.retained {
			one.nested.walk(visit)
		}
	}
}

// prune forgets deleted resources, and the nested stacks that have none left.
func (s *stack) prune() {
	s.resources = slices.DeleteFunc(s.resources, func(one *stackResource) bool {
		if one.nested != nil && !one.retained {
			if one.nested.prune(); len(one.nested.resources) == 0 {
				one.nested.Status, one.status = deleteComplete, deleteComplete
			}
		}
		return one.status == deleteComplete
	})
}

func (c *Cloud) startDelete(who actor, one *stackResource) {
	var err error
	switch route := "DELETE " + one.path; {
	case one.retained || one.path == "" || one.physicalID == "":
		one.status = deleteComplete
		return
	case one.handler.wave == waveInterfaces:
		_, err = c.invoke(who, "PUT "+one.path+"/remove_router_interface", one.attributes)
	case one.handler.key == "server" && c.options.SoftDelete:
		_, err = c.invoke(who, "POST "+one.path+"/action", object{"forceDelete": nil})
	case c.leaving(one.physicalID) && one.handler.slow:
	case one.handler.slow:
		_, err = c.invoke(who, route, nil)
	default:
		c.timeline.atOnce(func() { _, err = c.invoke(who, route, nil) })
	}
	one.status = deleteInProgress
	if err != nil && statusOfError(err) != http.StatusNotFound {
		one.status, one.failure = deleteFailed, err.Error()
	}
}

func (c *Cloud) stillGoing(one *stackResource) bool {
	return one.status == deleteInProgress && one.handler.slow && c.leaving(one.physicalID)
}

// leaving reports whether a server, load balancer or volume is being deleted.
func (c *Cloud) leaving(id string) bool {
	if s, ok := c.servers.get(id); ok {
		return s.task == deleting
	}
	status := c.statusOf(id)
	return status != nil && (*status == pendingDelete || *status == deleting)
}

func (c *Cloud) concludeDelete(one *stackResource) {
	one.status = deleteComplete
	if status := c.statusOf(one.physicalID); one.handler.slow && status != nil {
		one.status, one.failure = deleteFailed, "Went to status "+*status
	}
}

// deleteStacks deletes several side by side, and then reports the first failure.
func (c *Cloud) deleteStacks(who actor, stacks []*stack, done func(error)) {
	for _, s := range stacks {
		if s.Status != deleteComplete {
			c.deleteStack(who, s)
		}
	}
	c.timeline.when(func() bool {
		return !slices.ContainsFunc(stacks, func(s *stack) bool { return s.Status == deleteInProgress })
	}, func() {
		for _, s := range stacks {
			if s.Status != deleteComplete {
				done(errors.New(cmp.Or(s.reason, s.Status)))
				return
			}
		}
		done(nil)
	})
}
