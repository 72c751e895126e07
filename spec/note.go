package spec

import (
	"regexp"
	"strings"
)

// This file reads the words in which people who do not know unmoor ask for something to be kept.

var doNotDelete = regexp.MustCompile(`(?i)(do[ _-]?not|don['’]?t|never|(must|should)[ _-]not|not to be)[ _-]?(be[ _-])?(delet|remov|destroy|t(ear|orn)[ _-]?down|decommission)|please keep|keep until|legal[ _-]hold|(^|=)keep( |[_-](until|me|forever)\b)|` +
	`(^|/)(keep|retain|preserved?|protected|prevent.?destroy|delet(e|ion).?protect(ion|ed)?|unmoor.?(ignore|skip))([=:] ?(true|yes|1|enabled|forever|always))?$|\bno[_-]?delete\b`)

// AsksNotToDelete reports whether a text or a key=value says "do not delete" or the like. On a live thing that only holds
// the removal, unlike a keep mark, since some people write it on all that they make.
func AsksNotToDelete(text string) bool {
	lower := strings.ToLower(text)
	for _, word := range []string{"delet", "remov", "destroy", "keep", "down", "decommission", "legal", "retain", "preserv", "protect", "unmoor"} {
		if strings.Contains(lower, word) { // This is much faster.
			return doNotDelete.MatchString(text)
		}
	}
	return false
}

// EntriesAskNotToDelete is AsksNotToDelete for labels, annotations or metadata. kubectl's copy of a whole object is no note.
func EntriesAskNotToDelete(entries map[string]string) bool {
	for key, value := range entries {
		if key != "kubectl.kubernetes.io/last-applied-configuration" && AsksNotToDelete(key+"="+value) {
			return true
		}
	}
	return false
}
