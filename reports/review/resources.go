package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/spec"
)

// entry is a resource with the subject of its removal.
type entry struct {
	record.Entry
	subject string
	// isRemnant is set for one that is simply kept, and listed among the remnants.
	isRemnant bool
}

// entries lists the resources of removals, in an order that does not depend on the cloud's.
func entries(removals ...record.Removal) []entry {
	var all []entry
	for _, r := range removals {
		remnants := r.Remnants()
		for _, e := range reports.Ordered(r.Resources) {
			all = append(all, entry{Entry: e, isRemnant: reports.OnlyKept(e, remnants)})
			if len(removals) > 1 {
				all[len(all)-1].subject = r.Subject()
			}
		}
	}
	return all
}

// label names it by its kind, name, addresses and size.
func (e entry) label() string {
	text := prose(reports.Noun(e.Entry)) + " " + cmp.Or(code(reports.Name(e.Entry)), code(e.ID))
	for _, address := range e.Addresses[:min(len(e.Addresses), 4)] {
		if address != e.Name {
			text += " " + code(address)
		}
	}
	if e.subject != "" {
		text += " of " + code(e.subject)
	}
	if e.Size.StorageGB > 0 {
		text += ", " + reports.Storage(e.Size.StorageGB)
	}
	return text
}

// goes reports whether it is deleted now, and not only once a stranger has left.
func (e entry) goes() bool {
	return e.Action == record.ActionDelete && e.Outcome != record.OutcomeBlocked
}

// irreversible reports whether it takes data or an address that no rebuild brings back.
func (e entry) irreversible() bool {
	return e.goes() && (e.Kind.Traits().Data || e.Kind == inventory.FloatingIP || e.Kind == inventory.Secret)
}

func (e entry) fate() string {
	if e.Outcome == record.OutcomeBlocked {
		return "blocked"
	}
	return string(e.Action)
}

func (e entry) reason() string { return prose(reports.Reason(e.Entry)) }

func where(all []entry, keep func(entry) bool) []entry {
	return slices.DeleteFunc(slices.Clone(all), func(e entry) bool { return !keep(e) })
}

func rowsOf[T any](all []T, row func(T) string) []string {
	rows := make([]string, len(all))
	for i, one := range all {
		rows[i] = row(one)
	}
	return rows
}

// totals adds a line that counts resources by kind, and what they take from the quota.
func (d *document) totals(verb string, all []entry) {
	if len(all) == 0 {
		return
	}
	var size inventory.Size
	plain := make([]record.Entry, len(all))
	for i, e := range all {
		plain[i], size = e.Entry, size.Plus(e.Size)
	}
	line := fmt.Sprintf("**%s %s:** %s.", verb, words.Count(len(all), "resource"), reports.Prose(reports.CountKinds(plain)))
	if freed := reports.Size(size); freed != "" {
		line += " That frees " + freed + "."
	}
	d.text("%s", line)
}

// remnants adds what removals leave, each with the command that deletes it, and what they did not look at.
func (d *document) remnants(removals ...record.Removal) {
	var all record.Removal
	subjects := map[inventory.Ref]string{}
	for _, r := range removals {
		all.PossibleLeftovers, all.KeptData = append(all.PossibleLeftovers, r.PossibleLeftovers...), append(all.KeptData, r.KeptData...)
		all.NotLookedAt = lists.SortedSet(slices.Concat(all.NotLookedAt, r.NotLookedAt))
		for _, remnant := range r.Remnants() {
			if len(removals) > 1 {
				subjects[remnant.Ref] = r.Subject()
			}
		}
	}
	for _, list := range reports.RemnantLists(all.PossibleLeftovers, all.KeptData) {
		d.brief(list.Title, rowsOf(list.Remnants, func(r record.Remnant) string {
			e := entry{Entry: record.Entry{Ref: r.Ref, Name: r.Name, Claim: r.Claim, Size: r.Size}, subject: subjects[r.Ref]}
			return item("%s: %s. To delete it, run %s.", e.label(), prose(strings.TrimSuffix(r.Why, ".")), code(reports.ApproveCommand(r.Token)))
		}))
	}
	if note := reports.NotLookedAt(all); note != "" {
		d.text("%s.", prose(note))
	}
}

// holds adds why removals are held, and the lines that approve them.
func (d *document) holds(removals ...record.Removal) {
	var reasons []string
	var holds []record.Hold
	for _, r := range removals {
		for _, h := range r.Holds {
			reason := code(r.Subject()) + ": " + prose(strings.TrimSuffix(h.Reason, ".")+".")
			if h.Token != "" {
				reason += " To approve, run " + code(reports.ApproveCommand(h.Token)) + " and commit."
			}
			reasons = append(reasons, item("%s", reason))
		}
		holds = append(holds, r.Holds...)
	}
	d.list("Held for a person", reasons)
	if tokens := reports.Tokens(holds); len(tokens) > 0 {
		// Between the fence with two keys and the closing fence, each line is a token.
		lines := slices.Collect(strings.Lines(reports.Fenced("yaml", reports.ApproveLines(tokens...))))
		head := "Or merge these lines into " + code(spec.FleetFile) + ":\n\n" + strings.Join(lines[:3], "")
		*d = append(*d, section{head: head, rows: lines[3 : len(lines)-1], foot: lines[len(lines)-1]})
	}
}
