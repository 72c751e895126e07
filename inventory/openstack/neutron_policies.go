package openstack

import (
	"unmoor.dev/unmoor/inventory"
)

const (
	subnetPools  collection = "subnetpools"
	qosPolicies  collection = "qos/policies"
	rbacPolicies collection = "rbac-policies"
)

func init() {
	kinds[inventory.SubnetPool] = subnetPools.kind(subnetPools.listPlain(inventory.SubnetPool))
	kinds[inventory.QoSPolicy] = kind{
		list:  qosPolicies.listPlain(inventory.QoSPolicy),
		poll:  qosPolicies.poll,
		verbs: verbs{inventory.Delete: deleteNow(under(qosPolicies.request()))},
	}
	kinds[inventory.RBACPolicy] = kind{
		list:  listRBACPolicies,
		poll:  rbacPolicies.poll,
		verbs: verbs{inventory.Delete: deleteNow(under(rbacPolicies.request()))},
	}
}

// listPlain lists a kind that has no links of its own, and belongs to an extension.
func (c collection) listPlain(name inventory.Kind) func(*reading) ([]*inventory.Resource, error) {
	return func(r *reading) ([]*inventory.Resource, error) {
		all, err := listOwn[standard](r, c)
		listed := make([]*inventory.Resource, len(all))
		for i, object := range all {
			listed[i] = object.as(name)
		}
		return listed, unlessNotFound(err)
	}
}

type rbacPolicy struct {
	standard
	Action     string
	ObjectType string `json:"object_type"`
	ObjectID   string `json:"object_id"`
	Target     string `json:"target_tenant"`
}

var rbacObjects = map[string]inventory.Kind{
	"network": inventory.Network, "security_group": inventory.SecurityGroup, "qos_policy": inventory.QoSPolicy, "subnetpool": inventory.SubnetPool,
}

func (p rbacPolicy) resource() *inventory.Resource {
	r := p.as(inventory.RBACPolicy)
	r.Name = p.Action + " for " + p.Target
	if name, known := rbacObjects[p.ObjectType]; known {
		link(r, inventory.PartOf, name, p.ObjectID)
	}
	return r
}

func listRBACPolicies(r *reading) ([]*inventory.Resource, error) {
	all, err := listOwn[rbacPolicy](r, rbacPolicies, "action", "object_type", "object_id", "target_tenant")
	return resources(all, unlessNotFound(err))
}
