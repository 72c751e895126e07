// Package adopt answers what import, doctor and explain ask: which clusters run, whether each
// declaration matches something, and whose a resource is. It changes nothing.
package adopt
