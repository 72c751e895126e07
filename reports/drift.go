package reports

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Drift is a finding as people read it. An undeclared cluster that was found both in a
// cloud and on a hub is one Drift with several parts. Each part keeps its own token,
// so that a pairing by name never widens what a token deletes.
type Drift struct {
	Type  record.FindingType
	Name  string
	Parts []record.Finding
	// Adopt is the one declaration that would adopt all its parts.
	Adopt *spec.Cluster
}

// GroupFindings returns the findings as people read them, in the same order.
func GroupFindings(findings []record.Finding) []Drift {
	nameOf := undeclaredNames(findings)
	namesakes := map[string][]record.Finding{}
	for _, f := range findings {
		if f.Adopt != nil {
			namesakes[nameOf(f)] = append(namesakes[nameOf(f)], f)
		}
	}
	var all []Drift
	for _, f := range findings {
		d := Drift{Type: f.Type, Name: cmp.Or(f.Name, f.ID), Parts: []record.Finding{f}, Adopt: f.Adopt}
		if f.Adopt != nil {
			parts := namesakes[nameOf(f)]
			if whole := joinDeclarations(nameOf(f), parts); whole != nil {
				if parts[0].Token != f.Token {
					continue
				}
				d.Name, d.Parts, d.Adopt = whole.Metadata.Name, parts, whole
			}
		}
		all = append(all, d)
	}
	return all
}

// undeclaredNames returns what names an undeclared cluster. CAPO's markers say NAMESPACE-NAME
// where the hub says NAME, so there the hub's name counts, if just one Cluster fits.
func undeclaredNames(findings []record.Finding) func(record.Finding) string {
	byMarker := map[string][]string{}
	for _, f := range findings {
		if f.Adopt != nil && f.Adopt.Spec.Hub != nil && f.Adopt.Spec.Hub.CAPI != nil {
			capi := f.Adopt.Spec.Hub.CAPI
			byMarker[capi.Namespace+"-"+capi.Name] = append(byMarker[capi.Namespace+"-"+capi.Name], f.Adopt.Metadata.Name)
		}
	}
	return func(f record.Finding) string {
		if cloud := f.Adopt.Spec.OpenStack; cloud != nil && cloud.Provisioner == spec.CAPO && len(byMarker[cloud.ID]) == 1 {
			return byMarker[cloud.ID][0]
		}
		return f.Adopt.Metadata.Name
	}
}

// joinDeclarations returns one declaration for several parts, or nil unless each adds what the others lack.
func joinDeclarations(name string, parts []record.Finding) *spec.Cluster {
	if len(parts) < 2 {
		return nil
	}
	whole := *parts[0].Adopt
	whole.Metadata.Name = name
	for _, part := range parts[1:] {
		cloud, hub := part.Adopt.Spec.OpenStack, part.Adopt.Spec.Hub
		if cloud != nil && whole.Spec.OpenStack != nil {
			return nil
		}
		if other := whole.Spec.Hub; hub != nil && other != nil {
			if hub.Context != other.Context || hub.ManagedCluster != "" && other.ManagedCluster != "" || hub.CAPI != nil && other.CAPI != nil {
				return nil
			}
			hub = &spec.Hub{Context: hub.Context, ManagedCluster: cmp.Or(hub.ManagedCluster, other.ManagedCluster), CAPI: cmp.Or(hub.CAPI, other.CAPI)}
		}
		whole.Spec.OpenStack, whole.Spec.Hub = cmp.Or(cloud, whole.Spec.OpenStack), cmp.Or(hub, whole.Spec.Hub)
	}
	return &whole
}

// Title says what it is and what it is called.
func (d Drift) Title() string { return findingSort(d.Parts[0]) + " " + d.Name }

// Tokens returns the token of each part.
func (d Drift) Tokens() []string {
	tokens := make([]string, len(d.Parts))
	for i, part := range d.Parts {
		tokens[i] = part.Token
	}
	return tokens
}

// Advice is one thing that a person can do. Lead introduces the Command or the YAML, if there is one.
type Advice struct{ Lead, Command, YAML string }

// Advice returns what can be done about it, other than silencing it.
func (d Drift) Advice() []Advice {
	switch {
	case d.Type == record.Missing:
		return []Advice{{Lead: "There is nothing to delete. Build it, or correct or remove its declaration."}}
	case d.Type.InGit():
		return []Advice{{Lead: "To keep it, move its expires. To remove it, delete its YAML, or run apply with --propose to get a request that does."}}
	case d.Adopt == nil:
		return []Advice{{Lead: "To delete it", Command: ApproveCommand(d.Tokens()...)}}
	case len(d.Parts) == 1:
		return []Advice{
			{Lead: "To adopt it, declare", YAML: string(spec.Marshal(*d.Adopt))},
			{Lead: "To delete the whole cluster", Command: ApproveCommand(d.Tokens()...)},
		}
	}
	advice := []Advice{{Lead: "Its parts are paired by name. If they are one cluster, adopt it by declaring", YAML: string(spec.Marshal(*d.Adopt))}}
	for _, part := range d.Parts {
		advice = append(advice, Advice{Lead: "To delete the whole cluster whose " + string(part.Kind) + " is in " + part.Where, Command: ApproveCommand(part.Token)})
	}
	return advice
}

// findingSort says what a finding is. An undeclared cluster is more than the resource that stands for it.
func findingSort(f record.Finding) string {
	if f.Type == record.Undeclared || f.Type == record.StaleMember {
		return string(f.Type)
	}
	return string(f.Type) + " " + string(f.Kind)
}

// FindingFacts says where a finding is, and how large and old it was at that time.
// With a zero time it gives dates instead of ages.
func FindingFacts(f record.Finding, now time.Time) string {
	facts := []string{f.Where, strings.Join(f.Addresses, ", "), Size(f.Size), since("created", f.Created, now), since("first seen", f.FirstSeen, now)}
	return strings.Join(slices.DeleteFunc(facts, func(s string) bool { return s == "" }), "; ")
}

func since(what string, t, now time.Time) string {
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
