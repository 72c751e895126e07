//go:build !lab

package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http/httptest"
	"regexp"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/recording"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
)

// Replay replaces the World's project with a recorded one, which can only be read, and adds the recorded objects to its hub.
func (w *World) Replay(name string) *recording.Recording {
	w.t.Helper()
	r, auth := w.serveRecording(name)
	w.UseCredentials(auth)
	w.Project = w.connect(auth, nil)
	w.Restore(r.Things)
	w.check(w.SimHub.Load(r.HubObjects()))
	return r
}

func (w *World) serveRecording(name string) (*recording.Recording, gophercloud.AuthOptions) {
	w.t.Helper()
	r, err := recording.Read(recordingPath(name))
	w.check(err)
	cloud := httptest.NewServer(r.Cloud())
	w.t.Cleanup(cloud.Close)
	return r, gophercloud.AuthOptions{
		IdentityEndpoint: cloud.URL + "/v3", Username: "replay", Password: rand.Text(), DomainName: "Default", TenantID: r.Project,
	}
}

// ExpectStagedAsRecorded checks that an owner's staged things have just the kinds, names, descriptions, tags and metadata
// that the real maker gave to that owner's in a recording. How many there are of each does not count, nor do mere parts.
// What matches one of the patterns is random, and reads as "*"; a pattern's first group, if any, is kept.
// A thing that is matched whole is left out.
func (w *World) ExpectStagedAsRecorded(name, owner string, random ...string) {
	w.t.Helper()
	r, auth := w.serveRecording(name)
	recorded := w.connect(auth, nil)
	recorded.Restore(r.Things)
	want := w.marks(recorded, owner, random)
	if len(want) == 0 {
		w.t.Fatalf("%s made nothing in the recording %s", owner, name)
	}
	if diff := cmp.Diff(want, w.marks(w.Project, owner, random)); diff != "" {
		w.t.Errorf("the stage disagrees with %v (-recorded, +staged):\n%s", r.Makers, diff)
	}
}

func (w *World) marks(p *stage.Project, owner string, random []string) []string {
	w.t.Helper()
	state, found := p.Snapshot(), map[string]bool{}
	w.check(p.Err())
	for _, thing := range p.Record() {
		item, present := state[thing.Ref]
		if !present || thing.Part || thing.Kind == inventory.RouterInterface || thing.Owners[0] != owner {
			continue
		}
		line := fmt.Sprintf("%s %q %q %v %v", thing.Kind, item.Name, item.Description, item.Tags, item.Metadata)
		for _, pattern := range random {
			line = regexp.MustCompile(pattern).ReplaceAllString(line, "${1}*")
		}
		found[line] = true
	}
	delete(found, "*")
	return slices.Sorted(maps.Keys(found))
}
