package spec

import (
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"
)

// File is what one file holds. It depends on the content alone, so its errors
// name no file.
type File struct {
	Fleets   []Located[Fleet]   `json:",omitempty"`
	Clusters []Located[Cluster] `json:",omitempty"`
	Errors   Errors             `json:",omitempty"`
	Warnings Errors             `json:",omitempty"`
	// Mentions has the name in every document that is, or seems meant as, a Cluster.
	Mentions []string `json:",omitempty"`
	// InComments has each name that is commented out in a file of ours, as a node's may be.
	InComments []string `json:",omitempty"`
	// CloudIDs has the openstack.id of each of those documents.
	CloudIDs []string `json:",omitempty"`
	// Aims has what each of those documents points at, and Protected the names of those that hold or release it.
	Aims      []aim    `json:",omitempty"`
	Protected []string `json:",omitempty"`
	// Unreadable says why a file that shows no sign of being ours cannot be read, as a
	// template cannot. That is an error only where the file declared a cluster before.
	Unreadable *Error `json:",omitempty"`
	// Blank is set where it has only comments.
	Blank bool `json:",omitempty"`
	// Vague is set when some content is neither ours nor plainly another tool's.
	Vague bool `json:",omitempty"`
}

// Located is a document and the position of its name.
type Located[T any] struct {
	Value        T
	Line, Column int
}

// buriedDocument finds a document that is commented out, or is indented and so may have become text in the one before it.
var buriedDocument = regexp.MustCompile(`(  |# ?)apiVersion: ` + regexp.QuoteMeta(APIVersion))

var nameInComment = regexp.MustCompile(`#.*` + nameInText.String())

// Parse reads every document of a YAML or JSON file, and fills in defaults.
// Documents of other tools are passed over.
func Parse(data []byte) *File {
	f := &File{}
	left := budget(MaxValues)
	stop := eachDocument(data, func(root *yaml.Node) *Error {
		if len(f.Errors) > MaxErrors {
			return &f.Errors[MaxErrors]
		}
		return f.add(root, &left)
	})
	if stop != nil {
		text := toUTF8(data)
		f.Vague, f.Blank = true, isBlank(text)
		f.Mentions = append(f.Mentions, namesInText(text)...)
		if !f.Blank && !isEncryptedText(text) && seemsOurs(text) || len(f.Clusters)+len(f.Fleets) > 0 {
			f.Errors = append(f.Errors, *stop)
		} else {
			f.Unreadable = stop
		}
	} else if !f.Vague && buriedDocument.Match(data) {
		f.Mentions = append(f.Mentions, namesInText(data)...)
	}
	if len(f.Clusters)+len(f.Fleets) > 0 {
		for _, match := range nameInComment.FindAllSubmatch(toUTF8(data), -1) {
			f.InComments = append(f.InComments, string(match[1]))
		}
	}
	if len(f.Errors) > MaxErrors {
		last := &f.Errors[MaxErrors]
		last.Message = "there are more mistakes, which are not listed"
		f.Errors = f.Errors[:MaxErrors+1]
	}
	return f
}

// Fleet takes the file as the unmoor.yaml at that path. Where it has no Fleet, the default comes with the mistakes.
func (f *File) Fleet(name string) (Fleet, Errors) {
	mistakes := f.Errors.in(name)
	if f.Unreadable != nil {
		mistakes = Errors{*f.Unreadable}.in(name)
	}
	if len(f.Fleets) > 1 {
		second := f.Fleets[1]
		mistakes = append(mistakes, Error{name, second.Line, second.Column, "this is a second Fleet: the file takes one"})
	}
	if len(f.Fleets) > 0 {
		return f.Fleets[0].Value, mistakes
	}
	if len(mistakes) == 0 {
		mistakes = append(f.Warnings.in(name), aboutFile(name, "there is no document with apiVersion: %s and kind: %s", APIVersion, KindFleet))
	}
	return DefaultFleet(""), mistakes
}

// add takes one document. It returns an error only past a limit.
func (f *File) add(root *yaml.Node, left *budget) *Error {
	ours := says(root, "apiVersion", APIVersion)
	isCluster, isFleet := ours && says(root, "kind", KindCluster), ours && says(root, "kind", KindFleet)
	if len(f.Clusters)+len(f.Fleets) > 0 && !ours && seemsCutOff(root) {
		f.Errors = append(f.Errors, errorAt(root, `this looks like a part of the document above: remove the "---" between them`))
	}
	if !isCluster && !isFleet {
		return f.addForeign(root, left)
	}
	if past := left.spend(root, 0); past != nil {
		return past
	}
	if !isCluster && len(f.Fleets) > 1 {
		return nil // a second is already one too many
	}
	var d *document
	if isCluster {
		var c Cluster
		c, d = decodeCluster(root)
		f.Clusters = append(f.Clusters, locate(c, d))
		f.mention(c.Metadata.Name, root)
	} else {
		var fleet Fleet
		fleet, d = decodeFleet(root)
		f.Fleets = append(f.Fleets, locate(fleet, d))
	}
	f.Errors, f.Warnings = append(f.Errors, d.errors...), append(f.Warnings, d.warnings...)
	return nil
}

// protectingFields are those that protect something, and those that lead to them.
var protectingFields = []string{
	"metadata", "labels", "annotations", "spec", "onRemove", "gracePeriod", "nodes", "minimum", "openstack", "keep", "volumes", "floatingIPs",
	"suspend", "maxRemovals", "windows", "drift", "ignore", "sources", "overrides",
}

// seemsCutOff reports whether a document has no kind, and is indented or has a field that protects something.
func seemsCutOff(root *yaml.Node) bool {
	has := func(key string) bool { return lookup(root, key).Kind != 0 }
	indented := root.Column > 1 && root.Style&yaml.FlowStyle == 0 && len(root.Content) > 0
	return !has("kind") && (indented || slices.ContainsFunc(protectingFields, has))
}

func (f *File) mention(name string, document *yaml.Node) {
	f.Mentions = append(f.Mentions, name)
	if id := lookup(document, "spec", "openstack", "id").Value; id != "" {
		f.CloudIDs = append(f.CloudIDs, id)
	}
	for _, target := range looseTargets(name, document) {
		f.Aims = append(f.Aims, aim{name, target})
	}
	if documentProtects(document) {
		f.Protected = append(f.Protected, name)
	}
}

func locate[T any](value T, d *document) Located[T] {
	n := d.at("metadata.name")
	return Located[T]{value, n.Line, n.Column}
}
