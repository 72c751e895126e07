package spec

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// fieldStep is one step into a document: .key, ['key'] or [0].
var fieldStep = regexp.MustCompile(`\.([\w/-]+)|\['([^'{}]+)'\]|\[(\d+)\]`)

func isField(key string) bool { return strings.HasPrefix(key, ".") || strings.HasPrefix(key, "[") }

// fieldValue is a field of a matched file, or why it has none.
type fieldValue struct {
	Text    string `json:",omitempty"`
	Problem *Error `json:",omitempty"`
}

// readFields looks for each field in all the documents of a file, which must agree.
func readFields(data []byte, fields []string) map[string]fieldValue {
	values := map[string]fieldValue{}
	unreadable := eachForeignDocument(data, func(root *yaml.Node) {
		for _, field := range fields {
			n, earlier := follow(root, field), values[field]
			text, literal := literalText(n)
			switch {
			case n.Kind == 0 || isNull(n) || earlier.Problem != nil:
			case !literal:
				values[field] = fieldValue{Problem: new(errorAt(n, "{%s} is not plain text here, and nothing is rendered or decrypted", field))}
			case earlier.Text != "" && earlier.Text != text:
				values[field] = fieldValue{Problem: new(errorAt(n, "{%s} is both %s and %s in this file: use a field that only one document has", field, quote(earlier.Text), quote(text)))}
			default:
				values[field] = fieldValue{Text: text}
			}
		}
	})
	for _, field := range fields {
		if unreadable != nil || values[field] == (fieldValue{}) {
			values[field] = fieldValue{Problem: cmp.Or(unreadable, &Error{Line: 1, Column: 1, Message: fmt.Sprintf("the file has no field {%s}", field)})}
		}
	}
	return values
}

// follow returns an empty node where a step leads nowhere.
func follow(n *yaml.Node, field string) *yaml.Node {
	for _, step := range fieldStep.FindAllStringSubmatch(field, -1) {
		if i, err := strconv.Atoi(step[3]); err == nil && n.Kind == yaml.SequenceNode && i < len(n.Content) {
			n = dealias(n.Content[i])
		} else {
			n = child(n, step[1]+step[2])
		}
	}
	return n
}

// child is lookup for one key, in its exact case.
func child(n *yaml.Node, key string) *yaml.Node {
	for _, p := range pairs(n) {
		if p.key.Value == key && key != "" {
			return p.value
		}
	}
	return &yaml.Node{}
}

// literalText returns a node's text, unless another tool has yet to render or decrypt it.
func literalText(n *yaml.Node) (text string, literal bool) {
	if n.Kind != yaml.ScalarNode || isNull(n) || isEncrypted(n) || templateMarker.MatchString(n.Value) || strings.Contains(n.Value, "$(") {
		return "", false
	}
	return n.Value, true
}

func isEncrypted(n *yaml.Node) bool { return strings.HasPrefix(n.Value, "ENC[") }
