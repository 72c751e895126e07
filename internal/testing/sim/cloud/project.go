package cloud

import (
	"crypto/rand"
	"strings"

	"sigs.k8s.io/yaml"
)

// Project is a project and three ways to log in to it, all in the domain Default.
type Project struct {
	ID, Name string
	// An ordinary member, who is named as the project.
	UserID, User, Password string
	// An administrator of the whole cloud.
	AdminUser, AdminPassword string
	// An application credential of the member's.
	ApplicationCredentialID, ApplicationCredentialSecret string
}

// The endings of a project's other entries in CloudsYAML.
const (
	AdminSuffix                 = "-admin"
	ApplicationCredentialSuffix = "-appcred"
)

// AddProject returns the project of that name, and makes it if need be.
func (c *Cloud) AddProject(name string) (project Project) {
	c.locked(func() {
		if c.projects[name] == nil {
			c.addProject(name)
		}
		project = *c.projects[name]
	})
	return project
}

func (c *Cloud) addProject(name string) {
	admin, member := c.users[c.operator.user], c.users[name]
	if member == nil {
		member = c.addUser(name)
	}
	p := &Project{
		ID: keystoneID(), Name: name,
		UserID: member.id, User: member.name, Password: member.password,
		AdminUser: admin.name, AdminPassword: admin.password,
		ApplicationCredentialID: keystoneID(), ApplicationCredentialSecret: rand.Text(),
	}
	member.projects = append(member.projects, p.ID)
	c.projects[p.ID], c.projects[name] = p, p
	c.applications[p.ApplicationCredentialID] = application{name, p.ApplicationCredentialSecret, member, p}
	c.defaultGroup(p.ID)
}

// CloudsYAML is a clouds.yaml with three entries for each project: NAME for its
// member, NAME-admin for the administrator and NAME-appcred for its application
// credential. A project's own name wins over another's suffixed one.
func (c *Cloud) CloudsYAML() []byte {
	type entry struct {
		AuthType  string            `json:"auth_type"`
		Auth      map[string]string `json:"auth"`
		Region    string            `json:"region_name"`
		Interface string            `json:"interface"`
		CACert    string            `json:"cacert,omitempty"`
	}
	c.mu.RLock()
	defer c.mu.RUnlock()
	clouds := map[string]entry{}
	for _, p := range c.projects {
		add := func(suffix, authType string, auth map[string]string) {
			if suffix == "" || c.projects[p.Name+suffix] == nil {
				auth["auth_url"] = c.AuthURL()
				clouds[p.Name+suffix] = entry{authType, auth, Region, "public", c.CAFile()}
			}
		}
		password := func(user, password string) map[string]string {
			return map[string]string{
				"username": user, "password": password, "project_name": p.Name,
				"user_domain_name": "Default", "project_domain_name": "Default",
			}
		}
		add("", "password", password(p.User, p.Password))
		add(AdminSuffix, "password", password(p.AdminUser, p.AdminPassword))
		add(ApplicationCredentialSuffix, "v3applicationcredential", map[string]string{
			"application_credential_id":     p.ApplicationCredentialID,
			"application_credential_secret": p.ApplicationCredentialSecret,
		})
	}
	text, err := yaml.Marshal(object{"clouds": clouds})
	if err != nil {
		panic(err) // Strings always encode.
	}
	return text
}

// shortID is the random ending that Heat and Magnum give to names.
func shortID(length int) string { return strings.ToLower(rand.Text()[:length]) }
