package words

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// NearlyID reports whether text is a UUID that was cut short, or has a slip in one half.
func NearlyID(text, id string) bool {
	const uuidLength, shortest, part = 36, 8, 13
	if len(id) != uuidLength || len(text) < shortest {
		return false
	}
	start := min(len(text), part)
	return strings.EqualFold(text[:start], id[:start]) || len(text) > part && strings.EqualFold(text[len(text)-part:], id[uuidLength-part:])
}

// NearlyToken reports whether text is a token that was badly copied: a long part of it, or it with up to two slips.
func NearlyToken(text, token string) bool {
	const shortest = 10
	text = strings.ToLower(text)
	return len(text) >= shortest && (strings.Contains(token, text) || levenshtein.ComputeDistance(text, token) <= 2)
}
