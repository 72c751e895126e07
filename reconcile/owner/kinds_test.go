package owner_test

import (
	"maps"
	"testing"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/spec"
)

func TestStorageAndRecordsAreClaimedOnlyWithProof(t *testing.T) {
	type resources = []*inventory.Resource
	const shoot = "shoot--garden--prod"
	of := func(parent string) f.Option { return func(r *inventory.Resource) { r.Parent = parent } }
	status := func(word string) f.Option { return func(r *inventory.Resource) { r.Status = word } }
	attachment := func(state, server string) *inventory.Resource {
		return f.New(inventory.Attachment, "attachment", status(state), f.Link(inventory.Uses, inventory.Volume, "claim"), func(r *inventory.Resource) { r.Device = server })
	}
	registry := func(name, owner string) *inventory.Resource {
		return f.New(inventory.RecordSet, "txt", f.Named(name), status("TXT"), f.Meta("external-dns/owner", owner))
	}
	record := func(ip string) *inventory.Resource {
		return f.New(inventory.RecordSet, "a", f.Named("web.example."), status("A"), f.At(ip, ""))
	}
	for name, tc := range map[string]struct {
		more resources
		want relations
	}{
		"a backup of its volume":            {resources{f.New(inventory.Backup, "b", of("claim"))}, relations{"b": owner.Data}},
		"a backup of a stranger's volume":   {resources{f.New(inventory.Backup, "b", of("other"))}, nil},
		"another cluster's backup of it":    {resources{f.New(inventory.Backup, "b", of("claim"), f.Meta(owner.CSIClusterKey, "former"))}, nil},
		"a sibling's share":                 {resources{f.New(inventory.Share, "s", f.Meta("manila.csi.openstack.org/cluster", shoot+"-2"))}, nil},
		"a reservation for no server":       {resources{attachment("reserved", "gone")}, relations{"attachment": owner.Data}},
		"an attachment to an unseen host":   {resources{attachment("attached", "metal")}, nil},
		"a reservation for another's":       {resources{attachment("reserved", "pc"), f.New(inventory.Server, "pc")}, nil},
		"its record in the newer form":      {resources{registry("a-web.example.", shoot), record("10.0.0.5")}, relations{"txt": owner.Own, "a": owner.Own}},
		"its record that leads elsewhere":   {resources{registry("web.example.", shoot), record("192.0.2.1")}, relations{"txt": owner.Retained, "a": owner.Retained}},
		"a record of the stock owner":       {resources{registry("web.example.", "default"), record("10.0.0.5")}, nil},
		"a bastion's name on another's LAN": {resources{f.New(inventory.Server, shoot+"-cli-bastion-1a2b3")}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			cloud := append(tc.more,
				f.New(inventory.Network, "net", f.Named(shoot)), f.Subnet("sub", "net", f.Named(shoot)), f.Port("port", "net", "sub", f.At("10.0.0.5", "sub")),
				f.New(inventory.Volume, "claim", f.Meta(owner.CSIClusterKey, shoot)))
			want := relations{"net": owner.Own, "sub": owner.Own, "port": owner.Own, "claim": owner.Data}
			maps.Copy(want, tc.want)
			expectClaims(t, owner.InCloud(f.Cloud(cloud...), f.Made(spec.Gardener, shoot), owner.Prior{}), want)
		})
	}
}
