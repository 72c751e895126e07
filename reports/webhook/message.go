// Package webhook tells a chat channel, or any other receiver, of each change of state.
//
// A message is queued in the ledger by the same commit that records its news, and taken
// out once the receiver has accepted it. So neither a killed run nor an outage loses one.
package webhook

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/site"
)

// Message is the body of one POST.
type Message struct {
	// ID is the same each time that this message is sent, so that a receiver can drop a repeat.
	ID      string            `json:"id"`
	Time    time.Time         `json:"time"`
	Fleet   string            `json:"fleet"`
	Cluster string            `json:"cluster"`
	State   string            `json:"state"`
	Labels  map[string]string `json:"labels"`
	Text    string            `json:"text"`
	URL     string            `json:"url"`
}

// Queued is a message in the ledger. Its URL is made from Page when it is sent.
type Queued struct {
	Message
	Page site.Page `json:"page"`
}

// headlines has the states that are worth a message.
var headlines = map[record.State]string{
	record.Waiting:   "is waiting to be deleted",
	record.Held:      "is held",
	record.Blocked:   "is blocked",
	record.Failed:    "has failed to go",
	record.Deleted:   "is deleted",
	record.Cancelled: "has had its removal cancelled",
}

// stateOfFindings is the State of the message about new findings.
const stateOfFindings = "findings"

const (
	mostLines   = 10
	longestLine = 300
)

func (n News) message(key, state string, page site.Page, lines []string) Queued {
	if extra := len(lines) - mostLines; extra > 1 {
		lines = append(lines[:mostLines], fmt.Sprintf("And %d more.", extra))
	}
	id := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d", n.Fleet, key, state, n.Time.UnixNano()))
	labels := map[string]string{}
	maps.Copy(labels, n.Labels)
	return Queued{Page: page, Message: Message{
		ID: fmt.Sprintf("%x", id[:12]), Time: n.Time.UTC(), Fleet: n.Fleet, State: state, Labels: labels, Text: strings.Join(lines, "\n"),
	}}
}

func (n News) aboutRemoval(r record.Removal) Queued {
	lines := []string{fmt.Sprintf("Fleet %s: %s %s.", name(n.Fleet), name(reports.Title(r)), headlines[r.State])}
	if tokens := reports.Tokens(r.Holds); len(tokens) > 0 {
		lines[0] += " To approve: " + name(reports.ApproveCommand(tokens...))
	}
	if command := reports.Haste(r); command != "" {
		lines[0] += " To let it go at once: " + name(command)
	}
	for _, sentence := range reports.Account(r) {
		lines = append(lines, prose(sentence))
	}
	m := n.message(r.ID, string(r.State), site.RemovalPage(r.ID), lines)
	m.Cluster = r.Cluster
	maps.Copy(m.Labels, r.Declaration.Cluster.Metadata.Labels)
	if r.Finding != nil && r.Finding.Adopt != nil {
		m.Cluster = r.Finding.Name
	}
	return m
}

func (n News) aboutExpiry(f record.Finding) Queued {
	m := n.message(f.Token, string(f.Type), site.DriftPage, []string{fmt.Sprintf("Fleet %s, cluster %s: %s", name(n.Fleet), name(f.Cluster), prose(f.Reason))})
	m.Cluster = f.Cluster
	maps.Copy(m.Labels, f.Labels)
	return m
}

func (n News) aboutFindings(findings []record.Finding) Queued {
	drift := reports.GroupFindings(findings)
	lines := []string{fmt.Sprintf("Fleet %s has %s that Git does not explain.", name(n.Fleet), words.Count(len(drift), "new finding"))}
	for _, d := range drift {
		lines = append(lines, "• "+name(d.Title())+": "+prose(d.Parts[0].Reason))
	}
	return n.message(findings[0].Token, stateOfFindings, site.DriftPage, lines)
}

// inert replaces what a chat server acts on even inside code: Slack's <!channel> and
// <address|label>, a mention, and the backtick that would end a code span.
var inert = strings.NewReplacer("<", "‹", ">", "›", "&", "＆", "@", "＠", "`", "'")

func name(s string) string  { return reports.Code(inert.Replace(reports.Clip(s, longestLine))) }
func prose(s string) string { return reports.Prose(inert.Replace(reports.Clip(s, longestLine))) }
