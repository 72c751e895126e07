package cloud

import (
	"cmp"
	"crypto/md5" //nolint:gosec // It is the fingerprint that Nova shows.
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
)

type serverGroup struct {
	base
	Policy    string   `json:"policy,omitempty"`
	Policies  []string `json:"policies,omitempty"`
	Members   []string `json:"members"`
	ProjectID string   `json:"project_id,omitempty"`
	UserID    string   `json:"user_id,omitempty"`
}

func (c *Cloud) installServerGroups(a api) {
	t := newTable[*serverGroup]("Instance group", "server_group", "server_groups")
	c.serverGroups = t
	t.render = func(r *call, g *serverGroup) any {
		view := *g
		if r.minor < 64 {
			view.Policy, view.Policies = "", []string{g.Policy}
		}
		if r.minor < 13 {
			view.ProjectID, view.UserID = "", ""
		}
		return &view
	}
	// Nova pages these by offset, and gives no link.
	a.on("GET /os-server-groups", http.StatusOK, func(r *call) (any, error) {
		return list(c, r, dialect{adminSeesAll: r.query.Has("all_projects"), byOffset: true}, t, nil)
	})
	a.on("GET /os-server-groups/{id}", http.StatusOK, t.show)
	a.on("DELETE /os-server-groups/{id}", http.StatusNoContent, t.dropping())
	a.on("POST /os-server-groups", http.StatusOK, t.creating(func(r *call) (*serverGroup, error) {
		g := &serverGroup{}
		if err := r.decode("server_group", g); err != nil {
			return nil, err
		}
		if (g.Policy != "") != (r.minor >= 64) || (len(g.Policies) == 1) != (r.minor < 64) {
			return nil, badRequest("A server group needs 'policies' below microversion 2.64, and 'policy' from then on.")
		}
		g.Policy, g.Policies = g.Policy+strings.Join(g.Policies, ""), nil
		if strings.HasPrefix(g.Policy, "soft-") && r.minor < 15 {
			return nil, badRequest("Invalid input for field/attribute 0. Value: %s.", g.Policy)
		}
		g.init(r.project)
		g.ProjectID, g.UserID, g.Members = r.project, r.user, []string{}
		t.put(g)
		return g, nil
	}))
}

// keyPair belongs to a user, whatever the project.
type keyPair struct {
	Name        string `json:"name"`
	PublicKey   string `json:"public_key"`
	Fingerprint string `json:"fingerprint"`
	Type        string `json:"type"`
	UserID      string `json:"user_id,omitempty"`
	Created     string `json:"created_at,omitempty"`
}

func (c *Cloud) installKeyPairs(a api) {
	c.keyPairs = map[string]map[string]*keyPair{}
	on := func(route string, status int, handle func(r *call, user string) (any, error)) {
		a.on(route, status, func(r *call) (any, error) {
			user := r.user
			if asked := r.query.Get("user_id"); asked != "" && r.minor >= 10 {
				if asked != user && !r.admin {
					return nil, forbidden()
				}
				user = asked
			}
			if r.id() != "" && c.keyPairs[user][r.id()] == nil {
				return nil, notFound("Keypair", r.id())
			}
			return handle(r, user)
		})
	}
	on("GET /os-keypairs", http.StatusOK, c.listKeyPairs)
	on("POST /os-keypairs", http.StatusOK, c.createKeyPair)
	on("GET /os-keypairs/{id}", http.StatusOK, func(r *call, user string) (any, error) {
		return object{"keypair": c.keyPairs[user][r.id()]}, nil
	})
	on("DELETE /os-keypairs/{id}", http.StatusAccepted, func(r *call, user string) (any, error) {
		if r.minor >= 2 {
			r.status = http.StatusNoContent
		}
		delete(c.keyPairs[user], r.id())
		return nil, nil
	})
}

// listKeyPairs pages by name, and only from microversion 2.35 on.
func (c *Cloud) listKeyPairs(r *call, user string) (any, error) {
	names := slices.Sorted(maps.Keys(c.keyPairs[user]))
	next := ""
	if r.minor >= 35 {
		limit, _, err := c.window(r, dialect{})
		if err != nil {
			return nil, err
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name <= r.query.Get("marker") })
		if len(names) >= limit {
			names = names[:limit]
			next = c.nextLink(r, dialect{}, limit, 0, names[limit-1])
		}
	}
	pairs := make([]object, len(names))
	for i, name := range names {
		summary := *c.keyPairs[user][name]
		summary.UserID, summary.Created = "", ""
		pairs[i] = object{"keypair": summary}
	}
	reply := object{"keypairs": pairs}
	linksEnvelope(reply, "keypairs", next)
	return reply, nil
}

func (c *Cloud) createKeyPair(r *call, user string) (any, error) {
	pair := &keyPair{Type: "ssh"}
	if err := r.decode("keypair", pair); err != nil {
		return nil, err
	}
	if pair.Name == "" || strings.Contains(pair.Name, ":") || (r.minor < 92 && strings.ContainsAny(pair.Name, ".@")) {
		return nil, badRequest("Keypair data is invalid: Keypair name contains unsafe characters")
	}
	if c.keyPairs[user][pair.Name] != nil {
		return nil, conflict("KeyPairExists", "Key pair '%s' already exists.", pair.Name)
	}
	pair.PublicKey = cmp.Or(pair.PublicKey, "ssh-ed25519 "+base64.StdEncoding.EncodeToString([]byte(rand.Text())))
	_, encoded, _ := strings.Cut(pair.PublicKey, " ")
	encoded, _, _ = strings.Cut(strings.TrimSpace(encoded), " ")
	key, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(key) == 0 {
		return nil, badRequest("Keypair data is invalid: failed to generate fingerprint")
	}
	pair.Fingerprint = strings.ReplaceAll(fmt.Sprintf("% x", md5.Sum(key)), " ", ":") //nolint:gosec // See the import.
	pair.UserID, pair.Created = user, c.timeline.stamp(microTime)
	if c.keyPairs[user] == nil {
		c.keyPairs[user] = map[string]*keyPair{}
	}
	c.keyPairs[user][pair.Name] = pair
	if r.minor >= 2 {
		r.status = http.StatusCreated
	}
	return object{"keypair": pair}, nil
}

type flavor struct {
	base
	VCPUs int `json:"vcpus"`
	RAM   int `json:"ram"`
	Disk  int `json:"disk"`
}

func (c *Cloud) installFlavors(a api) {
	t := newTable[*flavor]("Flavor", "flavor", "flavors")
	c.flavors = t
	t.sharedWith = func(*flavor) []string { return []string{everyone} }
	t.put(&flavor{base{ID: "1", Name: "tiny"}, 1, 64, 1})
	detailed := listing(c, dialect{envelope: linksEnvelope}, t)
	a.on("GET /flavors", http.StatusOK, summarised("flavors", detailed, "id", "name"))
	a.on("GET /flavors/detail", http.StatusOK, detailed)
	a.on("GET /flavors/{id}", http.StatusOK, t.show)
}
