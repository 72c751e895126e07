package spec

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	strict "sigs.k8s.io/yaml"
)

// document decodes one Fleet or Cluster, and knows where each of its values
// stands. Values are named by paths such as spec.nodes[0].name.
type document struct {
	root  *yaml.Node
	nodes map[string]*yaml.Node
	// faulted paths have their message; one slip gets no second.
	faulted          map[string]bool
	errors, warnings Errors

	// The rest is for a part of a source, whose path in the Fleet is prefix.
	prefix       string
	placeholders *placeholders
	// implied paths are not required; with partial, none is.
	implied []string
	partial bool
}

func newDocument(root *yaml.Node) *document {
	return &document{root: root, nodes: map[string]*yaml.Node{}, faulted: map[string]bool{}}
}

// decode fills target, and leaves out what is faulty. The strict decoder stops
// at its first error, knows no positions and reads no as "false", so the nodes
// are first checked against the type, and handed over with all text as typed.
func (d *document) decode(target any) {
	data, err := json.Marshal(d.value("", d.root, reflect.TypeOf(target).Elem()))
	if err == nil {
		err = strict.UnmarshalStrict(data, target)
	}
	if err != nil {
		d.errors = append(d.errors, errorAt(d.root, "%s", printable(err.Error())))
	}
}

// show is a path as the user finds it in the file.
func (d *document) show(path string) string {
	return cmp.Or(strings.Trim(d.prefix+"."+path, "."), "document")
}

// at returns the node of a path or, where it is absent, of what should hold it.
func (d *document) at(path string) *yaml.Node {
	for path != "" {
		if n := d.nodes[path]; n != nil {
			return n
		}
		path = path[:max(0, strings.LastIndexAny(path, ".["))]
	}
	return d.root
}

func (d *document) fault(path, format string, args ...any) {
	if !d.faulted[path] {
		d.faulted[path] = true
		d.faultAt(d.at(path), path, format, args...)
	}
}

func (d *document) faultAt(n *yaml.Node, path, format string, args ...any) {
	if len(d.errors) <= MaxErrors {
		d.errors = append(d.errors, errorAt(n, "%s: %s", d.show(path), fmt.Sprintf(format, args...)))
	}
}

func (d *document) warn(path, format string, args ...any) {
	if len(d.warnings) < MaxErrors {
		d.warnings = append(d.warnings, errorAt(d.at(path), "%s: %s", d.show(path), fmt.Sprintf(format, args...)))
	}
}

// value returns a node as JSON data of that type, or nil if it is null or faulty.
func (d *document) value(path string, n *yaml.Node, t reflect.Type) any {
	d.nodes[path] = n
	if isNull(n) {
		return nil
	}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	parser, parses := reflect.New(t).Interface().(encoding.TextUnmarshaler)
	switch {
	case (t == reflect.TypeFor[Template]() || t == reflect.TypeFor[Override]()) && n.Kind == yaml.MappingNode:
		return plain(n) // checkSources looks inside
	case t.Kind() == reflect.Slice:
		return d.list(path, n, t.Elem())
	case t.Kind() == reflect.Map && choices[t.Key()] == nil:
		return d.dictionary(path, n, t)
	case t.Kind() == reflect.Map, t.Kind() == reflect.Struct && !parses:
		return d.mapping(path, n, layoutOf(t))
	case d.placeholders != nil && len(n.Content) == 2 && n.Style == yaml.FlowStyle && isNull(n.Content[1]):
		d.fault(path, "YAML reads a placeholder as fields: put it in quotes")
	case n.Kind != yaml.ScalarNode:
		d.fault(path, "expected a single value, found %s", describe(n))
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!bool"}, n.Tag):
		d.fault(path, "the tag %s is not supported: write the value itself", quote(n.Tag))
	case d.placeholders != nil && strings.ContainsAny(n.Value, "{}"):
		if err := d.placeholders.check(n.Value); err != nil {
			d.fault(path, "%v", err)
		}
		d.faulted[path] = true // it counts as given, and is checked once it is filled
	case parses:
		err := parser.UnmarshalText([]byte(n.Value))
		if err == nil {
			return n.Value
		}
		d.fault(path, "%v", err)
	case t.Kind() == reflect.Bool:
		var b bool
		if n.Decode(&b) == nil {
			return b
		}
		d.fault(path, "expected true or false without quotes, found %s", describe(n))
	case t.Kind() == reflect.Int:
		if i, err := strconv.ParseUint(n.Value, 10, 31); err == nil {
			return i
		}
		d.fault(path, "expected a whole number from 0 up, found %s", describe(n))
	default:
		return d.text(path, n.Value, t)
	}
	return nil
}

