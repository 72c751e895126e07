package decide

import (
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

// Entry is the line of the report for a claim.
func (d *Decisions) Entry(claim *owner.Claim) record.Entry {
	entry := NewEntry(claim.Resource, record.ActionDelete, claim.Why)
	decision := d.For(claim.Resource)
	// What a person must free is the entry's Detail, which goes once that is done.
	if decision.Why != "" && decision.Keep != Stuck {
		entry.Why += "; " + decision.Why
	}
	switch {
	case !decision.Stays():
	case decision.Keep == Stuck:
		entry.Outcome, entry.Detail = record.OutcomeUnfinished, decision.Why
	case decision.Keep == UsedByOther:
		entry.Action, entry.Outcome = record.ActionKeep, record.OutcomeBlocked
	case decision.Keep == Keepsake && len(claim.Untag) > 0:
		entry.Action = record.ActionUntag
	case d.DetachedBy(claim.Resource) != nil:
		entry.Action = record.ActionDetach
	default:
		entry.Action, entry.Outcome = record.ActionKeep, record.OutcomeKept
	}
	return entry
}

// NewEntry is the line of the report for a resource whose action is known.
func NewEntry(r *inventory.Resource, action record.Action, why string) record.Entry {
	entry := record.Entry{Ref: r.Ref, Name: r.Label(), Action: action, Why: why, Outcome: record.OutcomePending, Size: r.Size, Addresses: r.IPs()}
	entry.Claim = claimOf(r)
	if r.Object != nil {
		entry.ObjectKind = r.Object.Kind
	}
	if action == record.ActionKeep {
		entry.Outcome = record.OutcomeKept
	}
	return entry
}

// claimOf returns the "namespace/name" of the claim that a CSI driver, or Kubernetes's older built-in one, made r for.
func claimOf(r *inventory.Resource) string {
	for _, prefix := range []string{"csi.storage.k8s.io/pvc/", "kubernetes.io/created-for/pvc/"} {
		if namespace, name := r.Metadata[prefix+"namespace"], r.Metadata[prefix+"name"]; namespace != "" && name != "" {
			return namespace + "/" + name
		}
	}
	return ""
}
