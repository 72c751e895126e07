package webhook

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/internal/sample"
)

func TestEachChangeOfStateIsOneMessage(t *testing.T) {
	for commits, want := range map[string]string{
		"waiting waiting deleting deleted":           "waiting deleted",
		"deleting failed deleting failed deleted":    "failed deleted",
		"deleting blocked deleting blocked":          "blocked",
		"waiting held:many waiting cancelled":        "waiting held waiting cancelled",
		"held:slip,many held:many":                   "held",
		"held:protected deleting held:hook deleting": "held held",
		"released": "",
	} {
		var outbox Outbox
		for i, commit := range strings.Fields(commits) {
			state, kinds, _ := strings.Cut(commit, ":")
			r := record.Removal{ID: "r", State: record.State(state), Memory: record.Memory{Noticed: sample.Now}}
			for kind := range strings.FieldsFuncSeq(kinds, func(r rune) bool { return r == ',' }) {
				r.Holds = append(r.Holds, record.Hold{Kind: record.HoldKind(kind)})
			}
			outbox = outbox.With(News{Time: sample.Now.Add(time.Duration(i) * time.Second), Removals: []record.Removal{r}})
		}
		var states []string
		ids := map[string]bool{}
		for _, q := range outbox.Queue {
			states, ids[q.ID] = append(states, q.State), true
		}
		if got := strings.Join(states, " "); got != want || len(ids) != len(states) {
			t.Errorf("%s gave %q with %d IDs, want %q", commits, got, len(ids), want)
		}
	}
}

func TestRemovalsFromBeforeTheFirstPassAreNoNews(t *testing.T) {
	if got := (Outbox{}).With(News{Removals: []record.Removal{{ID: "old", State: record.Deleted}}}); len(got.Queue)+len(got.Told) > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestWhatNobodyCollectsIsDropped(t *testing.T) {
	findings := News{Time: sample.Now, Findings: sample.Findings(sample.Now)[:1]}
	full := Outbox{Queue: make([]Queued, mostQueued)}
	for i := range full.Queue {
		full.Queue[i].Time = sample.Now
	}
	if got := full.With(findings).Queue; len(got) != mostQueued || got[mostQueued-1].State != "findings" {
		t.Errorf("a full outbox has %d messages, and last %+v", len(got), got[len(got)-1])
	}
	if got := full.With(News{Time: sample.Now.AddDate(0, 0, 31)}).Queue; len(got) > 0 {
		t.Errorf("%d messages outlive their month", len(got))
	}
}

func TestMessagesReadWellInAChat(t *testing.T) {
	held := sample.Held("payments.example", sample.Now)
	queue := Outbox{}.With(News{
		Fleet: "east", Labels: map[string]string{"region": "east", "team": "platform"}, Time: sample.Now,
		Removals: []record.Removal{held}, Findings: sample.Findings(sample.Now),
	}).Queue
	want := []Message{{
		ID: queue[0].ID, Time: sample.Now, Fleet: "east", Cluster: "payments.example", State: "held", Labels: map[string]string{"region": "east", "team": "shop"},
		Text: "Fleet `east`: `payments.example` is held. To approve: `unmoor approve " + held.Holds[0].Token + "`\n" +
			"unmoor deletes nothing more of it until a person acts.\nIts last declaration said onRemove: hold.\nDue once nothing holds it, and not before 2026-03-12 10:30 UTC.",
	}, {
		ID: queue[1].ID, Time: sample.Now, Fleet: "east", State: "findings", Labels: map[string]string{"region": "east", "team": "platform"},
		Text: "Fleet `east` has 3 new findings that Git does not explain.\n" +
			"• `leftover load-balancer kube_service_kubernetes_shop_web`: It was made for Service `shop/web`, and all its members are gone.\n" +
			"• `undeclared-cluster scratch.example`: A live kops cluster that Git never declared.\n" +
			"• `missing cluster edge-2.example`: Git declares it, and nothing of it is live.",
	}}
	if diff := cmp.Diff(want, []Message{queue[0].Message, queue[1].Message}); diff != "" {
		t.Error(diff)
	}
}

func TestANameMentionsNobodyAndStaysText(t *testing.T) {
	r := sample.HostileRemoval()
	r.Cluster = "<!channel> <@U123> &lt;!here&gt; ~town-square " + r.Cluster
	r.Problems = append(r.Problems, r.Cluster)
	queue := Outbox{}.With(News{Fleet: sample.Hostile, Removals: []record.Removal{r}, Findings: []record.Finding{sample.HostileFinding()}}).Queue
	for _, q := range queue {
		outsideCode := regexp.MustCompile("`[^`\n]+`").ReplaceAllString(q.Text, "")
		if strings.ContainsAny(q.Text, "<>&@\x1b\r") || strings.ContainsAny(outsideCode, "`*~#[/") {
			t.Errorf("active text in:\n%s", q.Text)
		}
	}
	if len(queue) != 2 || queue[0].Cluster != r.Cluster {
		t.Errorf("the field cluster must have the exact name: %+v", queue)
	}
}
