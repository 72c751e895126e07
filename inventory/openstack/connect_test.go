package openstack_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
)

// isolate hides this machine's own configuration, and returns an empty ~/.config/openstack.
func isolate(t *testing.T) string {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "OS_") || name == "XDG_CONFIG_HOME" {
			t.Setenv(name, "") // so that it comes back
			_ = os.Unsetenv(name)
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	return filepath.Join(home, ".config", "openstack")
}

func connect(t *testing.T, transport http.RoundTripper, name, region string) (*openstack.Project, error) {
	return openstack.NewConnector(openstack.Options{Transport: transport, RetryWait: time.Millisecond}).Connect(t.Context(), name, region)
}

func wantError(t *testing.T, err, class error, parts ...string) {
	t.Helper()
	if err == nil || class != nil && !errors.Is(err, class) {
		t.Fatalf("the error is %v; want %v", err, class)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q does not say %q", err, part)
		}
	}
}

func TestEveryWayToLogInReachesTheSameProjectOverItsOwnCA(t *testing.T) {
	dir := isolate(t)
	t.Setenv("OS_REGION_NAME", "meant for another cloud")
	sim := cloud.New(cloud.Options{TLS: true})
	project := sim.AddProject("p")
	if err := sim.Start(); err != nil {
		t.Fatal(err)
	}
	defer sim.Close()
	text := string(sim.CloudsYAML())
	for name, auth := range map[string]string{
		"in-secure":  fmt.Sprintf("username: p, project_id: %s", project.ID),
		"both-names": fmt.Sprintf("username: p, password: %s, project_name: p, user_domain_id: default, user_domain_name: Default", project.Password),
		"scoped-app": fmt.Sprintf("application_credential_id: %s, application_credential_secret: %s, project_name: p", project.ApplicationCredentialID, project.ApplicationCredentialSecret),
	} {
		text += fmt.Sprintf("  %s: {cacert: %s, auth: {auth_url: %q, %s}}\n", name, sim.CAFile(), strings.TrimSuffix(sim.AuthURL(), "/v3"), auth)
	}
	writeFile(t, filepath.Join(dir, "clouds.yaml"), text+fmt.Sprintf("  untrusted: {auth: {auth_url: %q, username: p, password: x, project_name: p}}\n", sim.AuthURL()))
	writeFile(t, filepath.Join(dir, "secure.yaml"), "clouds: {in-secure: {auth: {password: "+project.Password+"}}}")

	for _, name := range []string{"p", "p" + cloud.AdminSuffix, "p" + cloud.ApplicationCredentialSuffix, "in-secure", "both-names", "scoped-app"} {
		p, err := connect(t, nil, name, "")
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if want := "openstack/" + project.ID + "/" + cloud.Region; p.Identity() != want {
			t.Errorf("%s is %s; want %s", name, p.Identity(), want)
		}
	}
	_, err := connect(t, nil, "untrusted", "")
	wantError(t, err, nil, "set cacert")
}

func TestTheWorkingDirectoryCannotRedirectCredentials(t *testing.T) {
	dir := isolate(t)
	sim := cloud.New(cloud.Options{})
	sim.AddProject("p")
	checkout := t.TempDir()
	t.Chdir(checkout)
	planted := "{p: {auth: {auth_url: 'http://planted.invalid/v3'}}}"
	writeFile(t, "clouds.yaml", "clouds: "+planted)
	writeFile(t, "secure.yaml", "clouds: "+planted)
	writeFile(t, "openstack/secure.yaml", "clouds: "+planted)
	transport := fault.Transport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host == "planted.invalid" {
			t.Error("the planted file was used")
		}
		sim.ServeHTTP(w, r)
	}))

	writeFile(t, filepath.Join(dir, "clouds.yaml"), string(sim.CloudsYAML()))
	must(connect(t, transport, "p", ""))(t)

	t.Setenv("XDG_CONFIG_HOME", ".")
	t.Setenv("OS_CLIENT_CONFIG_FILE", writeFile(t, filepath.Join(checkout, "written-by-ci.yaml"), string(sim.CloudsYAML())))
	must(connect(t, transport, "p", ""))(t)
}

