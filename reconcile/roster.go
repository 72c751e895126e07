package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"cmp"
	"slices"

	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// resident is a cluster whose claims others must respect.
type resident struct {
	name  string
	spec  spec.ClusterSpec
	state State // Declared, Released, or that of a removal that is not going ahead
	past  past
	// placement is where it was last seen, for when its system does not answer.
	placement Placement
}

// tenancy is one side of a resident.
type tenancy struct {
	*resident
	side side
	// unsure is set when its system cannot be told, so it may be in any.
	unsure bool
}

// roster is a set of residents, by the systems that they live in.
type roster struct {
	residents  []*resident
	byIdentity map[string][]tenancy
	anywhere   map[SystemType][]tenancy
}

func newRoster(w world, residents []*resident) *roster {
	r := &roster{residents: residents, byIdentity: map[string][]tenancy{}, anywhere: map[SystemType][]tenancy{}}
	for _, res := range residents {
		for _, s := range sides {
			address, ok := s.address(res.spec)
			if !ok {
				continue
			}
			if identity := cmp.Or(w.identity(address), *s.in(&res.placement)); identity != "" {
				r.byIdentity[identity] = append(r.byIdentity[identity], tenancy{res, s, false})
			} else {
				r.anywhere[address.Type] = append(r.anywhere[address.Type], tenancy{res, s, true})
			}
		}
	}
	return r
}

func (w world) identity(address Address) string {
	if p := w[address]; p != nil {
		return p.identity
	}
	return ""
}

func (r *roster) tenants(system SystemType, identity string) []tenancy {
	return slices.Concat(r.byIdentity[identity], r.anywhere[system])
}

// ownership is a roster's claims on one picture.
type ownership struct {
	byRef   map[inventory.Ref][]owner
	estates map[tenantKey]*estate
}

type tenantKey struct {
	name string
	side side
}

type owner struct {
	tenancy
	claim *claim
}

func (r *roster) on(p *picture) *ownership {
	return p.owners.Get(r, func() *ownership {
		o := &ownership{byRef: map[inventory.Ref][]owner{}, estates: map[tenantKey]*estate{}}
		for _, t := range r.tenants(p.address.Type, p.identity) {
			e := t.side.attribute(p, t.spec, t.past)
			o.estates[tenantKey{t.name, t.side}] = e
			for _, c := range e.claims {
				o.byRef[c.Ref] = append(o.byRef[c.Ref], owner{t, c})
			}
		}
		return o
	})
}

// keptIn returns every keep list in a system.
func (r *roster) keptIn(p *picture) (keep []string) {
	for _, t := range r.tenants(p.address.Type, p.identity) {
		if t.side == cloudSide {
			keep = append(keep, t.spec.OpenStack.Keep...)
		}
	}
	return keep
}

// keyPairUser names a resident, in any project, whose key pair this is. Key
// pairs belong to users, so one can serve namesakes in two projects. Of a
// cluster in this one whose name only looks the same, its claims say more.
func (r *roster) keyPairUser(p *picture, key *inventory.Resource, except string, removed spec.ClusterSpec) string {
	for _, res := range r.residents {
		cloud := res.spec.OpenStack
		if cloud == nil || res.name == except {
			continue
		}
		if names := provisionerTable[cloud.Provisioner].namesKeyPair; names == nil || !names(cloud.ID, key.Name) {
			continue
		}
		here := slices.ContainsFunc(r.byIdentity[p.identity], func(t tenancy) bool { return t.resident == res })
		if !here || removed.OpenStack == nil || removed.OpenStack.ID == cloud.ID {
			return res.name
		}
	}
	return ""
}
