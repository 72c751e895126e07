package spec

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"strings"
)

// pattern matches paths, and captures parts of them. The path of a folder ends with a slash.
type pattern struct {
	expression *regexp.Regexp
	captures   []string
	folder     bool
}

var patternPart = regexp.MustCompile(`\{[A-Za-z_]\w*\}|\*|[^*{}]+|[{}]`)

// compilePattern's errors go on from the pattern's text.
func compilePattern(text string) (*pattern, error) {
	p := &pattern{folder: strings.HasSuffix(text, "/")}
	text = path.Clean(text)
	if !fs.ValidPath(text) || text == "." {
		return nil, errors.New("is outside the fleet: write it relative to the folder of " + FleetFile)
	}
	if strings.ContainsAny(text, `\?[`) || strings.Contains(text, "${") {
		return nil, errors.New("is not a pattern: it takes only {x}, * and **, with / between folders")
	}
	var expression strings.Builder
	for segment := range strings.SplitSeq(text, "/") {
		if segment == "**" {
			expression.WriteString(`(?:[^/]+/)*`)
			continue
		}
		if strings.Contains(segment, "**") {
			return nil, errors.New("has ** beside other text: it stands alone between slashes")
		}
		for _, part := range patternPart.FindAllString(segment, -1) {
			switch {
			case part == "{" || part == "}":
				return nil, errors.New("has a brace that is no capture: write one such as {name}")
			case part == "*":
				expression.WriteString(`[^/]*?`)
			case part[0] == '{':
				expression.WriteString(`([^/]+?)`)
				p.captures = append(p.captures, part[1:len(part)-1])
			default:
				expression.WriteString(regexp.QuoteMeta(part))
			}
		}
		expression.WriteString("/")
	}
	if path.Base(text) == "**" {
		return nil, errors.New("ends with **: end it with the file or the folder that stands for a cluster")
	}
	var err error
	p.expression, err = regexp.Compile("^" + expression.String() + "$")
	return p, err
}

// match returns what a path captures, and the segment that has the last capture.
func (p *pattern) match(name string) (captured map[string]string, segment string, ok bool) {
	if isFolder(name) != p.folder {
		return nil, "", false
	}
	if !p.folder {
		name += "/"
	}
	at := p.expression.FindStringSubmatchIndex(name)
	if at == nil {
		return nil, "", false
	}
	captured = map[string]string{}
	for i, capture := range p.captures {
		from, to := at[2*i+2], at[2*i+3]
		if earlier, twice := captured[capture]; twice && earlier != name[from:to] {
			return nil, "", false
		}
		captured[capture] = name[from:to]
		segment = path.Base(name[:to+strings.Index(name[to:], "/")])
	}
	return captured, segment, true
}

func isFolder(name string) bool { return strings.HasSuffix(name, "/") }
