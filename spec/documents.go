package spec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var (
	conflictMarker = regexp.MustCompile(`(?m)^(<{7}|>{7}|\|{7})( |\r?$)`)
	templateMarker = regexp.MustCompile(`\{\{|\{%|\$\{|<%`)
	syntaxError    = regexp.MustCompile(`^yaml: (?:line (\d+): )?((?s).*)`)
	// The parser quotes an anchor's name, which may be a password that begins with * or &.
	anchorName = regexp.MustCompile(`anchor '.*'`)
)

// jsonSlashes undoes an escape of JSON's that the YAML parser does not know.
var jsonSlashes = strings.NewReplacer(`\\`, `\\`, `\/`, `/`)

// typingSlips are causes that the parser's own message does not name.
var typingSlips = []struct {
	text *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`\n\t`), "a line is indented with a tab: use spaces"},
	{regexp.MustCompile(`\x{a0}`), "there is a no-break space: use a plain one"},
	{regexp.MustCompile("```"), "there is a Markdown fence: remove it"},
	{regexp.MustCompile(`\x00`), "the file is binary, or UTF-16 without a byte-order mark"},
	{regexp.MustCompile(`: \*`), "put a value that begins with * in quotes, unless it is an alias"},
	{regexp.MustCompile(`: [\w/-]*\{[\w.]+\}[^\s,]`), "put a value that has a placeholder in quotes"},
}

// eachDocument hands over the documents of a YAML or JSON file until take objects.
// It returns why the file cannot be read to its end, if it cannot.
func eachDocument(data []byte, take func(root *yaml.Node) *Error) *Error {
	text := toUTF8(data)
	refuse := func(line int, message string) *Error { return &Error{Line: line, Column: 1, Message: message} }
	switch {
	case len(data) > MaxFileSize:
		return refuse(1, "the file is larger than "+strconv.Itoa(MaxFileSize>>20)+" MiB: split it")
	case isPointer(text):
		return refuse(1, "this is a Git LFS pointer, which is not followed: commit the file itself")
	case bytes.Count(text, []byte(","))+bytes.Count(text, []byte("\n")) > MaxValues:
		// The parser builds a whole document before it can be measured.
		return refuse(1, "the file has more than "+strconv.Itoa(MaxValues)+" lines and values: split it")
	case conflictLine(text) > 0:
		return refuse(conflictLine(text), "there is a conflict marker here: finish the merge")
	case bytes.Contains(text, []byte(`\/`)) && json.Valid(text):
		text = []byte(jsonSlashes.Replace(string(text)))
	}
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for empty := true; ; {
		var n yaml.Node
		switch err := decoder.Decode(&n); {
		case errors.Is(err, io.EOF) && empty:
			return refuse(1, "there is no document left in the file: to remove a cluster, delete its file")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return refuse(explainSyntax(text, err))
		case len(n.Content) == 0 || isNull(n.Content[0]):
			continue
		}
		empty = false
		root := dealias(n.Content[0])
		if isEncrypted(child(root, "apiVersion")) || isEncrypted(child(root, "kind")) {
			return refuse(root.Line, "this is encrypted, and nothing is decrypted: keep all but its secrets in plain text")
		}
		if objection := take(root); objection != nil {
			return objection
		}
	}
}

// eachForeignDocument is eachDocument for another tool's file, in which any key may be looked up.
func eachForeignDocument(data []byte, take func(root *yaml.Node)) *Error {
	left := budget(MaxValues)
	return eachDocument(data, func(root *yaml.Node) *Error {
		past := cmp.Or(left.spend(root, 0), runTogether(root))
		if past == nil {
			take(root)
		}
		return past
	})
}

// runTogether objects to two Kubernetes documents with no separator, of which a lookup would see only one.
func runTogether(root *yaml.Node) *Error {
	seen := false
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		key := root.Content[i]
		if key.Value == "kind" && seen {
			return new(errorAt(key, `this is a second kind in one document: separate documents with "---"`))
		}
		seen = seen || key.Value == "kind"
	}
	return nil
}

func explainSyntax(text []byte, err error) (line int, message string) {
	line, cause := 1, err.Error()
	if parts := syntaxError.FindStringSubmatch(cause); parts != nil {
		number, _ := strconv.Atoi(parts[1])
		line, cause = max(1, number), parts[2]
	}
	message = "this is not valid YAML: " + strings.Trim(quote(anchorName.ReplaceAllString(cause, "anchor")), `"`)
	for _, slip := range typingSlips {
		if slip.text.Match(text) {
			message += " (" + slip.hint + ")"
		}
	}
	return line, message
}

// toUTF8 obeys a byte-order mark. What does not convert is left for the parser to refuse.
func toUTF8(data []byte) []byte {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return data
	}
	return text
}

func isPointer(text []byte) bool { return bytes.HasPrefix(text, []byte("version https://git-lfs.")) }

// isBlank reports whether a file has only comments and separators.
func isBlank(text []byte) bool {
	for line := range bytes.Lines(text) {
		if rest := bytes.Trim(line, " \t\r\n-."); len(rest) > 0 && rest[0] != '#' {
			return false
		}
	}
	return true
}

func conflictLine(text []byte) int {
	if !bytes.Contains(text, []byte("<<<<<<<")) && !bytes.Contains(text, []byte(">>>>>>>")) {
		return 0
	}
	at := conflictMarker.FindIndex(text)
	if at == nil {
		return 0
	}
	return 1 + bytes.Count(text[:at[0]], []byte("\n"))
}
