package words

import "regexp"

var (
	// Over HTTP, a user's name alone may be a token.
	urlCredentials = regexp.MustCompile(`(?i)(https?:/+|[a-z]://[^\s/@:]*:)\S*@`)
	urlQuery       = regexp.MustCompile(`(?i)(https?:/[^\s?#]*[?#])[^\s"']+`)
)

// Redact hides what may be a secret in the URLs of a text: their credentials and queries.
func Redact(text string) string {
	return urlQuery.ReplaceAllString(urlCredentials.ReplaceAllString(text, "$1***@"), "$1***")
}
