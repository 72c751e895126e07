//go:build lab

package e2e

import (
	"fmt"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

func TestOnGiteaAClusterExpiresWaitsForItsWindowAndIsHurried(t *testing.T) {
	w := New(t)
	d, chat := newGiteaDesk(w), w.newChat()
	merger, mergersDesk := d.colleague("merger")
	hurrier, hurriersDesk := d.colleague("hurrier")
	trial := Declaration(w.Kops("trial", stage.Layout{Workers: 1}))
	trial.Spec.Expires = &spec.Expires{At: time.Now().Add(-time.Minute)}
	w.Write(trial, Declaration(w.Bystander()))
	settings := fmt.Sprintf(`gracePeriod: 0s, windows: [{schedule: "0 %d * * *", duration: 1h}]`, time.Now().UTC().Add(5*time.Hour).Hour())
	w.Commit("Add a window", Fleet("{"+settings+"}"))
	before := w.State()

	w.Run("apply", "--propose").Expect(0, record.Declared, "trial")
	chat.expect("trial expired")
	mergersDesk.merge(1)
	chat.setDown(true)
	token := w.Run("apply").Expect(0, record.Waiting, "trial").Cluster("trial").Now
	chat.setDown(false)
	w.Run("apply").Expect(0, record.Waiting, "trial")
	chat.expect("trial waiting")
	w.ExpectState(before)

	w.pushBranch("hurry", Fleet("{"+settings+", approve: ["+token+"]}"))
	hurriersDesk.merge(hurriersDesk.open("hurry"))
	removal := w.applyAfterAKill().Expect(0, record.Deleted, "trial").Cluster("trial").Removals[0]
	w.ExpectRemoved(before, "trial")
	w.Run("apply").Expect(0, "")
	chat.expect("trial deleted")
	expectWords(t, "the report", w.Reports().Text(removal.ID+".md"), "merged by "+merger, "merged by "+hurrier, token)
}
