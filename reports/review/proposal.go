package review

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/spec/fleetfile"
)

// Proposal is the one request that offers a fleet's leftovers for approval.
type Proposal struct {
	Forge *forge.Forge
	Repo  *git.Repo
	// Branch is the watched branch's short name, and Path that of unmoor.yaml in it.
	Branch, Path string
	// InUse holds the tokens under approve that still do something. The others are dropped.
	InUse map[string]bool
}

// offer is the hidden record in a proposal. Each carries on what those before it
// offered, so that only the newest has to be read.
type offer struct {
	Tokens  []string `json:"tokens,omitempty"`
	Earlier []string `json:"earlier,omitempty"`
	// File is the digest of the file as it was pushed.
	File []byte `json:"file,omitempty"`
}

// One request offers at most mostTokens findings, and remembers mostEarlier, so that its record fits in it.
const mostTokens, mostEarlier = 500, 1500

// Submit opens, updates or withdraws the request, so that it offers the report's proposable
// findings, but for those that a closed request has offered. Spent tokens are dropped
// along the way, and open no request alone. It returns the open request, if there is one.
func (p Proposal) Submit(ctx context.Context, report *record.Report) (forge.Request, error) {
	if p.Forge == nil {
		return forge.Request{}, errors.New("--propose needs a forge: give --forge and UNMOOR_TOKEN")
	}
	branch := "unmoor/propose/" + report.Fleet
	if branch == p.Branch {
		return forge.Request{}, fmt.Errorf("the watched branch is %s, where proposals are pushed; watch another", branch)
	}
	tip, err := p.Repo.Fetch(ctx, "refs/heads/"+p.Branch)
	if err != nil || tip.Hash() != report.Commit.Hash {
		// If the branch has moved on, the report knows nothing of its tokens. The next pass will.
		return forge.Request{}, err
	}
	file, err := tip.Read(p.Path)
	if err != nil {
		return forge.Request{}, err
	}
	request, err := p.Forge.RequestFrom(ctx, branch)
	if err != nil {
		return forge.Request{}, err
	}
	marker := forge.Marker("proposal", report.Fleet)
	last := unhide[offer](strings.TrimPrefix(request.Body, marker))
	next := offer{Earlier: last.Earlier}
	if !request.Open {
		next.Earlier = slices.Concat(last.Earlier, last.Tokens)
		next.Earlier = next.Earlier[max(0, len(next.Earlier)-mostEarlier):]
	}
	approved := fleetfile.Approved(file)
	findings := proposable(report.Findings, slices.Concat(approved, next.Earlier))
	// What a failed listing hides has not gone.
	whole := len(problems(report)) == 0

	if len(findings) == 0 {
		if !request.Open || !whole {
			return forge.Request{}, nil
		}
		request.Open, request.Body = false, marker+"\n"+hide(next)+"\nWithdrawn: these findings have gone or are approved.\n"
		return forge.Request{}, p.Forge.EditRequest(ctx, request)
	}

	next.Tokens = slices.Compact(slices.Sorted(slices.Values(rowsOf(findings, func(f record.Finding) string { return f.Token }))))
	spent := slices.DeleteFunc(approved, func(token string) bool { return !whole || p.InUse[token] })
	if file, err = fleetfile.Approve(file, next.Tokens, spent); err != nil {
		return forge.Request{}, fmt.Errorf("edit %s: %w", p.Path, err)
	}
	digest := sha256.Sum256(file)
	next.File = digest[:12]
	title := "Approve deleting " + words.Count(len(findings), "leftover")
	if !request.Open || !slices.Equal(next.File, last.File) {
		change := git.Change{Message: title, Write: map[string][]byte{p.Path: file}}
		if err := p.Repo.Branch(ctx, "refs/heads/"+branch, tip, change); err != nil {
			return forge.Request{}, err
		}
	}

	hidden := marker + "\n" + hide(next) + "\n"
	body := hidden + description(report.Fleet, findings, spent).render(p.Forge.Limit()-len(hidden))
	if !request.Open {
		return p.Forge.OpenRequest(ctx, branch, p.Branch, title, body)
	}
	if forge.SameText(request.Body, body) {
		return request, nil
	}
	request.Title, request.Body = title, body
	return request, p.Forge.EditRequest(ctx, request)
}

func proposable(all []record.Finding, except []string) []record.Finding {
	skip := map[string]bool{"": true}
	for _, token := range except {
		skip[token] = true
	}
	findings := slices.DeleteFunc(slices.Clone(all), func(f record.Finding) bool { return !f.Proposable || skip[f.Token] })
	slices.SortFunc(findings, func(a, b record.Finding) int { return a.Compare(b.Ref) })
	return findings[:min(len(findings), mostTokens)]
}

func description(fleet string, findings []record.Finding, spent []string) document {
	var d document
	d.text("unmoor found %s in %s that Git does not explain. **Merging this request approves deleting them.** "+
		"Close it to keep them: they will not be offered again.", words.Count(len(findings), "leftover"), code(fleet))
	var all []entry
	var rows []string
	for _, f := range findings {
		e := entry{Entry: record.Entry{Ref: f.Ref, Name: f.Name, Addresses: f.Addresses, Size: f.Size}}
		row := e.label() + ", ID " + code(f.ID)
		if facts := reports.FindingFacts(record.Finding{Where: f.Where, Created: f.Created}, time.Time{}); facts != "" {
			row += " (" + prose(facts) + ")"
		}
		all, rows = append(all, e), append(rows, item("%s: %s (token %s)", row, prose(f.Reason), code(f.Token)))
	}
	d.totals("Deletes", all)
	d.list("Findings", rows)
	d.brief("Spent tokens, dropped", rowsOf(spent, func(token string) string { return item("%s", code(token)) }))
	return d
}
