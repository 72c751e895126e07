package spec

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"

	"unmoor.dev/unmoor/internal/lists"
)

// keepWord is unmoor-keep as people type it: in any case, with any separator, either way round or misspelt, as a label, or in the path of a JSON patch.
// A key of unmoor's that is only guessed, such as unmoor.dev/hold, counts too.
var keepWord = regexp.MustCompile(`(?i:unmoor(\.dev/|-)(hold|protect|retain|suspend)|unmoor\.dev/[\w.-]+["']?\s*[:=]\s*["']?keep\b)|` +
	`(?i)unmo+r+(\.[a-z]{2,3})?([^\pL\pN\n]{0,5}|~1|["']?\s*[:=]\s*["']?)k+e+p+($|\PL)|(^|\PL)keep[-_.:=/]unmoor($|[^\pL.])`)

// HasKeepMark reports whether some text, such as a tag or a description, has the mark that keeps something from every removal.
func HasKeepMark(text string) bool {
	return countKeepMarks(text) > 0
}

func countKeepMarks(text string) (count int) {
	// One slip leaves one of the two words whole, and looking for those is much faster.
	text = strings.ToLower(text)
	if !strings.Contains(text, "unmo") && !strings.Contains(text, "keep") {
		return 0
	}
	for key := range strings.FieldsFuncSeq(text, func(r rune) bool { return endsName(r) && r != '/' }) {
		if isMistypedMark(key) {
			count++
		}
	}
	return count + len(keepWord.FindAllStringIndex(text, -1))
}

var markSeparators = strings.NewReplacer(".dev/", "", "-", "", "_", "", ".", "", "/", "")

// isMistypedMark reports whether a word is the mark but for one letter, or for two that have changed places.
func isMistypedMark(word string) bool {
	const mark = "unmoorkeep"
	if len(word) < len(mark)-1 || len(word) > 2*len(mark) {
		return false
	}
	word = markSeparators.Replace(word)
	distance := levenshtein.ComputeDistance(word, mark)
	return distance == 1 || distance == 2 && slices.Equal(slices.Sorted(strings.SplitSeq(word, "")), slices.Sorted(strings.SplitSeq(mark, "")))
}

// HasKeepEntry is HasKeepMark for labels, annotations or metadata.
func HasKeepEntry(entries map[string]string) bool {
	for key, value := range entries {
		if protects(key, value) {
			return true
		}
	}
	return false
}

// HasKeepTag is HasKeepMark for a tag, which may be a key and a value.
func HasKeepTag(tag string) bool {
	key, value, isPair := strings.Cut(tag, "=")
	return isPair && protects(key, value) || !isPair && HasKeepMark(tag)
}

// markedToKeep also counts a keep list that has strayed from the spec, and a note that asks not to delete.
func (m Metadata) markedToKeep() bool {
	return HasKeepEntry(m.Labels) || HasKeepEntry(m.Annotations) || m.Labels["keep"]+m.Annotations["keep"] != "" ||
		EntriesAskNotToDelete(m.Labels) || EntriesAskNotToDelete(m.Annotations)
}

var onRemoveKey = regexp.MustCompile(`(?i)(^|[/._-])on[._-]?remove$`)

// protects is HasKeepEntry for one entry. An onRemove that has strayed there counts as a mark, unless it asks for deletion.
func protects(key, value string) bool {
	keeps := !slices.Contains([]OnRemove{"", OnRemoveDelete, OnRemovePurge}, OnRemove(strings.ToLower(value)))
	return HasKeepMark(key+"="+value) || keeps && onRemoveKey.MatchString(key)
}

var markFileName = regexp.MustCompile(`(?i)^\W?(unmoor.?keep|do.?not.?delete)(\.(txt|md|ya?ml))?$`)

// isMarkFile reports whether a file is called like a keep mark and nothing else. It covers all below its folder.
func isMarkFile(name string) bool {
	base := path.Base(name)
	return (HasKeepMark(base) || AsksNotToDelete(base)) && markFileName.MatchString(base)
}

var comments = regexp.MustCompile(`(?m)(^|\s)#.*$`)

