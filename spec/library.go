package spec

import (
	"fmt"
	"maps"
	"slices"
)

// Reader returns the content that an Entry identifies. It may stop after
// MaxFileSize+1 bytes.
type Reader func(content string) ([]byte, error)

// library reads files, and remembers by content what it made of each.
// A nil entry is a file that a quick test spared from the parser.
type library struct {
	read      Reader
	Parsed    map[string]*File
	Manifests map[string]*manifestFile
	Fields    map[string]map[string]fieldValue
}

func newLibrary(read Reader) *library {
	return &library{read, map[string]*File{}, map[string]*manifestFile{}, map[string]map[string]fieldValue{}}
}

// keepOnly forgets all other contents.
func (l *library) keepOnly(contents set) {
	keepOnly(l.Parsed, contents)
	keepOnly(l.Manifests, contents)
	keepOnly(l.Fields, contents)
}

func (l *library) data(name string, e Entry) ([]byte, error) {
	data, err := l.read(e.Content)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", printable(name), err)
	}
	return data, nil
}

func notFollowed(e Entry) *Error {
	return new(aboutFile("", "this is a %s, which is not followed: put the files themselves here", e.Special))
}

// file reads our own documents. With thorough, no quick test spares the file.
func (l *library) file(name string, e Entry, thorough bool) (*File, error) {
	if e.Special != "" {
		return &File{Unreadable: notFollowed(e), Vague: true}, nil
	}
	return remember(l, l.Parsed, name, e, thorough, worthParsing, Parse)
}

// manifests reads the makers' documents, as file reads ours.
func (l *library) manifests(name string, e Entry, thorough bool) (*manifestFile, error) {
	if e.Special != "" {
		return &manifestFile{Unreadable: notFollowed(e)}, nil
	}
	return remember(l, l.Manifests, name, e, thorough, mayHoldManifests, parseManifests)
}

func remember[T any](l *library, known map[string]*T, name string, e Entry, thorough bool, worth func([]byte) bool, parse func([]byte) *T) (*T, error) {
	parsed, seen := known[e.Content]
	if !seen || parsed == nil && thorough {
		data, err := l.data(name, e)
		if err != nil {
			return nil, err
		}
		if thorough || worth(toUTF8(data)) {
			parsed = parse(data)
		}
		known[e.Content] = parsed
	}
	if parsed == nil {
		return new(T), nil
	}
	return parsed, nil
}

// fields reads some fields of a matched file. The result may have others too.
func (l *library) fields(name string, e Entry, fields []string) (map[string]fieldValue, error) {
	known := l.Fields[e.Content]
	if e.Special != "" {
		known = map[string]fieldValue{}
		for _, field := range fields {
			known[field] = fieldValue{Problem: notFollowed(e)}
		}
	}
	if !slices.ContainsFunc(fields, func(field string) bool { return known[field] == fieldValue{} }) {
		return known, nil
	}
	data, err := l.data(name, e)
	if err != nil {
		return nil, err
	}
	l.Fields[e.Content] = readFields(data, fields)
	maps.Copy(l.Fields[e.Content], known)
	return l.Fields[e.Content], nil
}
