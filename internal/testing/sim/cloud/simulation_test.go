//go:build !lab

package cloud_test

import (
	"bytes"
	"crypto/tls"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gophercloud/gophercloud/v2/openstack/config/clouds"

	"unmoor.dev/unmoor/internal/testing/sim/cloud"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
)

const onTheNetwork = `"imageRef": "$image", "networks": [{"uuid": "$net"}]`

// instant returns a cloud without pending states, and a member who has a network.
func instant(t *testing.T, options cloud.Options) (*cloud.Cloud, *session) {
	t.Helper()
	options.Timing = cloud.Instant
	sim := cloud.New(options)
	s := member(t, sim, "team")
	s.network()
	return sim, s
}

func TestEveryEntryOfCloudsYAMLSignsInOverTLS(t *testing.T) {
	sim := cloud.New(cloud.Options{TLS: true})
	if err := sim.Start(); err != nil {
		t.Fatal(err)
	}
	defer sim.Close()
	sim.AddProject("team")
	member(t, sim, "other").network()
	for entry, networks := range map[string]string{"team": "1", "team-appcred": "1", "team-admin": "2"} {
		auth, _, trust, err := clouds.Parse(clouds.WithCloudsYAML(bytes.NewReader(sim.CloudsYAML())), clouds.WithCloudName(entry))
		if err != nil {
			t.Fatal(err)
		}
		signIn(t, auth, &http.Transport{TLSClientConfig: trust}).is("neutron /networks", "networks.#", networks)
	}
	if connection, err := tls.Dial("tcp", strings.TrimPrefix(sim.URL(), "https://"), nil); err == nil {
		_ = connection.Close()
		t.Error("the certificate is trusted without its authority")
	}
}

func TestOperationsAndTokensLastAsLongAsTheOptionsSay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, s := instant(t, cloud.Options{TokenLife: time.Minute})
		sim.SetClockOffset(-48 * time.Hour)
		s.balancer("lb", `"vip_subnet_id": "$subnet"`)
		s.is("octavia /loadbalancers/$lb", "loadbalancer.created_at", time.Now().Add(-48*time.Hour).UTC().Format("2006-01-02T15:04:05"))
		sim.SetTiming(cloud.Timing{LoadBalancerDelete: 3 * time.Second})
		s.expect(204, "DELETE octavia /loadbalancers/$lb")
		time.Sleep(3*time.Second - time.Millisecond)
		s.expect(409, "DELETE octavia /loadbalancers/$lb")
		time.Sleep(time.Millisecond)
		s.expect(404, "GET octavia /loadbalancers/$lb")
		time.Sleep(time.Minute)
		s.expect(401, "GET neutron /ports")
	})
}

func TestTheLogHasInjectedFaultsAndNoCallsBetweenServices(t *testing.T) {
	sim, s := instant(t, cloud.Options{})
	s.expect(200, "GET magnum /clusters")
	sim.ResetRequests()
	sim.Inject(fault.On(fault.Match(fault.Write).Nth(1), fault.Unavailable))
	for _, status := range []int{503, 202} {
		s.expect(status, "POST magnum /clusters", `{"name": "demo", "cluster_template_id": "kubernetes"}`)
	}
	sim.ExpireTokens()
	s.expect(401, "GET magnum /clusters")
	var got []string
	for _, r := range sim.Requests() {
		got = append(got, fmt.Sprint(r.Service, " ", r.Method, " ", r.Status, " ", r.Project == sim.AddProject("team").ID))
	}
	if diff := cmp.Diff([]string{"container-infra POST 503 true", "container-infra POST 202 true", "container-infra GET 401 true"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestListingsGoWrongAsAsked(t *testing.T) {
	sim, s := instant(t, cloud.Options{PageLimit: 2})
	s.boot("lost", onTheNetwork)
	sim.SetFaults(cloud.Faults{DownCell: []string{s.saved["lost"]}})
	s.is("nova /servers/detail?limit=9", "servers.#", "0")
	s.is("nova /servers/detail", "servers.0.status", "UNKNOWN")
	s.expect(500, "DELETE nova /servers/$lost")

	sim.SetFaults(cloud.Faults{IgnoreFilters: true, LinksDropFilters: true, FailSecondPage: []cloud.Service{cloud.Neutron}})
	s.is("neutron /networks?name=none", "networks.#", "2")
	next := s.read("neutron /networks?name=none", "networks_links.0.href")
	if strings.Contains(next, "name=") {
		t.Errorf("%s keeps its filter", next)
	}
	s.expect(500, "GET "+next)
}

func TestDeletesGoWrongAsAskedUntilTheFaultsEnd(t *testing.T) {
	sim, s := instant(t, cloud.Options{SoftDelete: true})
	for _, name := range []string{"stalled", "failing", "forbidden", "busy"} {
		s.balancer(name, `"vip_subnet_id": "$subnet"`)
	}
	s.boot("server", `"networks": "none", "block_device_mapping_v2": [
		{"boot_index": 0, "source_type": "image", "uuid": "$image", "destination_type": "volume", "volume_size": 1, "delete_on_termination": true}]`)
	sim.SetFaults(cloud.Faults{
		Stalled: []string{s.saved["stalled"]}, FailedDeletes: []string{s.saved["failing"]}, Forbidden: []string{s.saved["forbidden"]},
		SurvivingVolumes: []string{s.read("cinder /volumes", "volumes.0.id")},
	})
	if err := sim.SetStatus(s.saved["busy"], "PENDING_UPDATE"); err != nil {
		t.Fatal(err)
	}
	for name, status := range map[string]int{"stalled": 204, "failing": 204, "forbidden": 403, "busy": 409} {
		s.expect(status, "DELETE octavia /loadbalancers/$"+name)
	}
	s.is("octavia /loadbalancers/$stalled", "loadbalancer.provisioning_status", "PENDING_DELETE")
	s.is("octavia /loadbalancers/$failing", "loadbalancer.provisioning_status", "ERROR")

	s.expect(204, "DELETE nova /servers/$server")
	s.is("nova /servers", "servers.#", "0")
	s.is("nova /servers/$server", "server.status", "SOFT_DELETED")
	s.expect(202, "POST nova /servers/$server/action", `{"forceDelete": null}`)
	s.is("cinder /volumes/detail", "volumes.0.status", "available")

	sim.SetFaults(cloud.Faults{})
	s.expect(204, "DELETE octavia /loadbalancers/$failing")
	s.is("octavia /loadbalancers", "loadbalancers.#", "2")
}

func TestNeutronLBaaSHasNoCascade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sim, s := instant(t, cloud.Options{NeutronLBaaS: true})
		s.create("lb", "neutron /lbaas/loadbalancers", "loadbalancer", `"vip_subnet_id": "$subnet"`)
		s.create("listener", "neutron /lbaas/listeners", "listener", `"loadbalancer_id": "$lb", "protocol": "TCP", "protocol_port": 80`)
		sim.SetTiming(cloud.Timing{})
		s.expect(409, "DELETE neutron /lbaas/loadbalancers/$lb?cascade=true")
		s.expect(204, "DELETE neutron /lbaas/listeners/$listener")
		s.expect(409, "DELETE neutron /lbaas/loadbalancers/$lb")
		sim.Settle()
		s.expect(204, "DELETE neutron /lbaas/loadbalancers/$lb")
		sim.Settle()
		s.expect(204, "DELETE neutron /networks/$net")
	})
}

