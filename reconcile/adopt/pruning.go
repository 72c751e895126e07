package adopt

import (
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
)

// pruningNotes says what Argo CD or Flux will do to a cluster's hub objects before unmoor does anything.
func pruningNotes(claims *owner.Claims) []string {
	if claims == nil {
		return nil
	}
	var notes []string
	for _, r := range claims.Owned(inventory.ManagedCluster, inventory.CAPICluster, inventory.Namespace) {
		if synced, managed := owner.SyncOf(r); managed {
			notes = append(notes, synced.Note())
		}
	}
	return notes
}
