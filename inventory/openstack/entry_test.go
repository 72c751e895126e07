package openstack_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
)

func TestAnEntrysKeysDecideWhereAServiceIs(t *testing.T) {
	t.Parallel()
	sim := cloud.New(cloud.Options{})
	project := sim.AddProject("p")
	w := simulated(t, sim, project)
	w.build.Volume(stage.Named("data"))
	var cinder string
	for _, service := range w.project.Services() {
		if service.Name == "block-storage" {
			cinder = strings.Replace(service.URL, project.ID, "%(project_id)s", 1)
		}
	}
	for name, c := range map[string]struct {
		keys, want string
		// unlisted takes Cinder out of the catalog.
		unlisted bool
	}{
		"in the catalog":         {"", "1 volume", false},
		"nowhere":                {"", "absent", true},
		"only at an override":    {fmt.Sprintf("volumev3_endpoint_override: %q", cinder), "1 volume", true},
		"at a broken override":   {"block_storage_endpoint_override: cinder", "must look like https://", false},
		"switched off":           {"has_block_storage: false", "absent", false},
		"under another type":     {"block_storage_service_type: disks", "1 volume", true},
		"under no such type":     {"block_storage_service_type: disks", "correct them in clouds.yaml", false},
		"in no such region":      {"volume_region_name: Mars", "in Mars", false},
		"with Nova switched off": {"has_compute: false", "has_compute: false", false},
	} {
		transport := fault.Transport(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
			if c.unlisted {
				out = renaming{out, strings.NewReplacer(`"volumev3"`, `"disks"`, `"block-storage"`, `"disks"`)}
			}
			sim.ServeHTTP(out, r)
		}))
		file := writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"), cloudsYAML(t, credentials(sim, project))+"    "+c.keys)
		p, err := openstack.NewConnector(openstack.Options{CloudsFile: file, Transport: transport}).Connect(t.Context(), "test", "")
		got := fmt.Sprint(err)
		if err == nil {
			listing := p.List(t.Context(), inventory.Volume)
			got = fmt.Sprint(len(listing.Resources), " volume ", listing.Unknown)
			if slices.Contains(p.Services(), openstack.Service{Name: "block-storage"}) && len(listing.Resources)+len(listing.Unknown) == 0 {
				got = "absent"
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s; want %s", name, got, c.want)
		}
	}
}

type renaming struct {
	http.ResponseWriter
	names *strings.Replacer
}

func (r renaming) Write(body []byte) (int, error) {
	return r.names.WriteString(r.ResponseWriter, string(body))
}

func TestAnApplicationCredentialOfAnotherProjectThanTheNamedOneIsRefused(t *testing.T) {
	isolate(t)
	sim := cloud.New(cloud.Options{})
	prod := sim.AddProject("prod")
	for _, scope := range []string{"project_name: staging", "project_id: " + sim.AddProject("staging").ID} {
		t.Setenv("OS_CLIENT_CONFIG_FILE", writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"), fmt.Sprintf(
			"clouds: {c: {auth: {auth_url: %q, application_credential_id: %s, application_credential_secret: %s, %s}}}",
			sim.AuthURL(), prod.ApplicationCredentialID, prod.ApplicationCredentialSecret, scope)))
		_, err := connect(t, sim.Transport(), "c", "")
		wantError(t, err, nil, `belongs to the project "prod"`)
	}
}

func TestARefusalNamesTheRoleToAskFor(t *testing.T) {
	t.Parallel()
	w, sim := simWorld(t, cloud.Options{})
	sim.Inject(fault.On(fault.Request(http.MethodGet, ""), fault.Forbidden))
	unknown := w.project.List(t.Context(), inventory.LoadBalancer, inventory.Image).Unknown
	wantError(t, unknown[inventory.LoadBalancer], inventory.ErrForbidden, "the role load-balancer_observer or load-balancer_member (the user has: member)")
	wantError(t, unknown[inventory.Image], inventory.ErrForbidden, "the user's roles (member) usually allow it")
}
