package reports

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
)

// A word with a dash in it is a string to every YAML parser, and to a shell; 12e45678 is not.
var bareToken = regexp.MustCompile(`^[a-z][a-z0-9.]*-[a-z0-9.-]+$`)

// Tokens returns the tokens that lift those holds, each once.
func Tokens(holds []record.Hold) []string {
	var tokens []string
	for _, hold := range holds {
		if hold.Token != "" && !slices.Contains(tokens, hold.Token) {
			tokens = append(tokens, hold.Token)
		}
	}
	return tokens
}

// ApproveCommand returns the command that adds tokens to unmoor.yaml, quoted for a shell.
func ApproveCommand(tokens ...string) string {
	command := "unmoor approve"
	for _, token := range tokens {
		if !bareToken.MatchString(token) {
			token = "'" + strings.ReplaceAll(token, "'", `'\''`) + "'"
		}
		command += " " + token
	}
	return command
}

// ApproveLines returns the lines of unmoor.yaml that approve tokens.
func ApproveLines(tokens ...string) string { return "spec:\n  approve:\n" + yamlList("    ", tokens) }

// IgnoreLines returns the lines of unmoor.yaml that silence the findings with those tokens.
func IgnoreLines(tokens ...string) string {
	return "spec:\n  drift:\n    ignore:\n" + yamlList("      ", tokens)
}

func yamlList(indent string, tokens []string) string {
	var lines strings.Builder
	for _, token := range tokens {
		if !bareToken.MatchString(token) {
			token = strconv.Quote(token)
		}
		lines.WriteString(indent + "- " + token + "\n")
	}
	return lines.String()
}

// Haste returns the command that ends a removal's wait, or "" unless the wait is all that holds it back.
func Haste(r record.Removal) string {
	if r.State != record.Waiting || r.NowToken == "" {
		return ""
	}
	return ApproveCommand(r.NowToken)
}
