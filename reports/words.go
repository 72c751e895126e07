package reports

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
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

// findingSort says what a finding is. An undeclared cluster is more than the resource that stands for it.
func findingSort(f record.Finding) string {
	if f.Type == record.Undeclared || f.Type == record.StaleMember {
		return string(f.Type)
	}
	return string(f.Type) + " " + string(f.Kind)
}

// NeedsPerson reports whether a removal in this state is stuck until someone acts.
func NeedsPerson(s record.State) bool {
	return s == record.Held || s == record.Blocked || s == record.Failed
}

// A word with a dash in it is a string to every YAML parser; 12e45678 is not.
var bareToken = regexp.MustCompile(`^[a-z][a-z0-9.]*-[a-z0-9.-]+$`)

// Approval returns the lines of unmoor.yaml that lift those holds, or "" if no token can.
func Approval(holds []record.Hold) string {
	var lines []string
	for _, hold := range holds {
		token := hold.Token
		if !bareToken.MatchString(token) {
			token = strconv.Quote(token)
		}
		if line := "    - " + token + "\n"; hold.Token != "" && !slices.Contains(lines, line) {
			lines = append(lines, line)
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return "spec:\n  approve:\n" + strings.Join(lines, "")
}

// FindingFacts says where a finding is, and how large and old it was at that time.
// With a zero time it gives dates instead of ages.
func FindingFacts(f record.Finding, now time.Time) string {
	since := func(what string, t time.Time) string {
		switch {
		case t.IsZero():
			return ""
		case now.IsZero():
			return what + " " + When(t)
		case now.Sub(t) < time.Second:
			return what + " just now"
		}
		return what + " " + Span(now.Sub(t).Truncate(time.Second)) + " ago"
	}
	facts := []string{f.Where, strings.Join(f.Addresses, ", "), Size(f.Size), since("created", f.Created), since("first seen", f.FirstSeen)}
	return strings.Join(slices.DeleteFunc(facts, func(s string) bool { return s == "" }), "; ")
}

// Adoption returns the YAML that would adopt an undeclared cluster, or "" for any other finding.
func Adoption(f record.Finding) string {
	if f.Adopt == nil {
		return ""
	}
	return string(spec.Marshal(*f.Adopt))
}

// Lead is a removal's summary, without the problem or hold that is listed below it anyway.
func Lead(r record.Removal) string {
	if len(r.Holds) > 0 && r.Summary == "Held: "+r.Holds[0].Reason {
		return ""
	}
	if len(r.Problems) > 0 {
		if start, repeats := strings.CutSuffix(r.Summary, ": "+r.Problems[0]); repeats {
			return start + "."
		}
	}
	return r.Summary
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
	if r.State == record.Held {
		due = "Once the hold is lifted, due "
	}
	switch {
	case now.IsZero():
		return due + When(r.Due)
	case r.Due.After(now):
		return fmt.Sprintf("%s%s, in %s", due, When(r.Due), Span(r.Due.Sub(now)))
	}
	return due + "now"
}
