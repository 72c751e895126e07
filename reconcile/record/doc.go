// Package record has the types that the ledger stores and the reports show.
// Their JSON is a released format.
package record
