package cloud_test

// These tests run on the simulator, and with the build tag lab on a real
// OpenStack: that they pass on both is what makes the simulator evidence.

import (
	"strings"
	"testing"
	"time"
)

func TestNeutronRefusesToDeleteWhatIsInUse(t *testing.T) {
	s := newWorld(t)("rules")
	s.network()
	s.route()
	s.create("group", "neutron /security-groups", "security_group", `"name": "nodes"`)
	s.create("other", "neutron /security-groups", "security_group", `"name": "other"`)
	s.create("rule", "neutron /security-group-rules", "security_group_rule", `"security_group_id": "$other", "direction": "ingress", "remote_group_id": "$group"`)
	s.create("port", "neutron /ports", "port", `"network_id": "$net", "security_groups": ["$group"]`)
	s.create("sub", "neutron /ports", "port", `"network_id": "$net"`)
	s.create("trunk", "neutron /trunks", "trunk", `"port_id": "$port", "sub_ports": [{"port_id": "$sub", "segmentation_type": "vlan", "segmentation_id": 7}]`)
	s.create("address", "neutron /floatingips", "floatingip", `"floating_network_id": "$public", "port_id": "$port"`)
	const route = `{"router": {"routes": [{"destination": "10.96.0.0/24", "nexthop": "10.0.0.9"}]}}`
	s.expect(200, "PUT neutron /routers/$router/add_extraroutes", route)
	s.saved["default"] = s.read("neutron /security-groups?name=default", "security_groups.0.id")

	for _, path := range []string{
		"ports/$port", "ports/$sub", "ports/$interface", "security-groups/$group", "security-groups/$default",
		"routers/$router", "subnets/$subnet", "networks/$net",
	} {
		s.expect(409, "DELETE neutron /"+path)
	}
	s.expect(409, "PUT neutron /routers/$router", `{"router": {"external_gateway_info": {}}}`)
	const detach, subnet = "PUT neutron /routers/$router/remove_router_interface", `{"subnet_id": "$subnet"}`
	s.expect(409, detach, subnet)

	s.expect(204, "DELETE neutron /trunks/$trunk")
	s.expect(204, "DELETE neutron /ports/$port")
	s.is("neutron /floatingips/$address", "floatingip.port_id", "")
	s.expect(409, detach, subnet)
	s.expect(200, "PUT neutron /routers/$router/remove_extraroutes", route)
	s.expect(200, detach, subnet)
	s.expect(404, detach, subnet)
	s.expect(404, "PUT neutron /floatingips/$address", `{"floatingip": {"port_id": "$sub"}}`)
	for _, path := range []string{"routers/$router", "security-groups/$group", "ports/$sub", "networks/$net", "floatingips/$address"} {
		s.expect(204, "DELETE neutron /"+path)
	}
	s.expect(404, "GET neutron /security-group-rules/$rule")
	s.expect(404, "GET neutron /subnets/$subnet")
}

func TestPortForwardingsHoldTheirAddressAndInterfaceButGoWithTheirPort(t *testing.T) {
	s := newWorld(t)("forward")
	s.network()
	s.route()
	s.create("address", "neutron /floatingips", "floatingip", `"floating_network_id": "$public"`)
	for name, n := range map[string]string{"first": "11", "second": "12"} {
		s.create(name, "neutron /ports", "port", `"network_id": "$net", "fixed_ips": [{"ip_address": "10.0.0.`+n+`"}]`)
		s.create("forwarding", "neutron /floatingips/$address/port_forwardings", "port_forwarding",
			`"internal_port_id": "$`+name+`", "internal_ip_address": "10.0.0.`+n+`", "protocol": "tcp", "internal_port": 22, "external_port": 20`+n)
	}
	s.is("neutron /floatingips/$address", "floatingip.router_id", "$router")
	s.expect(409, "PUT neutron /routers/$router/remove_router_interface", `{"subnet_id": "$subnet"}`)
	s.expect(204, "DELETE neutron /ports/$first")
	s.is("neutron /floatingips/$address", "floatingip.port_forwardings.#", "1")
	s.expect(409, "DELETE neutron /floatingips/$address")
	s.saved["forwarding"] = s.read("neutron /floatingips/$address/port_forwardings", "port_forwardings.0.id")
	s.expect(204, "DELETE neutron /floatingips/$address/port_forwardings/$forwarding")
	s.expect(200, "PUT neutron /routers/$router/remove_router_interface", `{"subnet_id": "$subnet"}`)
	s.expect(204, "DELETE neutron /floatingips/$address")
}

