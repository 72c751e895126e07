package owner

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/google/uuid"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// Cluster is a cluster whose claims others must respect.
type Cluster struct {
	Name  string
	Spec  spec.ClusterSpec
	Prior Prior
	// Placement is where it was last seen. It stands in for a system that does not answer.
	Placement record.Placement
}

// Location is one side of a cluster.
type Location struct {
	Cluster *Cluster
	Side    Side
	// Unsure is set when its system cannot be told, so that it may be in any.
	Unsure bool
}

// Group is a set of clusters, such as the declared ones, indexed by the systems that they are in. It never changes.
type Group struct {
	Clusters []*Cluster

	byName     map[string]*Cluster
	byIdentity map[string][]Location
	anywhere   map[record.SystemType][]Location
	// demands is by the project's identity, which is empty where it cannot be told.
	demands map[string]demands
	halves  map[half][]*Cluster
	// listed has the entries of the keep lists in every project.
	listed map[string]bool
}

// NewGroup needs only the identities of the snapshots.
func NewGroup(snapshots Snapshots, clusters []*Cluster) *Group {
	g := &Group{
		Clusters: clusters, byName: map[string]*Cluster{}, byIdentity: map[string][]Location{},
		anywhere: map[record.SystemType][]Location{}, demands: map[string]demands{}, halves: map[half][]*Cluster{}, listed: map[string]bool{},
	}
	for _, cluster := range clusters {
		g.byName[cluster.Name] = cluster
		if h, isHalf := halfOf(cluster.Spec); isHalf {
			g.halves[h] = append(g.halves[h], cluster)
		}
		for _, side := range Sides {
			address, ok := side.Address(cluster.Spec)
			if !ok {
				continue
			}
			identity := cmp.Or(snapshots.Identity(address), *side.Identity(&cluster.Placement))
			if side == CloudSide {
				g.demands[identity] = g.demands[identity].with(cluster.Spec.OpenStack)
				for _, entry := range cluster.Spec.OpenStack.Keep {
					g.listed[entry] = true
				}
			}
			if identity != "" {
				g.byIdentity[identity] = append(g.byIdentity[identity], Location{cluster, side, false})
			} else {
				g.anywhere[address.Type] = append(g.anywhere[address.Type], Location{cluster, side, true})
			}
		}
	}
	return g
}

// Named returns a cluster of the group, or nil.
func (g *Group) Named(name string) *Cluster { return g.byName[name] }

// In returns the sides that are known to be in a system.
func (g *Group) In(identity string) []Location { return g.byIdentity[identity] }

// MaybeIn also returns the sides whose system cannot be told.
func (g *Group) MaybeIn(s *Snapshot) []Location {
	return slices.Concat(g.byIdentity[s.Identity], g.anywhere[s.Address.Type])
}

// Owners is a group's claims on one snapshot.
type Owners struct {
	byRef  map[inventory.Ref][]Claimant
	claims map[sideOf]*Claims
}

type sideOf struct {
	cluster string
	side    Side
}

// Claimant is a cluster with its claim on one resource.
type Claimant struct {
	Location
	Claim *Claim
}

// On returns the group's claims on a snapshot.
func (g *Group) On(s *Snapshot) *Owners {
	return s.owners.Get(g, func() *Owners {
		o := &Owners{byRef: map[inventory.Ref][]Claimant{}, claims: map[sideOf]*Claims{}}
		for _, at := range g.MaybeIn(s) {
			claims := at.Side.Claims(s, at.Cluster.Spec, at.Cluster.Prior)
			o.claims[sideOf{at.Cluster.Name, at.Side}] = claims
			for _, claim := range claims.List {
				o.byRef[claim.Ref] = append(o.byRef[claim.Ref], Claimant{at, claim})
			}
		}
		return o
	})
}

// Of returns those who claim a resource.
func (o *Owners) Of(r *inventory.Resource) []Claimant { return o.byRef[r.Ref] }

// Own reports whether a resource is some cluster's own.
func (o *Owners) Own(r *inventory.Resource) bool {
	return slices.ContainsFunc(o.Of(r), func(by Claimant) bool { return by.Claim.Relation == Own })
}

// Claims returns those of one side of one cluster, or nil.
func (o *Owners) Claims(cluster string, side Side) *Claims { return o.claims[sideOf{cluster, side}] }

