// Package lab connects tests and benchmarks to the real services that the
// scripts in this folder run on loopback. It starts nothing: `make labs` does.
package lab

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/config"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/projects"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/roles"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/users"
)

// Region is the OpenStack lab's only region.
const Region = "RegionOne"

var memberRoles = []string{"member", "load-balancer_member", "heat_stack_owner", "creator"}

// folder is where a lab keeps its state: what the variable says, or the script's default.
func folder(variable, name string) string {
	return cmp.Or(os.Getenv(variable), filepath.Join(os.TempDir(), "unmoor-lab", name))
}

// Unique returns a name that starts with prefix and that no earlier run has used.
func Unique(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:8]) }

// OpenStack is the running OpenStack lab.
type OpenStack struct {
	// Dir is the lab's folder: LAB_OPENSTACK_DIR, or the default of openstack.sh.
	Dir      string
	keystone *gophercloud.ServiceClient
	authURL  string
	roles    []roles.Role
}

// OpenOpenStack signs in to the lab as its administrator.
func OpenOpenStack(ctx context.Context) (*OpenStack, error) {
	lab := &OpenStack{Dir: folder("LAB_OPENSTACK_DIR", "openstack")}
	if err := lab.signIn(ctx); err != nil {
		return nil, fmt.Errorf("the OpenStack lab in %s is not up; run `make labs`: %w", lab.Dir, err)
	}
	return lab, nil
}

func (lab *OpenStack) signIn(ctx context.Context) error {
	auth, _, _, err := clouds.Parse(clouds.WithLocations(filepath.Join(lab.Dir, "clouds.yaml")), clouds.WithCloudName("lab-admin"))
	if err != nil {
		return err
	}
	auth.AllowReauth, lab.authURL = true, auth.IdentityEndpoint
	// Keystone's server follows a 204 with an empty chunk, which would spoil the connection's next reply.
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 3 * time.Minute}
	provider, err := config.NewProviderClient(ctx, auth, config.WithHTTPClient(client))
	if err != nil {
		return err
	}
	if lab.keystone, err = openstack.NewIdentityV3(provider, gophercloud.EndpointOpts{}); err != nil {
		return err
	}
	page, err := roles.List(lab.keystone, nil).AllPages(ctx)
	if err != nil {
		return err
	}
	lab.roles, err = roles.ExtractRoles(page)
	return err
}

// Account is a project and one of its users.
type Account struct {
	Name, ProjectID        string
	User, UserID, Password string
	AuthURL                string
}

// Auth returns the account's credentials.
func (a Account) Auth() gophercloud.AuthOptions {
	return gophercloud.AuthOptions{
		IdentityEndpoint: a.AuthURL, Username: a.User, Password: a.Password, DomainName: "Default", TenantID: a.ProjectID,
	}
}

// NewAccount makes an empty project, named after prefix, and a member of it. They last until the lab is reset.
func (lab *OpenStack) NewAccount(ctx context.Context, prefix string) (Account, error) {
	name := Unique(prefix)
	project, err := projects.Create(ctx, lab.keystone, projects.CreateOpts{Name: name, DomainID: "default"}).Extract()
	if err != nil {
		return Account{}, fmt.Errorf("create project %s: %w", name, err)
	}
	return lab.addUser(ctx, Account{Name: name, User: name, ProjectID: project.ID, AuthURL: lab.authURL}, memberRoles)
}

// NewAdministrator adds a user to an account's project who sees and may change every project.
func (lab *OpenStack) NewAdministrator(ctx context.Context, a Account) (Account, error) {
	return lab.NewUser(ctx, a, "admin")
}

// NewUser adds a user with just those roles to an account's project.
func (lab *OpenStack) NewUser(ctx context.Context, a Account, roleNames ...string) (Account, error) {
	a.User += "-" + roleNames[0]
	return lab.addUser(ctx, a, roleNames)
}

// Keystone is the administrator's client.
func (lab *OpenStack) Keystone() *gophercloud.ServiceClient { return lab.keystone }

func (lab *OpenStack) addUser(ctx context.Context, a Account, roleNames []string) (Account, error) {
	a.Password = rand.Text()
	user, err := users.Create(ctx, lab.keystone, users.CreateOpts{Name: a.User, DomainID: "default", Password: a.Password}).Extract()
	if err != nil {
		return a, fmt.Errorf("create user %s: %w", a.User, err)
	}
	a.UserID = user.ID
	return a, lab.Grant(ctx, a, roleNames...)
}

// Grant gives an account's user more roles in its project, and makes any that the lab lacks.
func (lab *OpenStack) Grant(ctx context.Context, a Account, names ...string) error {
	for _, name := range names {
		id, err := lab.role(ctx, name)
		if err != nil {
			return fmt.Errorf("create the role %s: %w", name, err)
		}
		if err := roles.Assign(ctx, lab.keystone, id, roles.AssignOpts{UserID: a.UserID, ProjectID: a.ProjectID}).Err; err != nil {
			return fmt.Errorf("make %s a %s: %w", a.User, name, err)
		}
	}
	return nil
}

func (lab *OpenStack) role(ctx context.Context, name string) (id string, _ error) {
	if i := slices.IndexFunc(lab.roles, func(r roles.Role) bool { return r.Name == name }); i >= 0 {
		return lab.roles[i].ID, nil
	}
	made, err := roles.Create(ctx, lab.keystone, roles.CreateOpts{Name: name}).Extract()
	if err != nil {
		return "", err
	}
	return made.ID, nil
}

// Request is one line of the access logs.
type Request struct {
	Time            time.Time
	Service, Method string
	Path            string
	Status          int
}

// Requests returns, oldest first, what was asked in an account's project by
// clients whose user agent starts with agent. Keystone's log names no project, so sign-ins are not among them.
func (lab *OpenStack) Requests(a Account, agent string) ([]Request, error) {
	const when, method, path, status, project, userAgent, columns = 0, 1, 2, 3, 6, 7, 8
	logs, err := filepath.Glob(filepath.Join(lab.Dir, "access", "*.log"))
	if err != nil {
		return nil, err
	}
	var all []Request
	for _, log := range logs {
		text, err := os.ReadFile(log)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			f := strings.Split(line, "\t")
			if len(f) != columns || f[project] != a.Name || !strings.HasPrefix(f[userAgent], agent) {
				continue
			}
			since, badTime := time.ParseDuration(f[when] + "s")
			code, badStatus := strconv.Atoi(f[status])
			if err := cmp.Or(badTime, badStatus); err != nil {
				return nil, fmt.Errorf("%s: %w", log, err)
			}
			service := strings.TrimSuffix(filepath.Base(log), ".log")
			all = append(all, Request{time.Unix(0, 0).Add(since), service, f[method], f[path], code})
		}
	}
	slices.SortStableFunc(all, func(a, b Request) int { return a.Time.Compare(b.Time) })
	return all, nil
}

// Environment returns the variables by which a maker signs in.
func (a Account) Environment() []string {
	return []string{
		"OS_AUTH_URL=" + a.AuthURL, "OS_USERNAME=" + a.User, "OS_PASSWORD=" + a.Password,
		"OS_PROJECT_ID=" + a.ProjectID, "OS_DOMAIN_NAME=Default", "OS_REGION_NAME=" + Region,
	}
}
