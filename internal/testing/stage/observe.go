package stage

import (
	"encoding/json"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// Observe runs something that the stage does not control, such as a real maker, and puts all that has appeared
// meanwhile on record as the builder's. It returns those things. Nothing else may be staged until then.
func (b Builder) Observe(run func()) []Thing {
	before := b.Snapshot()
	run()
	after := b.Snapshot()
	for ref, item := range after {
		if _, old := before[ref]; !old {
			b.note(Thing{Ref: ref, Name: item.Name, Part: isPart(ref.Kind, item)})
		}
	}
	return slices.DeleteFunc(b.Record(), func(t Thing) bool {
		_, old := before[t.Ref]
		_, present := after[t.Ref]
		return old || !present
	})
}

func isPart(kind inventory.Kind, item Item) bool {
	return slices.Contains([]inventory.Kind{inventory.Listener, inventory.Pool, inventory.Member, inventory.HealthMonitor}, kind) ||
		kind == inventory.Port && strings.HasPrefix(item.Name, "octavia-lb-")
}

// Restore puts things on record that were made elsewhere, such as those of a recording.
func (p *Project) Restore(things []Thing) {
	p.record.mu.Lock()
	defer p.record.mu.Unlock()
	p.record.things = map[inventory.Ref]Thing{}
	for _, t := range things {
		p.record.things[t.Ref] = t
	}
}

// Raw lists a collection, and leaves each object as the service wrote it.
func (p *Project) Raw(api API, microversion, path, key string) []json.RawMessage {
	client := *p.Client(api)
	client.Microversion = microversion
	return listWith[json.RawMessage](p, &client, path, key)
}
