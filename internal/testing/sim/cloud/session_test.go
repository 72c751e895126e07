package cloud_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	"github.com/gophercloud/gophercloud/v2/openstack"
)

// session sends raw requests as one user. Paths and bodies may hold $NAME for
// an ID that an earlier request saved.
type session struct {
	t        testing.TB
	provider *gophercloud.ProviderClient
	saved    map[string]string
	// nova is the microversion to ask for.
	nova string
}

func signIn(t testing.TB, auth gophercloud.AuthOptions, transport http.RoundTripper) *session {
	t.Helper()
	provider, err := openstack.NewClient(auth.IdentityEndpoint)
	if err == nil {
		provider.HTTPClient = http.Client{Transport: transport, Timeout: 2 * time.Minute}
		err = openstack.Authenticate(t.Context(), provider, auth)
	}
	if err != nil {
		t.Fatal(err)
	}
	s := &session{t: t, provider: provider, saved: map[string]string{}, nova: "2.85"}
	s.saved["public"] = s.read("neutron /networks?name=public", "networks.0.id")
	s.saved["image"] = s.read("glance /images?name=tiny", "images.0.id")
	return s
}

var services = map[string]struct{ kind, prefix string }{
	"neutron": {"network", "/v2.0"}, "octavia": {"load-balancer", "/v2/lbaas"}, "nova": {"compute", ""},
	"cinder": {"volumev3", ""}, "glance": {"image", "/v2"}, "heat": {"orchestration", ""}, "magnum": {"container-infra", ""},
}

func (s *session) expand(text string) string {
	return os.Expand(text, func(name string) string { return s.saved[name] })
}

// send takes a target such as "neutron /ports", or a URL.
func (s *session) send(method, target, body string) (status int, reply string) {
	s.t.Helper()
	address := s.expand(target)
	name, path, named := strings.Cut(address, " ")
	if named {
		endpoint, err := s.provider.EndpointLocator(gophercloud.EndpointOpts{Type: services[name].kind, Availability: gophercloud.AvailabilityPublic})
		if err != nil {
			s.t.Fatal(err)
		}
		address = strings.TrimSuffix(endpoint, "/") + services[name].prefix + path
	}
	request, err := http.NewRequestWithContext(context.Background(), method, address, strings.NewReader(s.expand(body)))
	if err != nil {
		s.t.Fatal(err)
	}
	request.Header.Set("X-Auth-Token", s.provider.Token())
	request.Header.Set("Content-Type", "application/json")
	if version := map[string]string{"nova": "compute " + s.nova, "magnum": "container-infra 1.10"}[name]; version != "" {
		request.Header.Set("OpenStack-API-Version", version)
	}
	response, err := s.provider.HTTPClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return response.StatusCode, string(text)
}

// expect checks the status of a request such as "DELETE neutron /ports/$port".
func (s *session) expect(want int, request string, body ...string) string {
	s.t.Helper()
	method, target, _ := strings.Cut(request, " ")
	status, reply := s.send(method, target, strings.Join(body, ""))
	if status != want {
		s.t.Errorf("%s: got %d, want %d: %.400s", request, status, want, reply)
	}
	return reply
}

// create posts {key: {fields}} and saves the ID under name.
func (s *session) create(name, target, key, fields string) {
	s.t.Helper()
	status, reply := s.send(http.MethodPost, target, fmt.Sprintf(`{%q: {%s}}`, key, fields))
	if status >= http.StatusMultipleChoices {
		s.t.Fatalf("create %s: %d %s", name, status, reply)
	}
	s.saved[name] = field(reply, key+".id")
}

// field follows a dotted path into JSON. A last step "#" counts a list.
func field(document, path string) string {
	var value any
	_ = json.Unmarshal([]byte(document), &value)
	for step := range strings.SplitSeq(path, ".") {
		items, _ := value.([]any)
		members, _ := value.(map[string]any)
		if i, err := strconv.Atoi(step); err == nil && i < len(items) {
			value = items[i]
		} else if value = members[step]; step == "#" {
			value = len(items)
		}
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// read returns a field of a GET's reply, or the status if that is not 200.
func (s *session) read(target, path string) string {
	s.t.Helper()
	status, reply := s.send(http.MethodGet, target, "")
	if status != http.StatusOK {
		return strconv.Itoa(status)
	}
	return field(reply, path)
}

func (s *session) is(target, path, want string) {
	s.t.Helper()
	if got := s.read(target, path); got != s.expand(want) {
		s.t.Errorf("%s: %s is %q, want %q", target, path, got, s.expand(want))
	}
}

// await waits until a field has one of the wanted values.
func (s *session) await(target, path string, want ...string) {
	s.t.Helper()
	for began := time.Now(); ; time.Sleep(min(time.Millisecond+time.Since(began)/2, time.Second)) {
		got := s.read(target, path)
		if slices.Contains(want, got) {
			return
		}
		if time.Since(began) > patience {
			s.t.Fatalf("%s: %s is still %q, want %q", target, path, got, want)
		}
	}
}

// network saves $net and $subnet, which is 10.0.0.0/24.
func (s *session) network() {
	s.t.Helper()
	s.create("net", "neutron /networks", "network", `"name": "net"`)
	s.create("subnet", "neutron /subnets", "subnet", `"network_id": "$net", "cidr": "10.0.0.0/24", "ip_version": 4`)
}

// route saves $router, which joins $subnet to the external network.
func (s *session) route() {
	s.t.Helper()
	s.create("router", "neutron /routers", "router", `"external_gateway_info": {"network_id": "$public"}`)
	s.saved["interface"] = field(s.expect(200, "PUT neutron /routers/$router/add_router_interface", `{"subnet_id": "$subnet"}`), "port_id")
}

func (s *session) boot(name, fields string) {
	s.t.Helper()
	s.create(name, "nova /servers", "server", `"name": "`+name+`", "flavorRef": "1", `+fields)
	s.await("nova /servers/$"+name, "server.status", "ACTIVE")
}

func (s *session) balancer(name, fields string) {
	s.t.Helper()
	s.create(name, "octavia /loadbalancers", "loadbalancer", fields)
	s.awaitBalancer(name, "ACTIVE")
}

func (s *session) awaitBalancer(name, status string) {
	s.t.Helper()
	s.await("octavia /loadbalancers/$"+name, "loadbalancer.provisioning_status", status)
}
