//go:build !lab

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// testdata/format1 has the watched branch and the reports branch as the first
// release, commit 1f11665, left them. It is written by the test below, given that build.
var firstRelease = flag.String("first-release", "", "write testdata/format1 anew with this build of commit 1f11665")

const (
	formatOneBundle = "testdata/format1/repository.bundle"
	formatOneFacts  = "testdata/format1/facts.json"
	century         = 876000 * time.Hour
)

// formatOne is what the first release said, and the IDs that it saw, by what they stand for.
type formatOne struct {
	Token        string
	Due, Started time.Time
	IDs          map[string]string
}

func TestALedgerOfTheFirstReleaseGoesOn(t *testing.T) {
	var then formatOne
	d := newDrill(t)
	if *firstRelease == "" {
		data, err := os.ReadFile(formatOneFacts)
		d.check(err)
		d.check(json.Unmarshal(data, &then))
		d.SimCloud.SetClockOffset(time.Until(then.Started) - time.Hour)
	}
	d.Kops("waiting", stage.Layout{Workers: 1})
	d.Kops("held", stage.Layout{Workers: 1})
	server := d.Kops("begun", stage.Layout{Workers: 1}).Workers[0]
	d.SimCloud.SetClockOffset(0)
	before := d.State()
	if *firstRelease != "" {
		d.writeFormatOne(server)
		return
	}
	d.DeleteServer(server)
	d.showWithIDs(then.IDs)
	bundle, err := filepath.Abs(formatOneBundle)
	d.check(err)
	d.Remote.Git("fetch", "--quiet", bundle, "+refs/heads/*:refs/heads/*")
	d.Checkout.Git("fetch", "--quiet")
	d.Checkout.Git("reset", "--quiet", "--hard", "origin/main")

	run := d.Run("apply").Expect(3, record.Deleted, "begun").Expect(3, record.Waiting, "waiting")
	d.ExpectRemoved(before, "begun")
	if got := d.removalOf(run, "begun").Started; !got.Equal(then.Started) {
		t.Errorf("the teardown began at %v, and is now said to have begun at %v", then.Started, got)
	}
	gone := inventory.Ref{Kind: inventory.Server, ID: then.IDs["begun server "+server.Name]}
	if e := run.Entry("begun", gone); e.Outcome != record.OutcomeDeleted {
		t.Errorf("the server that the first release deleted is listed as %+v", e)
	}
	if got := d.removalOf(run, "waiting").Due; !got.Equal(then.Due) {
		t.Errorf("the removal was due at %v, and now is at %v", then.Due, got)
	}
	if got := d.tokensOf(run, "held", record.HoldProtected)[0]; got != then.Token {
		t.Errorf("the token was %s, and now is %s", then.Token, got)
	}

	// A minute has passed only by the first release's clocks.
	d.configure("gracePeriod: 1m, approve: [%s]", then.Token)
	d.Run("apply").Expect(0, record.Deleted, "waiting", "held")
	d.ExpectRemoved(before, "begun", "waiting", "held")
}

// ids names the project, its user and each staged thing in a way that is the same in every run.
func (d *drill) ids() map[string]string {
	project := d.SimCloud.AddProject(CloudName)
	ids := map[string]string{"project": project.ID, "user": project.UserID}
	for _, thing := range d.Record() {
		key := fmt.Sprintf("%s %s %s", thing.Owners[0], thing.Kind, thing.Name)
		for ids[key] != "" {
			key += "+"
		}
		ids[key] = thing.ID
	}
	return ids
}

// showWithIDs makes later runs see the cloud through a proxy, with other IDs in place of the random ones.
func (d *drill) showWithIDs(shown map[string]string) {
	proxy := httptest.NewUnstartedServer(nil)
	address := "http://" + proxy.Listener.Addr().String()
	outward, inward := []string{d.SimCloud.URL(), address}, []string(nil)
	for key, id := range d.ids() {
		if shown[key] != "" {
			outward, inward = append(outward, id, shown[key]), append(inward, shown[key], id)
		}
	}
	out, in := strings.NewReplacer(outward...), strings.NewReplacer(inward...)
	proxy.Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := httptest.NewRequestWithContext(r.Context(), r.Method, d.SimCloud.URL()+in.Replace(r.URL.RequestURI()), strings.NewReader(in.Replace(string(body))))
		request.Header = r.Header
		answer := httptest.NewRecorder()
		d.SimCloud.ServeHTTP(answer, request)
		for name, values := range answer.Header() {
			w.Header()[name] = values
		}
		w.Header().Del("Content-Length")
		w.WriteHeader(answer.Code)
		_, _ = out.WriteString(w, answer.Body.String())
	})
	proxy.Start()
	d.t.Cleanup(proxy.Close)
	auth := d.member(CloudName)
	auth.IdentityEndpoint, auth.TenantID = out.Replace(auth.IdentityEndpoint), out.Replace(auth.TenantID)
	d.UseCredentials(auth)
}

// writeFormatOne has the first release report a waiting and a held removal, and kills it once it has deleted a third's server.
func (d *drill) writeFormatOne(server stage.Server) {
	apply := func(ctx context.Context) (report record.Report) {
		cmd := exec.CommandContext(ctx, *firstRelease, "apply", "-o", "json")
		for name, value := range d.Env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, _ := cmd.Output() // it is held, or killed
		_ = json.NewDecoder(bytes.NewReader(out)).Decode(&report)
		return report
	}
	d.configure("gracePeriod: %s", century)
	d.Commit("Declare clusters", gittest.Files{
		Path("waiting"): kopsFile("waiting", ""), Path("held"): kopsFile("held", spec.OnRemoveHold), Path("begun"): kopsFile("begun", spec.OnRemovePurge),
	})
	apply(d.t.Context())
	d.Remove("waiting", "held")
	run := Result{Report: apply(d.t.Context()), world: d.World}
	facts := formatOne{Token: d.tokensOf(run, "held", record.HoldProtected)[0], Due: d.removalOf(run, "waiting").Due, IDs: d.ids()}

	d.Remove("begun")
	ctx, kill := context.WithCancel(d.t.Context())
	defer kill()
	plan := fault.On(func(r *http.Request) bool { return fault.Write(r) && !strings.Contains(r.URL.Path, server.ID) }, fault.Cut)
	plan.After = func(r *http.Request, _ int) {
		if r.Method == http.MethodDelete && strings.Contains(r.URL.Path, server.ID) {
			kill()
		}
	}
	d.SimCloud.Inject(plan)
	apply(ctx)
	facts.Started = d.recorded("begun").Started

	bundle, err := filepath.Abs(formatOneBundle)
	d.check(err)
	d.check(os.MkdirAll(filepath.Dir(bundle), 0o755))
	d.Remote.Git("bundle", "create", "--quiet", bundle, "main", reportsBranch)
	text, err := json.MarshalIndent(facts, "", "  ")
	d.check(err)
	d.check(os.WriteFile(formatOneFacts, append(text, '\n'), 0o644))
}
