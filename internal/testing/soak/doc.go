// Package soak is a property test. It builds random projects on the simulated
// cloud, gives them random histories and faults, and judges each pass by the
// generator's own record of who made what. See docs/testing.md.
package soak
