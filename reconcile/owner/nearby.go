package owner

import (
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
)

// Suspect is a resource that may be a cluster's, though nothing proves it.
type Suspect struct {
	*inventory.Resource
	// Why is the end of a sentence that begins with the resource.
	Why string
}

// suspects gathers them. It says nothing of who else needs them.
type suspects struct {
	claims *Claims
	list   []Suspect
	seen   map[inventory.Ref]bool
}

// Suspects returns what a cluster touched, what is named like it, and what hangs off those. Names
// are the cluster's, and otherNames those of the other clusters. The earlier suspects come first.
func Suspects(c *Claims, names, otherNames []string, earlier []Suspect) []Suspect {
	s := &suspects{claims: c, seen: map[inventory.Ref]bool{}}
	for _, one := range earlier {
		s.add(one.Why, one.Resource)
	}
	for _, claim := range c.List {
		switch claim.Relation {
		case Own:
			s.addUsedBy(claim.Resource, "the cluster")
		case Reserved, Retained:
			s.add(claim.Why, claim.Resource)
		}
	}
	s.addNamedLike(names, otherNames)
	s.addAnonymous()
	for i := 0; i < len(s.list); i++ { //nolint:intrange // The list grows meanwhile.
		s.addAround(s.list[i].Resource)
	}
	return s.list
}

func (s *suspects) add(why string, resources ...*inventory.Resource) {
	for _, r := range resources {
		if !s.seen[r.Ref] && !r.Foreign && r.Kind != inventory.Server && s.undecided(r) {
			s.seen[r.Ref], s.list = true, append(s.list, Suspect{r, why})
		}
	}
}

// undecided reports whether r is known neither as the cluster's nor as something that was meant to outlive it.
func (s *suspects) undecided(r *inventory.Resource) bool {
	claim := s.claims.On(r)
	if claim == nil {
		return len(s.claims.Subjects(r, inventory.Made, inventory.Stack)) == 0
	}
	meantToStay := claim.Mark == inventory.KeepMark || len(s.claims.Subjects(r, inventory.Retains, inventory.Stack)) > 0
	return (claim.Relation == Reserved || claim.Relation == Retained) && !meantToStay
}

var madeForUsers = []inventory.Kind{
	inventory.Network, inventory.Subnet, inventory.Router, inventory.SecurityGroup, inventory.KeyPair, inventory.ServerGroup,
	inventory.Image, inventory.SubnetPool, inventory.QoSPolicy, inventory.ShareNetwork,
}

func (s *suspects) addUsedBy(r *inventory.Resource, user string) {
	for _, edge := range s.claims.Out(r) {
		// That one group admits another says little of whose either is.
		if slices.Contains(madeForUsers, edge.Other.Kind) && r.Kind != inventory.SecurityGroup && r.Kind != inventory.Member {
			s.add("was used only by "+user, edge.Other)
		}
	}
}

// addAround follows a suspect to what it uses, and to what serves only it.
func (s *suspects) addAround(r *inventory.Resource) {
	c, it := s.claims, r.Describe()+", which may be the cluster's"
	s.addUsedBy(r, it)
	switch r.Kind {
	case inventory.Network:
		s.add("is a subnet of "+it, c.Subjects(r, inventory.PartOf, inventory.Subnet)...)
	case inventory.Subnet:
		s.add("routes only for "+it, c.across(r, inventory.Router)...)
		s.add("serves nobody else, on "+it, lists.Where(c.Subjects(r, inventory.Uses, inventory.LoadBalancer), s.idle)...)
		s.add("is unbound, on "+it, lists.Where(c.Subjects(r, inventory.Uses, inventory.Port), s.idle)...)
	case inventory.Port:
		s.add("leads to "+it, c.Subjects(r, inventory.PointsAt, inventory.FloatingIP)...)
	case inventory.LoadBalancer:
		for _, port := range slices.Concat(c.Subjects(r, inventory.PartOf, inventory.Port), c.Objects(r, inventory.Uses, inventory.Port)) {
			s.addUsedBy(port, it)
			s.add("leads to "+it, c.Subjects(port, inventory.PointsAt, inventory.FloatingIP)...)
		}
	case inventory.Volume:
		s.add("is a snapshot of "+it, c.Subjects(r, inventory.Uses, inventory.Snapshot)...)
	}
}

// idle reports whether r serves nobody but the cluster, as far as its own links tell.
func (s *suspects) idle(r *inventory.Resource) bool {
	c := s.claims
	switch r.Kind {
	case inventory.LoadBalancer:
		return !r.Shallow && lists.Every(c.MembersOf(r), func(member *inventory.Resource) bool {
			ports := c.Objects(member, inventory.PointsAt, inventory.Port)
			return len(ports) > 0 && lists.Every(ports, c.Owns)
		})
	case inventory.Port:
		return (c.Unbound(r) || r.Residual) && c.BalancerBehind(r) == nil
	case inventory.FloatingIP:
		return c.Detached(r)
	}
	return !r.OnServer()
}

// namedKinds leaves out servers and stacks: a neighbour's name often begins with the cluster's, and those may be at work.
var namedKinds = append([]inventory.Kind{
	inventory.LoadBalancer, inventory.Port, inventory.FloatingIP, inventory.Volume, inventory.Snapshot, inventory.Backup,
	inventory.Share, inventory.Container, inventory.ApplicationCredential,
}, madeForUsers...)

func (s *suspects) addNamedLike(names, otherNames []string) {
	for _, name := range lists.Where(lists.SortedSet(names), func(name string) bool { return name != "" && name != StockName }) {
		longer := lists.Where(otherNames, func(other string) bool { return other != name && strings.Contains(other, name) })
		for _, kind := range namedKinds {
			for _, r := range s.claims.OfKind(kind) {
				text := r.Name
				if kind == inventory.FloatingIP {
					text = r.Description
				}
				if words.Has(text, name) && !slices.ContainsFunc(longer, func(other string) bool { return words.Has(text, other) }) && s.idle(r) {
					s.add("is named like the cluster, and nothing else uses it", r)
				}
			}
		}
	}
}

// addAnonymous adds the detached claims and addresses under the stock name, if the cluster's own drivers may use that name.
func (s *suspects) addAnonymous() {
	c := s.claims
	var born time.Time
	stock := len(c.ownNames()) == 0
	// Magnum names the cluster to its cloud controller, and not to its volume driver.
	stockVolumes := !c.fixedNames || c.Prior.HadRoot(inventory.MagnumCluster) || len(c.Owned(inventory.MagnumCluster)) > 0
	for _, claim := range c.List {
		if claim.Relation == Own && !claim.Created.IsZero() && (born.IsZero() || claim.Created.Before(born)) {
			born = claim.Created
		}
		svc, marked := ServiceOf(claim.Resource)
		stock = stock || claim.Metadata[CSIClusterKey] == StockName || marked && svc.Cluster == StockName
		stockVolumes = stockVolumes && !slices.Contains(c.ownNames(), claim.Metadata[CSIClusterKey])
	}
	var anonymous []*inventory.Resource
	if stock || stockVolumes {
		anonymous = inventory.Only(c.Marked(CSIClusterKey+"="+StockName), inventory.Volume)
	}
	if stock {
		anonymous = append(anonymous, inventory.Only(c.Snapshot.index().byClusterName[StockName], inventory.FloatingIP)...)
	}
	for _, r := range anonymous {
		if s.idle(r) && !born.IsZero() && !r.Created.Before(born) {
			s.add("is detached, and was made by a cluster that calls itself "+StockName+", as this one or any other may", r)
		}
	}
}
