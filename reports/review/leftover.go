package review

import (
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/spec"
)

// halfRemoved says where a request deletes only the files that declare a source's cluster, or only the rest of its folder.
func halfRemoved(base, merged *spec.History) (rows []string) {
	if base == nil {
		return nil
	}
	for _, r := range merged.Removed {
		if _, was := base.Beside[r.Last.Name()]; was && len(r.LeftOver) > 0 && r.Successor == "" {
			rows = append(rows, item("%s is removed, since %s goes. Its folder still has %s.",
				code(r.Last.Name()), code(r.Last.Path), words.Some(rowsOf(r.LeftOver, code))))
		}
	}
	for _, d := range merged.Declared {
		if beside, has := merged.Beside[d.Name()]; has && beside == 0 && base.Beside[d.Name()] > 0 {
			rows = append(rows, item("%s is **not** removed: the rest of its folder goes, but %s stays and still declares it.", code(d.Name()), code(d.Path)))
		}
	}
	return rows
}
