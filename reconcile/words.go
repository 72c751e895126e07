package reconcile

import (
	"fmt"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// describe names a resource in a sentence.
func describe(r *inventory.Resource) string {
	if r.Object != nil && r.Object.Kind != "" {
		return r.Object.Kind + " " + r.Label()
	}
	return strings.ReplaceAll(string(r.Kind), "-", " ") + " " + r.Label()
}

// some joins the first few items of a list that may be long.
func some(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

func describeStuck(r *inventory.Resource) string {
	if len(r.Object.Finalizers) == 0 {
		return describe(r)
	}
	return fmt.Sprintf("%s (finalizer %s)", describe(r), strings.Join(r.Object.Finalizers, " and "))
}

func capitalised(s string) string {
	if s != "" && s[0] >= 'a' && s[0] <= 'z' {
		return string(s[0]-'a'+'A') + s[1:]
	}
	return s
}
