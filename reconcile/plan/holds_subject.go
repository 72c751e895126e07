package plan

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// This file holds a removal whose commit's subject says that something else was meant.

const (
	dataWord = `(volumes?|data(bases?)?|disks?|pvcs?|backups?)`
	// handingOn is the verbs, in any form, for what leaves this fleet and lives on.
	handingOn = `(?:(?:mov|renam|transferr?|untrack|unmanag|hand)(?:e|es|ed|s|ing)?(?:[ -]?(?:over|off))?|(?:stop(?:s|ped|ping)?|no longer) (?:manag|track|watch)\w*)`
)

var (
	subjectWord = regexp.MustCompile(`\w([\w.-]*\w)?`)
	// sparing is followed by what is to live on, and in scopedSparing that comes first.
	scopedSparing = regexp.MustCompile(`^(?:\w+\(|\[)?([\w./-]+)(?:\)?!?:|\]) ` + handingOn + `\b`)
	sparing       = regexp.MustCompile(`\b(?:` + handingOn + `|(?:migrat|releas|forgett?|keep)(?:e|es|ed|s|ing)?|except) (?:the |cluster |node |ownership |management |control |of )*([\w./-]*\w)`)
	// disowning spares whatever the commit removes, since it names nothing.
	disowning   = regexp.MustCompile(`\b((stop\w*|no longer) (manag|track|watch|list)|untrack|unmanag)\w* (\S+ ){0,3}(cluster|node|worker|gateway|master|server)s\b`)
	removingOne = regexp.MustCompile(`^(?:\S+: )?(?:remove|delete|retire|decommission|destroy|tear ?down) (?:the |old |cluster |node )*([\w.-]*\w)`)
	sparesData  = regexp.MustCompile(`\b(keep|retain|preserv|leav|not)\w* (\w+ ){0,2}` + dataWord + `\b|\b` + dataWord + ` (\w+ ){0,2}(stays?|remains?|kept|retained)\b`)
	// several marks a subject that may not name all that it removes. A scope or a folder called clusters does not.
	several = regexp.MustCompile(`\b(and|with|more|others|etc|too|all)\b|\b(clusters|nodes)($|[ ,.;])|[&+*…]|\.\.`)
	// inPassing marks a subject whose names may be a branch's, or a successor's.
	inPassing = regexp.MustCompile(`^merge\b|\b(replac|supersed|in favou?r of|migrat|moved)`)
)

// firstLabel is what people call a cluster or a node whose name has a domain, such as k8s.dev.example.
func firstLabel(name string) string {
	label, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(name), "k8s."), ".")
	return label
}

// byFirstLabel returns the names of some clusters by their first labels.
func byFirstLabel(declared []spec.Declaration) map[string][]string {
	names := map[string][]string{}
	for _, declaration := range declared {
		label := firstLabel(declaration.Name())
		names[label] = append(names[label], declaration.Name())
	}
	return names
}

// holdIfSubjectDiffers holds a removal whose commit says that it is to live on, or speaks only of another.
// Origin and added are as in spec.Removal.
func holdIfSubjectDiffers(p *Planner, d *draft, origin spec.Commit, added []string) {
	if d.removal.Begun() || d.heldFor(record.HoldSlip) {
		return
	}
	// A commit that only mends an invalid one may be about anything.
	own := cmp.Or(origin, d.removal.Commit)
	for _, commit := range []spec.Commit{own, d.removal.Commit} {
		subject := strings.ToLower(commit.Subject)
		switch {
		case commit.Warns, d.spec().DeletesData() && sparesData.MatchString(subject):
			d.hold(record.HoldSlip, fmt.Sprintf("It looks like a slip: the message of the commit %q says that something is to stay. Declare it again to keep it.", commit.Subject))
		case saysToSpare(p, d, subject) && len(added) == 0 || commit.Hash == own.Hash && namesOnlyAnother(p, d, subject):
			d.hold(record.HoldSlip, fmt.Sprintf("It looks like a slip: its commit says %q. Declare it again to keep it.", commit.Subject))
		default:
			continue
		}
		return
	}
}

func saysToSpare(p *Planner, d *draft, subject string) bool {
	all := append(sparing.FindAllStringSubmatch(subject, -1), scopedSparing.FindAllStringSubmatch(subject, -1)...)
	return disowning.MatchString(subject) || slices.ContainsFunc(all, func(said []string) bool { return meaning(p, d, said[1]) == meansIt })
}

func namesOnlyAnother(p *Planner, d *draft, subject string) bool {
	said, one := map[meant]bool{}, removingOne.FindStringSubmatch(subject)
	namesCompanion := false
	for _, name := range namesIn(subject) {
		// A name such as a or ci is more often just a word.
		isName := len(name) > 2 || one != nil
		if what := meaning(p, d, name); what != meansOtherCluster || isName {
			said[what] = true
		}
		namesCompanion = namesCompanion || isName && p.removedWith(d, name)
	}
	if said[meansIt] {
		return one != nil && meaning(p, d, one[1]) == meansOtherCluster && !several.MatchString(subject)
	}
	if namesCompanion && !several.MatchString(subject) {
		return true
	}
	return (said[meansOtherNode] || said[meansOtherCluster] && !said[meansItsCluster]) && !inPassing.MatchString(subject)
}

// namesIn returns a subject's words, and each pair of them too, since people write worker 2 for worker-2.
func namesIn(subject string) []string {
	single := subjectWord.FindAllString(subject, -1)
	names := slices.Clone(single)
	for i := 1; i < len(single); i++ {
		names = append(names, single[i-1]+"-"+single[i])
	}
	return names
}

// removedWith reports whether the same commit removed a cluster or a node of that name.
func (p *Planner) removedWith(d *draft, name string) bool {
	return slices.ContainsFunc(p.removedBy[d.removal.Commit.Hash], func(other string) bool { return calls(name, other) })
}

// byCommit returns the names of the removed clusters and nodes by the hashes of their commits.
func byCommit(history *spec.History) map[string][]string {
	names := map[string][]string{}
	for _, removal := range history.Removed {
		names[removal.Commit.Hash] = append(names[removal.Commit.Hash], removal.Last.Name())
	}
	for _, removal := range history.RemovedNodes {
		names[removal.Commit.Hash] = append(names[removal.Commit.Hash], removal.Node.Name)
	}
	return names
}

// meant is what a word of a subject names, as seen from one removal.
type meant int

const (
	meansNothing meant = iota
	meansIt
	meansItsCluster
	meansOtherCluster
	meansOtherNode
)

func meaning(p *Planner, d *draft, word string) meant {
	cluster := meansIt
	if node := d.removal.Node; node != nil {
		cluster = meansItsCluster
		switch {
		case calls(word, node.Name):
			return meansIt
		case slices.ContainsFunc(d.spec().Nodes, func(other spec.Node) bool { return calls(word, other.Name) }):
			return meansOtherNode
		}
	}
	label := firstLabel(word)
	switch own := d.removal.Cluster; {
	case word == own:
		return cluster
	case p.declared.Named(word) != nil, label != firstLabel(own) && len(p.byLabel[label]) > 0:
		return meansOtherCluster
	case words.Has(word, firstLabel(own)), d.spec().OpenStack != nil && word == d.spec().OpenStack.ID:
		return cluster
	}
	return meansNothing
}

// calls reports whether a word is a name, or an end of that such as worker-3.
func calls(word, name string) bool {
	word, name = firstLabel(word), firstLabel(name)
	return word == name || strings.Contains(word, "-") && strings.HasSuffix(name, "-"+word)
}
