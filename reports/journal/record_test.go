package journal

import (
	"encoding/json"
	"errors"
	"testing"

	"github.com/google/go-cmp/cmp"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/internal/sample"
	"unmoor.dev/unmoor/reports/site"
)

func seedRemoval() record.Removal {
	r := sample.Deleted("a", 0, sample.Now)
	r.Resources, r.Steps = r.Resources[2:7], r.Steps[2:5]
	return r
}

// No change to a file makes it read as another record.
func FuzzAnEditedRecordIsNeverTrusted(f *testing.F) {
	want := seedRemoval()
	file, err := seal("east", "a.json", want)
	if err != nil {
		f.Fatal(err)
	}
	for _, seed := range []string{string(file), string(file[:len(file)/2]), "", "null", `{"schemaVersion":1,"record":null}`, `{"schemaVersion":9}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, edited []byte) {
		got, err := unseal[record.Removal]("east", "a.json", edited)
		if err == nil && !cmp.Equal(want, got) {
			t.Fatalf("trusted: %s", cmp.Diff(want, got))
		}
		if err != nil && !errors.Is(err, errDamaged) && !errors.Is(err, ErrNewerFormat) {
			t.Fatal(err)
		}
	})
}

// The checksum is no secret, so whatever decodes must also merge and render.
func FuzzAnyRecordWithAGoodChecksumRenders(f *testing.F) {
	data, err := json.Marshal(seedRemoval())
	if err != nil {
		f.Fatal(err)
	}
	f.Add(data)
	f.Add([]byte(`{"state":"deleted","node":{},"finding":{},"request":{},"steps":[{"started":"0001-01-01T00:00:01Z","finished":"9999-01-01T00:00:00Z"}]}`))
	f.Add([]byte(`{"resources":[{"kind":"a","after":[{"kind":"b"}]},{"kind":"b","after":[{"kind":"a"},{"kind":"b"}]}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := seal("east", "a.json", json.RawMessage(data))
		if err != nil {
			return
		}
		r, err := unseal[record.Removal]("east", "a.json", file)
		if err != nil {
			return
		}
		r, _ = merge(seedRemoval(), r, view{closed: true})
		files := site.Files{}
		if err := errors.Join(files.AddRemoval("east", r), files.AddFleet(&site.Fleet{Removals: []site.Summary{site.Summarize(r)}}, nil)); err != nil {
			t.Fatal(err)
		}
	})
}
