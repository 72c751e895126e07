//go:build lab

package openstack_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"
	gopherstack "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/applicationcredentials"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/domains"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/projects"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/users"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
)

// Each case is the entry c of a clouds.yaml, or an openrc, and where it leads the CLI. The user has
// a role in three projects: named, a namesake in another domain, and home, which is its default.
var cliCases = map[string]struct {
	entry, more, secure, variables string
	// kind is what to list. The default is networks.
	kind          inventory.Kind
	region, leads string
	// refusal is set where the CLI makes a guess that unmoor will not act on.
	refusal string
}{
	"tenant_name, beside an odd entry": {
		entry: "{auth: {$login, tenant_name: $project, project_domain_id: default}, region_name: One}", more: "odd: {auth: text, regions: 3}", leads: "named One/public",
	},
	"hyphens, and keys outside auth": {
		entry: "{auth: {$login}, tenant-id: $named, region-name: Two, endpoint_type: internalURL}", leads: "named Two/internal",
	},
	"a project in both places, and an ID over a name": {
		entry: "{auth: {$login, project_id: $named, project_name: stale}, project_id: $home, region_name: One}", leads: "named One/public",
	},
	"a namesake in another domain, and a key written twice": {
		entry: "{auth: {$login, project_name: $project, project_domain_name: $domain}, region_name: One, region_name: Two}", leads: "namesake Two/public",
	},
	"no domain, and insecure": {
		entry: "{auth: {auth_url: '$tls', username: $user, password: $password, project_name: $project}, identity_api_version: 3, insecure: true, region_name: One}",
		leads: "named One/public",
	},
	"secure.yaml, a CA, and the first region": {
		entry:  "{auth: {auth_url: '$tls/v3', user_id: $userID, project_id: $home}, cacert: $ca, regions: [Two, One]}",
		secure: "{auth: {password: $password, project_id: $named}}", leads: "named Two/public",
	},
	"a region's values": {
		entry:  "{auth: {$login, project_id: $home}, regions: [One, {name: Two, values: {interface: internal, auth: {project_id: $named}}}]}",
		region: "Two", leads: "named Two/internal",
	},
	"an override under an alias": {
		entry: "{auth: {$login, project_id: $named}, region_name: One, volume_endpoint_override: '$cinder/v3/$named'}", kind: inventory.Volume, leads: "named override",
	},
	"an override with no version, and a built-in profile": {
		entry: "{profile: elastx, auth: {$login, project_id: $named}, region_name: One, network_endpoint_override: '$neutron'}", leads: "named override",
	},
	"a service's own region and interface, and a token": {
		entry: "{auth_type: v3token, auth: {auth_url: '$keystone/v3', token: $token, project_id: $named}, region_name: One, network_region_name: Two, network_interface: internal}",
		leads: "named Two/internal",
	},
	"has_image, and clouds-public.yaml": {
		entry: "{profile: ours, auth: {username: $user, password: $password, project_id: $named}, has_image: false}", kind: inventory.Image, leads: "named ",
	},
	"a published profile, and an application credential": {
		entry: "{profile: '$keystone', auth_type: v3applicationcredential, auth: {application_credential_id: $credential, application_credential_secret: $password}}",
		leads: "named Two/public",
	},
	"an OIDC access token": {
		entry:     "{auth_type: v3oidcaccesstoken, auth: {auth_url: '$keystone/v3', identity_provider: corp, protocol: openid, project_id: $named}, region_name: One}",
		variables: "OS_ACCESS_TOKEN=" + accessToken, leads: "named One/public",
	},
	"variables beside an entry": {
		entry:     "{auth: {auth_url: '$keystone/v3', username: $user, user_domain_id: default, project_id: $named}}",
		variables: "OS_PASSWORD=$password OS_REGION_NAME=Two", leads: "named Two/public",
	},
	"an openrc": {
		variables: "OS_AUTH_URL=$keystone OS_USERNAME=$user OS_PASSWORD=$password OS_USER_DOMAIN_NAME=Default OS_TENANT_NAME=$project " +
			"OS_PROJECT_DOMAIN_NAME=$domain OS_REGION_NAME=Two OS_INTERFACE=internal OS_IDENTITY_API_VERSION=3",
		leads: "namesake Two/internal",
	},
	"no project": {
		entry: "{auth: {$login}, region_name: One}", leads: "home One/public", refusal: "no project is named",
	},
	"region_name against regions": {
		entry: "{auth: {$login, project_id: $named}, regions: [One, Two], region_name: Two}", leads: "named One/public", refusal: "the first of regions",
	},
	"a variable against the entry": {
		entry:     "{auth: {$login, project_name: $project, project_domain_id: default}, region_name: One}",
		variables: "OS_CLOUD=c OS_PROJECT_ID=$home", leads: "home One/public", refusal: "OS_PROJECT_ID",
	},
}

