package cloud

import "encoding/json"

type securityGroup struct {
	standard
	Stateful bool            `json:"stateful"`
	Shared   bool            `json:"shared"`
	Rules    []*securityRule `json:"security_group_rules"`
	// ports counts the ports that use the group.
	ports int
	// referrers are the rules, of any group, whose remote this is.
	referrers []*securityRule
}

type securityRule struct {
	standard
	ruleMatch
}

// ruleMatch is what makes two rules the same.
type ruleMatch struct {
	GroupID      string      `json:"security_group_id"`
	Direction    string      `json:"direction"`
	EtherType    string      `json:"ethertype"`
	Protocol     nullable    `json:"protocol"`
	PortMin      json.Number `json:"port_range_min,omitempty"`
	PortMax      json.Number `json:"port_range_max,omitempty"`
	RemotePrefix nullable    `json:"remote_ip_prefix"`
	RemoteGroup  nullable    `json:"remote_group_id"`
}

const defaultGroupName = "default"

func (c *Cloud) installSecurityGroups(a api) {
	c.groups = newTable[*securityGroup]("Security group", "security_group", "security_groups")
	c.rules = newTable[*securityRule]("Security group rule", "security_group_rule", "security_group_rules")
	c.defaultGroups = map[string]*securityGroup{}
	serveNeutron(a, "/security-groups", c.groups, neutronKind[*securityGroup]{
		blank: func() *securityGroup { return &securityGroup{Stateful: true} },
		create: func(_ *call, g *securityGroup) error {
			if g.Name == defaultGroupName {
				return conflict("SecurityGroupDefaultAlreadyExists", "Default security group already exists.")
			}
			c.addGroup(g)
			return nil
		},
		delete: func(r *call, g *securityGroup) error {
			if g.ports > 0 {
				return conflict("SecurityGroupInUse", "Security Group %s in use.", g.ID)
			}
			if g.Name == defaultGroupName && !r.admin {
				return conflict("SecurityGroupCannotRemoveDefault", "Insufficient rights for removing default security group.")
			}
			c.removeGroup(g)
			return nil
		},
	})
	serveNeutron(a, "/security-group-rules", c.rules, neutronKind[*securityRule]{
		blank:  func() *securityRule { return &securityRule{ruleMatch: ruleMatch{EtherType: "IPv4"}} },
		create: c.createRule,
		delete: func(_ *call, rule *securityRule) error {
			c.removeRule(rule)
			return nil
		},
	})
}

func (c *Cloud) newGroup(project, name string) *securityGroup {
	g := &securityGroup{Stateful: true}
	g.Name = name
	c.initStandard(&g.standard, project)
	c.addGroup(g)
	return g
}

func (c *Cloud) addGroup(g *securityGroup) {
	g.Rules = nil
	c.groups.put(g)
	c.addStockRules(g, "egress", "")
}

func (c *Cloud) addStockRules(g *securityGroup, direction, remote string) {
	for _, etherType := range []string{"IPv4", "IPv6"} {
		rule := &securityRule{ruleMatch: ruleMatch{GroupID: g.ID, Direction: direction, EtherType: etherType, RemoteGroup: nullable(remote)}}
		c.initStandard(&rule.standard, g.project)
		c.addRule(g, rule)
	}
}

func (c *Cloud) defaultGroup(project string) *securityGroup {
	if c.defaultGroups[project] == nil {
		g := c.newGroup(project, defaultGroupName)
		g.Description = "Default security group"
		c.addStockRules(g, "ingress", g.ID)
		c.defaultGroups[project] = g
	}
	return c.defaultGroups[project]
}

// removeGroup also takes the rules of other groups that refer to this one.
func (c *Cloud) removeGroup(g *securityGroup) {
	for _, rule := range g.Rules {
		c.removeRule(rule)
	}
	for _, rule := range g.referrers {
		c.removeRule(rule)
	}
	if c.defaultGroups[g.project] == g {
		delete(c.defaultGroups, g.project)
	}
	c.groups.remove(g)
}

func (c *Cloud) createRule(r *call, rule *securityRule) error {
	g, err := c.groups.findOwn(r.actor, rule.GroupID)
	if err != nil {
		return err
	}
	if rule.RemoteGroup != "" {
		if _, err := c.groups.find(r.actor, string(rule.RemoteGroup)); err != nil {
			return err
		}
	}
	if rule.Direction != "ingress" && rule.Direction != "egress" {
		return badRequest("Invalid input for direction.")
	}
	for _, other := range g.Rules {
		if other.ruleMatch == rule.ruleMatch {
			return conflict("SecurityGroupRuleExists", "Security group rule already exists. Rule id is %s.", other.ID)
		}
	}
	c.addRule(g, rule)
	c.touch(&g.standard)
	return nil
}

func (c *Cloud) addRule(g *securityGroup, rule *securityRule) {
	g.Rules = append(g.Rules, rule)
	if remote, ok := c.groups.get(string(rule.RemoteGroup)); ok {
		remote.referrers = append(remote.referrers, rule)
	}
	c.rules.put(rule)
}

func (c *Cloud) removeRule(rule *securityRule) {
	g, _ := c.groups.get(rule.GroupID)
	g.Rules = without(g.Rules, rule)
	if remote, ok := c.groups.get(string(rule.RemoteGroup)); ok {
		remote.referrers = without(remote.referrers, rule)
	}
	c.rules.remove(rule)
}

func (c *Cloud) checkGroups(who actor, ids []string) error {
	for _, id := range ids {
		if _, err := c.groups.find(who, id); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cloud) setGroups(p *port, ids []string) {
	count := func(change int) {
		for _, id := range p.Groups {
			g, _ := c.groups.get(id)
			g.ports += change
		}
	}
	count(-1)
	p.Groups = orEmpty(ids)
	count(+1)
}
