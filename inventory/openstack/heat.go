package openstack

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
)

var stacks = at(heat, "stacks")

func init() {
	kinds[inventory.Stack] = kind{
		list:   listStacks,
		expand: expandStack,
		poll:   pollByListing(listStacks), // showing one stack costs Heat more than listing all
		verbs:  verbs{inventory.Delete: deleteManaged(locateStack)},
	}
}

type stack struct {
	ID          string
	Name        string `json:"stack_name"`
	Description string
	Status      string    `json:"stack_status"`
	Reason      string    `json:"stack_status_reason"`
	CreatedAt   timestamp `json:"creation_time"`
	Project     string    // shown to administrators, who see every project's stacks
	Parent      string
	Tags        []string
	Links       []hyperlink
}

func (s stack) resource() *inventory.Resource {
	r := managed(ref(inventory.Stack, s.ID), s.Name, s.Status, s.Reason, s.CreatedAt)
	if r != nil {
		r.Description, r.Tags, r.Shallow = s.Description, s.Tags, true
	}
	return r
}

// managed describes a stack, cluster or node group, which share their states.
// Heat and Magnum take a delete in the middle of a create or update.
func managed(id inventory.Ref, name, status, reason string, created timestamp) *inventory.Resource {
	r := &inventory.Resource{Ref: id, Name: name, Status: status, Created: created.Time}
	reason = words.OneLine(reason)
	if reason != "" {
		r.Status += ": " + reason
	}
	switch status {
	case "DELETE_COMPLETE":
		return nil
	case "DELETE_IN_PROGRESS":
		r.Phase = inventory.Deleting
	case "DELETE_FAILED":
		r.Phase = inventory.Broken
	}
	return r
}

func listStacks(r *reading) ([]*inventory.Resource, error) {
	query := stacks
	if r.admin {
		query = query.where("tenant", r.id)
	}
	all, err := list[stack](r.ctx, r.Project, query, "stacks")
	return resources(slices.DeleteFunc(all, func(s stack) bool {
		return s.Parent != "" || !r.scopedTo(s.Project) || !r.scopedTo(parseStackLink(href(s.Links, "self")).project)
	}), err)
}

// stackAddress is how Heat's URLs name a stack.
type stackAddress struct{ project, name, id string }

func (a stackAddress) request() request { return stacks.below(a.name, a.id) }

// parseStackLink reads a URL that ends in PROJECT/stacks/NAME/ID.
func parseStackLink(address string) stackAddress {
	parts := strings.Split(address, "/")
	if n := len(parts); n >= 4 && parts[n-3] == "stacks" {
		return stackAddress{parts[n-4], parts[n-2], parts[n-1]}
	}
	return stackAddress{}
}

// locateStack includes the name, without which Heat only redirects.
func locateStack(_ *Project, r *inventory.Resource) request { return stacks.below(r.Name, r.ID) }

// How many reads to wait for Heat or Magnum to take up a request.
const (
	startReads = 15 // about 20 s
	// Magnum first spends up to a minute on the cluster's load balancers.
	magnumDeleteReads = 45
)

// deleteManaged makes the delete of Heat and Magnum, which show the old status
// for a while after they have accepted it. It returns once that has changed, so
// that an earlier failure does not pass for this delete's. It never asks during
// a delete, because a second request makes Magnum's first one fail.
func deleteManaged(locate locator) verb {
	return deleteInBackground(func(ctx context.Context, p *Project, target *inventory.Resource) error {
		before, err := p.pollOne(ctx, target)
		if before == nil || before.Phase == inventory.Deleting {
			return err
		}
		if err := locate.remove(ctx, p, before); err != nil {
			return busyIfBadRequest(err)
		}
		reads := startReads
		if target.Kind == inventory.MagnumCluster && before.Phase != inventory.Broken {
			reads = magnumDeleteReads
		}
		_, err = p.await(ctx, target, reads, func(now *inventory.Resource) bool { return now.Status != before.Status })
		return err
	})
}

// busyIfBadRequest reads Magnum's 400, which is how it says that another operation is under way.
func busyIfBadRequest(err error) error {
	if hasStatus(err, http.StatusBadRequest) {
		return fmt.Errorf("%w: %w", inventory.ErrInUse, err)
	}
	return err
}
