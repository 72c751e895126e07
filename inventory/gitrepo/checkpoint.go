package gitrepo

import (
	"fmt"
	"os"

	"unmoor.dev/unmoor/spec"
)

// A checkpoint spares a run the commits that an earlier one folded. It only
// saves time, so every fault in it is passed over.

func (s *Source) checkpointName() string { return fmt.Sprintf("fold %q %q", s.Branch(), s.dir) }

// build tells this executable from others, whose rules may differ.
func build() (id string, known bool) {
	program, err := os.Executable()
	if err != nil {
		return "", false
	}
	info, err := os.Stat(program)
	if err != nil {
		return "", false
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano()), true
}

// loadCheckpoint returns the saved Fold, or a new one.
func (s *Source) loadCheckpoint(read spec.Reader) *spec.Fold {
	id, _ := build()
	if data, found := s.repo.Recall(s.checkpointName(), id); found {
		if fold, err := spec.ResumeFold(s.dir, read, data); err == nil {
			return fold
		}
	}
	return spec.NewFold(s.dir, read)
}

func (s *Source) saveCheckpoint(fold *spec.Fold) {
	id, known := build()
	if data, err := fold.Checkpoint(); known && err == nil {
		s.repo.Remember(s.checkpointName(), id, data)
	}
}
