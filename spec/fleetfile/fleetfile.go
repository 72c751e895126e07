// Package fleetfile adds to the lists in unmoor.yaml and changes no other byte. Encoding
// the file again would reformat it, so it splices text at the parser's positions,
// and then proves by decoding that nothing else has changed.
package fleetfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"unmoor.dev/unmoor/spec"
)

// entries are a list's items in both of YAML's styles. The flow style is JSON, which suits either kind of file.
type entries struct {
	flow  string
	block []string
}

// Approve returns a fleet's file with tokens added to spec.approve, at least one, and others dropped.
func Approve(file []byte, add, drop []string) ([]byte, error) {
	var quoted, block []string
	for _, token := range add {
		plain, _ := yaml.Marshal(token) // a string always encodes
		quoted, block = append(quoted, strconv.Quote(token)), append(block, "- "+strings.TrimSuffix(string(plain), "\n"))
	}
	return change(file, "approve", entries{strings.Join(quoted, ", "), block}, drop)
}

// Approved returns the tokens under spec.approve. A file that cannot be read has none.
func Approved(file []byte) []string {
	var fleet struct{ Spec struct{ Approve []string } }
	if root, err := rootOf(string(file)); err != nil || root.Decode(&fleet) != nil {
		return nil
	}
	return fleet.Spec.Approve
}

// AddSource returns a fleet's file with one more entry in spec.sources.
func AddSource(file []byte, source spec.Source) ([]byte, error) {
	flow, err := json.Marshal(source)
	if err != nil {
		return nil, err
	}
	return change(file, "sources", entries{string(flow), strings.Split(strings.TrimSuffix(string(spec.MarshalSources(source)), "\n"), "\n")}, nil)
}

func change(file []byte, name string, add entries, drop []string) ([]byte, error) {
	const byteOrderMark = "\uFEFF"
	text, marked := strings.CutPrefix(string(file), byteOrderMark)
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8")
	}
	s := yamlText{text: text, newline: "\n"}
	if strings.Contains(text, "\r\n") {
		s.newline = "\r\n"
	}
	root, err := rootOf(s.text)
	if err != nil {
		return nil, err
	}
	want, err := expected(root, name, add, drop)
	if err != nil {
		return nil, err
	}

	s.add(root, name, add)
	var got map[string]any
	if root, err = rootOf(s.text); err == nil {
		s.drop(root, drop)
		root, err = rootOf(s.text)
	}
	if err != nil || root.Decode(&got) != nil || !reflect.DeepEqual(got, want) {
		return nil, fmt.Errorf("spec.%s cannot be edited without changing something else; write it as a plain list, with no anchors", name)
	}
	if marked {
		s.text = byteOrderMark + s.text
	}
	return []byte(s.text), nil
}

// rootOf returns the first document that is not empty, and not of another kind than Fleet.
func rootOf(text string) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return nil, errors.New("it has no Fleet")
		} else if err != nil {
			return nil, fmt.Errorf("read it: %w", err)
		}
		if len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
			continue
		}
		if _, kind := field(doc.Content[0], "kind"); kind == nil || kind.Value == spec.KindFleet {
			return doc.Content[0], nil
		}
	}
}

// expected makes the edit on the decoded file.
func expected(root *yaml.Node, name string, add entries, drop []string) (map[string]any, error) {
	var file map[string]any
	var added []any
	if err := errors.Join(root.Decode(&file), yaml.Unmarshal([]byte("["+add.flow+"]"), &added)); err != nil {
		return nil, fmt.Errorf("read it: %w", err)
	}
	body, isMap := file["spec"].(map[string]any)
	old, isList := body[name].([]any)
	if (!isMap && file["spec"] != nil) || (!isList && body[name] != nil) {
		return nil, fmt.Errorf("spec.%s is not a list", name)
	}
	if body == nil {
		body = map[string]any{}
	}
	kept := slices.DeleteFunc(old, func(token any) bool { return slices.Contains(drop, fmt.Sprint(token)) })
	body[name], file["spec"] = slices.Concat(kept, added), body
	if _, isMapping := added[0].(map[string]any); isMapping {
		body[name] = slices.Concat(added, kept)
	}
	return file, nil
}
