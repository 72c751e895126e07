package cloud

// subnetPool only stands for the pool that a subnet names. It hands out no ranges.
type subnetPool struct {
	standard
	Prefixes []string `json:"prefixes"`
}

type qosPolicy struct{ standard }

func (c *Cloud) installPools(a api) {
	c.subnetPools = newTable[*subnetPool]("Subnet pool", "subnetpool", "subnetpools")
	serveNeutron(a, "/subnetpools", c.subnetPools, neutronKind[*subnetPool]{
		blank:  func() *subnetPool { return &subnetPool{} },
		create: func(_ *call, p *subnetPool) error { c.subnetPools.put(p); return nil },
		delete: func(_ *call, p *subnetPool) error {
			if len(c.subnets.where(administrators, func(s *subnet) bool { return string(s.PoolID) == p.ID })) > 0 {
				return badRequest("Unable to delete subnet pool: Subnet pool has existing allocations.")
			}
			c.subnetPools.remove(p)
			return nil
		},
	})
}

// installQoS lets only administrators make and delete policies, as Neutron does by default.
func (c *Cloud) installQoS(a api) {
	c.qosPolicies = newTable[*qosPolicy]("QoS policy", "policy", "policies")
	serveTags(a, "/policies", c.qosPolicies, 0, func(p *qosPolicy) *[]string { return &p.Tags }, func(*qosPolicy) {})
	serveNeutron(a, "/qos/policies", c.qosPolicies, neutronKind[*qosPolicy]{
		blank: func() *qosPolicy { return &qosPolicy{} },
		create: func(r *call, p *qosPolicy) error {
			if !r.admin {
				return forbidden()
			}
			c.qosPolicies.put(p)
			return nil
		},
		delete: func(r *call, p *qosPolicy) error {
			if !r.admin {
				return forbidden()
			}
			if users := c.networks.where(administrators, func(n *network) bool { return string(n.QoSPolicyID) == p.ID }); len(users) > 0 {
				return conflict("QosPolicyInUse", "QoS Policy %s is used by network %s.", p.ID, users[0].ID)
			}
			c.qosPolicies.remove(p)
			return nil
		},
	})
}