var (
	// leadingMark is a comment that begins with the mark. One that has it further on only speaks of it.
	leadingMark = regexp.MustCompile(`(?i)^\s*#+\s*(\w+: *)?unmoor[._ -]keep\b`)
	// bareKeep is a comment that says to keep, and names nothing that could be a setting.
	bareKeep = regexp.MustCompile(`(?i)^\s*#+\s*(keep( (this|it|me)| (this|the) (cluster|node|server|one|file|folder))?|protected)(\s*$|!|[.,]( |$)|(:| -) \pL+ \pL)`)
	// aboutText is a note that is about a piece of the file.
	aboutText = regexp.MustCompile(`(?i)(delete|remove|keep)( or \pL+)? ((this|these|that|the|any) (\S+ ){0,2})?` +
		`(line|comment|block|section|field|key|label|annotation|marker|header|quote|list)s?(\s*$|\s*[^\pL\s]| (below|above|here|as|because|since|or|if|unless|until|when|from|in)\b)`)
)

// isMarkComment reports whether a comment is a keep mark, or asks not to delete anything but a piece of the file.
func isMarkComment(comment []byte) bool {
	return leadingMark.Match(comment) || bareKeep.Match(comment) || AsksNotToDelete(string(comment)) && !aboutText.Match(comment)
}

// countMarkComments also finds a note that begins in one line and ends in the next.
func countMarkComments(all [][]byte) (count int) {
	for i, comment := range all {
		if isMarkComment(comment) || i > 0 && !isMarkComment(all[i-1]) && isMarkComment(slices.Concat(all[i-1], []byte(" "), bytes.TrimLeft(comment, "# \t\r\n"))) {
			count++
		}
	}
	return count
}

// strayPolicy is a protection in another tool's file, such as Helm's values.
var strayPolicy = regexp.MustCompile(`(?i)\b(on[._-]?remove["']?\s*[:=]\s*["']?(hold|release)|volumes["']?\s*[:=]\s*["']?keep)\b|\bkeep["']?:\s*(\[\s*|- +)["']?\w`)

// keepMarks counts the marks in a document, a generator's file or a README. A file's name may be one too.
func (t *tree) keepMarks(name string, e Entry) (int, error) {
	switch {
	case e.Content == "" || e.Special != "" || isFolder(name):
		return 0, nil
	case HasKeepMark(path.Base(name)) || isMarkFile(name):
		return 1, nil
	case !isDocument(name) && !isGenerators(name) && !isProse(name):
		return 0, nil
	}
	data, err := t.Library.data(name, e)
	text := toUTF8(data)
	if isProse(name) {
		return countProseNotes(string(text), strings.Trim(path.Base(path.Dir(name)), ".")), err
	}
	code := comments.ReplaceAll(text, nil)
	count := countKeepMarks(string(code)) + countMarkComments(comments.FindAll(text, -1))
	// unmoor's own documents say which cluster they mean.
	if !bytes.Contains(code, []byte(APIVersion)) {
		count += len(strayPolicy.FindAllIndex(code, -1))
		if isDocument(name) {
			count += countNotes(text)
		}
	}
	return count, err
}

// lostKeepMarks returns the documents from which the change took a keep mark, among those that declare, that a source reads, or that went.
func (c *change) lostKeepMarks() (names []string, _ error) {
	for name := range c.settled.entries {
		if !c.finder.reads(name) && !c.declares(name) && c.entry(name).Content != "" {
			continue
		}
		before, err := c.keepMarks(name, c.former(name))
		if err != nil {
			return nil, err
		}
		now, err := c.keepMarks(name, c.entry(name))
		if err != nil {
			return nil, err
		}
		if now < before {
			names = append(names, name)
		}
	}
	return names, nil
}

// lostProtections returns, for each cluster, the files that went and had a document which protected it.
func (c *change) lostProtections() (map[string][]string, error) {
	found := map[string][]string{}
	for name, before := range c.settled.entries {
		if before.Content == "" || c.entry(name).Content != "" || isFolder(name) || !c.selection.mayHoldStray(name, before) {
			continue
		}
		file, err := c.Library.file(name, before, false)
		if err != nil {
			return nil, err
		}
		for _, cluster := range file.Protected {
			found[cluster] = append(found[cluster], name)
		}
	}
	return found, nil
}

