// Package owner works out whose each resource is. Given a snapshot of one
// system and a cluster's declaration, it returns the cluster's claims, each with
// its proof. It decides nothing about deleting, and does no I/O.
//
// Each maker has one file, which registers it. What hangs off a maker's
// resources, such as ports, Services' load balancers and volumes, is claimed in
// the same way for all of them: see cloud.go.
package owner
