package spec

import (
	"regexp"
	"slices"
	"strings"
)

// This file reads the words in which people who do not know unmoor ask for something to be kept.

var doNotDelete = regexp.MustCompile(`(?i)(do[ _-]?not|don['’]?t|never|(must|should)[ _-]not|not to be)[ _-]?(be[ _-])?(delet|remov|destroy|terminat|t(ear|orn)[ _-]?down|decommission)|please keep|keep until|legal[ _-]hold|(^|=)keep( |[_-](until|me|forever)\b)|` +
	`(^|/)(keep|retain|preserved?|protect(ed)?|prevent.?destroy|(delet(e|ion)|termination).?protect(ion|ed)?|unmoor.?(ignore|skip))([=:] ?(true|yes|1|enabled|forever|always))?$|\bno[_-]?delete\b|\bdelete=never$|^unmoor=(hold|ignore|skip)$`)

// AsksNotToDelete reports whether a text or a key=value says "do not delete" or the like. On a live thing that only holds
// the removal, unlike a keep mark, since some people write it on all that they make.
func AsksNotToDelete(text string) bool {
	lower := strings.ToLower(text)
	for _, word := range []string{"delet", "remov", "destroy", "keep", "terminat", "down", "decommission", "legal", "retain", "preserv", "protect", "unmoor"} {
		if strings.Contains(lower, word) { // This is much faster.
			return doNotDelete.MatchString(text)
		}
	}
	return false
}

var livesOn = regexp.MustCompile(`(?i)\b(keeps?|leaves?|stays?|still) (\w+ ){0,2}(running|alive)\b|\bfrom unmoor\b|\bwithout (delet|destroy|tear)|` +
	`\b(now|be) (managed|owned) by\b|\bon[._ -]?remove\W{0,3}(to )?(release|hold)\b`)

// WarnsAgainstRemoval reports whether a part of a commit's message asks not to delete something, or says that something lives on.
func WarnsAgainstRemoval(text string) bool {
	lower := strings.ToLower(text)
	mayMatch := slices.ContainsFunc([]string{"running", "alive", "unmoor", "without", " by", "release", "hold"}, func(word string) bool { return strings.Contains(lower, word) })
	return AsksNotToDelete(text) || mayMatch && livesOn.MatchString(text)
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
