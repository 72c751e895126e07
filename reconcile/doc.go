// Package reconcile makes a pass: it reads Git, the ledger and the live systems,
// has package plan make the plans and package execute run them, and reports.
package reconcile