func TestAnEntryLeadsWhereItLeadsTheCLI(t *testing.T) {
	f, values := stageIdentities(t)
	fill := func(text string) string { return os.Expand(text, func(name string) string { return values[name] }) }
	names := map[string]string{values["named"]: "named", values["namesake"]: "namesake", values["home"]: "home"}
	leads := func(client func()) string {
		project, reached := f.watch(client)
		return names[project] + " " + reached
	}
	for name, c := range cliCases {
		t.Run(name, func(t *testing.T) {
			dir := isolate(t)
			t.Chdir(t.TempDir())
			kind, cloud := cmp.Or(c.kind, inventory.Network), "envvars"
			args := []string{string(kind), "list"}
			if c.region != "" {
				args = append(args, "--os-region-name="+c.region)
			}
			if c.entry != "" {
				cloud, args = "c", append(args, "--os-cloud=c")
				writeFile(t, filepath.Join(dir, "clouds.yaml"), fill("clouds:\n  c: "+c.entry+"\n  "+c.more))
				writeFile(t, filepath.Join(dir, "secure.yaml"), fill("clouds: {c: "+cmp.Or(c.secure, "{}")+"}"))
				writeFile(t, filepath.Join(dir, "clouds-public.yaml"), fill("public-clouds: {ours: {auth: {auth_url: '$keystone', user_domain_id: default}, region_name: One}}"))
			}
			for variable := range strings.FieldsSeq(fill(c.variables)) {
				key, value, _ := strings.Cut(variable, "=")
				t.Setenv(key, value)
			}

			var out []byte
			var err error
			if got := leads(func() { out, err = exec.Command("openstack", args...).CombinedOutput() }); got != c.leads {
				t.Errorf("it leads the CLI to %q; want %q: %v\n%s", got, c.leads, err, out)
			}
			got := leads(func() {
				var project *openstack.Project
				if project, err = connect(t, nil, cloud, c.region); err == nil {
					err = project.List(t.Context(), kind).Unknown[kind]
				}
			})
			if c.refusal != "" {
				wantError(t, err, nil, c.refusal)
			} else if got != c.leads || err != nil {
				t.Errorf("it leads to %q; want %q: %v", got, c.leads, err)
			}
		})
	}
}

// stageIdentities returns what the cases' $names stand for.
func stageIdentities(t *testing.T) (*front, map[string]string) {
	ctx := t.Context()
	cloud := must(lab.OpenOpenStack(ctx))(t)
	named := must(cloud.NewAccount(ctx, "cli"))(t)
	domain := must(domains.Create(ctx, cloud.Keystone(), domains.CreateOpts{Name: named.Name}).Extract())(t)
	values := map[string]string{
		"user": named.User, "userID": named.UserID, "password": named.Password, "project": named.Name, "named": named.ProjectID, "domain": domain.Name,
	}
	for name, options := range map[string]projects.CreateOpts{
		"namesake": {Name: named.Name, DomainID: domain.ID}, "home": {Name: named.Name + "-home", DomainID: "default"},
	} {
		other := named
		other.ProjectID = must(projects.Create(ctx, cloud.Keystone(), options).Extract())(t).ID
		values[name] = other.ProjectID
		if err := cloud.Grant(ctx, other, "member"); err != nil {
			t.Fatal(err)
		}
	}
	unscoped := named.Auth()
	unscoped.TenantID = ""
	token := must(gopherstack.AuthenticatedClient(ctx, unscoped))(t).Token()
	must(users.Update(ctx, cloud.Keystone(), named.UserID, users.UpdateOpts{DefaultProjectID: values["home"]}).Extract())(t)

	own := must(gopherstack.NewIdentityV3(must(gopherstack.AuthenticatedClient(ctx, named.Auth()))(t), gophercloud.EndpointOpts{}))(t)
	credential := must(applicationcredentials.Create(ctx, own, named.UserID, applicationcredentials.CreateOpts{Name: "c", Secret: named.Password}).Extract())(t)

	services := map[string]string{}
	types := map[string]string{"network": "network", "image": "image", "block-storage": "volumev3"}
	for _, service := range enter(t, named.Auth(), nil, openstack.Options{}).project.Services() {
		if types[service.Name] != "" {
			services[types[service.Name]] = service.URL
		}
	}
	f := newFront(t, named.AuthURL, services, token)
	maps.Copy(values, f.addresses)
	maps.Copy(values, map[string]string{
		"token": token, "credential": credential.ID, "cinder": f.addresses["override/volumev3"], "neutron": f.addresses["override/network"],
		"login": fmt.Sprintf("auth_url: '%s/v3', username: %s, password: %s, user_domain_id: default", f.addresses["keystone"], named.User, named.Password),
	})
	return f, values
}
