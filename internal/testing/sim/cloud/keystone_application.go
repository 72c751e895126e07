package cloud

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
)

type application struct {
	name, secret string
	user         *user
	project      *Project
}

func (a application) describe(id string) object {
	return object{"id": id, "name": a.name, "project_id": a.project.ID}
}

func (c *Cloud) installApplications(a api) {
	on := func(method, end string, status int, handle handler) {
		a.on(method+" /users/{id}/application_credentials"+end, status, func(r *call) (any, error) {
			if r.id() != r.user {
				return nil, forbidden()
			}
			return handle(r)
		})
	}
	on("GET", "", http.StatusOK, func(r *call) (any, error) {
		listed := []object{}
		for _, id := range slices.Sorted(maps.Keys(c.applications)) {
			if app := c.applications[id]; app.user.id == r.user {
				listed = append(listed, app.describe(id))
			}
		}
		return object{"application_credentials": listed}, nil
	})
	on("POST", "", http.StatusCreated, func(r *call) (any, error) {
		var body struct{ Name, Secret string }
		if err := r.decode("application_credential", &body); err != nil {
			return nil, err
		}
		id, app := keystoneID(), application{body.Name, cmp.Or(body.Secret, rand.Text()), c.users[r.user], c.projects[r.project]}
		c.applications[id] = app
		made := app.describe(id)
		made["secret"] = app.secret
		return object{"application_credential": made}, nil
	})
	on("DELETE", "/{child}", http.StatusNoContent, func(r *call) (any, error) {
		id := r.request.PathValue("child")
		if app, ok := c.applications[id]; !ok || app.user.id != r.user {
			return nil, notFound("Application Credential", id)
		}
		delete(c.applications, id)
		return nil, nil
	})
}
