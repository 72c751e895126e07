package drift

import (
	"slices"
	"time"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// warning is how long before its expiry a cluster becomes a finding.
const warning = 24 * time.Hour

// Expiry returns the finding for a declared cluster that has expired, or soon will.
func Expiry(home *owner.Snapshot, e spec.Expiry, now time.Time) []record.Finding {
	at := e.At.UTC().Format("2006-01-02 15:04 MST")
	sort, reason := record.Expired, "It expired at "+at+", and is still declared."
	switch {
	case e.At.Sub(now) > warning:
		return nil
	case e.At.After(now):
		sort, reason = record.Expiring, "It expires at "+at+"."
	}
	return []record.Finding{{
		Type: sort, Ref: inventory.Ref{Kind: "cluster", ID: e.Cluster}, Name: e.Cluster, Reason: reason, Where: home.Address.String(), Cluster: e.Cluster, Labels: e.Labels,
		Token: record.DriftTokenPrefix + record.Digest(string(sort), home.Identity, e.Cluster, at),
	}}
}

// ExpiryAddress is where a rule of drift.expire looks.
func ExpiryAddress(rule spec.ExpireRule) record.Address {
	return record.Address{Type: record.CloudSystem, Name: rule.Cloud}
}

// Outlived reports whether a rule covers an undeclared cluster in a project, whose root was made at that time.
func Outlived(rules []spec.ExpireRule, snapshots owner.Snapshots, identity string, cloud *spec.OpenStack, created, now time.Time) bool {
	return cloud != nil && identity != "" && !created.IsZero() && slices.ContainsFunc(rules, func(rule spec.ExpireRule) bool {
		return snapshots.Identity(ExpiryAddress(rule)) == identity && rule.Matches(cloud.ID) && now.Sub(created) >= rule.After.Duration
	})
}
