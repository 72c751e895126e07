package reports

import (
	"regexp"
	"strings"
	"unicode"
)

// Plain returns s as one line that a terminal shows and does not obey. Line
// breaks and tabs become spaces. Other control characters, bidirectional and
// invisible marks and invalid bytes become U+FFFD, so that a name which holds
// one never passes for a name which does not.
func Plain(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unprintable(r):
			return unicode.ReplacementChar
		}
		return r
	}, s)
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

func unprintable(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxASCII && unicode.Is(unicode.Cf, r)
}

// Code returns s as a Markdown code span, which can never become markup, a
// mention or a quick action. It is safe in a table cell and outside one: "|"
// becomes "¦", since no escape for it reads the same in both. Blank text gives "".
func Code(s string) string {
	s = strings.ReplaceAll(strings.TrimSpace(Plain(s)), "|", "¦")
	if s == "" {
		return ""
	}
	fence := fenceFor(s)
	if len(fence) > 1 {
		s = " " + s + " "
	}
	return fence + s + fence
}

// Fenced returns text of several lines as a Markdown code block that it cannot break out of.
func Fenced(language, text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		// Forges find the end of a block with patterns looser than CommonMark's.
		lines[i] = strings.ReplaceAll(Plain(line), "```", "'''")
	}
	return "```" + language + "\n" + strings.Join(lines, "\n") + "\n```\n"
}

func fenceFor(s string) string {
	run, least := 0, 1
	for _, r := range s {
		if r != '`' {
			run = 0
			continue
		}
		run++
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

var (
	ordinaryWord = regexp.MustCompile(`^[("']*(?:[\pL\pN]+(?:[-'’][\pL\pN]+)*|\d\d:\d\d)[%"'.,;:?)]*$`)
	// Ordinary by their letters, these link to an issue.
	issueWord  = regexp.MustCompile(`(?i:gh-\d)|\b[A-Z]+-\d`)
	listMarker = regexp.MustCompile(`^\d+[.)]$`)
)

func isOrdinary(word string) bool {
	// Most words are only small letters, and the patterns are slow.
	if !strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return true
	}
	return ordinaryWord.MatchString(word) && !issueWord.MatchString(word)
}

// Prose returns a sentence that may hold outside names as one line of Markdown,
// as safe as Code. Ordinary words stay as they are, and the others go into code
// spans: a backslash would stop markup, but not a mention or an automatic link.
func Prose(s string) string {
	words := strings.Fields(Plain(s))
	for i, word := range words {
		if isOrdinary(word) && (i > 0 || !listMarker.MatchString(word)) {
			continue
		}
		inner := strings.TrimLeft(word, "(")
		core := strings.TrimRight(inner, ".,;:)")
		if core == "" {
			words[i] = Code(word)
			continue
		}
		words[i] = word[:len(word)-len(inner)] + Code(core) + inner[len(core):]
	}
	return strings.Join(words, " ")
}