func (d *document) text(path, text string, t reflect.Type) any {
	if t == reflect.TypeFor[LeftoverKind]() {
		text = canonicalKind(text)
	}
	switch allowed := choices[t]; {
	case len(text) > MaxTextLength:
		d.fault(path, "the value is longer than %d bytes", MaxTextLength)
	case strings.TrimSpace(text) != text || strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		d.fault(path, "%s has a control character, an invisible one, or a space at one end", quote(text))
	case allowed != nil && !slices.Contains(allowed, text):
		d.fault(path, "unknown value %s: %s", quote(text), suggest(text, allowed))
	case text != "":
		return text
	}
	return nil
}

func (d *document) list(path string, n *yaml.Node, item reflect.Type) any {
	if n.Kind != yaml.SequenceNode {
		d.fault(path, "expected a list such as [a, b], found %s", describe(n))
		return nil
	}
	items := make([]any, len(n.Content))
	for i, child := range n.Content {
		at := index(path, i)
		if items[i] = d.value(at, dealias(child), item); items[i] == nil {
			d.fault(at, "the entry is empty")
		}
	}
	return items
}

func index(path string, i int) string { return path + "[" + strconv.Itoa(i) + "]" }

func (d *document) mapping(path string, n *yaml.Node, l *layout) any {
	if n.Kind != yaml.MappingNode {
		d.fault(path, "expected fields (%s), found %s", strings.Join(l.names, ", "), describe(n))
		return nil
	}
	below := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	fields, keys := map[string]any{}, map[string]*yaml.Node{}
	var misspelt []string
	for _, p := range pairs(n) {
		name := p.key.Value
		switch first := keys[name]; {
		case len(d.errors) > MaxErrors:
		case l.types[name] == nil:
			d.faultAt(p.key, path, "unknown field %s: %s", quote(name), suggest(name, l.names))
			misspelt = append(misspelt, nearest(name, l.names))
		case first == nil:
			keys[name] = p.key
			// The defaults of these delete, and a blank may be a protection that was commented out or failed to render.
			if (name == "onRemove" || name == "suspend" || name == "windows") && isNull(p.value) {
				d.faultAt(p.key, below(name), "the field has no value: give it one, or take the line out")
			}
			if value := d.value(below(name), p.value, l.types[name]); value != nil {
				fields[name] = value
			}
		case !p.merged:
			d.faultAt(p.key, below(name), "the field is already set on line %d", first.Line)
		}
	}
	for _, name := range misspelt {
		d.faulted[below(name)] = true
	}
	for _, name := range l.required {
		if fields[name] != nil || d.partial || slices.Contains(d.implied, below(name)) {
			continue
		}
		if null := d.nodes[below(name)]; null != nil && isNull(null) && null.Value != "" {
			d.fault(below(name), "YAML reads %s as no value: put it in quotes", null.Value)
		}
		d.fault(below(name), "the field is required")
	}
	return fields
}

// dictionary decodes a mapping whose keys the user chooses.
func (d *document) dictionary(path string, n *yaml.Node, t reflect.Type) any {
	if n.Kind != yaml.MappingNode {
		d.fault(path, "expected keys with values, such as {a: b}, found %s", describe(n))
		return nil
	}
	entries, keys := map[string]any{}, map[string]*yaml.Node{}
	for _, p := range pairs(n) {
		key, at := p.key.Value, path+"."+p.key.Value
		switch first := keys[key]; {
		case len(key) > MaxTextLength || !keyPattern.MatchString(key):
			d.faultAt(p.key, path, "%s is not a key: write a plain name with no pattern, such as prod or example.com/team", quote(key))
		case first != nil && !p.merged:
			d.faultAt(p.key, at, "the key is already set on line %d", first.Line)
		case first != nil:
		case t == reflect.TypeFor[Annotations]() && p.value.Kind == yaml.ScalarNode:
			keys[key], entries[key] = p.key, p.value.Value
		default:
			keys[key], entries[key] = p.key, d.value(at, p.value, t.Elem())
		}
	}
	return entries
}

func describe(n *yaml.Node) string {
	switch n.Kind {
	case yaml.SequenceNode:
		return "a list"
	case yaml.MappingNode:
		return "fields"
	default:
		return quote(n.Value)
	}
}
