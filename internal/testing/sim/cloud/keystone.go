package cloud

import (
	"cmp"
	"crypto/rand"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
)

type identityState struct {
	// projects and users are keyed by both ID and name.
	projects     map[string]*Project
	users        map[string]*user
	applications map[string]application
	tokens       map[string]*token
	// operator owns what every project shares; services owns the amphorae.
	operator, services actor
}

type user struct {
	id, name, password string
	// admin has a role on every project; anyone else, on these.
	admin    bool
	projects []string
}

type token struct {
	actor
	methods []string
	expires time.Time
	// application is the ID of the credential that it was issued for, if any.
	application string
}

// keystoneID has the form of Keystone's IDs.
func keystoneID() string { return strings.ReplaceAll(uuid.NewString(), "-", "") }

func (c *Cloud) installKeystone() {
	c.projects, c.users = map[string]*Project{}, map[string]*user{}
	c.applications, c.tokens = map[string]application{}, map[string]*token{}
	c.timeline.now = time.Now()
	admin := c.addUser("admin")
	admin.admin = true
	c.operator = actor{user: admin.id, userName: admin.name, project: keystoneID(), admin: true}
	c.services = actor{user: keystoneID(), project: keystoneID(), admin: true}

	a := c.api(Keystone, "/v3")
	a.on("GET /auth/tokens", http.StatusOK, func(r *call) (any, error) {
		subject := r.request.Header.Get("X-Subject-Token")
		t, ok := c.tokens[subject]
		if !ok || time.Now().After(t.expires) {
			return nil, notFound("Token", "")
		}
		return c.describeToken(r, subject, t), nil
	})
	a.on("GET /auth/catalog", http.StatusOK, func(r *call) (any, error) {
		return object{"catalog": c.catalogFor(r, r.project)}, nil
	})
	c.installApplications(a)
	a.public = true
	a.on("POST /auth/tokens", http.StatusCreated, c.issueToken)
}

func (c *Cloud) addUser(name string) *user {
	u := &user{id: keystoneID(), name: name, password: rand.Text()}
	c.users[u.id], c.users[name] = u, u
	return u
}

func unauthorized() error {
	return refuse(http.StatusUnauthorized, "Unauthorized", "The request you have made requires authentication.")
}

func (c *Cloud) authenticate(r *call) error {
	t, ok := c.tokens[r.request.Header.Get("X-Auth-Token")]
	if !ok || time.Now().After(t.expires) || (t.project == "" && r.service != Keystone) {
		return unauthorized()
	}
	r.actor = t.actor
	return nil
}

type authRequest struct {
	Identity struct {
		Methods  []string
		Password struct {
			User struct{ ID, Name, Password string }
		}
		Token       struct{ ID string }
		Application struct{ ID, Secret string } `json:"application_credential"`
	}
	Scope struct{ Project *struct{ ID, Name string } }
}

func (c *Cloud) issueToken(r *call) (any, error) {
	var auth authRequest
	if err := r.decode("auth", &auth); err != nil {
		return nil, err
	}
	u, project := c.identify(auth)
	if u == nil {
		return nil, unauthorized()
	}
	if scope := auth.Scope.Project; scope != nil {
		// An application credential has its scope, and cannot ask for one.
		asked := c.projects[cmp.Or(scope.ID, scope.Name)]
		if project != nil || asked == nil || (!u.admin && !slices.Contains(u.projects, asked.ID)) {
			return nil, unauthorized()
		}
		project = asked
	}
	t := &token{actor{user: u.id, userName: u.name, admin: u.admin}, auth.Identity.Methods, time.Now().Add(c.options.TokenLife), auth.Identity.Application.ID}
	if project != nil {
		t.project = project.ID
	}
	secret := "gAAAAA" + rand.Text()
	c.tokens[secret] = t
	return c.describeToken(r, secret, t), nil
}

// identify returns no user for wrong credentials, and a project only if they imply one.
func (c *Cloud) identify(auth authRequest) (*user, *Project) {
	switch identity := auth.Identity; strings.Join(identity.Methods, ",") {
	case "password":
		given := identity.Password.User
		if u := c.users[cmp.Or(given.ID, given.Name)]; u != nil && u.password == given.Password {
			return u, nil
		}
	case "application_credential":
		if app, ok := c.applications[identity.Application.ID]; ok && app.secret == identity.Application.Secret {
			return app.user, app.project
		}
	case "token":
		if t, ok := c.tokens[identity.Token.ID]; ok && time.Now().Before(t.expires) {
			return c.users[t.user], nil
		}
	}
	return nil, nil
}

func (c *Cloud) describeToken(r *call, secret string, t *token) object {
	r.header.Set("X-Subject-Token", secret)
	domain := object{"id": "default", "name": "Default"}
	body := object{
		"methods":    t.methods,
		"user":       object{"id": t.user, "name": t.userName, "domain": domain},
		"issued_at":  t.expires.Add(-c.options.TokenLife).UTC().Format(microTime + "Z"),
		"expires_at": t.expires.UTC().Format(microTime + "Z"),
	}
	if t.application != "" {
		body["application_credential"] = object{"id": t.application}
	}
	if t.project != "" {
		roles := []object{{"id": "member", "name": "member"}}
		if t.admin {
			roles = append(roles, object{"id": "admin", "name": "admin"})
		}
		maps.Copy(body, object{
			"project": object{"id": t.project, "name": c.projects[t.project].Name, "domain": domain},
			"roles":   roles,
			"catalog": c.catalogFor(r, t.project),
		})
	}
	return object{"token": body}
}

func (c *Cloud) catalogFor(r *call, project string) []object {
	var services []object
	for _, entry := range c.catalog() {
		if !c.offers(entry.service) {
			continue
		}
		address := r.origin() + "/" + string(entry.service) + strings.ReplaceAll(entry.endpoint, "{project}", project)
		var endpoints []object
		for _, access := range []string{"public", "internal", "admin"} {
			endpoints = append(endpoints, object{
				"id": entry.name + "-" + access, "interface": access, "region": Region, "region_id": Region, "url": address,
			})
		}
		services = append(services, object{"id": entry.name, "name": entry.name, "type": entry.kind, "endpoints": endpoints})
	}
	return services
}
