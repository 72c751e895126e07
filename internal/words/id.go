package words

import "strings"

// NearlyID reports whether text is a UUID that was cut short, or has a slip in one half.
func NearlyID(text, id string) bool {
	const uuidLength, shortest, part = 36, 8, 13
	if len(id) != uuidLength || len(text) < shortest {
		return false
	}
	start := min(len(text), part)
	return strings.EqualFold(text[:start], id[:start]) || len(text) > part && strings.EqualFold(text[len(text)-part:], id[uuidLength-part:])
}
