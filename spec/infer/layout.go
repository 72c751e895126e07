package infer

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/spec"
)

// layout is a pattern and a template of names that fit some live clusters.
type layout struct {
	match, name string
	// fits is by the live cluster's name.
	fits map[string]fit
}

// fit is a live cluster, and the value of each placeholder at its path.
type fit struct {
	cluster spec.Cluster
	values  map[string]string
}

type layouts map[[2]string]*layout

func (all layouts) add(match, name string, f fit) {
	key := [2]string{match, name}
	if all[key] == nil {
		all[key] = &layout{match, name, map[string]fit{}}
	}
	all[key].fits[f.cluster.Metadata.Name] = f
}

// widest keeps the layouts that are worth trying on the whole repository.
func widest(all []*layout) []*layout {
	const most = 20
	slices.SortFunc(all, func(a, b *layout) int {
		return cmp.Or(len(b.fits)-len(a.fits), likelihood(b.match)-likelihood(a.match), cmp.Compare(a.match, b.match), cmp.Compare(a.name, b.name))
	})
	return all[:min(len(all), most)]
}

var (
	clusterWord = regexp.MustCompile(`(?i)cluster|infra|fleet|k8s|kube|capi|kops`)
	// clusterFile is a name for the one file in a folder that makes the cluster.
	clusterFile = regexp.MustCompile(`(?i)^((capi-)?cluster|(infra|cluster|capi)[-_.]values)\.(ya?ml|json)$`)
	clusterName = regexp.MustCompile(`(?i)cluster[-_]?name`)
)

// certain is the likelihood of the makers' own manifests.
const certain = 4

// likelihood says how plainly a pattern speaks of clusters.
func likelihood(match string) int {
	switch {
	case clusterFile.MatchString(path.Base(match)):
		return 3
	case slices.Contains(strings.Split(match, "/"), "clusters"):
		return 2
	case clusterWord.MatchString(match):
		return 1
	}
	return 0
}

// isIncidental is for paths that make no cluster, or that no pattern could spell.
func isIncidental(name string) bool {
	return strings.Contains("/"+name, "/.") || strings.HasSuffix(name, ".md") || name == spec.FleetFile || strings.ContainsAny(name, `*?[]{}\$`)
}

// pathLayouts finds the paths from whose segments a live cluster's name can be made.
func pathLayouts(paths []string, live []spec.Cluster) []*layout {
	byWord := map[string][]spec.Cluster{}
	for _, c := range live {
		for _, word := range slices.Compact(slices.Sorted(slices.Values(words(nameOf(c))))) {
			byWord[word] = append(byWord[word], c)
		}
	}
	all, seen := layouts{}, map[string]bool{}
	for _, name := range slices.DeleteFunc(paths, isIncidental) {
		segments := strings.Split(name, "/")
		for last := range segments {
			text, tail := segments[last], "/"
			if last == len(segments)-1 {
				tail = path.Ext(text)
				text = strings.TrimSuffix(text, tail)
			} else if rest := segments[last+1:]; len(rest) == 1 && clusterFile.MatchString(rest[0]) {
				tail += rest[0]
			}
			at := path.Join(append(slices.Clone(segments[:last]), text)...) + tail
			for _, word := range words(text) {
				for i := 0; !seen[at] && i < len(byWord[word]); i++ {
					all.addPath(segments[:last], text, tail, byWord[word][i])
				}
			}
			seen[at] = true
		}
	}
	return slices.Collect(maps.Values(all))
}

// addPath takes a segment that holds the cluster's name, or a part of it. The folder above may vary too.
func (all layouts) addPath(above []string, segment, tail string, c spec.Cluster) {
	name, values := nameOf(c), map[string]string{"name": segment}
	pattern := generalise(segment, map[string]string{"name": name})
	switch {
	case pattern != segment:
		values["name"] = name
	case generalise(name, values) != name:
		pattern = "{name}"
	default:
		return
	}
	all.add(path.Join(append(slices.Clone(above), pattern)...)+tail, generalise(name, values), fit{c, values})
	if last := len(above) - 1; last > 0 {
		values := map[string]string{"name": values["name"], "env": above[last]}
		all.add(path.Join(append(slices.Clone(above[:last]), "{env}", pattern)...)+tail, generalise(name, values), fit{c, values})
	}
}

