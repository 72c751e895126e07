package reports

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
)

// WriteExplanation writes the answer to `unmoor explain`.
func WriteExplanation(w io.Writer, x *record.Explanation, format Format, color bool) error {
	return writeAnswer(w, x, format, color, func(t text) {
		if x.IfRemoved != nil {
			t.ifRemoved(*x.IfRemoved)
			return
		}
		t.line(t.paint(bold, Plain(x.Query)), ": ", words.Count(len(x.Live), "live resource"), ", ", words.Count(len(x.Removals), "removal"))
		t.list(t.paint(red, "NOT SEARCHED"), x.Problems)
		for _, r := range x.Live {
			t.liveResource(r)
		}
		for _, r := range x.Removals {
			t.removal(r, !r.Started.IsZero())
		}
	})
}

func (t text) ifRemoved(r record.Removal) {
	t.line(t.paint(bold, Plain(r.Cluster)), " is declared in ", Plain(r.Declaration.Path), ". If it were removed now:")
	t.warnings(r)
	switch wait := r.Due.Sub(r.FirstReported).Round(time.Second); {
	case r.State == record.Waiting && wait > 0:
		t.say("  ", fmt.Sprintf("The teardown would begin %s after the first pass that reports it.", Span(wait)))
	case r.State == record.Deleting:
		t.say("  ", "The teardown would begin with the next pass.")
	case r.State != record.Held:
		t.say("  ", r.Summary)
	}
	t.obstacles(r)
	t.resources(r)
	t.line("\n", t.paint(bold, "Nothing was changed."))
}

var tenureWords = map[string]string{
	"own":      "Belongs to",
	"data":     "Holds data of",
	"reserved": "Was reserved for",
	"borrowed": "Is borrowed by",
	"retained": "Is tied to, but would outlive,",
}

func (t text) liveResource(r record.LiveResource) {
	t.line("\n", t.paint(green, "LIVE"), " ", Plain(string(r.Kind)), " ", t.paint(bold, Plain(r.Name)), t.paint(faint, "  ["+Plain(r.ID)+"]"))
	t.say("  In ", strings.Join(append([]string{r.Where}, r.Addresses...), ", at "))
	for _, o := range r.Owners {
		t.say("  ", fmt.Sprintf("%s the %s cluster %s: %s", tenureWords[o.Tenure], o.Standing, o.Cluster, o.Why))
	}
	if len(r.Owners) == 0 {
		t.line("  No cluster that Git knows has a claim on it, so no removal deletes it.")
	}
	if f := r.Finding; f != nil {
		t.say("  "+t.paint(cyan, "Finding: "), f.Reason)
		for _, advice := range GroupFindings([]record.Finding{*f})[0].Advice() {
			t.advise("  ", advice)
		}
	}
	if len(r.UsedBy) > 0 {
		t.line("  It cannot go before:")
	}
	for _, user := range r.UsedBy {
		t.line("    ", Plain(fmt.Sprintf("%s %s, of %s", user.Kind, user.Name, cmp.Or(strings.Join(user.Clusters, " and "), "no cluster"))), t.paint(faint, "  ["+Plain(user.ID)+"]"))
	}
}