func TestMagnumResizesByNameAndFailsOnALoadBalancerItDoesNotKnow(t *testing.T) {
	for driver, stacks := range map[bool]string{false: "2", true: "0"} {
		t.Run(fmt.Sprint("ClusterAPI=", driver), func(t *testing.T) {
			sim := cloud.New(cloud.Options{MagnumClusterAPI: driver})
			s := member(t, sim, "team")
			settled := func(status int, request string, body ...string) string {
				defer sim.Settle()
				return s.expect(status, request, body...)
			}
			s.saved["uuid"] = field(settled(202, "POST magnum /clusters", `{"name": "My_Demo.x", "cluster_template_id": "kubernetes", "node_count": 2}`), "uuid")
			const cluster = "magnum /clusters/$uuid"
			s.is(cluster, "status", "CREATE_COMPLETE")
			s.saved["worker"] = s.read("nova /servers?name=(node|worker)-0$", "servers.0.id")
			settled(202, "POST "+cluster+"/actions/resize", `{"node_count": 1, "nodes_to_remove": ["$worker"]}`)
			s.expect(404, "GET nova /servers/$worker")
			s.is("nova /servers", "servers.#", "2")
			settled(202, "POST "+cluster+"/nodegroups", `{"name": "gpu", "node_count": 2}`)
			s.is("nova /servers", "servers.#", "4")
			s.is("heat /stacks", "stacks.#", stacks)

			s.saved["subnet"] = s.read("neutron /subnets", "subnets.0.id")
			for name, owner := range map[string]string{"known": "$uuid", "stock": "kubernetes"} {
				s.balancer(name, `"vip_subnet_id": "$subnet", "description": "Kubernetes external service a/b from cluster `+owner+`"`)
			}
			settled(204, "DELETE "+cluster)
			s.is(cluster, "status", "DELETE_FAILED")
			s.is("octavia /loadbalancers?fields=id", "loadbalancers", "[map[id:$stock]]")
			s.is("nova /servers", "servers.#", "0")
			s.is("neutron /routers", "routers.#", "0")

			settled(204, "DELETE octavia /loadbalancers/$stock")
			settled(204, "DELETE "+cluster)
			s.expect(404, "GET "+cluster)
			for target, left := range map[string]string{"neutron /networks": "1", "neutron /floatingips": "0", "cinder /volumes": "0", "heat /stacks": "0"} {
				_, key, _ := strings.Cut(target, "/")
				s.is(target, key+".#", left)
			}
		})
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		cloud.New(cloud.Options{}).AddProject("team")
	}
}

// BenchmarkCreatePort grows one network, so a cost that depends on its size shows.
func BenchmarkCreatePort(b *testing.B) {
	s := member(b, cloud.New(cloud.Options{}), "team")
	s.create("net", "neutron /networks", "network", ``)
	s.create("subnet", "neutron /subnets", "subnet", `"network_id": "$net", "cidr": "10.0.0.0/8", "ip_version": 4`)
	for b.Loop() {
		s.expect(201, "POST neutron /ports", `{"port": {"network_id": "$net"}}`)
	}
}