// fieldLayouts finds the files that have a live cluster's name in a field such as cluster_name.
func fieldLayouts(files spec.Files, live []spec.Cluster) ([]*layout, error) {
	all := layouts{}
	for _, name := range files.Paths() {
		if isIncidental(name) || !slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
			continue
		}
		values, err := files.Fields(name, clusterName.Match)
		if err != nil {
			return nil, err
		}
		for field, value := range values {
			if !clusterName.MatchString(path.Ext(field)) {
				continue
			}
			for _, c := range live {
				if nameOf(c) == value {
					all.add(path.Join(path.Dir(name), "*"+path.Ext(name)), "{"+field+"}", fit{c, values})
				}
			}
		}
	}
	return slices.Collect(maps.Values(all)), nil
}

func isSeparator(r rune) bool { return r == '-' || r == '.' || r == '_' }

func words(text string) []string { return strings.FieldsFunc(text, isSeparator) }

// generalise writes a text with placeholders where it has their values as whole words, the longest first.
func generalise(text string, values map[string]string) string {
	keys := slices.SortedFunc(maps.Keys(values), func(a, b string) int { return cmp.Or(len(values[b])-len(values[a]), cmp.Compare(b, a)) })
	for _, key := range keys {
		value := values[key]
		for at := 0; value != "" && at+len(value) <= len(text); at++ {
			before, after := text[:at], text[at+len(value):]
			if text[at:at+len(value)] == value && (at == 0 || isSeparator(rune(text[at-1]))) && (after == "" || isSeparator(rune(after[0]))) {
				return generalise(before, values) + "{" + key + "}" + generalise(after, values)
			}
		}
	}
	return text
}

// candidate writes each field that all the layout's clusters have in the way that suits most of them.
func (l *layout) candidate() Proposal {
	having, ways := map[string]int{}, map[string]map[string]int{}
	for _, f := range l.fits {
		for key, value := range fieldsOf(f.cluster) {
			having[key]++
			if ways[key] == nil {
				ways[key] = map[string]int{}
			}
			for _, way := range l.waysToWrite(key, value, f) {
				ways[key][way]++
			}
		}
	}
	common := fields{}
	for key, votes := range ways {
		// Where both suit as many, a cloud or a context is the same for the next cluster, and a name is not.
		plain := slices.Contains(placeKeys, key) || key == provisionerKey
		rank := func(way string) int {
			if strings.Contains(way, "{") != plain {
				return 2*votes[way] + 1
			}
			return 2 * votes[way]
		}
		if having[key] == len(l.fits) {
			common[key] = slices.MaxFunc(slices.Sorted(maps.Keys(votes)), func(a, b string) int { return rank(a) - rank(b) })
		}
	}
	if common[idKey] == l.name {
		delete(common, idKey)
	}
	if common[managedKey] == "" && common[capiKey] == "" {
		delete(common, "hub.context")
	}
	source := spec.Source{Match: l.match, Cluster: template(common)}
	if l.name != "{name}" {
		source.Cluster["metadata"] = map[string]any{"name": l.name}
	}
	inPath := words(strings.ReplaceAll(l.match, "/", "-"))
	loose := slices.DeleteFunc(words(l.name), func(word string) bool { return strings.Contains(word, "{") || slices.Contains(inPath, word) })
	if strings.HasPrefix(l.name, "{.") {
		return Proposal{Source: source, common: common, likely: 1}
	}
	return Proposal{Source: source, common: common, likely: likelihood(l.match), loose: len(loose)}
}

func (l *layout) waysToWrite(key, value string, f fit) []string {
	ways := []string{value}
	if value == nameOf(f.cluster) && key != provisionerKey {
		return append(ways, l.name)
	}
	if !strings.HasPrefix(l.name, "{.") {
		return slices.Compact(append(ways, generalise(value, f.values)))
	}
	// Of a file's many fields, only a namespace is safely told by its value.
	for field, text := range f.values {
		if key == namespaceKey && text == value && strings.HasSuffix(strings.ToLower(field), "namespace") {
			ways = append(ways, "{"+field+"}")
		}
	}
	return ways
}
