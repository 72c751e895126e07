package fleetfile

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

func field(mapping *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; mapping != nil && mapping.Kind == yaml.MappingNode && i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			return mapping.Content[i], mapping.Content[i+1]
		}
	}
	return nil, nil
}

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// yamlText is YAML text that is being edited.
type yamlText struct {
	text    string
	newline string
}

// add puts entries into the list that a field of spec holds.
func (s *yamlText) add(root *yaml.Node, name string, entries entries) {
	quoted, items := entries.flow, entries.block
	whole := append([]string{name + ":"}, indent(2, items)...)
	specKey, body := field(root, "spec")
	listKey, list := field(body, name)
	switch {
	case body == nil && isFlow(root):
		s.prependField(root, `"spec": {"`+name+`": [`+quoted+`]}`)
	case body == nil:
		s.insertLines(s.documentEnd(root), indent(root.Content[0].Column-1, append([]string{"spec:"}, indent(2, whole)...)))
	case body.Kind != yaml.MappingNode:
		s.fillNull(root, specKey, body, `{"`+name+`": [`+quoted+`]}`, whole)
	case list == nil && isFlow(body):
		s.prependField(body, `"`+name+`": [`+quoted+`]`)
	case list == nil:
		s.insertLines(s.nextLine(s.start(specKey)), indent(body.Content[0].Column-1, whole))
	case list.Kind != yaml.SequenceNode:
		s.fillNull(body, listKey, list, "["+quoted+"]", items)
	case len(list.Content) == 0:
		at := s.after(list, "[")
		s.splice(at, at, quoted)
	// Where a mapping ends is not known, so what goes beside one goes before it.
	case list.Content[0].Kind != yaml.ScalarNode && isFlow(list):
		at := s.after(list, "[")
		s.splice(at, at, quoted+", ")
	case list.Content[0].Kind != yaml.ScalarNode:
		s.insertLines(s.nextLine(s.start(listKey)), indent(list.Column-1, items))
	case isFlow(list):
		at := s.end(list.Content[len(list.Content)-1])
		s.splice(at, at, ", "+quoted)
	default:
		last := s.start(list.Content[len(list.Content)-1])
		dash := max(0, strings.LastIndex(s.text[:last], "-"))
		s.insertLines(s.nextLine(last), indent(dash-s.lineStart(dash), items))
	}
}

var comma = regexp.MustCompile(`^((?:\s|#[^\n]*\n)*),[ \t]*`)

// drop works backwards, so that positions stay true. No token that it drops is the
// last, since add came first. A comment beside a token stays.
func (s *yamlText) drop(root *yaml.Node, tokens []string) {
	_, body := field(root, "spec")
	_, list := field(body, "approve")
	if list == nil {
		return
	}
	for _, token := range slices.Backward(list.Content) {
		if !slices.Contains(tokens, token.Value) {
			continue
		}
		from, to := s.start(token), s.end(token)
		if !isFlow(list) {
			from = max(0, strings.LastIndex(s.text[:from], "-"))
			s.splice(from, len(s.text)-len(strings.TrimLeft(s.text[to:], " \t")), "")
		} else if m := comma.FindStringSubmatch(s.text[to:]); m != nil {
			s.splice(from, to+len(m[0]), m[1])
		}
		if start, end := s.lineStart(from), s.nextLine(from); strings.TrimSpace(s.text[start:end]) == "" {
			s.splice(start, end, "")
		}
	}
}

func (s *yamlText) prependField(mapping *yaml.Node, text string) {
	if len(mapping.Content) > 0 {
		text += ","
	}
	at := s.after(mapping, "{")
	s.splice(at, at, text)
}

// fillNull gives a key with no value one: the flow text in a flow mapping, and else the block.
func (s *yamlText) fillNull(parent, key, null *yaml.Node, flow string, block []string) {
	switch {
	case null.Value != "":
		s.splice(s.start(null), s.end(null), flow)
	case isFlow(parent):
		at := s.after(key, ":")
		s.splice(at, at, " "+flow)
	default:
		s.insertLines(s.nextLine(s.start(key)), indent(key.Column+1, block))
	}
}

var documentMarker = regexp.MustCompile(`(?m)^(---|\.\.\.)(\s|$)`)

func (s *yamlText) documentEnd(root *yaml.Node) int {
	from := s.nextLine(s.start(root.Content[0]))
	if at := documentMarker.FindStringIndex(s.text[from:]); at != nil {
		return from + at[0]
	}
	return len(s.text)
}

func indent(by int, lines []string) []string {
	indented := make([]string, len(lines))
	for i, line := range lines {
		indented[i] = strings.Repeat(" ", by) + line
	}
	return indented
}

func (s *yamlText) insertLines(at int, lines []string) {
	text := strings.Join(lines, s.newline)
	if strings.HasSuffix(s.text[:at], "\n") {
		s.splice(at, at, text+s.newline)
	} else {
		s.splice(at, at, s.newline+text)
	}
}

func (s *yamlText) splice(from, to int, text string) { s.text = s.text[:from] + text + s.text[to:] }

// start turns a node's line and column, which counts characters, into an offset.
func (s *yamlText) start(n *yaml.Node) int {
	at := 0
	for range n.Line - 1 {
		at = s.nextLine(at)
	}
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(s.text[at:])
		at += size
	}
	return at
}

// end is right for a scalar with no escapes, as a token is.
func (s *yamlText) end(n *yaml.Node) int {
	at := s.after(n, n.Value)
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		at++
	}
	return min(at, len(s.text))
}

// after returns the offset just past the first occurrence of text in or after a node.
func (s *yamlText) after(n *yaml.Node, text string) int {
	_, rest, _ := strings.Cut(s.text[s.start(n):], text)
	return len(s.text) - len(rest)
}

func (s *yamlText) lineStart(at int) int { return strings.LastIndex(s.text[:at], "\n") + 1 }

func (s *yamlText) nextLine(at int) int {
	_, rest, _ := strings.Cut(s.text[at:], "\n")
	return len(s.text) - len(rest)
}
