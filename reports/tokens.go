package reports

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
)

var wholeToken = regexp.MustCompile(`^[a-z]+-[0-9a-f]{12}$`)

// IsToken reports whether a text has the shape of a token, which a part of one does not.
func IsToken(text string) bool { return wholeToken.MatchString(text) }

// tokenEffects is by the word that begins a token.
var tokenEffects = map[record.HoldKind]string{
	record.HoldProtected:   "removes a cluster or a node although onRemove: hold protects it",
	record.HoldCap:         "lets a set of removals go ahead although they are more than maxRemovals, or empty the fleet",
	record.HoldSlip:        "removes a cluster although a file still names it",
	record.HoldSibling:     "lets a removal go ahead although the same commit added what may be a typo of its name",
	record.HoldRewritten:   "removes a cluster although no commit accounts for that",
	record.HoldRoot:        "deletes all that the plan shows, although some of it may be a namesake's",
	record.HoldMoved:       "goes on in the project or on the hub to which the declaration leads now",
	record.HoldKeepsake:    "gives up data or an address that would otherwise be kept",
	record.HoldHost:        "removes a cluster although it is the hub, or hosts what others use",
	record.HoldAgent:       "removes a dead agent's finalizers, and leaves whatever runs on its cluster",
	record.HoldHook:        "deletes the machines although an add-on has not finished",
	record.HoldProvider:    "sweeps the cloud although Cluster API has not finished",
	record.HoldPaused:      "removes a cluster although Cluster API has it paused",
	record.HoldRecreated:   "allows three more tries at deleting what keeps being made again",
	record.HoldCredentials: "closes a removal without deleting anything",
	record.HoldAmbiguous:   "deletes the one server of that name that is the cluster's",
	record.HoldEtcd:        "deletes a node as if it were no member of etcd",
	record.HoldDrain:       "deletes a node without draining it",
	record.HoldManaged:     "deletes a node although its manager may bring it back",
	"drift":                "deletes what a finding names",
}

// ExplainToken says what approving a token does and, where the ledger has it, to what. The ledger may be nil.
func ExplainToken(token string, ledger *record.Ledger) []string {
	kind, _, _ := strings.Cut(token, "-")
	effect, known := tokenEffects[record.HoldKind(kind)]
	if !known {
		effect = "lifts what it was shown with"
	}
	lines := []string{token + " " + effect + "."}
	if ledger == nil {
		return lines
	}
	for _, id := range slices.Sorted(maps.Keys(ledger.Removals)) {
		r := ledger.Removals[id]
		for _, hold := range r.Holds {
			if hold.Token == token && !r.State.Closed() {
				lines = append(lines, fmt.Sprintf("It is for %s. %s", r.Subject(), hold.Reason))
			}
		}
	}
	for _, identity := range slices.Sorted(maps.Keys(ledger.Projects)) {
		for _, f := range ledger.Projects[identity].Findings {
			if f.Token == token {
				lines = append(lines, fmt.Sprintf("It is for the %s %s in %s. %s", f.Kind, cmp.Or(f.Name, f.ID), f.Where, f.Reason))
			}
		}
	}
	if len(lines) == 1 {
		lines = append(lines, "No pass has reported it. That is as it should be for a token from an open pull request; otherwise check it for a typo.")
	}
	return lines
}
