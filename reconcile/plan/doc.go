// Package plan turns open removals into plans. It is pure: it takes the history,
// the ledger, the snapshots and the time as values, and the same values give the same plans.
//
// Targets finds the open removals. A Planner then makes each one's Plan: it checks
// that the listings are complete, raises the holds, has package decide say what
// stays, and has package order make the steps.
package plan
