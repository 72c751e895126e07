package spec

import (
	"bytes"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
)

// addForeign looks in a document that is not ours for one that was meant to be.
func (f *File) addForeign(root *yaml.Node, left *budget) *Error {
	if lookup(root, "apiVersion").Value == "" || lookup(root, "kind").Value == "" {
		f.Vague = true
	}
	return f.findNearMisses(root, 0, left)
}

func (f *File) findNearMisses(n *yaml.Node, depth int, left *budget) *Error {
	if depth > MaxNesting {
		return new(errorAt(n, "this is nested more than %d deep", MaxNesting))
	}
	// Aliases are not followed here, but looking through merges has a cost.
	if len(n.Content) > 0 && n.Kind == yaml.MappingNode {
		*left -= budget(mergeCost(n))
		if *left < 0 {
			return new(errorAt(n, "the file merges more than %d values", MaxValues))
		}
		if isNearMiss(n) {
			f.Vague = true
			f.mention(lookup(n, "metadata", "name").Value, n)
			if len(f.Warnings) < MaxErrors {
				f.Warnings = append(f.Warnings, nearMissWarning(n, depth))
			}
			return nil
		}
	}
	for _, child := range n.Content {
		if past := f.findNearMisses(child, depth+1, left); past != nil {
			return past
		}
	}
	return nil
}

// mergeCost is how many entries a mapping gets from elsewhere in the file.
func mergeCost(n *yaml.Node) int {
	cost := 0
	for _, child := range n.Content {
		if child.Tag == "!!merge" {
			cost += len(pairs(n))
		}
		if child.Kind == yaml.AliasNode {
			cost += len(child.Alias.Content)
		}
	}
	return cost
}

// isNearMiss tells our document with a slip in it from, say, a Cluster API Cluster.
func isNearMiss(n *yaml.Node) bool {
	version, kind, body := lookup(n, "apiVersion").Value, lookup(n, "kind").Value, lookup(n, "spec")
	switch {
	case version == "" && body.Kind == 0:
		return false
	case strings.Contains(strings.ToLower(version), "unmoor"), nearest(version, []string{APIVersion}) != "":
		return true
	case version == "" && strings.EqualFold(kind, KindCluster):
		return true
	}
	return lookup(body, "openstack", "provisioner").Kind != 0 ||
		lookup(body, "hub", "managedCluster").Kind != 0 || lookup(body, "hub", "capi").Kind != 0
}

func nearMissWarning(n *yaml.Node, depth int) Error {
	const ignored = "this looks like a file of unmoor's, but is passed over: "
	switch {
	case depth > 0:
		return errorAt(n, ignored+`it is inside something else; separate documents with "---"`)
	case !says(n, "apiVersion", APIVersion):
		return errorAt(orElse(lookup(n, "apiVersion"), n), ignored+"it needs apiVersion: %s", APIVersion)
	}
	kind := orElse(lookup(n, "kind"), n)
	return errorAt(kind, ignored+"unknown kind %s: %s", quote(kind.Value), suggest(kind.Value, []string{KindCluster, KindFleet}))
}

func orElse(n, fallback *yaml.Node) *yaml.Node {
	if n.Kind == 0 {
		return fallback
	}
	return n
}

// mayBeOurs is a quick test. Text that fails it has no document of ours, and no near miss.
func mayBeOurs(text []byte) bool {
	has := func(word string) bool { return bytes.Contains(text, []byte(word)) }
	return has("unmoor") || has("onRemove") || has("provisioner") && has("openstack") ||
		has("hub") && (has("managedCluster") || has("capi"))
}

var ownField = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`unmoor\.dev|\bonRemove\b|\bprovisioner["']?\s*:\s*["']?(` + strings.Join(choices[reflect.TypeFor[Provisioner]()], "|") + `)["']?\s*([,}#]|(?m:$))` +
		`|\bhub["']?\s*:(?s:.*)\b(managedCluster|capi)["']?\s*:`)
})

// seemsOurs judges text that cannot be parsed. Dropping the zeros reads UTF-16 that has no byte-order mark.
func seemsOurs(text []byte) bool { return ownField().Match(bytes.ReplaceAll(text, []byte{0}, nil)) }

func isEncryptedText(text []byte) bool { return bytes.Contains(text, []byte("ENC[AES256_GCM,")) }

// worthParsing spares the parser the files that can only be other tools' documents.
func worthParsing(text []byte) bool {
	has := func(marker string) bool { return bytes.Contains(text, []byte(marker)) }
	return mayBeOurs(text) || isBlank(text) || isPointer(text) || len(text) > MaxFileSize || slices.ContainsFunc([]string{"{{", "{%", "<%", "\x00"}, has)
}

var nameInText = regexp.MustCompile(`\bname["']?\s*:\s*["']?([\w.-]+)`)

// namesInText guesses at the names in text that does not parse.
func namesInText(text []byte) []string {
	if !seemsOurs(text) {
		return nil
	}
	var names []string
	for _, match := range nameInText.FindAllSubmatch(text, MaxClusters) {
		names = append(names, string(match[1]))
	}
	return names
}
