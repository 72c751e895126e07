package spec

import (
	"path"
	"slices"
	"strings"
	"unicode"
)

// copyIndex helps to find the copies of a file. It is built at the first removal that needs it.
type copyIndex struct {
	// byWord has every file, by the names of its folders and by its stem.
	byWord map[string]set
	// mayMark has, for each folder that was searched, the files that had a keep mark or have changed since.
	mayMark map[string]set
	// markFiles are called like a keep mark, and nothing else.
	markFiles set
	// texts are by content.
	texts map[string]outline
}

// outline is what is compared of a file: its lines, without blank ones and indentation, and its words.
type outline struct{ lines, words set }

func (x *copyIndex) put(name string, exists bool) {
	x.markFiles.put(name, exists && isMarkFile(name))
	for _, word := range wordsIn(name) {
		if x.byWord[word] == nil {
			x.byWord[word] = set{}
		}
		x.byWord[word].put(name, exists)
	}
}

func (t *tree) indexCopies() {
	if t.copies != nil {
		return
	}
	t.copies = &copyIndex{map[string]set{}, map[string]set{}, set{}, map[string]outline{}}
	for name := range t.Entries {
		t.copies.put(name, true)
	}
}

func (t *tree) outline(name string, e Entry) (outline, error) {
	if o, known := t.copies.texts[e.Content]; known || e.Special != "" || e.Content == "" {
		return o, nil
	}
	data, err := t.Library.data(name, e)
	if err != nil {
		return outline{}, err
	}
	o, text := outline{set{}, set{}}, string(toUTF8(data))
	for line := range strings.Lines(text) {
		o.lines.put(strings.TrimSpace(line), true)
	}
	o.lines.put("", false)
	for word := range strings.FieldsFuncSeq(text, endsName) {
		o.words.put(word, true)
	}
	t.copies.texts[e.Content] = o
	return o, nil
}

func endsName(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
}

func (s set) hasAny(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool {
		_, has := s[key]
		return has
	})
}

// hasInCode reports whether a name is in a line, outside a comment.
func (o outline) hasInCode(name string) bool {
	for line := range o.lines {
		if code, _, _ := strings.Cut(line, "#"); slices.Contains(strings.FieldsFunc(code, endsName), name) {
			return true
		}
	}
	return false
}

// resembles reports whether two files share at least half of the lines of the longer.
func (o outline) resembles(other outline) bool {
	common := 0
	for line := range o.lines {
		if _, shared := other.lines[line]; shared {
			common++
		}
	}
	return common > 0 && 2*common >= max(len(o.lines), len(other.lines))
}

// nearCopy finds a file that declares nothing, resembles one that has gone, and has
// one of the cluster's names in its path or its text. An exact copy under such a path is
// left to the search of the tip, whose hold ends when the copy goes.
func (c *change) nearCopy(file string, names []string, word string) (string, error) {
	c.indexCopies()
	for _, name := range c.possibleCopies(file, names) {
		e := c.entry(name)
		if e == c.former(file) && slices.Contains(wordsIn(name), word) {
			continue
		}
		candidate, err := c.outline(name, e)
		if err != nil {
			return "", err
		}
		inPath := slices.ContainsFunc(wordsIn(name), func(word string) bool { return slices.Contains(names, word) })
		if !inPath && !candidate.words.hasAny(names) {
			continue
		}
		original, err := c.outline(file, c.former(file))
		if err != nil || original.resembles(candidate) {
			return name, err
		}
	}
	return "", nil
}

// possibleCopies lists the files of the same type that are new, or are called like the file or its cluster.
func (c *change) possibleCopies(file string, names []string) []string {
	found := set{}
	consider := func(name string) {
		sameType := path.Ext(name) == path.Ext(file) || isDocument(name) && isDocument(file)
		if sameType && !isIncidental(name) && !c.declares(name) {
			found.put(name, true)
		}
	}
	for _, name := range c.arrived {
		consider(name)
	}
	for _, word := range append([]string{stem(path.Base(file))}, names...) {
		for name := range c.copies.byWord[word] {
			consider(name)
		}
	}
	return found.sorted()
}

