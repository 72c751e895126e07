// Package words puts numbers and lists into sentences.
package words

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

// Count spells a number of things whose plural ends in s, es or ies.
func Count(n int, thing string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(thing, "s"):
		thing += "es"
	case strings.HasSuffix(thing, "cy") || strings.HasSuffix(thing, "ry") || strings.HasSuffix(thing, "ty"):
		thing = strings.TrimSuffix(thing, "y") + "ies"
	default:
		thing += "s"
	}
	return strconv.Itoa(n) + " " + thing
}

// Some joins the first few items of a list that may be long.
func Some(items []string) string {
	const shown = 5
	if len(items) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
	}
	return strings.Join(items, ", ")
}

// Capitalise makes a phrase fit to begin a sentence.
func Capitalise(s string) string {
	if s != "" && s[0] >= 'a' && s[0] <= 'z' {
		return string(s[0]-'a'+'A') + s[1:]
	}
	return s
}

// HasFold is Has in any case. No text has the empty word.
func HasFold(text, word string) bool {
	return word != "" && Has(strings.ToLower(text), strings.ToLower(word))
}

// Has reports whether word is in text with no letter or digit on either side.
func Has(text, word string) bool {
	joins := func(b byte) bool { return unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)) }
	for from := 0; ; from++ {
		i := strings.Index(text[from:], word)
		if i < 0 {
			return false
		}
		from += i
		if end := from + len(word); (from == 0 || !joins(text[from-1])) && (end == len(text) || !joins(text[end])) {
			return true
		}
	}
}
