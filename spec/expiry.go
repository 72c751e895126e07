package spec

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"
)

// Expires is a moment, or a length of time from a cluster's declaration.
type Expires struct {
	At    time.Time
	After Duration
}

// MarshalText writes midnight as a date.
func (e Expires) MarshalText() ([]byte, error) {
	if e.At.IsZero() {
		return e.After.MarshalText()
	}
	return []byte(strings.TrimSuffix(e.At.Format(time.RFC3339), "T00:00:00Z")), nil
}

// UnmarshalText takes a date as its beginning, in UTC.
func (e *Expires) UnmarshalText(text []byte) error {
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if at, err := time.Parse(layout, string(text)); err == nil && at.Year() >= 2000 && at.Year() < 3000 {
			*e = Expires{At: at.UTC().Truncate(time.Second)}
			return nil
		}
	}
	*e = Expires{}
	if e.After.UnmarshalText(text) != nil || e.After.Duration == 0 {
		return fmt.Errorf("%s is neither a date nor a length of time: write one such as 2027-03-01, 2027-03-01T18:00:00Z or 7d", quote(string(text)))
	}
	return nil
}

// Expiry is when a declared cluster expires, and the edit that would remove it.
type Expiry struct {
	Cluster string
	Labels  Labels
	At      time.Time
	// Delete has whole files and folders. Cut has, for each file that declares other things too, a line of each document that goes.
	// Both are empty if the cluster cannot go without files of another fleet.
	Delete []string
	Cut    map[string][]int
}

// expiries lists the declared clusters that have one, by name.
func (f *Fold) expiries() (all []Expiry) {
	var declaredIn map[string]int
	var foreign set
	for _, name := range slices.Sorted(maps.Keys(f.Declared)) {
		r := f.Declared[name]
		expires := r.Cluster.Spec.Expires
		if expires == nil {
			continue
		}
		if declaredIn == nil {
			declaredIn, foreign = f.tree.clustersByFolder(), f.neighboursPaths()
		}
		e := Expiry{Cluster: name, Labels: r.Cluster.Metadata.Labels, At: expires.At}
		if e.At.IsZero() {
			e.At = r.Began.Add(expires.After.Duration)
		}
		f.tree.describeRemoval(&e, declaredIn, foreign)
		all = append(all, e)
	}
	return all
}

// clustersByFolder counts the clusters that each path has a part in, and each folder above it.
func (t *tree) clustersByFolder() map[string]int {
	counts := map[string]int{}
	for _, p := range t.settled.places {
		within := set{}
		for _, name := range p.paths {
			within.put(name, true)
			for folder := range foldersOf(name) {
				within.put(folder, true)
			}
		}
		for name := range within {
			counts[name]++
		}
	}
	return counts
}

// neighboursPaths has the other fleets' own files, those of their clusters, and each folder above them.
func (f *Fold) neighboursPaths() set {
	all := set{}
	add := func(name string) {
		all.put(name, true)
		for folder := range foldersOf(name) {
			all.put(folder, true)
		}
	}
	for dir, n := range f.Neighbours {
		add(path.Join(dir, FleetFile))
		for name, d := range n.Declared {
			add(d.Path)
			for _, file := range n.tree.settled.places[name].paths {
				add(file)
			}
		}
	}
	return all
}

// describeRemoval takes a source's cluster with the folder that is named for it, unless that has another's files too.
func (t *tree) describeRemoval(e *Expiry, declaredIn map[string]int, foreign set) {
	p := t.settled.places[e.Cluster]
	e.Cut = map[string][]int{}
	if foreign.hasAny(p.paths) {
		return
	}
	for _, name := range p.paths {
		folder := folderFor(name, p.word)
		_, shared := foreign[folder]
		switch {
		case p.source != "" && declaredIn[folder] == 1 && !shared && !within(t.fleetPath(), path.Clean(folder)):
			e.Delete = append(e.Delete, path.Clean(folder))
		case p.source == "":
			e.Cut[name] = []int{p.cluster.Line}
		case declaredIn[name] == 1:
			e.Delete = append(e.Delete, path.Clean(name))
		default:
			for _, s := range t.finder.byPath[name] {
				if s.name == e.Cluster {
					e.Cut[name] = append(e.Cut[name], s.manifest.Line)
				}
			}
		}
	}
	e.Delete = slices.Compact(e.Delete)
}

// ExpireRule lets undeclared clusters go without a token.
type ExpireRule struct {
	Cloud string   `json:"cloud" jsonschema:"required"`
	Name  string   `json:"name" jsonschema:"required"`
	After Duration `json:"after" jsonschema:"required"`
}

// Matches reports whether a cluster's name fits the rule's pattern.
func (r ExpireRule) Matches(name string) bool {
	matches, _ := path.Match(r.Name, name) // decoding has checked the pattern
	return matches
}

func (r ExpireRule) checkName() error {
	if strings.ContainsAny(r.Name, `[]{}\/^$|+()`) {
		return errors.New("is not a pattern: it takes * for any text, and ? for one character")
	}
	if strings.Trim(r.Name, "*?-._") == "" {
		return errors.New(`would match nearly every cluster: give it a literal part, as in "pr-*"`)
	}
	return nil
}

func (d *document) checkExpireRules(rules []ExpireRule) {
	for i, rule := range rules {
		at := index("spec.drift.expire", i)
		if d.faulted[at] {
			continue
		}
		if err := rule.checkName(); err != nil {
			d.fault(at+".name", "%s %v", quote(rule.Name), err)
		}
		if rule.After.Duration == 0 {
			d.fault(at+".after", "a cluster needs more than no time: write one such as 8h")
		}
	}
}
