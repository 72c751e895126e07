package spec

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
)

// Fingerprint is equal for two specs that say the same.
func (c ClusterSpec) Fingerprint() string {
	text, _ := json.Marshal(c) // Every field of it can be encoded.
	return string(text)
}

// Differences says, field by field, how one spec became another.
func Differences(before, after ClusterSpec) []string {
	return differences("", json.RawMessage(before.Fingerprint()), json.RawMessage(after.Fingerprint()))
}

func differences(path string, before, after json.RawMessage) []string {
	var old, now map[string]json.RawMessage
	if bytes.Equal(before, after) {
		return nil
	}
	if json.Unmarshal(before, &old) != nil || json.Unmarshal(after, &now) != nil {
		return []string{fmt.Sprintf("%s was %s, and is %s", path, cmp.Or(string(before), "not set"), cmp.Or(string(after), "not set"))}
	}
	var found []string
	for _, field := range lists.SortedSet(slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now))) {
		found = append(found, differences(strings.TrimPrefix(path+"."+field, "."), old[field], now[field])...)
	}
	return found
}
