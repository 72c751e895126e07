package words

import (
	"strings"
	"unicode"
)

// OneLine makes other people's text one short, printable line.
func OneLine(text string) string {
	const limit = 400
	text = strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if len(text) <= limit {
		return text
	}
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}
