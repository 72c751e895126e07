package openstack

import (
	"context"
	"fmt"

	"unmoor.dev/unmoor/inventory"
)

func init() {
	kinds[inventory.ApplicationCredential] = kind{
		service: identity,
		list:    listCredentials,
		poll:    pollByListing(listCredentials),
		verbs:   verbs{inventory.Delete: deleteCredential},
	}
}

func (p *Project) credentials() request {
	return at(identity, "users", p.userID, "application_credentials")
}

// listCredentials reads the user's own application credentials for this project. Keystone never shows their secrets.
func listCredentials(r *reading) ([]*inventory.Resource, error) {
	all, err := listOptional[standard](r.ctx, r.Project, r.credentials(), "application_credentials")
	var listed []*inventory.Resource
	for _, c := range own(r.Project, all) {
		credential := c.as(inventory.ApplicationCredential)
		if c.ID == r.credentialID {
			credential.Phase = inventory.SignedIn
		}
		listed = append(listed, credential)
	}
	return listed, err
}

func deleteCredential(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	if op.Target.ID == p.credentialID {
		return false, fmt.Errorf("%w: unmoor signs in with application credential %s", inventory.ErrForbidden, op.Target.ID)
	}
	return finished(p.remove(ctx, p.credentials().below(op.Target.ID)))
}
