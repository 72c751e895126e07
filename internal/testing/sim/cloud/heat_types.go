package cloud

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/google/uuid"
)

// A stack is deleted in waves, each of which frees the next.
const (
	waveLinks = iota
	wavePools
	waveListeners
	waveMachines
	waveDevices
	waveInterfaces
	waveSubnets
	waveNetworks
)

// heatType says how a resource type maps onto its service's API.
type heatType struct {
	wave int
	// collection may hold {balancers}, {project} and {NAME} for a property.
	collection, key string
	// unnamed kinds have no name to default.
	unnamed bool
	// slow kinds are deleted in the background.
	slow bool
}

const neutronPath = "/network/v2.0"

var heatTypes = map[string]heatType{
	"OS::Neutron::Net":               {wave: waveNetworks, collection: neutronPath + "/networks", key: "network"},
	"OS::Neutron::Subnet":            {wave: waveSubnets, collection: neutronPath + "/subnets", key: "subnet"},
	"OS::Neutron::Router":            {wave: waveSubnets, collection: neutronPath + "/routers", key: "router"},
	"OS::Neutron::RouterInterface":   {wave: waveInterfaces},
	"OS::Neutron::SecurityGroup":     {wave: waveSubnets, collection: neutronPath + "/security-groups", key: "security_group"},
	"OS::Neutron::SecurityGroupRule": {collection: neutronPath + "/security-group-rules", key: "security_group_rule", unnamed: true},
	"OS::Neutron::Port":              {wave: waveDevices, collection: neutronPath + "/ports", key: "port"},
	"OS::Neutron::FloatingIP":        {collection: neutronPath + "/floatingips", key: "floatingip", unnamed: true},
	"OS::Octavia::LoadBalancer":      {wave: waveMachines, collection: "{balancers}/loadbalancers", key: "loadbalancer", slow: true},
	"OS::Octavia::Listener":          {wave: waveListeners, collection: "{balancers}/listeners", key: "listener"},
	"OS::Octavia::Pool":              {wave: wavePools, collection: "{balancers}/pools", key: "pool"},
	"OS::Octavia::PoolMember":        {collection: "{balancers}/pools/{pool_id}/members", key: "member", unnamed: true},
	"OS::Octavia::HealthMonitor":     {collection: "{balancers}/healthmonitors", key: "healthmonitor", unnamed: true},
	"OS::Nova::Server":               {wave: waveMachines, collection: "/compute/v2.1/servers", key: "server", slow: true},
	"OS::Nova::ServerGroup":          {wave: waveDevices, collection: "/compute/v2.1/os-server-groups", key: "server_group"},
	"OS::Nova::KeyPair":              {wave: waveDevices, collection: "/compute/v2.1/os-keypairs", key: "keypair"},
	"OS::Cinder::Volume":             {wave: waveDevices, collection: "/volume/v3/{project}/volumes", key: "volume", slow: true},
	"OS::Manila::Share":              {wave: waveMachines, collection: "/share/v2/{project}/shares", key: "share", slow: true},
	"OS::Cinder::VolumeAttachment": {
		collection: "/compute/v2.1/servers/{instance_uuid}/os-volume_attachments", key: "volumeAttachment", unnamed: true,
	},
}

// referenceKeys name another resource: as "subnet" in a template, and as "subnet_id" in an API.
var referenceKeys = []string{
	"network", "subnet", "router", "port", "floating_network", "vip_subnet", "loadbalancer", "listener", "pool",
	"security_group", "remote_group",
}

func (b *builder) create(one *stackResource, properties object) error {
	kind := b.stack.resolve(one.kind)
	if file, ok := b.stack.files[kind]; ok {
		var body template
		if err := parseDocument([]byte(file), &body); err != nil {
			return err
		}
		return b.nest(one, body, properties)
	}
	switch {
	case kind == "OS::Heat::ResourceGroup":
		group := template{Version: b.stack.template.Version, Resources: map[string]definition{}}
		for i := range asNumber(cmp.Or(asText(properties["count"]), "1")) {
			group.Resources[strconv.Itoa(i)] = groupMember(properties["resource_def"], i)
		}
		one.attributes = properties
		return b.nest(one, group, nil)
	case strings.HasPrefix(kind, "OS::Heat::"), kind == "OS::Barbican::GenericContainer": // only Heat's record of them is simulated
		one.physicalID, one.attributes = uuid.NewString(), properties
		return nil
	case kind == "OS::Neutron::RouterInterface":
		b.rename(properties)
		one.path, one.attributes = neutronPath+"/routers/"+asText(properties["router_id"]), properties
		if _, err := b.cloud.invoke(b.stack.owner, "PUT "+one.path+"/add_router_interface", properties); err != nil {
			return err
		}
		end := "subnet_id"
		if properties["port_id"] != nil {
			end = "port_id"
		}
		one.physicalID = fmt.Sprintf("%s:%s=%s", properties["router_id"], end, properties[end])
		return nil
	case one.handler.collection == "":
		return fmt.Errorf("the simulator does not know the resource type %s", kind)
	}
	return b.createThroughAPI(one, properties)
}

