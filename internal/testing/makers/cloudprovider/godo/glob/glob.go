// Package glob stands in for the one function that the cloud provider takes from the build tool godo.
// Only a `floating-subnet` pattern reaches it, and the lab sets none.
package glob

import (
	"regexp"
	"strings"
)

// Globexp turns a pattern with * and ? into a regular expression.
func Globexp(pattern string) *regexp.Regexp {
	wildcards := strings.NewReplacer(`\*`, ".*", `\?`, ".")
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
}
