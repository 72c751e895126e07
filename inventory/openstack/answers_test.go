package openstack_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
)

// These tests give answers that the simulator never would.

const cannedToken = "t0ken-t0ken"

type answers map[string]string

// ServeHTTP answers by path, or by path and marker, and with 404 otherwise.
func (a answers) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, found := a[strings.TrimSuffix(r.URL.Path+"?"+r.URL.Query().Get("marker"), "?")]
	if !found {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = io.WriteString(w, body)
}

func catalogEntry(service, region, face string) string {
	return fmt.Sprintf(`{"type": %q, "endpoints": [{"region_id": %q, "interface": %q, "url": "http://cloud.invalid/%s/v1"}]}`, service, region, face, service)
}

// connectCanned connects, as user "u" of project "p", to a cloud with that catalog or else a usual one.
func connectCanned(t testing.TB, handler http.Handler, catalog ...string) (*openstack.Project, error) {
	usual := []string{catalogEntry("network", "r", "public"), catalogEntry("orchestration", "r", "public"), catalogEntry("compute", "r", "public"), catalogEntry("volumev3", "r", "public")}
	transport := fault.Transport(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Host != "cloud.invalid" {
			t.Errorf("a request went to %s", r.URL)
		}
		if r.URL.Path != "/v3/auth/tokens" {
			handler.ServeHTTP(w, r)
			return
		}
		w.Header().Set("X-Subject-Token", cannedToken)
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, `{"token": {"project": {"id": "p"}, "user": {"id": "u", "name": "user"}, "catalog": [%s]}}`,
			cmp.Or(strings.Join(catalog, ","), strings.Join(usual, ",")))
	}))
	file := writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"), "clouds: {c: {auth: {auth_url: 'http://cloud.invalid', username: user, password: x, project_id: p}}}")
	return openstack.NewConnector(openstack.Options{CloudsFile: file, Transport: transport, RetryWait: time.Microsecond}).Connect(t.Context(), "c", "")
}

func canned(t *testing.T, handler http.Handler, catalog ...string) *world {
	return &world{T: t, project: must(connectCanned(t, handler, catalog...))(t)}
}

func (w *world) links(r *inventory.Resource) []string {
	var all []string
	for _, l := range r.Links {
		all = append(all, fmt.Sprint(l.Rel, " ", l.Kind, " ", l.ID))
	}
	return all
}

func TestACatalogThatDoesNotFitIsNeverAnEmptyCloud(t *testing.T) {
	_, err := connectCanned(t, answers{}, catalogEntry("network", "r", "internal"))
	wantError(t, err, nil, `interface "public"`)
	_, err = connectCanned(t, answers{}, catalogEntry("network", "east", "public"), catalogEntry("network", "west", "public"))
	wantError(t, err, nil, "several regions (east, west)")
	w := canned(t, answers{}, catalogEntry("network", "r", "public"), catalogEntry("image", "r", "internal"), catalogEntry("dns", "elsewhere", "public"))
	w.same("unknown", []inventory.Kind{inventory.Image}, w.unknown(inventory.Image, inventory.RecordSet))
}

func TestAnAnswerThatIsNoWholeListIsUnknown(t *testing.T) {
	const path, firstPage = "/network/v1/trunks", `{"trunks": [], "trunks_links": [{"rel": "next", "href": "?marker=m"}]}`
	for name, a := range map[string]answers{
		"a web page":           {path: "<html>Sign in</html>"},
		"nothing":              {path: ""},
		"another object":       {path: `{"versions": []}`},
		"half an answer":       {path: `{"trunks": []`},
		"404 for a later page": {path: firstPage},
		"pages in a circle":    {path: firstPage, path + "?m": firstPage},
	} {
		w := canned(t, a)
		w.same(name, []inventory.Kind{inventory.Trunk}, w.unknown(inventory.Trunk))
	}
	w := canned(t, answers{})
	w.same("404 for what is no extension", []inventory.Kind{inventory.Network}, w.unknown(inventory.Network, inventory.Trunk))
}

func TestANextLinkGivesOnlyThePosition(t *testing.T) {
	w := canned(t, answers{
		"/network/v1/networks":   `{"networks": [{"id": "a"}], "networks_links": [{"rel": "next", "href": "http://elsewhere.invalid/x?marker=a"}]}`,
		"/network/v1/networks?a": `{"networks": [{"id": "b"}]}`,
	})
	w.same("networks", 2, len(w.project.List(t.Context(), inventory.Network).Resources))
}

