package owner

import (
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

func init() {
	makers[spec.Heat] = maker{
		claim:         claimHeat,
		needs:         append([]inventory.Kind{inventory.Stack}, handMadeKinds...),
		restoresNodes: "the next update of its Heat stack",
	}
}

func claimHeat(c *Claims, cluster spec.ClusterSpec) {
	for _, stack := range byNameOrID(c.Graph, inventory.Stack, cluster.OpenStack.ID) {
		c.Add(stack, Claim{Why: "is the declared stack", Root: true})
		c.Managers = append(c.Managers, claimStack(c, stack))
	}
	c.doubtVolumes(func(*inventory.Resource) bool { return false })
	claimSubnets(c)
}

// claimStack claims what a stack lists, and returns the stack with what its delete takes.
func claimStack(c *Claims, stack *inventory.Resource) Manager {
	if stack.Shallow {
		c.Unread = append(c.Unread, stack)
	}
	var takes []*inventory.Resource
	for _, edge := range c.Out(stack) {
		switch edge.Rel {
		case inventory.Retains:
			c.Add(edge.Other, Claim{Relation: Retained, Why: "stack " + stack.Name + " retains it, or only refers to it"})
		case inventory.Made:
			claim := Claim{Why: "belongs to stack " + stack.Name}
			if edge.Other.Kind == inventory.StackResource {
				claim.StaysWith = stack // Only Heat can delete it.
			}
			c.Add(edge.Other, claim)
			takes = append(takes, edge.Other)
		}
	}
	return Manager{Resource: stack, Takes: slices.Clip(takes)}
}