func TestEachMistakeSaysWhatToDoAndHoldsNoSecret(t *testing.T) {
	isolate(t)
	sim := cloud.New(cloud.Options{})
	project := sim.AddProject("p")
	const wrong = "hunter2"
	entry := func(password, more string) string {
		return fmt.Sprintf("clouds: {p: {auth: {auth_url: %q, username: p, password: %s, project_name: p}, %s}}", sim.AuthURL(), password, more)
	}
	for name, c := range map[string]struct {
		file, region, says string
		class              error
	}{
		"no entry":        {file: "clouds: {other: {}}", class: inventory.ErrNotConfigured, says: "it has: other"},
		"empty file":      {class: inventory.ErrNotConfigured, says: "it has: none"},
		"no auth":         {file: "clouds: {p: {region_name: r}}", says: "no auth_url"},
		"no auth_url":     {file: "clouds: {p: {auth: {password: " + wrong + "}}}", says: "no auth_url"},
		"misplaced value": {file: "clouds:\n  p:\n    auth: " + wrong, says: "line 3"},
		"unquoted value":  {file: entry("*"+wrong, ""), says: "quote values"},
		"no password":     {file: entry(`""`, ""), says: "no password; add it, or set OS_PASSWORD"},
		"wrong password":  {file: entry(wrong, ""), class: inventory.ErrCredentials, says: "check the credentials"},
		"wrong region":    {file: entry(project.Password, ""), region: "Mars", says: "it has: " + cloud.Region},
		"entry's region":  {file: entry(project.Password, "region_name: Mars"), says: `no region "Mars"`},
		"no CA":           {file: entry(wrong, "cacert: /no/such/file"), says: "CA cert"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("OS_CLIENT_CONFIG_FILE", writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"), c.file))
			_, err := connect(t, sim.Transport(), "p", c.region)
			wantError(t, err, c.class, `cloud "p"`, c.says)
			if strings.Contains(err.Error(), wrong) || strings.Contains(err.Error(), project.Password) {
				t.Errorf("%q holds the password", err)
			}
		})
	}
	t.Setenv("OS_CLIENT_CONFIG_FILE", filepath.Join(t.TempDir(), "missing.yaml"))
	_, err := connect(t, sim.Transport(), "p", "")
	wantError(t, err, inventory.ErrNotConfigured, os.Getenv("OS_CLIENT_CONFIG_FILE"))
}

func TestAnEntryLogsInOnceEvenWithAWrongPassword(t *testing.T) {
	sim := cloud.New(cloud.Options{})
	auth := credentials(sim, sim.AddProject("p"))
	for _, password := range []string{auth.Password, "wrong"} {
		auth.Password = password
		file := writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"), cloudsYAML(t, auth))
		connector := openstack.NewConnector(openstack.Options{CloudsFile: file, Transport: sim.Transport()})
		sim.ResetRequests()
		for _, region := range []string{"", cloud.Region, ""} {
			if _, err := connector.Connect(t.Context(), "test", region); (err != nil) != (password == "wrong") {
				t.Errorf("Connect: %v", err)
			}
		}
		if sent := sim.Requests(); len(sent) != 1 {
			t.Errorf("requests: %v", sent)
		}
	}
}

func TestAnUnreachableCloudIsNamed(t *testing.T) {
	isolate(t)
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	t.Setenv("OS_CLIENT_CONFIG_FILE", writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"),
		fmt.Sprintf("clouds: {p: {auth: {auth_url: %q, username: p, password: x, project_name: p}}}", server.URL)))
	_, err := connect(t, nil, "p", "")
	wantError(t, err, nil, server.Listener.Addr().String(), "can be reached")
	if errors.Is(err, inventory.ErrCredentials) {
		t.Error("an outage passes for rejected credentials")
	}
}
