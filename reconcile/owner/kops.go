package owner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const whyKopsName = "has the name that kops gives it"

func init() {
	makers[spec.Kops] = maker{
		fixesNames:   true,
		claim:        claimKops,
		claimLinked:  claimKopsLinked,
		discover:     discoverKops,
		namesKeyPair: namesKopsKeyPair,
		plainName:    hasPlainKopsName,
		needs:        []inventory.Kind{inventory.RecordSet},
	}
}

func claimKops(c *Claims, cluster spec.ClusterSpec) {
	id := cluster.OpenStack.ID
	c.Names, c.mainGroup = []string{id}, "nodes."+id
	c.ownMarked(KopsClusterKey+"="+id, inventory.Server, inventory.Port, inventory.Volume)
	c.ownMarked(kopsPortTag(id), inventory.Port)
	c.doubtVolumes(func(volume *inventory.Resource) bool { return isEtcdVolume(volume, id) })
	claimKopsServers(c, id)
	claimKopsNetworks(c, id)
	c.rootAll(inventory.Network)
	for _, role := range []string{"masters", "nodes"} {
		c.ownNamed(inventory.SecurityGroup, role+"."+id, "kops")
	}
	for _, group := range slices.Concat(c.namedSince(inventory.SecurityGroup, "bastion."+id), c.namedSince(inventory.SecurityGroup, "api."+id)) {
		c.Add(group, Claim{Why: whyKopsName}.unless(c.madeApart(group, slices.ContainsFunc(c.Subjects(group, inventory.Uses, inventory.Port), c.servedBy))))
	}
	claimSubnets(c)
	claimKopsSubnets(c, id)
	for _, balancer := range c.Named(inventory.LoadBalancer, "api."+id) {
		linked := countMembers(c, balancer, c.MembersOf(balancer)).ours > 0 || c.OnOwnNetwork(balancer) ||
			slices.ContainsFunc(c.Objects(balancer, inventory.Uses, inventory.Subnet), c.livesOn)
		c.Add(balancer, Claim{Why: whyKopsName}.unless(cmp.Or(c.older(balancer), c.madeApart(balancer, linked))))
	}
	claimServerGroups(c, id+"-", kopsGroups(c, id))
	claimIdleKopsGroups(c, id)
	for _, key := range c.Snapshot.index().startingWith(inventory.KeyPair, "kubernetes-"+dashed(id)+"-") {
		if namesKopsKeyPair(id, key.Name) {
			claimDashed(c, id, key, c.Subjects(key, inventory.Refers, inventory.Server), c.Owns)
		}
	}
}

// claimKopsServers needs a second sign beside k8s=ID, which is all that a bastion has of the cluster's name.
func claimKopsServers(c *Claims, id string) {
	for _, server := range inventory.Only(c.Marked("k8s="+id), inventory.Server) {
		claim := Claim{Why: "carries k8s=" + id}
		if other := server.Metadata[KopsClusterKey]; other != "" && other != id {
			claim = claim.unless("it carries " + KopsClusterKey + "=" + other + " too")
		} else if !c.Owns(server) && !madeByKops(server) && !slices.ContainsFunc(c.Objects(server, inventory.Uses, inventory.Port), c.Owns) {
			claim = claim.unless("it has no other marker of kops's")
		}
		c.Add(server, claim)
	}
}

// claimKopsSubnets claims the subnets that kops made in a borrowed network. It tags borrowed ones too.
func claimKopsSubnets(c *Claims, id string) {
	for _, subnet := range inventory.Only(c.Marked(id), inventory.Subnet) {
		// A subnet that is named as its network is another maker's.
		namedAlike := func(network *inventory.Resource) bool { return network.Name == subnet.Name }
		if !strings.HasSuffix(subnet.Name, "."+id) || c.PartOfOwned(subnet) || slices.ContainsFunc(c.Objects(subnet, inventory.PartOf, inventory.Network), namedAlike) {
			continue
		}
		anothers := func(other string) bool { return len(other) > len(id) && strings.HasSuffix(subnet.Name, "."+other) }
		if namesKopsSubnet(id, subnet) && c.muchOlder(subnet) == "" ||
			!slices.ContainsFunc(subnet.Tags, anothers) && !fitsAnotherKops(c, id, anothers) && c.older(subnet) == "" {
			c.own("has the name and the tag that kops gives it", subnet)
		}
	}
}

var usualKopsGroup = regexp.MustCompile(`^(-.+?)-(control-plane|master|nodes|bastions)(-|$)`)

// claimIdleKopsGroups claims the server groups of instance groups that have no server. Only the name ties one
// to the cluster, so that must be a domain name, which nobody puts before something else by chance.
func claimIdleKopsGroups(c *Claims, id string) {
	groups := c.Snapshot.index().startingWith(inventory.ServerGroup, id+"-")
	// A cluster with a longer name and no server yet still shows in the names of its usual groups.
	var longer []string
	for _, group := range groups {
		if match := usualKopsGroup.FindStringSubmatch(group.Name[len(id):]); match != nil {
			longer = append(longer, id+match[1])
		}
	}
	for _, group := range groups {
		fits := func(other string) bool { return strings.HasPrefix(group.Name, other+"-") }
		anothers := fitsAnotherKops(c, id, fits) || slices.ContainsFunc(longer, fits)
		if strings.Contains(id, ".") && !strings.Contains(group.Name[len(id):], ".") && !anothers && c.Alive() && !group.OnServer() {
			c.Add(group, Claim{Why: "is empty, and named as kops names the cluster's groups", Doubt: Circumstantial})
		}
	}
}

var hostName = regexp.MustCompile(`^([a-z0-9-]+\.){2,}[a-z]{2,}$`)

