package plan

import (
	"maps"
	"slices"
	"strconv"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// recreationLimit is how often something may come back before a person is asked.
const recreationLimit = 3

// holdIfRecreated stops a fight with a controller that keeps making things again.
func holdIfRecreated(d *draft) {
	if !d.removal.Begun() {
		return
	}
	memory := &d.removal.Memory
	for key := range recreatedSince(d.target.Removal.Resources, d.entries) {
		if memory.Recreated == nil {
			memory.Recreated = map[string]int{}
		}
		memory.Recreated[key]++
	}
	var recurring []string
	// The token is bound to how often the limit was reached, so that each buys only three more tries.
	reached := 0
	for _, key := range slices.Sorted(maps.Keys(memory.Recreated)) {
		live := slices.ContainsFunc(d.entries, func(e record.Entry) bool { return e.Action == record.ActionDelete && recreationKey(e) == key })
		if live && memory.Recreated[key] >= recreationLimit {
			recurring = append(recurring, key)
		}
		reached += memory.Recreated[key] / recreationLimit
	}
	if len(recurring) > 0 {
		d.hold(record.HoldRecreated, "Something has made these again three times: "+words.Some(recurring)+". Stop that controller first.", strconv.Itoa(reached))
	}
}

// recreatedSince returns the keys of what is to be deleted now and was not there for the earlier plan.
func recreatedSince(earlier, current []record.Entry) map[string]bool {
	seen, namesakes := map[inventory.Ref]bool{}, map[string]bool{}
	for _, entry := range earlier {
		seen[entry.Ref], namesakes[recreationKey(entry)] = true, true
	}
	keys := map[string]bool{}
	for _, entry := range current {
		key := recreationKey(entry)
		if !seen[entry.Ref] && entry.Action == record.ActionDelete && (namesakes[key] || record.SystemOf(entry.Kind) == record.CloudSystem) {
			keys[key] = true
		}
	}
	return keys
}

// recreationKey goes by kind where controllers give new names, as in a cloud, and otherwise by name.
func recreationKey(e record.Entry) string {
	if record.SystemOf(e.Kind) == record.CloudSystem || e.Kind == inventory.SigningRequest {
		return string(e.Kind)
	}
	return string(e.Kind) + " " + e.Name
}