func TestAnotherProjectsPortOnASharedNetworkIsSeenAndBlocks(t *testing.T) {
	join := newWorld(t)
	owner, guest := join("owner"), join("guest")
	guest.saved = owner.saved
	owner.network()
	guest.expect(404, "GET neutron /subnets/$subnet")
	owner.saved["guest"] = guest.read("neutron /security-groups?name=default", "security_groups.0.project_id")
	owner.create("share", "neutron /rbac-policies", "rbac_policy",
		`"object_type": "network", "object_id": "$net", "action": "access_as_shared", "target_tenant": "$guest"`)
	guest.is("neutron /networks/$net", "network.shared", "true")
	owner.is("neutron /networks/$net", "network.shared", "false")
	guest.is("neutron /subnets", "subnets.0.id", "$subnet")
	guest.create("port", "neutron /ports", "port", `"network_id": "$net"`)
	owner.is("neutron /ports", "ports.0.project_id", "$guest")
	guest.expect(403, "DELETE neutron /networks/$net")
	guest.expect(403, "DELETE neutron /subnets/$subnet")
	owner.expect(409, "DELETE neutron /subnets/$subnet")
	owner.expect(409, "DELETE neutron /rbac-policies/$share")
	owner.expect(204, "DELETE neutron /ports/$port")
}

func TestNeutronFiltersSelectsAndPages(t *testing.T) {
	s := newWorld(t)("paging")
	for _, name := range []string{"a", "b", "c"} {
		s.create(name, "neutron /networks", "network", `"name": "`+name+`"`)
	}
	s.expect(400, "POST neutron /networks", `{"network": {"tags": ["x"]}}`)
	s.expect(201, "PUT neutron /networks/$a/tags/x")
	s.expect(200, "PUT neutron /networks/$b/tags", `{"tags": ["x", "y"]}`)
	s.expect(404, "DELETE neutron /networks/$c/tags/x")
	s.is("neutron /networks?tags=x,y&fields=name", "networks", "[map[name:b]]")
	s.is("neutron /networks?name=a&name=c", "networks.#", "2")
	s.expect(400, "GET neutron /networks?colour=red")
	next, seen := "neutron /networks?tags=x&limit=1", 0
	for ; s.read(next, "networks.#") == "1"; seen++ {
		next = s.read(next, "networks_links.0.href")
	}
	if seen != 2 {
		t.Errorf("the links led through %d networks, want the 2 with the tag", seen)
	}
	s.expect(204, "DELETE neutron /networks/$c")
	s.expect(404, "GET neutron /networks?limit=1&marker=$c")
}

