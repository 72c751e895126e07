package clouds

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unmoor.dev/unmoor/inventory"
)

// read returns the cloud of that name, given a clouds.yaml and variables.
func read(t *testing.T, name, region, text, variables string) (Entry, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "clouds.yaml"), []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return newConfig(readVariables(strings.Fields(variables)), []string{dir}, "").Entry(t.Context(), name, region)
}

// describe reads "URL USER:SECRET PROJECT REGION INTERFACES", with each domain after a slash.
func describe(e Entry) string {
	auth, scope := e.Login.Auth, e.Login.Scope
	service, _ := e.Service("compute")
	return fmt.Sprintf("%s %s/%s:%s %s/%s %s %s", auth.IdentityEndpoint, auth.Username+auth.UserID, auth.DomainID+auth.DomainName,
		auth.Password+auth.TokenID+auth.ApplicationCredentialSecret, scope.ProjectID+scope.ProjectName+scope.TrustID, scope.DomainID+scope.DomainName,
		e.Region, strings.Join(service.Interfaces, ","))
}

const (
	login  = "auth_url: k, username: ann, password: pw, "
	openrc = "OS_AUTH_URL=other OS_USERNAME=bob OS_PASSWORD=bobs OS_PROJECT_ID=q OS_PROJECT_DOMAIN_NAME=corp OS_REGION_NAME=far OS_INTERFACE=admin"
)

func TestWhereAnEntryLeads(t *testing.T) {
	for name, c := range map[string]struct{ entry, variables, region, want string }{
		"tenant_name":               {entry: login + "tenant_name: p", want: "k ann/default:pw p/default  public"},
		"project_name over that":    {entry: login + "auth: {tenant_name: old}, project_name: p", want: "k ann/default:pw p/default  public"},
		"values stay as written":    {entry: "auth_url: k, username: no, password: 007, project_id: 1e3", want: "k no/default:007 1e3/  public"},
		"one domain for both":       {entry: login + "project_name: p, domain_name: corp", want: "k ann/corp:pw p/corp  public"},
		"a trust":                   {entry: login + "trust_id: t", want: "k ann/default:pw t/  public"},
		"a merged anchor":           {entry: "auth: {<<: *shared, project_id: p}", want: "k ann/default:pw p/  public"},
		"a list of interfaces":      {entry: login + "project_id: p, interface: [internalURL, public]", want: "k ann/default:pw p/  internal,public"},
		"a vendor's region":         {entry: "profile: otc, username: ann, password: pw, project_id: p", want: "https://iam.eu-de.otc.t-systems.com/v3 ann/default:pw p/ eu-de public"},
		"the region in the address": {entry: "cloud: otc, username: ann, password: pw, project_id: p", region: "eu-nl", want: "https://iam.eu-nl.otc.t-systems.com/v3 ann/default:pw p/ eu-nl public"},

		"a password from a variable":   {entry: "auth_url: k, username: ann, project_id: p", variables: "OS_PASSWORD=pw", want: "k ann/default:pw p/  public"},
		"a region among the entry's":   {entry: login + "project_id: p, regions: [a, b]", variables: "OS_REGION_NAME=b", want: "k ann/default:pw p/ b public"},
		"another cloud's openrc":       {entry: login + "project_name: p, region_name: a", variables: openrc, want: "k ann/default:pw p/default a public"},
		"an ID does not join a name":   {entry: login + "project_name: p", variables: "OS_PROJECT_ID=q", want: "k ann/default:pw p/default  public"},
		"a secret does not join one":   {entry: login + "project_id: p", variables: "OS_AUTH_TYPE=v3token OS_TOKEN=t", want: "k ann/default:pw p/  public"},
		"OS_CLOUD, and they all agree": {entry: login + "project_id: p, region_name: a", variables: "OS_CLOUD=c OS_AUTH_URL=k/v3/ OS_REGION_NAME=a", want: "k ann/default:pw p/ a public"},
	} {
		entry, err := read(t, "c", c.region, "shared: &shared {"+login+"}\nclouds: {odd: [], c: {"+c.entry+"}}", c.variables)
		if got := describe(entry); err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ entry, variables, region, says string }{
		"no project":               {entry: login, says: "no project is named"},
		"a misspelt project":       {entry: login + "project: p", says: "no project is named"},
		"a domain's scope":         {entry: login + "domain_name: corp", says: "no project is named"},
		"a token with no project":  {entry: "auth_url: k, token: pw", says: "no project is named"},
		"Kerberos":                 {entry: login + "project_id: p, auth_type: v3kerberos", says: "its auth_type is not supported"},
		"another cloud's Keystone": {entry: login + "project_id: p, service_provider: s", says: "service_provider is not supported"},
		"OIDC with no protocol":    {entry: "auth_url: k, auth_type: v3oidcaccesstoken, identity_provider: i, access_token: pw, project_id: p", says: "no protocol"},
		"an unknown profile":       {entry: "profile: ohv", says: `the profile "ohv"`},
		"an unclear flag":          {entry: login + "project_id: p, verify: /ca.pem", says: "verify must be true or false"},
		"a secret in the address":  {entry: "auth_url: 'k/{password}', username: ann, password: pw, project_id: p", says: "{password}, which cannot be filled in"},
		"another user's password":  {entry: "auth_url: k, username: ann, project_id: p", variables: "OS_USERNAME=bob OS_PASSWORD=pw", says: "no password"},
		"another cloud's password": {entry: "auth_url: k, username: bob, project_id: p", variables: openrc, says: "no password"},
		"OS_CLOUD, and a region":   {entry: login + "project_id: p, region_name: a", variables: "OS_CLOUD=c OS_REGION_NAME=b", says: "OS_REGION_NAME"},
		"another region's address": {entry: login + "project_id: p, region_name: a, compute_endpoint: 'http://a'", region: "b", says: "compute_endpoint is not written for the region b"},
	} {
		entry, err := read(t, "c", c.region, "clouds: {c: {"+c.entry+"}}", c.variables)
		if err == nil {
			_, err = entry.Service("compute")
		}
		// An entry that is not configured would no longer be watched, in silence.
		if err == nil || !strings.Contains(err.Error(), c.says) || strings.Contains(err.Error(), "pw") || errors.Is(err, inventory.ErrNotConfigured) {
			t.Errorf("%s: got %v; want %q", name, err, c.says)
		}
	}
}

func TestTheVariablesAreACloudOfTheirOwn(t *testing.T) {
	entry, err := read(t, "envvars", "", "not: [valid", openrc+" OS_CLOUD=c")
	if got, want := describe(entry), "other bob/default:bobs q/ far admin"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
	if _, err := read(t, "envvars", "", "", "OS_PASSWORD=pw"); !errors.Is(err, inventory.ErrNotConfigured) {
		t.Errorf("with no OS_AUTH_URL: %v", err)
	}
	for variables, want := range map[string]string{"": "", openrc: "envvars", openrc + " OS_CLOUD_NAME=rc": "rc", openrc + " OS_CLOUD=c": "c"} {
		if got := newConfig(readVariables(strings.Fields(variables)), nil, "").Default(); got != want {
			t.Errorf("with %q, the default is %q", variables, got)
		}
	}
}

func TestJSONMayHaveAnyEscape(t *testing.T) {
	const text = `{"clouds": {"c": {"auth": {"auth_url": "https:\/\/k", "user_id": "u", "password": "\ud83d\udd11", "project_id": 12345678901234567890}}}}`
	entry, err := read(t, "c", "", text, "")
	if got, want := describe(entry), "https://k u/:🔑 12345678901234567890/  public"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
