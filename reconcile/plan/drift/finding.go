package drift

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func newFinding(t record.FindingType, in *owner.Snapshot, r *inventory.Resource, reason string) record.Finding {
	return record.Finding{
		Type: t, Ref: r.Ref, Name: r.Label(), Reason: reason, Token: Token(t, in.Identity, r), Where: in.Address.String(),
		Addresses: r.IPs(), Size: r.Size, Created: r.Created, Sighted: true,
	}
}

// Token is that of a finding about one resource. It changes when the resource's markers do, and the wait for minAge then starts over.
func Token(t record.FindingType, identity string, r *inventory.Resource) string {
	return record.DriftTokenPrefix + record.Digest(string(t), identity, string(r.Kind), r.ID, r.Name, r.Description, strings.Join(lists.SortedSet(r.Tags), ","))
}

// UndeclaredToken can be worked out from the record alone, so it still binds a teardown whose root has gone.
func UndeclaredToken(identity string, root inventory.Ref, cluster spec.ClusterSpec) string {
	parts := []string{string(record.Undeclared), identity, string(root.Kind), root.ID}
	if cloud := cluster.OpenStack; cloud != nil {
		parts = append(parts, string(cloud.Provisioner), cloud.ID, string(cloud.Volumes))
	}
	if hub := cluster.Hub; hub != nil {
		parts = append(parts, hub.ManagedCluster)
		if hub.CAPI != nil {
			parts = append(parts, hub.CAPI.Namespace, hub.CAPI.Name)
		}
	}
	return record.DriftTokenPrefix + record.Digest(parts...)
}

// Dated drops the ignored findings, gives the rest the time when they were first seen, and sorts them.
func Dated(findings, earlier []record.Finding, ignore []string, now time.Time) []record.Finding {
	byToken := map[string]record.Finding{}
	for _, f := range earlier {
		byToken[f.Token] = f
	}
	dated := lists.Where(findings, func(f record.Finding) bool { return !slices.Contains(ignore, f.Token) })
	for i, f := range dated {
		dated[i].FirstSeen = cmp.Or(byToken[f.Token].FirstSeen, now)
		if f.Kind == inventory.MagnumCluster { // Only a pass that has read its stacks knows its size.
			dated[i].Size = cmp.Or(f.Size, byToken[f.Token].Size)
		}
	}
	Sort(dated)
	return dated
}

// Sort puts findings in the order of the report.
func Sort(findings []record.Finding) {
	slices.SortFunc(findings, func(a, b record.Finding) int {
		return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Token, b.Token))
	})
}