// declares reports whether a file is a cluster's, or is in a folder that stands for one.
func (t *tree) declares(name string) bool { return t.declaresBut(name, "") }

// declaresBut is declares for every cluster but one.
func (t *tree) declaresBut(name, cluster string) bool {
	sighted := func(at string) bool {
		return slices.ContainsFunc(t.finder.byPath[at], func(s *sighting) bool { return s.name != cluster })
	}
	other := func(c Located[Cluster]) bool { return cluster == "" || c.Value.Metadata.Name != cluster }
	if file := t.files[name]; sighted(name) || file != nil && slices.ContainsFunc(file.Clusters, other) {
		return true
	}
	for folder := range foldersOf(name) {
		if sighted(folder) {
			return true
		}
	}
	return false
}

// generatorEndings are those of the languages and tables from which manifests and values are usually made.
var generatorEndings = []string{".jsonnet", ".libsonnet", ".cue", ".tf", ".tfvars", ".hcl", ".tpl", ".tmpl", ".gotmpl", ".j2", ".jinja", ".nix", ".ini", ".toml", ".env", ".csv", ".tsv", ".sh"}

func isGenerators(name string) bool { return slices.Contains(generatorEndings, path.Ext(name)) }

// programEndings are those of the languages of Pulumi and cdk8s. Most such files have nothing to do with clusters.
var programEndings = []string{".ts", ".js", ".py", ".go"}

// takenUp says so if the commit gave the cluster's name, or the lines of one of its files, to a file that cannot declare it.
func (c *change) takenUp(files []string, name, word string) (string, error) {
	c.indexCopies()
	for _, other := range slices.Concat(c.edited, c.arrived) {
		sameType := isDocument(other) || isGenerators(other) || slices.Contains(programEndings, path.Ext(other)) ||
			slices.ContainsFunc(files, func(file string) bool { return path.Ext(file) == path.Ext(other) })
		_, onlyMoved := c.goneContents[c.entry(other).Content]
		// A new cluster may be this one renamed, and is judged as that.
		if !sameType || onlyMoved || other == c.fleetPath() || c.declares(other) && c.former(other).Content == "" {
			continue
		}
		own, err := c.anyFile(other)
		if err != nil {
			return "", err
		}
		// A Cluster document of that name is left to the search of the tip, whose hold ends when it goes.
		if slices.Contains(own.Mentions, name) || len(own.Clusters) > 0 {
			continue
		}
		gained, err := c.gainedLines(other)
		if err != nil {
			return "", err
		}
		if gained.hasInCode(name) || gained.hasInCode(word) {
			return "the same commit put its name into " + other, nil
		}
		for _, file := range files {
			if file == other || !slices.Contains(wordsIn(other), word) {
				continue
			}
			if original, err := c.outline(file, c.former(file)); err != nil || original.resembles(gained) {
				return "the same commit put the lines of " + file + " into " + other, err
			}
		}
	}
	return "", nil
}

// gainedBy returns a document or a generator's file that declares nothing, and to which the commit added a name.
func (c *change) gainedBy(name string) (string, error) {
	c.indexCopies()
	for _, other := range slices.Concat(c.edited, c.arrived) {
		_, onlyMoved := c.goneContents[c.entry(other).Content]
		if !isDocument(other) && !isGenerators(other) || onlyMoved || other == c.fleetPath() || c.declares(other) {
			continue
		}
		if gained, err := c.gainedLines(other); err != nil || gained.hasInCode(name) {
			return other, err
		}
	}
	return "", nil
}

func (c *change) gainedLines(name string) (outline, error) {
	before, err := c.outline(name, c.former(name))
	if err != nil {
		return outline{}, err
	}
	now, err := c.outline(name, c.entry(name))
	gained := outline{lines: set{}}
	for line := range now.lines {
		gained.lines.put(line, !before.lines.hasAny([]string{line}))
	}
	return gained, err
}
