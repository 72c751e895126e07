package openstack

import (
	"context"
	"errors"
	"slices"

	"unmoor.dev/unmoor/inventory"
)

const securityGroups collection = "security-groups"

func init() { kinds[inventory.SecurityGroup] = securityGroups.kind(listSecurityGroups) }

type securityGroup struct {
	standard
	Rules []struct {
		ID, Direction, Description string
		RemoteGroupID              string `json:"remote_group_id"`
	} `json:"security_group_rules"`
}

// listSecurityGroups also lists the rules that name another group, since Neutron deletes them with that group, and those that are marked to keep.
func listSecurityGroups(r *reading) ([]*inventory.Resource, error) {
	all, err := listOwn[securityGroup](r, securityGroups, "security_group_rules")
	var listed []*inventory.Resource
	for _, g := range all {
		group := g.as(inventory.SecurityGroup)
		listed = append(listed, group)
		for _, one := range g.Rules {
			rule := &inventory.Resource{Ref: ref(inventory.GroupRule, one.ID), Name: one.Direction + " rule of " + group.Label(), Description: one.Description, Parent: g.ID}
			if one.RemoteGroupID != "" && one.RemoteGroupID != g.ID {
				link(group, inventory.Refers, inventory.SecurityGroup, one.RemoteGroupID)
				link(rule, inventory.PartOf, inventory.SecurityGroup, one.RemoteGroupID)
			}
			if rule.MarkedToKeep() {
				link(rule, inventory.PartOf, inventory.SecurityGroup, g.ID)
			}
			if len(rule.Links) > 0 {
				listed = append(listed, rule)
			}
		}
	}
	return listed, err
}

// ungroup can only write a port's whole list of groups, so it names the revision that it read.
func ungroup(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	if op.Other == nil {
		return false, errors.New("taking a port out of a group needs the group")
	}
	type groups struct {
		IDs      []string `json:"security_groups"`
		Revision *int     `json:"revision_number,omitempty"`
	}
	location := ports.request().below(op.Target.ID)
	now, err := get[groups](ctx, p, location, "port")
	if err != nil || !slices.Contains(now.IDs, op.Other.ID) {
		return finished(unlessNotFound(err))
	}
	rest := slices.DeleteFunc(now.IDs, func(id string) bool { return id == op.Other.ID })
	return changePort(ctx, p, op.Target, now.Revision, groups{IDs: rest})
}
