package spec

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
)

// Marshal writes a Cluster as short YAML, without its defaults.
func Marshal(c Cluster) []byte {
	c = c.WithDefaults().withEachDefault(func(value, fallback string) string {
		if value == fallback {
			return ""
		}
		return value
	})
	return encode(asOrderedNode(c))
}

// MarshalSources writes sources as the entries of a list.
func MarshalSources(sources ...Source) []byte {
	list := &yaml.Node{Kind: yaml.SequenceNode}
	for _, s := range sources {
		list.Content = append(list.Content, asOrderedNode(s))
	}
	return encode(list)
}

// asOrderedNode goes through JSON, which applies the field tags; a node keeps the fields in order.
func asOrderedNode[T Cluster | Source](value T) *yaml.Node {
	data, err := json.Marshal(value)
	must(err)
	return nodeOf(json.NewDecoder(bytes.NewReader(data)))
}

func encode(n *yaml.Node) []byte {
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	must(encoder.Encode(n))
	must(encoder.Close())
	return out.Bytes()
}

// nodeOf turns the next JSON value into a node. It is nil at a closing bracket.
func nodeOf(tokens *json.Decoder) *yaml.Node {
	token, err := tokens.Token()
	must(err)
	n := &yaml.Node{}
	switch token {
	case json.Delim('}'), json.Delim(']'):
		return nil
	case json.Delim('{'):
		n.Kind = yaml.MappingNode
	case json.Delim('['):
		n.Kind = yaml.SequenceNode
	default:
		must(n.Encode(token)) // quotes what would read as a number or a boolean
		return n
	}
	for child := nodeOf(tokens); child != nil; child = nodeOf(tokens) {
		n.Content = append(n.Content, child)
	}
	if n.Kind == yaml.SequenceNode {
		for _, item := range n.Content {
			if item.Kind == yaml.MappingNode {
				item.Style = yaml.FlowStyle
			}
		}
		if !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }) {
			n.Style = yaml.FlowStyle
		}
	}
	return n
}

// must is for encoding our own types in memory, which cannot fail.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