// noteLostMarks remembers the clusters that have lost a marked document, since the rest may go in a later commit.
func (f *Fold) noteLostMarks() error {
	t := f.tree
	for name := range t.settled.entries {
		if t.entry(name).Content != "" || t.settled.declaring[name] > 0 {
			continue
		}
		// Other people's files are not worth reading.
		near := slices.ContainsFunc(wordsIn(name), func(word string) bool { return f.Declared[word] != nil }) || t.declares(name) || t.finder.reads(name)
		if !near {
			continue
		}
		count, err := t.keepMarks(name, t.former(name))
		if err != nil {
			return err
		}
		if count > 0 {
			f.loseMark(name)
		}
	}
	return nil
}

// loseMark flags the clusters that a file was named for, and those that it was inside or alone with.
func (f *Fold) loseMark(name string) {
	var beside []*run
	for cluster, r := range f.Declared {
		r.LostMark = r.LostMark || slices.Contains(wordsIn(name), cluster) || isFolder(r.Path) && strings.HasPrefix(name, r.Path)
		if within(r.Path, path.Dir(name)) {
			beside = append(beside, r)
		}
	}
	if len(beside) == 1 {
		beside[0].LostMark = true
	}
}

// judgeLostNodes protects the nodes that some clusters have just lost where a mark would protect the whole, and looks for slips.
func (f *Fold) judgeLostNodes(names []string, change func() *change) error {
	for _, name := range names {
		r := f.Declared[name]
		if r == nil {
			continue
		}
		lost := lists.Where(slices.Collect(maps.Values(r.RemovedNodes)), func(e *nodeEnding) bool { return e.Order == f.Count })
		if len(lost) == 0 {
			continue
		}
		marked, err := change().hadKeepMark(f.tree.places[name][0], r.Cluster)
		if err != nil {
			return err
		}
		for _, e := range lost {
			if marked {
				e.Under = held(e.Under)
			}
			moved, err := change().gainedBy(e.Node.Name)
			if err != nil {
				return err
			}
			if moved != "" {
				e.Doubt = "the same commit put its name into " + moved + ", which declares nothing"
			}
			if file := f.tree.files[r.Path]; file != nil && len(file.Mentions) > len(file.Clusters) {
				text, err := f.tree.outline(r.Path, f.tree.entry(r.Path))
				if err != nil {
					return err
				}
				if text.hasInCode(e.Node.Name) {
					e.Doubt = r.Path + " still has its name, and a document that is not read"
				}
			}
		}
	}
	return nil
}

// hadKeepMark reports whether a mark went with a cluster: from one of its files, from its folder, from a
// kustomization above it, or from a document that has its name. One that is left behind counts too.
func (c *change) hadKeepMark(was place, cluster Cluster) (bool, error) {
	marked, err := c.unmarked()
	if err != nil {
		return false, err
	}
	// Its own documents have said what they mean already.
	protections, err := c.unprotected()
	if err != nil || slices.ContainsFunc(protections[cluster.Metadata.Name], func(name string) bool { return !slices.Contains(was.paths, name) }) {
		return err == nil, err
	}
	c.indexCopies()
	names := namesOf(was, cluster)
	folder := folderFor(was.path, names[0])
	if isFolder(was.path) {
		folder = was.path
	}
	// A file may have the documents of several clusters.
	anothers := func(name string) bool { return c.declaresBut(name, cluster.Metadata.Name) }
	for _, name := range marked {
		text, err := c.outline(name, c.former(name))
		inherited := within(was.path, path.Dir(name)) &&
			(isKustomization(name) || isMarkFile(name) || c.settled.declaring[name] == 0 && c.aloneIn(path.Dir(name), anothers))
		own := slices.Contains(was.paths, name) || folder != "" && strings.HasPrefix(name, folder)
		if err != nil || own || inherited || text.words.hasAny(names) {
			return err == nil, err
		}
	}
	left, err := c.keepMarkFor(was, cluster)
	return left != "", err
}

// namesOf returns the word by which a cluster's files are found, its name and its id.
func namesOf(at place, cluster Cluster) []string {
	word := cmp.Or(at.word, cluster.Metadata.Name)
	return []string{word, cluster.Metadata.Name, cmp.Or(cluster.Spec.cloudID(), word)}
}

