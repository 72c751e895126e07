package lease

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/spec"
)

const (
	recordFile      = "lease.json"
	renewalsPerTerm = 5
	// longestTerm bounds the wait for a record that claims more.
	longestTerm = 70 * time.Second
)

// record is the one file of a lease's commit.
type record struct {
	// Holder is new for each taking of the lease.
	Holder uuid.UUID `json:"holder"`
	Host   string    `json:"host"`
	// Renewal makes each commit differ from the last, whatever the clock does.
	Renewal  int           `json:"renewal"`
	Renewed  time.Time     `json:"renewed"`
	Term     spec.Duration `json:"term"`
	Released bool          `json:"released,omitempty"`
}

// readRecord takes a commit that is not a record for a stranger's lease of the usual term.
func readRecord(s *git.Snapshot, usual time.Duration) (record, error) {
	data, err := s.Read(recordFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, err
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.Term.Duration == 0 {
		r = record{Term: spec.Duration{Duration: usual}}
	}
	r.Term.Duration = min(r.Term.Duration, longestTerm)
	return r, nil
}

func (r record) change() (git.Change, error) {
	data, err := json.MarshalIndent(r, "", "  ")
	return git.Change{Message: "Lease [skip ci]", Orphan: true, Write: map[string][]byte{recordFile: append(data, '\n')}}, err
}

func (r record) interval() time.Duration { return r.Term.Duration / renewalsPerTerm }

// looksFresh compares two machines' clocks, so it only ever decides to back off.
func (r record) looksFresh() bool {
	age := time.Since(r.Renewed)
	return -r.interval() < age && age < 2*r.interval()
}

// witness is a file that the holder keeps locked. The kernel drops the lock when
// the process ends, and unlike a process ID its name is never reused.
func (r record) witness(flag int) *flock.Flock {
	return flock.New(filepath.Join(os.TempDir(), "unmoor-lease-"+r.Holder.String()), flock.SetFlag(os.O_RDONLY|flag))
}

// holderIsDead is true only on the holder's own machine, and only for one caller.
func (r record) holderIsDead() bool {
	if host, err := os.Hostname(); err != nil || host != r.Host {
		return false
	}
	witness := r.witness(0)
	if free, _ := witness.TryLock(); !free {
		return false
	}
	discard(witness)
	return true
}

func discard(witness *flock.Flock) {
	_ = os.Remove(witness.Path())
	_ = witness.Unlock()
}
