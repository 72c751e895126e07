package stage

import (
	"unmoor.dev/unmoor/inventory"
)

// SubnetPool makes a pool that holds one range.
func (b Builder) SubnetPool(label Label, cidr string) inventory.Ref {
	return b.madeInNeutron(inventory.SubnetPool, b.create(Neutron, "subnetpools", "subnetpool", fields{"name": label.Name, "prefixes": []string{cidr}}), label)
}

// PooledSubnet makes an IPv4 subnet out of a pool.
func (b Builder) PooledSubnet(label Label, network, pool inventory.Ref, cidr string) Subnet {
	id := b.create(Neutron, "subnets", "subnet", fields{"name": label.Name, "network_id": network.ID, "subnetpool_id": pool.ID, "cidr": cidr, "ip_version": 4})
	return Subnet{b.madeInNeutron(inventory.Subnet, id, label), network}
}

// SubnetV6 makes an IPv6 subnet.
func (b Builder) SubnetV6(label Label, network inventory.Ref, cidr string) Subnet {
	id := b.create(Neutron, "subnets", "subnet", fields{"name": label.Name, "network_id": network.ID, "cidr": cidr, "ip_version": 6, "enable_dhcp": false})
	return Subnet{b.madeInNeutron(inventory.Subnet, id, label), network}
}

// QoSPolicy makes a policy with no rules, which takes an administrator.
func (b Builder) QoSPolicy(label Label) inventory.Ref {
	return b.madeInNeutron(inventory.QoSPolicy, b.create(Neutron, "qos/policies", "policy", fields{"name": label.Name}), label)
}

// LimitedNetwork makes a network under a QoS policy.
func (b Builder) LimitedNetwork(label Label, policy inventory.Ref) inventory.Ref {
	return b.madeInNeutron(inventory.Network, b.create(Neutron, "networks", "network", fields{"name": label.Name, "qos_policy_id": policy.ID}), label)
}

// ShareWith lets another project use a network, by an RBAC policy.
func (b Builder) ShareWith(network inventory.Ref, project string) inventory.Ref {
	return b.madePart(inventory.RBACPolicy, b.create(Neutron, "rbac-policies", "rbac_policy", fields{
		"object_type": "network", "object_id": network.ID, "action": "access_as_shared", "target_tenant": project,
	}))
}

// ApplicationCredential makes one for the user that stages, which may manage others.
func (b Builder) ApplicationCredential(name, secret string) inventory.Ref {
	id := b.create(Keystone, "users/"+b.userID+"/application_credentials", "application_credential", fields{"name": name, "secret": secret, "unrestricted": true})
	return b.made(inventory.ApplicationCredential, id, name)
}

type labelled struct {
	ID, Name string
	Tags     []string
}

func (c *census) policies() {
	for kind, collection := range map[inventory.Kind]string{
		inventory.SubnetPool: "subnetpools", inventory.QoSPolicy: "qos/policies", inventory.RBACPolicy: "rbac-policies",
	} {
		for _, p := range own[labelled](c, Neutron, collection) {
			c.add(kind, p.ID, Item{Name: p.Name, Tags: p.Tags})
		}
	}
}

func (c *census) credentials() {
	for _, a := range list[labelled](c.Project, Keystone, "users/"+c.userID+"/application_credentials", "application_credentials") {
		c.add(inventory.ApplicationCredential, a.ID, Item{Name: a.Name})
	}
}
