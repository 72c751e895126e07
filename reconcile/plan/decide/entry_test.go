package decide_test

import (
	"testing"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/plan/decide"
	"unmoor.dev/unmoor/reconcile/record"
)

func TestAnEntryHasWhatPeopleKnowItBy(t *testing.T) {
	claim := func(prefix string) *inventory.Resource {
		return f.New(inventory.Volume, "pvc-0b1f", f.Meta(prefix+"namespace", "shop"), f.Meta(prefix+"name", "db"))
	}
	for r, want := range map[*inventory.Resource][2]string{
		claim("csi.storage.k8s.io/pvc/"):                                          {"", "shop/db"},
		claim("kubernetes.io/created-for/pvc/"):                                   {"", "shop/db"},
		f.New(inventory.Volume, "v", f.Meta("csi.storage.k8s.io/pvc/name", "db")): {"", ""},
		f.Object(inventory.CAPIObject, "OpenStackMachine", "team", "m"):           {"OpenStackMachine", ""},
	} {
		if e := decide.NewEntry(r, record.ActionKeep, ""); [2]string{e.ObjectKind, e.Claim} != want {
			t.Errorf("%v gave %+v, want %q", r.Metadata, e, want)
		}
	}
}
