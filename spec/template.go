package spec

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Template is a part of a Cluster, with placeholders. It holds mappings, lists and
// text, since a value's type can be checked only once its placeholders are filled.
type Template map[string]any

// Override is a part of one cluster's spec, held as a Template is.
type Override map[string]any

const (
	nameCapture = "name"
	defaultName = "{" + nameCapture + "}"
)

// placeholder is a capture such as {env}, or a field such as {.a.b[0]['c.d']}.
var placeholder = regexp.MustCompile(`\{([A-Za-z_]\w*|(?:` + fieldStep.String() + `)+)\}`)

// placeholders are those that a template may use.
type placeholders struct {
	captures []string
	fields   bool
}

// check returns what is wrong with the placeholders in a text.
func (known placeholders) check(text string) error {
	if strings.Contains(text, "${") || strings.ContainsAny(placeholder.ReplaceAllString(text, ""), "{}") {
		return fmt.Errorf("%s has a brace that is no placeholder: write one such as {name} or {.spec.name}", quote(text))
	}
	for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
		switch key := match[1]; {
		case isField(key) && !known.fields:
			return fmt.Errorf("%s is a field, which only the cluster of a match for files can read", quote(match[0]))
		case !isField(key) && len(known.captures) == 0:
			return fmt.Errorf("%s is not captured by match", quote(match[0]))
		case !isField(key) && !slices.Contains(known.captures, key):
			return fmt.Errorf("%s is not captured: %s", quote(match[0]), suggest(key, known.captures))
		}
	}
	return nil
}

func (t Template) name() string { return cmp.Or(textAt(t, "metadata", "name"), defaultName) }

// fields returns the fields of the matched file that the template reads.
func (t Template) fields() []string {
	found := set{}
	mapText(map[string]any(t), "", func(_, text string) any {
		for _, match := range placeholder.FindAllStringSubmatch(text, -1) {
			found.put(match[1], isField(match[1]))
		}
		return text
	})
	return found.sorted()
}

// fill replaces the placeholders in a text. It returns the first that has no value, if any.
func fill(text string, values map[string]string) (filled, missing string) {
	filled = placeholder.ReplaceAllStringFunc(text, func(written string) string {
		value, given := values[written[1:len(written)-1]]
		if !given {
			missing = cmp.Or(missing, written)
		}
		return value
	})
	return filled, missing
}

// mayLack reports whether a value is left out where the matched file lacks its field.
// These are the ones whose absence deletes nothing more.
func mayLack(path string) bool {
	return strings.HasPrefix(path, "metadata.labels.") || strings.HasPrefix(path, "metadata.annotations.") || path == "spec.expires"
}

// filled returns a copy without placeholders, or the first one that has no value.
func (t Template) filled(values map[string]string) (_ Template, missing string) {
	copied := mapText(map[string]any(t), "", func(path, text string) any {
		text, lacking := fill(text, values)
		if lacking != "" && mayLack(path) {
			return nil
		}
		missing = cmp.Or(missing, lacking)
		return text
	})
	return copied.(map[string]any), missing
}

// mapText copies a value, with each text replaced by what change returns. A field that becomes nil is left out.
func mapText(value any, path string, change func(path, text string) any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(v))
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if field := mapText(v[key], strings.TrimPrefix(path+"."+key, "."), change); field != nil {
				copied[key] = field
			}
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = mapText(item, index(path, i), change)
		}
		return copied
	case string:
		return change(path, v)
	}
	return nil
}

// merge returns base with the fields of over. Mappings are merged and lists replaced, but what either keeps is kept.
func merge(base, over map[string]any) map[string]any {
	merged := make(map[string]any, len(base)+len(over))
	maps.Copy(merged, base)
	for key, value := range over {
		if fields, isMapping := value.(map[string]any); isMapping {
			value = merge(mappingAt(base, key), fields)
		}
		if kept, isList := value.([]any); isList && key == "keep" {
			earlier, _ := base[key].([]any)
			value = slices.Concat(earlier, kept)
		}
		merged[key] = value
	}
	return merged
}

func mappingAt(fields map[string]any, keys ...string) map[string]any {
	for _, key := range keys {
		fields, _ = fields[key].(map[string]any)
	}
	return fields
}

func textAt(fields map[string]any, keys ...string) string {
	last := len(keys) - 1
	text, _ := mappingAt(fields, keys[:last]...)[keys[last]].(string)
	return text
}

// plain returns a node as mappings, lists and text, without its nulls.
func plain(n *yaml.Node) any {
	switch n = dealias(n); {
	case n.Kind == yaml.MappingNode:
		fields := map[string]any{}
		for _, p := range slices.Backward(pairs(n)) {
			fields[p.key.Value] = plain(p.value)
		}
		maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })
		return fields
	case n.Kind == yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			items[i] = plain(item)
		}
		return items
	case isNull(n):
		return nil
	}
	return n.Value
}

// asNode is the reverse of plain.
func asNode(value any) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	switch v := value.(type) {
	case map[string]any:
		n.Kind, n.Tag = yaml.MappingNode, "!!map"
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.Content = append(n.Content, asNode(key), asNode(v[key]))
		}
	case []any:
		n.Kind, n.Tag = yaml.SequenceNode, "!!seq"
		for _, item := range v {
			n.Content = append(n.Content, asNode(item))
		}
	case string:
		n.Tag, n.Value = "!!str", v
	}
	return n
}