func TestARedirectNeitherLeavesTheHostNorTurnsADeleteIntoARead(t *testing.T) {
	for _, target := range []string{"/fine", "http://elsewhere.invalid/fine"} {
		w := canned(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/fine" {
				http.Redirect(w, r, target, http.StatusFound)
			}
		}))
		w.same("unknown", []inventory.Kind{inventory.Network}, w.unknown(inventory.Network))
		if done, err := w.project.Do(t.Context(), deletion(&inventory.Resource{Ref: inventory.Ref{Kind: inventory.Port, ID: "a"}})); done || err == nil {
			t.Errorf("Delete = %v, %v", done, err)
		}
	}
}

func TestAServicesMessageIsQuotedAsOneLineWithoutTheToken(t *testing.T) {
	for _, body := range []string{`{"NeutronError": {"message": %q}}`, `{"faultstring": %q}`, `{"errors": [{"detail": %q}]}`, `{"code": 409, "error": {"message": %q}}`} {
		w := canned(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(http.StatusConflict)
			_, _ = fmt.Fprintf(w, body, "in\n use "+cannedToken)
		}))
		_, err := w.project.Do(t.Context(), deletion(&inventory.Resource{Ref: inventory.Ref{Kind: inventory.Port, ID: "a"}}))
		wantError(t, err, inventory.ErrInUse, "DELETE ports/a", "(in use [token])")
	}
}

func TestOnlyABootableFirstDiskThatFitsTheServersImageIsARoot(t *testing.T) {
	for name, c := range map[string]struct {
		image, device, bootable string
		want                    inventory.Rel
	}{
		"a root":                     {`""`, "vda", "true", inventory.BootsFrom},
		"a bootable data disk":       {`""`, "vdb", "true", inventory.Uses},
		"a first disk of data":       {`""`, "sda", "false", inventory.Uses},
		"a server of another image":  {`{"id": "i"}`, "sda", "true", inventory.Uses},
		"a root of its image":        {`{"id": "source"}`, "sda", "true", inventory.BootsFrom},
		"a second disk of its image": {`{"id": "source"}`, "vdb", "true", inventory.Uses},
	} {
		w := canned(t, answers{
			"/network/v1/ports":           `{"ports": []}`,
			"/compute/v1/servers/detail":  `{"servers": [{"id": "s", "tenant_id": "p", "image": ` + c.image + `, "os-extended-volumes:volumes_attached": [{"id": "v"}]}]}`,
			"/volumev3/v1/volumes/detail": `{"volumes": [{"id": "v", "volume_image_metadata": {"image_id": "source"}, "bootable": "` + c.bootable + `", "attachments": [{"server_id": "s", "device": "/dev/` + c.device + `"}]}]}`,
		})
		g := inventory.NewGraph(w.project.List(t.Context(), inventory.Server, inventory.Volume))
		w.same(name, []string{"server " + string(c.want) + " volume"}, w.linksOf(g))
	}
}

