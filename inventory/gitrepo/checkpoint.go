package gitrepo

import (
	"bytes"
	"fmt"
	"os"
	"slices"

	"unmoor.dev/unmoor/internal/git"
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

// A checkpoint is a line that says whether the Fold was recalled, a line with the
// Fold, and then the hashes of the commits that it has had.
func (s *Source) loadCheckpoint(objects *git.Objects) (_ folded, found bool) {
	id, _ := build()
	data, found := s.repo.Recall(s.checkpointName(), id)
	if !found {
		return folded{}, false
	}
	recalled, data, _ := bytes.Cut(data, []byte("\n"))
	saved, hashes, _ := bytes.Cut(data, []byte("\n"))
	fold, err := spec.ResumeFold(s.dir, reader(objects), saved)
	w := &walk{objects: objects, recalled: string(recalled) == "true"}
	for hash := range slices.Chunk(hashes, len(git.Hash{})) {
		w.take(git.Hash(hash))
	}
	return folded{Fold: fold, walk: w}, err == nil
}

func (s *Source) saveCheckpoint(f folded) {
	id, known := build()
	data, err := f.Checkpoint()
	if !known || err != nil {
		return
	}
	data = fmt.Appendf(nil, "%t\n%s\n", f.walk.recalled, data)
	for _, hash := range f.walk.taken {
		data = append(data, hash[:]...)
	}
	s.repo.Remember(s.checkpointName(), id, data)
}