func (b *builder) createThroughAPI(one *stackResource, properties object) (err error) {
	c, key := b.cloud, one.handler.key
	if properties["name"] == nil && !one.handler.unnamed {
		properties["name"] = b.physicalName(one)
	}
	b.rename(properties)
	body := object{key: properties}
	afterwards := b.adapt(one.handler, properties, body)
	collection := strings.NewReplacer(
		"{balancers}", c.balancerPath(), "{project}", b.stack.project,
		"{pool_id}", asText(properties["pool_id"]), "{instance_uuid}", asText(properties["instance_uuid"]),
	).Replace(one.handler.collection)
	var reply object
	c.timeline.atOnce(func() { reply, err = c.invoke(b.stack.owner, "POST "+collection, body) })
	if err != nil {
		return err
	}
	one.attributes = asObject(reply[key])
	one.physicalID = cmp.Or(asText(one.attributes["id"]), asText(one.attributes["name"]))
	one.path = path.Join(collection, one.physicalID)
	return afterwards(one)
}

// rename turns Heat's references into the APIs', at any depth.
func (b *builder) rename(value any) {
	if items, ok := value.([]any); ok {
		for _, item := range items {
			b.rename(item)
		}
	}
	properties, _ := value.(object)
	for _, key := range referenceKeys {
		if named, ok := properties[key]; ok {
			delete(properties, key)
			properties[key+"_id"] = named
		}
	}
	for key, inner := range properties {
		switch key {
		case "network_id", "floating_network_id":
			properties[key] = idOf(b, b.cloud.networks, inner)
		case "subnet_id", "vip_subnet_id":
			properties[key] = idOf(b, b.cloud.subnets, inner)
		case "security_groups":
			for i, group := range asList(inner) {
				asList(inner)[i] = idOf(b, b.cloud.groups, group)
			}
		case "external_gateway_info", "fixed_ips", "networks":
			b.rename(inner)
		}
	}
}

// idOf resolves a name. An unknown one is left for the service to refuse.
func idOf[T entity](b *builder, t *table[T], key any) string {
	if item, err := t.findNamed(b.stack.owner, asText(key)); err == nil {
		return item.identity().ID
	}
	return asText(key)
}

// adapt makes up the remaining differences between properties and a request. It
// returns what Heat does in further calls.
func (b *builder) adapt(kind heatType, properties, body object) func(*stackResource) error {
	var tags, rules []any
	if strings.HasPrefix(kind.collection, neutronPath) {
		tags, rules = asList(properties["tags"]), asList(properties["rules"])
		delete(properties, "tags")
	}
	switch kind.key {
	case "subnet":
		properties["ip_version"] = asNumber(cmp.Or(asText(properties["ip_version"]), "4"))
	case "security_group_rule":
		properties["direction"] = cmp.Or(asText(properties["direction"]), "ingress")
	case "server_group":
		properties["policy"] = cmp.Or(asText(dig(properties["policies"], []any{0})), "anti-affinity")
		delete(properties, "policies")
	case "volumeAttachment":
		properties["volumeId"] = properties["volume_id"]
	case "volume":
		properties["imageRef"] = properties["image"]
	case "server":
		body["os:scheduler_hints"] = properties["scheduler_hints"]
		b.adaptServer(properties)
	}
	return func(one *stackResource) (err error) {
		if len(tags) > 0 {
			_, err = b.cloud.invoke(b.stack.owner, "PUT "+one.path+"/tags", object{"tags": tags})
		}
		for _, given := range rules {
			rule := asObject(given)
			rule["security_group_id"], rule["direction"] = one.physicalID, cmp.Or(asText(rule["direction"]), "ingress")
			if _, err := b.cloud.invoke(b.stack.owner, "POST "+neutronPath+"/security-group-rules", object{"security_group_rule": rule}); err != nil {
				return err
			}
		}
		return err
	}
}

func (b *builder) adaptServer(properties object) {
	c := b.cloud
	properties["flavorRef"] = idOf(b, c.flavors, properties["flavor"])
	if properties["image"] != nil {
		properties["imageRef"] = idOf(b, c.images, properties["image"])
	}
	nics, groups := []object{}, []object{}
	for _, given := range asList(properties["networks"]) {
		one := asObject(given)
		if s, ok := c.subnets.get(asText(one["subnet_id"])); ok {
			one["network_id"] = s.NetworkID
		}
		nics = append(nics, object{"uuid": one["network_id"], "port": one["port_id"], "fixed_ip": one["fixed_ip"]})
	}
	for _, id := range asList(properties["security_groups"]) {
		groups = append(groups, object{"name": id})
	}
	properties["networks"], properties["security_groups"] = nics, groups
	for _, given := range asList(properties["block_device_mapping_v2"]) {
		d := asObject(given)
		d["source_type"], d["uuid"], d["boot_index"] = "image", d["volume_id"], asNumber(d["boot_index"])
		if d["volume_id"] != nil {
			d["source_type"] = "volume"
		}
	}
}