func TestAStacksTemplatesDecideWhatItRetains(t *testing.T) {
	const base = "/orchestration/v1/stacks/"
	var members []string
	add := func(stack, name, heatType, id string, nested ...string) {
		links := fmt.Sprintf(`{"rel": "stack", "href": "http://heat.invalid/v1/p/stacks/%s/%[1]s"}`, stack)
		for _, child := range nested {
			links += fmt.Sprintf(`, {"rel": "nested", "href": "http://heat.invalid/v1/p/stacks/%s/%[1]s"}`, child)
		}
		members = append(members, fmt.Sprintf(`{"resource_name": %q, "resource_type": %q, "physical_resource_id": %q, "links": [%s]}`, name, heatType, id, links))
	}
	for _, name := range []string{"plain", "snapshot", "by-parameter", "deleted-by-parameter", "by-condition"} {
		add("top", name, "OS::Cinder::Volume", name)
	}
	add("top", "attachment", "OS::Cinder::VolumeAttachment", "someone's volume")
	add("top", "aliased", "My::Address", "aliased")
	add("top", "switched-off", "My::Optional::Volume", "none")
	add("top", "key", "OS::Nova::KeyPair", "name")
	add("top", "route", "OS::Neutron::ExtraRoute", "r:2001:db8::/64:2001:db8:1::1")
	add("top", "interface", "OS::Neutron::RouterInterface", "r:port_id=i")
	add("top", "secret", "OS::Barbican::Secret", "http://barbican.invalid/v1/secrets/s")
	add("top", "never-made", "OS::Neutron::Port", "")
	add("top", "kept-stack", "child.yaml", "child", "child")
	add("child", "group", "OS::Heat::ResourceGroup", "grandchild", "grandchild")
	add("grandchild", "plain", "OS::Neutron::Port", "deep")
	w := canned(t, answers{
		base + "top/top":           `{"stack": {"parameters": {"keep": "retain", "drop": "Delete", "cluster_uuid": "c", "password": "x"}}}`,
		base + "top/top/resources": `{"resources": [` + strings.Join(members, ",") + `]}`,
		base + "top/top/environment": `{"resource_registry": {"resources": {},
			"My::Address": "My::IP", "My::IP": "OS::Neutron::FloatingIP", "My::Optional::Volume": "OS::Heat::None"}}`,
		base + "top/top/template": `{"resources": {"snapshot": {"deletion_policy": "Snapshot"}, "kept-stack": {"deletion_policy": "Retain"},
			"by-parameter": {"deletion_policy": {"get_param": "keep"}}, "deleted-by-parameter": {"deletion_policy": {"get_param": "drop"}},
			"by-condition": {"deletion_policy": {"if": ["prod", "Retain", "Delete"]}}}}`,
		base + "child/child/template":           `{"resources": {"group": {}}}`,
		base + "grandchild/grandchild/template": `{"resources": {"plain": {}}}`,
	})
	top := &inventory.Resource{Ref: inventory.Ref{Kind: inventory.Stack, ID: "top"}, Name: "top", Shallow: true}
	listing := w.project.Expand(t.Context(), inventory.NewGraph(inventory.Listing{}), []*inventory.Resource{top})
	others := inventory.Only(listing.Resources, inventory.StackResource)
	w.same("of other types", []string{"attachment (OS::Cinder::VolumeAttachment)", "switched-off (OS::Heat::None)"}, lists.SortedSet(lists.Map(others, (*inventory.Resource).Label)))
	listing.Resources = inventory.Only(listing.Resources, inventory.Stack)
	if len(listing.Resources) != 1 {
		t.Fatalf("Expand = %+v", listing)
	}
	w.same("links", []string{
		"made volume plain", "made volume snapshot", "made volume deleted-by-parameter", "made floating-ip aliased", "made key-pair u/name",
		"made route r/2001:db8::/64/2001:db8:1::1", "made router-interface i", "made secret s", "made stack-resource top/attachment", "made stack-resource top/switched-off",
		"retains volume by-parameter", "retains volume by-condition", "retains port deep",
	}, w.links(listing.Resources[0]))
	w.same("metadata", map[string]string{"cluster_uuid": "c"}, listing.Resources[0].Metadata)
	w.same("the listed stack's own links", []string{}, w.links(top))
}

func BenchmarkList100000Ports(b *testing.B) {
	const count = 100_000
	ports := make([]string, count)
	for i := range ports {
		ports[i] = fmt.Sprintf(`{"id": "%036d", "name": "port-%[1]d", "project_id": "p", "tenant_id": "p", "status": "ACTIVE", "created_at": "2026-01-01T00:00:00Z",
			"tags": ["cluster=prod"], "network_id": "%036[2]d", "device_id": "%036[1]d", "device_owner": "compute:nova", "security_groups": ["%036[2]d"],
			"fixed_ips": [{"subnet_id": "%036[2]d", "ip_address": "10.0.0.%[3]d"}], "allowed_address_pairs": []}`, i, i/100, i%100)
	}
	project := must(connectCanned(b, answers{"/network/v1/ports": `{"ports": [` + strings.Join(ports, ",") + `]}`}))(b)
	b.ReportAllocs()
	for b.Loop() {
		if listing := project.List(b.Context(), inventory.Port); len(listing.Resources) != count {
			b.Fatal(listing.Unknown)
		}
	}
}

func TestMagnumIsAskedAgainWhileItDropsAnotherClustersRecord(t *testing.T) {
	var asked atomic.Int32
	w := canned(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if asked.Add(1) == 1 {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		_, _ = io.WriteString(w, `{"clusters": []}`)
	}), catalogEntry("container-infra", "r", "public"), catalogEntry("compute", "r", "public"), catalogEntry("network", "r", "public"))
	w.same("unknown kinds", 0, len(w.unknown(inventory.MagnumCluster)))
	w.same("requests", int32(2), asked.Load())
}
