package plan_test

import (
	"testing"

	f "unmoor.dev/unmoor/internal/testing/fixture"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestWhatCannotOrMustNotGoStaysWithWhatItNeeds(t *testing.T) {
	type resources = []*inventory.Resource
	const keep, del = record.ActionKeep, record.ActionDelete
	status := func(word string) f.Option { return func(r *inventory.Resource) { r.Status = word } }
	residual := func(r *inventory.Resource) { r.Residual, r.Device = true, "ovn-lb-hm-a-sub" }
	admitting := func(options ...f.Option) resources {
		return resources{
			f.New(inventory.SecurityGroup, "ours", f.Tagged("a")),
			f.New(inventory.SecurityGroup, "theirs", append(options, f.Link(inventory.Refers, inventory.SecurityGroup, "ours"))...),
			f.New(inventory.GroupRule, "rule", f.Link(inventory.PartOf, inventory.SecurityGroup, "ours"), func(r *inventory.Resource) { r.Parent = "theirs" }),
		}
	}
	inTransfer := resources{f.New(inventory.Volume, "data", f.OnServer("a-vm"), f.In(inventory.Locked), status("awaiting-transfer"))}
	for name, tc := range map[string]struct {
		more    resources
		volumes spec.Policy
		state   record.State
		changes actions
	}{
		"a stranger's rule":         {admitting(), spec.Keep, record.Deleting, actions{"ours": del, "rule": del}},
		"a rule of a marked group":  {admitting(f.Tagged("unmoor-keep")), spec.Keep, record.Blocked, actions{"ours": keep, "rule": keep}},
		"a rule for a group in use": {append(admitting(), f.New(inventory.Port, "pc", f.Link(inventory.Uses, inventory.SecurityGroup, "ours"))), spec.Keep, record.Blocked, actions{"ours": keep, "rule": keep}},
		"kept data in transfer":     {inTransfer, spec.Keep, record.Deleting, actions{"data": keep}},
		"the credential in use":     {resources{f.New(inventory.ApplicationCredential, "me", f.In(inventory.SignedIn))}, spec.Delete, record.Deleting, actions{"me": keep}},
		"a health check of a subnet": {
			resources{f.Port("check", "a-net", "a-sub", f.Named("check"), residual), f.Port("pc", "a-net", "a-sub", f.Named("pc"))},
			spec.Keep, record.Blocked, actions{"check": keep, "a-net": keep, "a-sub": keep},
		},
	} {
		t.Run(name, func(t *testing.T) {
			fl, cluster := newFleet(t, append(small("a"), tc.more...)...), f.ByTags("a")
			cluster.OpenStack.Volumes, cluster.OpenStack.IDs = tc.volumes, []string{"me"}
			fl.declare("a", cluster)
			fl.pass()
			fl.remove("a")
			fl.expectActions(fl.expect(fl.pass()["a"], tc.state), allOf("a", tc.changes))
		})
	}
}
