package words_test

import (
	"testing"

	"unmoor.dev/unmoor/internal/words"
)

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		`unknown command "https://ann:hunter2@git.example/a"`: `unknown command "https://***@git.example/a"`,
		"HTTP://hunter2@git.example":                          "HTTP://***@git.example",
		"https:/ann:hun/t@r?2@git.example/a":                  "https:/***@git.example/a",
		`"https://git.example/a?private_token=hunter2": no`:   `"https://git.example/a?***": no`,
		"ssh://ann:hunter2@git.example/a":                     "ssh://ann:***@git.example/a",
		"ssh://git@git.example:22/a":                          "ssh://git@git.example:22/a",
		"see https://git.example/a or ask ann@example.org?":   "see https://git.example/a or ask ann@example.org?",
		"oidc:ann@hub": "oidc:ann@hub",
	} {
		if got := words.Redact(text); got != want {
			t.Errorf("%s became %s; want %s", text, got, want)
		}
	}
}
