package spec

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"
)

// finder knows which clusters a fleet's sources find among the paths that it was given.
type finder struct {
	library *library
	dir     string
	rules   []*rule

	byPath map[string][]*sighting
	byName map[string][]*sighting
	// passed says, by path, why something that a source reads declares nothing.
	passed map[string]Errors
	// patchesOf is by kustomization, and patched counts those that apply each path.
	patchesOf map[string][]string
	patched   map[string]int
	// changed has the names whose sightings changed since it was last emptied.
	changed set
}

// rule is a source, made ready for use.
type rule struct {
	Source
	pattern *pattern // nil for manifests
	fields  []string
}

// sighting is a path, or a document, that stands for a cluster.
type sighting struct {
	rule       *rule
	name, path string
	// word is what paths call the cluster.
	word         string
	values       map[string]string
	manifest     manifest
	markedToKeep bool
}

func newFinder(l *library, dir string, sources []Source) *finder {
	f := &finder{
		library: l, dir: dir, byPath: map[string][]*sighting{}, byName: map[string][]*sighting{},
		passed: map[string]Errors{}, patchesOf: map[string][]string{}, patched: map[string]int{}, changed: set{},
	}
	for _, s := range sources {
		r := &rule{Source: s, fields: s.Cluster.fields()}
		if s.Match != "" {
			r.pattern, _ = compilePattern(s.Match) // decoding has dropped those that fail
		}
		f.rules = append(f.rules, r)
	}
	return f
}

// setOverrides takes sources with the same rules as before.
func (f *finder) setOverrides(sources []Source) {
	for i, r := range f.rules {
		for name := range overridden([]Source{r.Source, sources[i]}) {
			if !reflect.DeepEqual(r.Overrides[name], sources[i].Overrides[name]) {
				f.changed.put(name, true)
			}
		}
		r.Overrides = sources[i].Overrides
	}
}

// reads reports whether a source looks at that path.
func (f *finder) reads(name string) bool {
	return slices.ContainsFunc(f.rules, func(r *rule) bool {
		_, _, reads := f.match(r, name)
		return reads
	})
}

func (f *finder) match(r *rule, name string) (captured map[string]string, segment string, ok bool) {
	s := selection{dir: f.dir, paths: r.Manifests, exclude: r.Exclude}
	relative, inFleet := s.relative(name)
	if !inFleet || relative == FleetFile {
		return nil, "", false
	}
	if r.pattern == nil {
		return nil, "", !isFolder(name) && s.covers(name) && (isDocument(name) || isKustomization(name)) && !s.excludes(name)
	}
	captured, segment, ok = r.pattern.match(relative)
	return captured, segment, ok && !s.excludes(strings.TrimSuffix(name, "/"))
}

// index replaces what one path contributes. With thorough, no quick test spares the file
// from the parser. It returns why a source could not read the path, if one could not.
func (f *finder) index(name string, e Entry, thorough bool) (unreadable *Error, _ error) {
	for _, old := range f.byPath[name] {
		f.byName[old.name] = slices.DeleteFunc(f.byName[old.name], func(s *sighting) bool { return s == old })
		if len(f.byName[old.name]) == 0 {
			delete(f.byName, old.name)
		}
		f.changed.put(old.name, true)
	}
	delete(f.byPath, name)
	delete(f.passed, name)
	f.setPatches(name, nil)
	for _, r := range f.rules {
		captured, segment, reads := f.match(r, name)
		if !reads || e.Content == "" {
			continue
		}
		var problem *Error
		var err error
		if r.pattern != nil {
			problem, err = f.addMatch(&sighting{rule: r, path: name, word: segment, values: captured}, e)
		} else {
			problem, err = f.addManifests(r, name, e, thorough)
		}
		if err != nil {
			return nil, err
		}
		unreadable = cmp.Or(unreadable, problem)
	}
	return unreadable, nil
}