func TestALoadBalancerHoldsItsSubnetsAndLeavesItsAddress(t *testing.T) {
	join := newWorld(t)
	s, stranger := join("octavia"), join("stranger")
	stranger.saved = s.saved
	s.network()
	s.route()
	s.create("far", "neutron /networks", "network", ``)
	s.create("farsubnet", "neutron /subnets", "subnet", `"network_id": "$far", "cidr": "10.1.0.0/24", "ip_version": 4`)
	s.balancer("lb", `"name": "web", "vip_subnet_id": "$subnet"`)
	s.saved["vip"] = s.read("octavia /loadbalancers/$lb", "loadbalancer.vip_port_id")
	s.create("address", "neutron /floatingips", "floatingip", `"floating_network_id": "$public", "port_id": "$vip"`)
	for _, child := range [][3]string{
		{"/listeners", "listener", `"loadbalancer_id": "$lb", "protocol": "TCP", "protocol_port": 80`},
		{"/pools", "pool", `"listener_id": "$listener", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN"`},
		{"/pools/$pool/members", "member", `"address": "10.1.0.9", "protocol_port": 80, "subnet_id": "$farsubnet"`},
	} {
		s.create(child[1], "octavia "+child[0], child[1], child[2])
		s.awaitBalancer("lb", "ACTIVE")
	}

	s.is("neutron /ports?network_id=$net&device_owner=compute:nova", "ports.#", "1")
	s.is("neutron /ports?network_id=$far", "ports.0.device_owner", "compute:nova")
	s.expect(409, "DELETE neutron /subnets/$farsubnet")
	s.expect(400, "DELETE octavia /loadbalancers/$lb")
	stranger.expect(403, "GET octavia /loadbalancers/$lb")
	if next := s.read("octavia /loadbalancers?name=web&limit=1", "loadbalancers_links.0.href"); strings.Contains(next, "name=") {
		t.Errorf("the next link %q keeps its filter", next)
	}
	s.expect(204, "DELETE octavia /listeners/$listener")
	s.awaitBalancer("lb", "ACTIVE")
	s.is("octavia /pools/$pool", "pool.listeners.#", "0")
	s.expect(204, "DELETE octavia /loadbalancers/$lb?cascade=true")
	s.awaitBalancer("lb", "404")
	s.expect(404, "GET octavia /pools/$pool")
	s.expect(404, "GET neutron /ports/$vip")
	s.is("neutron /floatingips/$address", "floatingip.port_id", "")
	s.expect(204, "DELETE neutron /networks/$far")
}

func TestALoadBalancerMadeInOneCallHasPoolsThatCannotChange(t *testing.T) {
	s := newWorld(t)("tree")
	s.network()
	s.create("vip", "neutron /ports", "port", `"network_id": "$net"`)
	s.balancer("lb", `"vip_port_id": "$vip", "listeners": [{"protocol": "TCP", "protocol_port": 80, "default_pool":
		{"name": "web", "protocol": "TCP", "lb_algorithm": "ROUND_ROBIN", "members": [{"address": "10.0.0.9", "protocol_port": 80}]}}]`)
	s.saved["pool"] = s.read("octavia /pools", "pools.0.id")
	s.saved["member"] = s.read("octavia /pools/$pool/members", "members.0.id")
	s.is("octavia /listeners", "listeners.0.provisioning_status", "PENDING_CREATE")
	s.is("octavia /pools/$pool", "pool.provisioning_status", "PENDING_CREATE")
	s.expect(409, "DELETE octavia /pools/$pool/members/$member")
	s.expect(204, "DELETE octavia /pools/$pool")
	s.awaitBalancer("lb", "ACTIVE")
	s.expect(204, "DELETE octavia /loadbalancers/$lb?cascade=true")
	s.awaitBalancer("lb", "404")
	s.is("neutron /ports/$vip", "port.security_groups.#", "0")
}