// All yields the claims of each side of each cluster, in no order.
func (o *Owners) All() iter.Seq[*Claims] { return maps.Values(o.claims) }

// ClaimsOf returns one side of a cluster of the group, or nil if it has none or its roots could not be listed.
func (g *Group) ClaimsOf(snapshots Snapshots, cluster *Cluster, side Side) *Claims {
	address, has := side.Address(cluster.Spec)
	if s := snapshots[address]; has && s.Listed() && len(s.Gaps(side.RootNeeds(cluster.Spec))) == 0 {
		return g.On(s).Claims(cluster.Name, side)
	}
	return nil
}

// Alive reports whether anything of a cluster of the group exists, and whether all its sides could be seen.
func (g *Group) Alive(snapshots Snapshots, cluster *Cluster) (alive, known bool) {
	known = true
	for _, side := range Sides {
		if claims := g.ClaimsOf(snapshots, cluster, side); claims != nil {
			alive = alive || claims.Alive()
		} else if side.In(cluster.Spec) {
			known = false
		}
	}
	return alive, known
}

// KeyPairUser names a cluster of the group, in any project, that lists a key pair or would give it this name. Key
// pairs belong to users, so one can serve namesakes in two projects. A cluster in the same project
// whose ID only looks alike is left out, since its claims say more.
func (g *Group) KeyPairUser(s *Snapshot, key *inventory.Resource, except string, removed spec.ClusterSpec) string {
	for _, cluster := range g.Clusters {
		cloud := cluster.Spec.OpenStack
		if cloud == nil || cluster.Name == except {
			continue
		}
		if slices.Contains(cloud.IDs, key.Name) {
			return cluster.Name
		}
		if names := makers[cloud.Provisioner].namesKeyPair; names == nil || !names(cloud.ID, key.Name) {
			continue
		}
		here := slices.ContainsFunc(g.In(s.Identity), func(at Location) bool { return at.Cluster == cluster })
		if !here || removed.OpenStack == nil || removed.OpenStack.ID == cloud.ID {
			return cluster.Name
		}
	}
	return ""
}

// Groups is several groups that are asked together.
type Groups []*Group

// KeepLists joins the keep lists of all clusters that may be in a system, with what those of the others name exactly.
func (groups Groups) KeepLists(s *Snapshot) []string {
	var keep []string
	for _, g := range groups {
		for _, d := range g.demandsOn(s) {
			keep = append(keep, d.keep...)
		}
		keep = append(keep, g.listedExactly(s)...)
	}
	return keep
}

// listedExactly returns the IDs of what a cluster in any project lists by its UUID or floating address. A name or a fixed address means something else in each.
func (g *Group) listedExactly(s *Snapshot) []string {
	if len(g.listed) == 0 || s.Address.Type != record.CloudSystem || !s.Listed() {
		return nil
	}
	return s.listedExactly.Get(g, func() (ids []string) {
		for _, r := range s.All() {
			byAddress := r.Kind == inventory.FloatingIP && slices.ContainsFunc(r.IPs(), func(ip string) bool { return g.listed[ip] })
			if byAddress || g.listed[r.ID] && uuid.Validate(r.ID) == nil {
				ids = append(ids, r.ID)
			}
		}
		return ids
	})
}

// Needs is the kinds, beyond those always listed, without which a cluster that may be in that system would seem to have nothing.
func (groups Groups) Needs(s *Snapshot) []inventory.Kind {
	var kinds []inventory.Kind
	for _, g := range groups {
		for _, d := range g.demandsOn(s) {
			kinds = append(kinds, d.kinds...)
		}
	}
	return lists.SortedSet(kinds)
}

// demands is what the clusters in one project ask of every plan there. It is summed up once, since each plan asks.
type demands struct {
	keep  []string
	kinds []inventory.Kind
}

func (d demands) with(cloud *spec.OpenStack) demands {
	d.keep = append(d.keep, cloud.Keep...)
	if needs := makers[cloud.Provisioner].needs; slices.Contains(needs, inventory.Stack) {
		d.kinds = lists.SortedSet(append(d.kinds, lists.Where(needs, func(kind inventory.Kind) bool { return !kind.Traits().Optional })...))
	}
	return d
}

func (g *Group) demandsOn(s *Snapshot) []demands {
	if s.Address.Type != record.CloudSystem {
		return nil
	}
	return []demands{g.demands[s.Identity], g.demands[""]}
}
