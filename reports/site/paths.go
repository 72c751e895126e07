package site

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/reports"
)

// Shards is how many groups the removals are spread over, so that one more
// changes only a small share of any index. It is part of the ledger's format.
const Shards = 64

// ShardName names the nth shard.
func ShardName(n int) string { return fmt.Sprintf("%02x", n) }

// Shard names the shard of a removal's ID.
func Shard(id string) string { return ShardName(int(sha256.Sum256([]byte(id))[0]) % Shards) }

// FileName returns a name that is safe in a URL and on any file system, and
// differs for different texts. An ordinary name stays as it is.
func FileName(text string) string {
	const longest = 100
	safe := strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' || r == '.' {
			return r
		}
		return '-'
	}, strings.ToLower(text))
	safe = strings.Trim(safe[:min(len(safe), longest)], ".-")
	if safe == text && text != "" {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%s_%x", safe, sum[:8])
}

// RemovalPath is the path of a removal's pages, less .md, .html or .json.
func RemovalPath(id string) string { return "removals/" + Shard(id) + "/" + FileName(id) }

// Page is a page's path in the fleet's folder, less its ending.
type Page string

// The pages about the whole fleet.
const (
	FleetPage Page = "index"
	DriftPage Page = "drift"
)

// RemovalPage is the page of the removal with that ID.
func RemovalPage(id string) Page { return Page(RemovalPath(id)) }

// HTML is the page's path on the site.
func (p Page) HTML() string { return string(p) + ".html" }

// Markdown is the path of the file that says the same on a forge.
func (p Page) Markdown() string {
	if p == FleetPage || p == DriftPage {
		return "README.md"
	}
	return string(p) + ".md"
}

// findingAnchor is the ID of a finding's card on DriftPage.
func findingAnchor(d reports.Drift) string { return FileName(d.Parts[0].Token) }

func historyPath(page int) string { return fmt.Sprintf("history/%d", page) }

// rootOf leads from a page back to the site's top folder.
func rootOf(path string) string { return strings.Repeat("../", strings.Count(path, "/")) }

// join joins those parts that are not empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), separator)
}

// SignatureFile is in every site, and tells it from other folders.
const SignatureFile = "assets/unmoor.css"
