package spec

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
)

// This file reads the words in which people who do not know unmoor ask for something to be kept.

var doNotDelete = regexp.MustCompile(`(?i)` + strings.Join([]string{
	`(do[ _-]?not|don['’]?t|never|(must|should)[ _-]?not|not.?to.?be)[ _-]?((be|ever|\pL+ly)[ _-]?)*` +
		`((\pL+,? ){1,4}(n?or|and) |(\pL+/)+)?(delet|remov|destroy|terminat|t(ear|orn)[ _-]?(\S+ ){0,3}down|decommission|wipe)`,
	`please.?keep|must.?be.?kept|(keep|retain).?until|legal.?hold|\bno[_-]?delete\b`,
	`(^|=)keep( |[_-]?(me|forever)\b)`,
	`(^|/)(keep|retain|preserved?|protect(ed)?|prevent.?destroy|(delet(e|ion)|termination).?protect(ion|ed)?|unmoor.?(ignore|skip))([=:] ?(true|yes|1|enabled|forever|always))?$`,
	`^delete=(never|false|no)$|^unmoor=(hold|ignore|skip)$|^unmoor\.dev/((ignore|skip)=|(delete|managed|prune)=(false|no|never|disabled)$)`,
}, "|"))

// AsksNotToDelete reports whether a text or a key=value says "do not delete" or the like. On a live thing that only holds
// the removal, unlike a keep mark, since some people write it on all that they make.
func AsksNotToDelete(text string) bool {
	return mayAsk(text) && doNotDelete.MatchString(plainLine(text))
}

// plainLine puts a text on one line, without Markdown's emphasis.
func plainLine(text string) string {
	return strings.Join(lists.Map(strings.Fields(text), func(word string) string { return cmp.Or(strings.Trim(word, "*_`"), word) }), " ")
}

func mayAsk(text string) bool {
	return containsAny(text, "delet", "remov", "destroy", "keep", "terminat", "down", "decommission", "legal", "retain", "preserv", "protect", "unmoor", "wipe", "kept")
}

// containsAny goes before a regular expression, since it is much faster.
func containsAny(text string, lowerWords ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(lowerWords, func(word string) bool { return strings.Contains(text, word) })
}

var livesOn = regexp.MustCompile(`(?i)\b(keeps?|leaves?|stays?|still) (\w+ ){0,2}(running|alive)\b|\bfrom unmoor\b|\bwithout (delet|destroy|tear)|` +
	`\b(now|be) (managed|owned) by\b|\b(managed by|owned by|lives in) (\S+ ){1,4}now\b|\bon[._ -]?remove\W{0,3}(to )?(release|hold)\b|` +
	`\b(cluster|vms|servers|machines|it) (\w+ ){0,2}(stays?|remains?)\b|\bkeep(ing)? (the|its) (cluster|vms|servers|machines)($|\W)|` +
	`\bfrom git only\b|\bonly from git\b|\bmanages (it|them)\b|\bleave (\w+ ){1,2}alone\b|\bno teardown\b|\bskip unmoor\b|\bnow lives in\b|\btemporarily\b|` +
	`\bmov(e|ed|es|ing) (\S+ ){0,3}to (\S+ ){0,2}repo(sitory)?\b|\b(do not|don['’]?t) merge\b|\[dnm\]|\bnot be touched\b`)

// WarnsAgainstRemoval reports whether a part of a commit's message asks not to delete something, or says that something lives on.
func WarnsAgainstRemoval(text string) bool {
	text = plainLine(text)
	mayMatch := containsAny(text, "running", "alive", "unmoor", "without", " by", "release", "hold", "stay", "alone", "teardown", "lives", "temporar", "repo", "t merge", "dnm", "touched",
		"remain", "keep", "from git", "manages")
	return AsksNotToDelete(text) || mayMatch && livesOn.MatchString(text)
}

// EntriesAskNotToDelete is AsksNotToDelete for labels, annotations or metadata.
func EntriesAskNotToDelete(entries map[string]string) bool {
	for key, value := range entries {
		if entryAsks(key, value) {
			return true
		}
	}
	return false
}

// entryAsks passes over kubectl's copy of a whole object, which is no note.
func entryAsks(key, value string) bool {
	return key != "kubectl.kubernetes.io/last-applied-configuration" && AsksNotToDelete(key+"="+value)
}

// countNotes counts the notes among the top keys, the labels and the annotations of a file's documents.
// A key further down, such as a chart's crds.keep, is about something else.
func countNotes(text []byte) (count int) {
	if !mayAsk(string(text)) {
		return 0
	}
	// What cannot be parsed, such as a template, has no keys to read.
	_ = eachForeignDocument(text, func(root *yaml.Node) {
		metadata := child(root, "metadata")
		for _, p := range slices.Concat(pairs(root), pairs(child(metadata, "labels")), pairs(child(metadata, "annotations"))) {
			if p.value.Kind == yaml.ScalarNode && entryAsks(p.key.Value, p.value.Value) {
				count++
			}
		}
	})
	return count
}

// aboutThis is a sentence of prose that ends at its verb, or whose object is what the page describes.
var aboutThis = regexp.MustCompile(`(?i)\bth(is|e) (\S+ )?(cluster|environment|folder|directory)\b|\b(delete|remove|destroy)\W*$`)

var sentenceEnd = regexp.MustCompile(`[.!](\s|$)|\n\s*\n`)

// countProseNotes counts the sentences of a page that ask not to delete its cluster, or name its folder. A manual may say that of much else.
func countProseNotes(text, folder string) (count int) {
	if !mayAsk(text) {
		return 0
	}
	for _, sentence := range sentenceEnd.Split(text, -1) {
		if AsksNotToDelete(sentence) && (aboutThis.MatchString(plainLine(sentence)) || words.HasFold(sentence, folder)) {
			count++
		}
	}
	return count
}
