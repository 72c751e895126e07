package plan

import (
	"regexp"
	"slices"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
	"unmoor.dev/unmoor/reconcile/record"
)

var doNotDelete = regexp.MustCompile(`(?i)(do[ _-]?not|don['’]?t|never)[ _-]?(delete|remove|destroy)`)

// holdIfAskedNotTo holds a removal that would delete what somebody has written "do not delete" on. That is no
// keep mark, since some tools' users write it on all that they make.
func holdIfAskedNotTo(d *draft, going []*inventory.Resource) {
	if d.removal.Begun() || d.heldFor(record.HoldProtected) {
		return
	}
	noted := lists.Where(going, func(r *inventory.Resource) bool {
		return slices.ContainsFunc(append(owner.TagsOf(r), r.Name, r.Description), doNotDelete.MatchString)
	})
	if len(noted) > 0 {
		ids := lists.Map(noted, func(r *inventory.Resource) string { return r.ID })
		d.hold(record.HoldProtected, "Somebody has asked not to delete "+words.Some(lists.Map(noted, (*inventory.Resource).Describe))+". "+broadAdvice, lists.SortedSet(ids)...)
	}
}