func (f *finder) addMatch(s *sighting, e Entry) (problem *Error, _ error) {
	fields, err := f.library.fields(s.path, e, s.rule.fields)
	if err != nil {
		return nil, err
	}
	for _, field := range s.rule.fields {
		if fields[field].Problem == nil {
			s.values[field] = fields[field].Text
		}
	}
	if _, missing := s.rule.Cluster.filled(s.values); missing != "" {
		problem = fields[strings.Trim(missing, "{}")].Problem
		f.pass(s.path, *problem)
		return problem, nil
	}
	if s.word == path.Base(s.path) && !isFolder(s.path) {
		s.word = stem(s.word)
	}
	return f.add(s), nil
}

func (f *finder) addManifests(r *rule, name string, e Entry, thorough bool) (problem *Error, _ error) {
	file, err := f.library.manifests(name, e, thorough)
	if err != nil {
		return nil, err
	}
	if isKustomization(name) {
		f.setPatches(name, file.Patches)
	}
	if len(file.Skipped) > 0 {
		f.passed[name] = append(f.passed[name], file.Skipped.in(name)...)
	}
	for _, m := range file.Manifests {
		problem = cmp.Or(problem, f.add(&sighting{
			rule: r, path: name, word: m.Name, values: map[string]string{nameCapture: m.Name}, manifest: m, markedToKeep: slices.Contains(file.MarkedToKeep, m.Name),
		}))
	}
	return cmp.Or(file.Unreadable, problem), nil
}

func (f *finder) add(s *sighting) (problem *Error) {
	s.name, _ = fill(s.rule.Cluster.name(), s.values)
	if !ValidName(s.name) {
		problem = new(s.mistake("%s is not a name for a cluster", quote(s.name)))
		f.pass(s.path, *problem)
		return problem
	}
	s.word = cmp.Or(s.word, s.name)
	f.byPath[s.path], f.byName[s.name] = append(f.byPath[s.path], s), append(f.byName[s.name], s)
	f.changed.put(s.name, true)
	return nil
}

func (f *finder) pass(name string, why Error) {
	why.File, why.Message = name, "this declares nothing: "+why.Message
	f.passed[name] = append(f.passed[name], why)
}

func (f *finder) setPatches(kustomization string, patches []string) {
	count := func(by int) {
		for _, patch := range f.patchesOf[kustomization] {
			name := path.Join(path.Dir(kustomization), patch)
			f.patched[name] += by
			for _, s := range f.byPath[name] {
				f.changed.put(s.name, true)
			}
		}
	}
	count(-1)
	delete(f.patchesOf, kustomization)
	if len(patches) > 0 {
		f.patchesOf[kustomization] = patches
		count(+1)
	}
}

func (f *finder) isPatch(s *sighting) bool { return s.rule.pattern == nil && f.patched[s.path] > 0 }

// declare returns a place for each source and matched path that declares the name, and why others do not.
func (f *finder) declare(name string) (places []place, faults Errors) {
	all := slices.DeleteFunc(slices.Clone(f.byName[name]), f.isPatch)
	slices.SortFunc(all, func(a, b *sighting) int {
		return cmp.Or(cmp.Compare(a.path, b.path), a.manifest.Line-b.manifest.Line)
	})
	for _, r := range f.rules {
		own := slices.DeleteFunc(slices.Clone(all), func(s *sighting) bool { return s.rule != r })
		together := len(own)
		if r.pattern != nil {
			together = 1
		}
		for group := range slices.Chunk(own, max(1, together)) {
			if p, fault := placeOf(group); fault != nil {
				faults = append(faults, *fault)
			} else {
				places = append(places, p)
			}
		}
	}
	return places, faults
}

func (s *sighting) mistake(format string, args ...any) Error {
	return Error{s.path, max(1, s.manifest.Line), max(1, s.manifest.Column), fmt.Sprintf(format, args...)}
}

// warnings says what the sources pass over.
func (f *finder) warnings() Errors {
	all := slices.Concat(slices.Collect(maps.Values(f.passed))...)
	for _, sightings := range f.byPath {
		for _, s := range sightings {
			if f.isPatch(s) {
				all = append(all, s.mistake("this %s declares nothing: a kustomization applies it as a patch", s.manifest.Kind))
			}
		}
	}
	return all
}

// stem is a file's name without its ending.
func stem(base string) string { return strings.TrimSuffix(base, path.Ext(base)) }