// claimKopsAPIGroup claims the API's security group where it is named after a public name, and not api.ID. A user's
// own group on the control plane has a description, or a name that is no domain name, or was there long before.
func claimKopsAPIGroup(c *Claims, id string) {
	if len(c.Named(inventory.SecurityGroup, "api."+id))+len(c.Named(inventory.LoadBalancer, "api."+id)) > 0 {
		return // The cluster has no public name.
	}
	var fronts []*inventory.Resource
	for _, masters := range c.Named(inventory.SecurityGroup, "masters."+id) {
		fronts = append(fronts, lists.Where(c.Subjects(masters, inventory.Uses, inventory.Port), c.Owns)...)
	}
	for _, balancer := range c.Owned(inventory.LoadBalancer) {
		fronts = append(fronts, c.Subjects(balancer, inventory.PartOf, inventory.Port)...)
	}
	for _, port := range fronts {
		for _, group := range c.Objects(port, inventory.Uses, inventory.SecurityGroup) {
			wearers := c.Subjects(group, inventory.Uses, inventory.Port)
			if group.Description == "" && hostName.MatchString(group.Name) && madeAround(group.Created, c.founded()) &&
				lists.Every(wearers, func(wearer *inventory.Resource) bool { return slices.Contains(fronts, wearer) }) {
				c.Add(group, Claim{Why: "is named like a public name, and was made with the cluster for its API alone", Anchors: wearers, Mark: c.Prior.mark})
			}
		}
	}
}

// claimKopsNetworks needs a second sign beside the name, since anybody may call a network prod.
// Its namesakes are then claimed too, so that the removal is held for a double.
func claimKopsNetworks(c *Claims, id string) {
	if slices.ContainsFunc(c.Named(inventory.Network, id), func(network *inventory.Resource) bool {
		return network.HasTag(id) || c.livesOn(network) ||
			slices.ContainsFunc(c.Subjects(network, inventory.PartOf, inventory.Subnet), func(subnet *inventory.Resource) bool { return namesKopsSubnet(id, subnet) })
	}) {
		c.ownNamed(inventory.Network, id, "kops")
	}
}

// claimDashed claims a key pair or router by a name that a.b and a-b share. One
// that serves only others is not claimed, nor an idle one that could be either's.
func claimDashed(c *Claims, id string, r *inventory.Resource, served []*inventory.Resource, ours func(*inventory.Resource) bool) {
	switch {
	case slices.ContainsFunc(served, ours) || c.Prior.underway[r.Ref]:
		c.own(whyKopsName, r)
	case c.Prior.Planned(r), len(served) == 0 && aloneWhenDashed(c, id):
		c.Add(r, Claim{Why: whyKopsName, Doubt: Circumstantial}.unless(c.madeApart(r, false)))
	}
}

func claimKopsLinked(c *Claims, cluster spec.ClusterSpec) {
	id := cluster.OpenStack.ID
	for _, router := range c.namedSince(inventory.Router, dashed(id)) {
		subnets := c.across(router, inventory.Subnet)
		claimDashed(c, id, router, subnets, func(subnet *inventory.Resource) bool {
			namesakes := slices.ContainsFunc(c.Snapshot.index().kopsByDashed[dashed(id)], func(other string) bool { return other != id && namesKopsSubnet(other, subnet) })
			return c.proves(subnet) || !namesakes && (c.livesOn(subnet) || subnet.HasTag(id))
		})
		if slices.ContainsFunc(subnets, c.Owns) {
			c.Add(router, Claim{Why: whyKopsName, Doubt: Circumstantial})
		}
	}
	c.borrow(id, inventory.Network, inventory.Subnet, inventory.Router)
	claimKopsAPIGroup(c, id)
	claimKopsAddresses(c, id)
	claimKopsRecords(c, id)
}

func claimKopsAddresses(c *Claims, id string) {
	holders := []string{"api." + id}
	for _, r := range c.Owned(inventory.Server, inventory.LoadBalancer) {
		if name := r.Metadata["KopsName"]; name != "" {
			holders = append(holders, name)
		}
		holders = append(holders, r.Name)
	}
	for _, holder := range holders {
		// A name that lacks the cluster's could be anybody's, unless the address is on it.
		exact := holder == "api."+id || strings.HasSuffix(holder, "-"+dashed(id)) && aloneWhenDashed(c, id)
		for _, address := range inventory.Only(c.Snapshot.index().byDescription["fip-"+holder], inventory.FloatingIP) {
			ports := c.Objects(address, inventory.PointsAt, inventory.Port)
			if slices.ContainsFunc(ports, c.Owns) || exact && len(ports) == 0 {
				c.own("has the description that kops gives it", address)
			}
		}
	}
	// An address outlives its node's instance group.
	for _, address := range c.Snapshot.index().nodeAddresses {
		if describesKopsNode(id, address) && !fitsAnotherKops(c, id, func(other string) bool { return describesKopsNode(other, address) }) {
			c.Add(address, Claim{Why: "is described as kops describes the address of one of the cluster's nodes", Doubt: Circumstantial}.unless(c.older(address)))
		}
	}
	for _, address := range c.Recorded(inventory.FloatingIP) {
		if strings.HasPrefix(address.Description, "fip-") && c.Detached(address) {
			c.own(whyRecorded, address)
		}
	}
}

func claimKopsRecords(c *Claims, id string) {
	domain, byDomain := strings.ToLower(id)+".", c.Snapshot.index().byDomain
	for _, set := range slices.Concat(byDomain[domain], byDomain["internal."+domain]) {
		if host := strings.TrimSuffix(strings.ToLower(set.Name), "."+domain); len(set.Addresses) > 0 && kopsRecord.MatchString(host) {
			c.Add(set, recordClaim(c, set, whyKopsName, kopsPlaceholder))
		}
	}
}