func TestAServerTakesOnlyWhatNovaMade(t *testing.T) {
	s := newWorld(t)("nova")
	s.network()
	s.create("port", "neutron /ports", "port", `"network_id": "$net"`)
	for _, name := range []string{"data", "scratch"} {
		s.create(name, "cinder /volumes", "volume", `"size": 1`)
		s.await("cinder /volumes/$"+name, "volume.status", "available")
	}
	s.boot("server", `"networks": [{"uuid": "$net"}, {"port": "$port"}], "tags": ["x"], "block_device_mapping_v2": [
		{"boot_index": 0, "source_type": "image", "uuid": "$image", "destination_type": "volume", "volume_size": 1, "delete_on_termination": true}]`)
	const attachments = " nova /servers/$server/os-volume_attachments"
	s.saved["root"] = s.read(attachments[1:], "volumeAttachments.0.volumeId")
	for _, name := range []string{"data", "scratch"} {
		s.expect(200, "POST"+attachments, `{"volumeAttachment": {"volumeId": "$`+name+`", "delete_on_termination": true}}`)
		s.await("cinder /volumes/$"+name, "volume.status", "in-use")
	}
	s.expect(202, "PUT"+attachments+"/$data", `{"volumeAttachment": {"volumeId": "$data", "delete_on_termination": false}}`)
	s.expect(400, "DELETE"+attachments+"/$root")
	s.expect(400, "DELETE cinder /volumes/$data")
	s.expect(400, "POST cinder /snapshots", `{"snapshot": {"volume_id": "$scratch"}}`)
	s.create("snapshot", "cinder /snapshots", "snapshot", `"volume_id": "$scratch", "force": true`)
	s.await("cinder /snapshots/$snapshot", "snapshot.status", "available")

	s.is("nova /servers?tags=y", "servers.#", "0")
	s.nova = "2.1"
	s.is("nova /servers?tags=y&colour=red", "servers.#", "1")
	s.nova = "2.85"
	s.expect(400, "GET nova /servers?colour=red")
	s.expect(202, "POST nova /servers/$server/action", `{"lock": null}`)
	s.expect(409, "DELETE nova /servers/$server")
	s.expect(409, "POST nova /servers/$server/action", `{"forceDelete": null}`)
	s.expect(202, "PUT"+attachments+"/$data", `{"volumeAttachment": {"volumeId": "$data", "delete_on_termination": false}}`)
	s.expect(202, "POST nova /servers/$server/action", `{"unlock": null}`)
	s.expect(204, "DELETE nova /servers/$server")
	s.await("nova /servers/$server", "server.status", "404")

	s.is("nova /servers/detail?changes-since="+time.Now().Add(-time.Hour).UTC().Format(time.RFC3339), "servers.0.status", "DELETED")
	s.is("neutron /ports", "ports.#", "1")
	s.is("neutron /ports/$port", "port.device_id", "")
	s.await("cinder /volumes/$root", "volume.status", "404")
	s.is("cinder /volumes/$data", "volume.status", "available")
	// Its snapshot saved it from delete_on_termination.
	s.expect(400, "DELETE cinder /volumes/$scratch")
	s.expect(202, "DELETE cinder /volumes/$scratch?cascade=true")
	s.await("cinder /snapshots/$snapshot", "snapshot.status", "404")
}

func TestAStackFailsOnAStrangerAndSparesWhatItRetains(t *testing.T) {
	s := newWorld(t)("heat")
	s.create("external", "neutron /security-groups", "security_group", `"name": "external"`)
	s.saved["stack"] = field(s.expect(201, "POST heat /stacks", `{"stack_name": "demo", "files": {"inner.yaml":
		"{heat_template_version: queens, parameters: {net: {type: string}}, resources: {port: {type: 'OS::Neutron::Port', properties: {network: {get_param: net}}}}}"},
		"template": {"heat_template_version": "queens", "resources": {
			"net": {"type": "OS::Neutron::Net", "properties": {"name": "net"}},
			"inner": {"type": "inner.yaml", "properties": {"net": {"get_resource": "net"}}},
			"kept": {"type": "OS::Neutron::SecurityGroup", "properties": {"name": "kept"}, "deletion_policy": "Retain"},
			"external": {"type": "OS::Neutron::SecurityGroup", "external_id": "$external"}}}}`), "stack.id")
	const stack = "heat /stacks/demo/$stack"
	s.await(stack, "stack.stack_status", "CREATE_COMPLETE")
	s.is("heat /stacks", "stacks.#", "1")
	s.is(stack+"/resources", "resources.#", "4")
	s.is(stack+"/resources?nested_depth=5", "resources.#", "5")
	s.is(stack+"/template", "resources.kept.deletion_policy", "Retain")
	s.saved["net"] = s.read("neutron /networks?name=net", "networks.0.id")
	s.create("stranger", "neutron /ports", "port", `"network_id": "$net"`)

	s.expect(204, "DELETE "+stack)
	s.await(stack, "stack.stack_status", "DELETE_FAILED")
	s.is("neutron /ports", "ports.#", "1")
	s.is(stack+"/resources", "resources.#", "1")
	s.expect(204, "DELETE neutron /ports/$stranger")
	s.expect(204, "DELETE "+stack)
	s.await(stack, "stack.stack_status", "DELETE_COMPLETE")
	s.await("heat /stacks/demo", "stack.stack_status", "404") // Heat forgets the name a moment later
	s.expect(404, "DELETE "+stack)
	s.expect(404, "GET neutron /networks/$net")
	s.is("neutron /security-groups?name=kept&name=external", "security_groups.#", "2")
}
