package review

import (
	"crypto/sha256"
	"encoding/json"
	"strings"

	"unmoor.dev/unmoor/reconcile/record"
)

// hide returns a line that a forge stores and does not show. JSON escapes ">", so nothing in it can end the comment.
func hide[T any](record T) string {
	data, _ := json.Marshal(record) // records hold only plain data
	return "<!-- " + string(data) + " -->\n"
}

// unhide reads the record on the first line of text, where no outside name can get.
// It is zero if there is none.
func unhide[T any](text string) T {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	line = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "<!--"), "-->")
	var record, none T
	if json.Unmarshal([]byte(line), &record) != nil {
		return none
	}
	return record
}

// reviewed is the plans that a comment showed, by removal ID. Each resource takes
// six bytes: a fingerprint, and whether it was to be deleted.
type reviewed map[string][]byte

const fingerprintSize = 5

type fingerprint [fingerprintSize]byte

func (e entry) fingerprint() fingerprint {
	sum := sha256.Sum256([]byte(string(e.Kind) + "/" + e.ID))
	return fingerprint(sum[:fingerprintSize])
}

// reviewedOf keeps as many whole plans as fit in about limit bytes.
func reviewedOf(removals []record.Removal, limit int) reviewed {
	plans := reviewed{}
	for _, r := range removals {
		plan := []byte{}
		for _, e := range entries(r) {
			id, goes := e.fingerprint(), byte(0)
			if e.goes() {
				goes = 1
			}
			plan = append(append(plan, id[:]...), goes)
		}
		if size := len(hide(reviewed{r.ID: plan})); size <= limit {
			plans[r.ID], limit = plan, limit-size
		}
	}
	return plans
}

// plan returns whether each reviewed resource of a removal was to be deleted, or nil if it was not reviewed.
func (r reviewed) plan(id string) map[fingerprint]bool {
	data, ok := r[id]
	if !ok {
		return nil
	}
	plan := map[fingerprint]bool{}
	for ; len(data) > fingerprintSize; data = data[fingerprintSize+1:] {
		plan[fingerprint(data[:fingerprintSize])] = data[fingerprintSize] == 1
	}
	return plan
}
