package decide

import (
	"slices"
	"strings"
	"unicode"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/owner"
)

// Keeps reports whether a person has asked for a resource to stay, by a list or by a mark.
func (p Policy) Keeps(r *inventory.Resource) bool { return p.Lists(r) || r.MarkedToKeep() }

// Lists reports whether a resource is on a keep list. Keeping too much is the lesser harm.
func (p Policy) Lists(r *inventory.Resource) bool {
	return slices.ContainsFunc(p.Keep, func(entry string) bool {
		return means(entry, r) || slices.ContainsFunc(joined(entry), func(part string) bool { return means(part, r) })
	})
}

// NamesNothing reports whether an entry of a keep list, or a part of it, is none of the resources.
func NamesNothing(entry string, all []*inventory.Resource) bool {
	found := func(text string) bool {
		return slices.ContainsFunc(all, func(r *inventory.Resource) bool { return means(text, r) })
	}
	parts := joined(entry)
	if len(parts) == 0 {
		return !found(entry)
	}
	return !lists.Every(parts, found) && !slices.ContainsFunc(all, func(r *inventory.Resource) bool { return strings.EqualFold(entry, r.Name) })
}

// Hints reports whether an entry of a keep list is a word in the name of r, or of its claim.
func Hints(entry string, r *inventory.Resource) bool {
	return words.HasFold(r.Name+" "+claimOf(r), entry)
}

// joined returns the entries that a wrong or missing separator may have made into one, if there are any.
func joined(entry string) []string {
	const separators = " \t\n,;[]\"'"
	if !strings.ContainsAny(entry, separators) {
		return nil
	}
	parts := strings.FieldsFunc(entry, func(r rune) bool { return strings.ContainsRune(separators, r) })
	return lists.Where(parts, func(part string) bool { return strings.TrimFunc(part, unicode.IsPunct) != "" })
}

// means reports whether a text is a resource's ID, name, claim, Service or address.
func means(text string, r *inventory.Resource) bool {
	claim := claimOf(r)
	_, claimName, _ := strings.Cut(claim, "/")
	// A DNS name may be written without its last dot.
	names := []string{r.ID, r.Name, strings.TrimSuffix(r.Name, "."), claim, claimName}
	switch {
	case r.Object != nil:
		names = append(names, r.Label())
	case r.Kind == inventory.LoadBalancer:
		if svc, _ := owner.ServiceOf(r); svc.Name != "" {
			names = append(names, svc.Name, svc.Namespace+"/"+svc.Name)
		}
	case r.Kind == inventory.FloatingIP || r.Kind == inventory.Port || r.Kind == inventory.Server:
		names = append(names, r.IPs()...)
	}
	return text != "" && slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(text, name) }) || words.NearlyID(text, r.ID)
}
