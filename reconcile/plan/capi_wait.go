package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/plan/order"
	"unmoor.dev/unmoor/reconcile/record"
)

// webhookDown is the API server's word for a webhook that did not answer, as against one that said no.
const webhookDown = "failed calling webhook"

// holdIfCAPIDown holds a removal whose Cluster the hub could not delete for want of a webhook, and reports whether a token
// says to go on without. Only a refusal in this pass counts, so each pass tries again and the hold ends by itself.
func holdIfCAPIDown(d *draft, claims *owner.Claims) (approved bool) {
	for _, step := range d.removal.Steps {
		cluster := claims.Get(step.Ref)
		if cluster != nil && cluster.Kind == inventory.CAPICluster && cluster.Phase != inventory.Deleting &&
			!step.Finished.Before(d.began) && strings.Contains(step.Error, webhookDown) {
			return d.hold(record.HoldProvider, fmt.Sprintf("The hub cannot delete %s, because Cluster API's webhook does not answer. "+
				"Start its controllers. If they are gone for good, approving sweeps the cloud without them.", cluster.Describe()))
		}
	}
	return false
}

// nudges wakes a provider that is deleting, once nothing that unmoor has to clear is in its way. After a
// few refusals it waits minutes for its next try. It is woken once in a pass, and again after each change in the cloud.
func nudges(d *draft, deletion capiDeletion, steps []*order.Step) []*order.Step {
	claims := deletion.decisions.Claims
	if deletion.lead == nil || slices.ContainsFunc(steps, clearsTheWay) {
		return nil
	}
	changed, nudged := d.began, time.Time{}
	for _, step := range d.removal.Steps {
		switch {
		case step.Verb == inventory.Nudge:
			nudged = step.Started
		case record.SystemOf(step.Kind) == record.CloudSystem && step.Finished.After(changed):
			changed = step.Finished
		}
	}
	if !nudged.Before(changed) {
		return nil
	}
	return lists.Map(lists.Where(owner.InfrastructureClusters(claims), inventory.IsDeleting), func(r *inventory.Resource) *order.Step {
		step := order.NewStep(claims.Snapshot, inventory.Nudge, r)
		step.Tag = changed.UTC().Format(time.RFC3339Nano)
		return step
	})
}

// clearsTheWay is true of a step in the cloud that does not wait for the controllers.
func clearsTheWay(s *order.Step) bool { return s.Target.Object == nil && !s.Later }