// keepMarkFor returns a file that has a mark for a cluster which is, or was, in some place, or "".
func (t *tree) keepMarkFor(was place, cluster Cluster) (string, error) {
	t.indexCopies()
	for _, name := range t.copies.markFiles.sorted() {
		if within(was.path, path.Dir(name)) {
			return name, nil
		}
	}
	names := namesOf(was, cluster)
	anothers := func(name string) bool { return t.declaresBut(name, cluster.Metadata.Name) }
	beside, err := t.namingBeside(was.path, names, anothers)
	if err != nil {
		return "", err
	}
	if len(beside) > 0 {
		return beside[0], nil
	}
	left := slices.DeleteFunc(slices.Clone(was.paths), anothers)
	for _, word := range lists.SortedSet(names) {
		left = append(left, t.namedOnlyFor(word, anothers)...)
	}
	for _, name := range left {
		if count, err := t.keepMarks(name, t.entry(name)); err != nil || count > 0 {
			return name, err
		}
	}
	for folder := range foldersOf(was.path) {
		if name, err := t.markingKustomization(path.Clean(folder), was.path, anothers); name != "" || err != nil {
			return name, err
		}
	}
	return "", nil
}

// namingBeside returns the marked documents in a file's folder that declare no other cluster, and have one of some names or no other cluster to mean.
func (t *tree) namingBeside(file string, names []string, anothers func(name string) bool) (found []string, _ error) {
	dir := path.Dir(file)
	if t.copies.mayMark[dir] == nil {
		t.copies.mayMark[dir] = set{}
		for name := range t.copies.byWord[path.Base(dir)] {
			t.copies.mayMark[dir].put(name, path.Dir(name) == dir)
		}
	}
	marked := set{}
	for name := range t.copies.mayMark[dir] {
		if !isDocument(name) || isKustomization(name) || name == t.fleetPath() || anothers(name) {
			continue
		}
		count, err := t.keepMarks(name, t.entry(name))
		if err != nil {
			return nil, err
		}
		marked.put(name, count > 0)
	}
	t.copies.mayMark[dir] = marked
	for _, name := range marked.sorted() {
		text, err := t.outline(name, t.entry(name))
		if err != nil {
			return nil, err
		}
		if text.words.hasAny(names) || t.aloneIn(dir, anothers) {
			found = append(found, name)
		}
	}
	return found, nil
}

// aloneIn reports whether no other cluster is declared in a folder, or below it.
func (t *tree) aloneIn(dir string, anothers func(name string) bool) bool {
	for name := range t.copies.byWord[path.Base(dir)] {
		if within(name, dir) && anothers(name) {
			return false
		}
	}
	return true
}

// namedOnlyFor returns the files that have a word in their path, but for those in the folder of a namesake that is still declared.
func (t *tree) namedOnlyFor(word string, anothers func(name string) bool) []string {
	named, taken := t.copies.byWord[word].sorted(), set{}
	place := func(name string) string { return cmp.Or(folderFor(name, word), name) }
	for _, name := range lists.Where(named, anothers) {
		taken.put(place(name), true)
	}
	return slices.DeleteFunc(named, func(name string) bool { return taken.hasAny([]string{place(name)}) })
}

// markingKustomization returns the kustomization of a folder above a file if it marks all that it builds
// or, in the file's own folder, has a mark that no other cluster may be meant by.
func (t *tree) markingKustomization(dir, file string, anothers func(name string) bool) (string, error) {
	for _, base := range kustomizationNames {
		name := path.Join(dir, base)
		count, err := t.keepMarks(name, t.entry(name))
		if err != nil {
			return "", err
		}
		if count == 0 {
			continue
		}
		if dir == path.Dir(file) && t.aloneIn(dir, anothers) {
			return name, nil
		}
		if k, err := t.kustomization(name, t.entry(name)); err != nil || !k.marksAll() {
			return "", err
		}
		return name, nil
	}
	return "", nil
}

// documentProtects reports whether a document has a mark, or an onRemove that protects.
func documentProtects(root *yaml.Node) bool {
	metadata := child(root, "metadata")
	entries := slices.Concat(pairs(child(metadata, "labels")), pairs(child(metadata, "annotations")), pairs(child(root, "spec")))
	return slices.ContainsFunc(entries, func(p pair) bool {
		return protects(p.key.Value, p.value.Value) || entryAsks(p.key.Value, p.value.Value)
	})
}
