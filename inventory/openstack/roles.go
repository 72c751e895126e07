package openstack

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// roles are those that a service's default policy asks for, to read and to change. Any one of each list will do.
type roles struct{ read, write []string }

var (
	usualRoles   = roles{read: []string{"reader", "member"}, write: []string{"member"}}
	serviceRoles = map[*service]roles{
		octavia:  {read: []string{"load-balancer_observer", "load-balancer_member"}, write: []string{"load-balancer_member"}},
		barbican: {read: []string{"observer", "creator"}, write: []string{"creator"}},
		swift:    {read: []string{"swiftoperator", "member"}, write: []string{"swiftoperator", "member"}},
	}
)

// missingRole says what to ask for after a 403.
func missingRole(r request, held []string) string {
	policy, special := serviceRoles[r.service]
	if !special {
		policy = usualRoles
	}
	wanted := policy.write
	if r.method == "" || r.method == http.MethodHead {
		wanted = policy.read
	}
	has := cmp.Or(strings.Join(slices.Sorted(slices.Values(held)), ", "), "none")
	if slices.ContainsFunc(wanted, func(role string) bool { return slices.Contains(held, role) }) {
		return fmt.Sprintf("the user's roles (%s) usually allow it, so ask the cloud's operator which one its policy wants", has)
	}
	return fmt.Sprintf("ask the cloud's operator for the role %s (the user has: %s)", strings.Join(wanted, " or "), has)
}
