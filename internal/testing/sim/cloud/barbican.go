package cloud

import (
	"net/http"
)

type secret struct {
	base
	Type    string `json:"secret_type"`
	creator string
	created string
}

func (c *Cloud) installBarbican() {
	a := c.api(Barbican, "/v1")
	t := newTable[*secret]("Secret", "", "secrets")
	c.secrets = t
	t.revealing = true
	t.filters["name"] = fieldFilter[*secret]("name")
	reference := func(r *call, s *secret) string { return r.origin() + a.prefix + "/secrets/" + s.ID }
	// A secret shows neither an ID nor a project.
	t.render = func(r *call, s *secret) any {
		return object{
			"secret_ref": reference(r, s), "name": nullable(s.Name), "secret_type": s.Type, "status": active,
			"creator_id": s.creator, "created": s.created, "updated": s.created, "expiration": nil,
		}
	}
	a.on("GET /secrets", http.StatusOK, func(r *call) (any, error) {
		reply, err := list(c, r, dialect{byOffset: true, defaultLimit: 10, envelope: nextEnvelope}, t, nil)
		if err == nil {
			reply["total"] = len(t.where(r.project, func(s *secret) bool { return !r.query.Has("name") || s.Name == r.query.Get("name") }))
		}
		return reply, err
	})
	a.on("GET /secrets/{id}", http.StatusOK, t.show)
	a.on("DELETE /secrets/{id}", http.StatusNoContent, t.dropping())
	a.on("POST /secrets", http.StatusCreated, func(r *call) (any, error) {
		s := &secret{Type: "opaque", creator: r.user, created: c.timeline.stamp(zonelessTime)}
		if err := r.decode("", s); err != nil {
			return nil, err
		}
		s.init(r.project)
		t.put(s)
		return object{"secret_ref": reference(r, s)}, nil
	})
}
