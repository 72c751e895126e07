package main

import (
	"os"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/words"
)

var secretVariables = []string{"UNMOOR_TOKEN", "UNMOOR_WEBHOOK", "OS_PASSWORD", "OS_APPLICATION_CREDENTIAL_SECRET", "OS_TOKEN"}

// redact hides the secrets of the environment, and those in URLs.
func redact(text string) string {
	const shortest = 12 // A shorter one may also be a word or a name.
	for _, variable := range secretVariables {
		if secret := strings.TrimSpace(os.Getenv(variable)); len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, "***")
		}
	}
	return words.Redact(text)
}

// repositoryFlags take a URL that may hold credentials, and never repeat them.
var repositoryFlags = []string{"repo", "reports-repo", "forge-url"}

// withoutSecrets redacts the secrets that were given anywhere else. There they are a mistake, which an error will quote.
func withoutSecrets(args []string) []string {
	isRepositoryFlag := func(arg string) bool {
		name, isFlag := strings.CutPrefix(arg, "--")
		return isFlag && slices.Contains(repositoryFlags, name)
	}
	cleaned := slices.Clone(args)
	for i, arg := range args {
		flag, _, _ := strings.Cut(arg, "=")
		if !isRepositoryFlag(flag) && (i == 0 || !isRepositoryFlag(args[i-1])) {
			cleaned[i] = redact(arg)
		}
	}
	return cleaned
}
