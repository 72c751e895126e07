package reports

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
)

// When spells a moment in UTC, to the minute.
func When(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// Span spells a length of time in its two largest units.
func Span(d time.Duration) string {
	const day = 24 * time.Hour
	two := func(large, small time.Duration, largeUnit, smallUnit string) string {
		text := fmt.Sprintf("%d%s", d/large, largeUnit)
		if rest := d % large / small; rest > 0 {
			text += fmt.Sprintf(" %d%s", rest, smallUnit)
		}
		return text
	}
	switch {
	case d >= day:
		return two(day, time.Hour, "d", "h")
	case d >= time.Hour:
		return two(time.Hour, time.Minute, "h", "m")
	case d >= time.Minute:
		return two(time.Minute, time.Second, "m", "s")
	}
	return strconv.FormatFloat(max(d, 0).Round(100*time.Millisecond).Seconds(), 'f', -1, 64) + "s"
}

// ShortHash abbreviates a commit's hash.
func ShortHash(hash string) string { return hash[:min(len(hash), 7)] }

// Title says in words what a removal removes. Like every name, it is not escaped.
func Title(r record.Removal) string {
	switch {
	case r.Node != nil:
		return strings.TrimSpace(fmt.Sprintf("%s node %s of %s", r.Node.Role, r.Node.Name, r.Cluster))
	case r.Finding != nil:
		return findingSort(*r.Finding) + " " + cmp.Or(r.Finding.Name, r.Finding.ID)
	}
	return r.Cluster
}

// Labels returns labels as key=value, sorted.
func Labels(labels map[string]string) []string {
	pairs := slices.Sorted(maps.Keys(labels))
	for i, key := range pairs {
		pairs[i] = key + "=" + labels[key]
	}
	return pairs
}

// NeedsPerson reports whether a removal in this state is stuck until someone acts.
func NeedsPerson(s record.State) bool {
	return s == record.Held || s == record.Blocked || s == record.Failed
}

// Lead is a removal's summary, for where its holds and problems are listed below.
// The summary would name the first of those again, so then the state alone speaks.
func Lead(r record.Removal) string {
	switch {
	case r.State == record.Held && len(r.Holds) > 0:
		return "unmoor deletes nothing more of it until a person acts."
	case r.State == record.Failed && len(r.Problems) > 0 && !r.Begun():
		return "It cannot go ahead, and nothing has been deleted. The next pass tries again."
	case r.State == record.Failed && len(r.Problems) > 0:
		return "It could not be finished. The next pass tries again."
	case r.State == record.Deleting && len(r.Problems) > 0:
		return "It is unfinished. The next pass goes on."
	}
	return r.Summary
}

// Reasons returns what stands in a removal's way, or will.
func Reasons(r record.Removal) []string {
	reasons := append(Warnings(r), r.Problems...)
	for _, hold := range r.Holds {
		reasons = append(reasons, hold.Reason)
	}
	return reasons
}

// Account tells of a removal in a few sentences, for where there is no room for its resources.
func Account(r record.Removal) []string {
	var sentences []string
	say := func(s string) {
		if s != "" {
			sentences = append(sentences, strings.TrimSuffix(s, ".")+".")
		}
	}
	say(Lead(r))
	for _, reason := range Reasons(r) {
		say(words.Capitalise(reason))
	}
	if n := len(r.PossibleLeftovers); n > 0 {
		say("It leaves " + words.Count(n, "possible leftover") + " for a person to look at")
	}
	if !r.State.Closed() {
		say(Timing(r, time.Time{}))
	}
	return sentences
}

// stateWord keeps a plan from saying that it is deleting.
func stateWord(state record.State, applied bool) string {
	if state == record.Deleting && !applied {
		return "due"
	}
	return string(state)
}

// Timing says when a removal is due, began or ended, or gives "". With a zero
// now it leaves out how far off that is.
func Timing(r record.Removal, now time.Time) string {
	switch {
	case r.State.Closed() && r.Finished.IsZero():
		return ""
	case r.State.Closed() && !r.Started.IsZero():
		return fmt.Sprintf("Finished %s, after %s", When(r.Finished), Span(r.Finished.Sub(r.Started)))
	case r.State.Closed():
		return "Closed " + When(r.Finished)
	case !r.Started.IsZero():
		return "Started " + When(r.Started)
	case r.Due.IsZero():
		return ""
	}
	due := "Due "
	switch {
	case len(r.Holds) > 0 && !now.IsZero() && !r.Due.After(now):
		return "Due once nothing holds it"
	case len(r.Holds) > 0:
		due = "Due once nothing holds it, and not before "
	}
	switch {
	case now.IsZero():
		return due + When(r.Due)
	case r.Due.After(now):
		return fmt.Sprintf("%s%s, in %s", due, When(r.Due), Span(r.Due.Sub(now)))
	}
	return due + "now"
}
