package openstack

import (
	"testing"

	"unmoor.dev/unmoor/inventory"
)

func TestAShareOrSnapshotThatHasLostItsInstanceIsBeingDeleted(t *testing.T) {
	for status, want := range map[string]inventory.Phase{"": inventory.Deleting, "deleted": inventory.Deleting, "available": inventory.Ready} {
		var listed inManila
		listed.Status = status
		for _, r := range []*inventory.Resource{share{inManila: listed}.resource(), shareSnapshot{inManila: listed}.resource()} {
			if r.Phase != want {
				t.Errorf("a %s with the status %q is %v, want %v", r.Kind, status, r.Phase, want)
			}
		}
	}
}
