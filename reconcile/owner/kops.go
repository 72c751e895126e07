package owner

import (
	"encoding/base32"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const (
	kopsClusterKey = "KubernetesCluster"
	kopsTagLimit   = 60
	whyKopsName    = "has the name that kops gives it"
)

var (
	kopsFingerprint = regexp.MustCompile(`^[0-9a-f]{2}(_[0-9a-f]{2}){15}$`)
	kopsRecord      = regexp.MustCompile(`^(api|bastion|(api|kops-controller|etcd-[a-z0-9-]+)\.internal)$`)
	kopsPortName    = regexp.MustCompile(`^port-(.+)-\d+$`)
	kopsServerName  = regexp.MustCompile(`^(.+)-[a-z0-9]{6}$`)
)

func init() {
	makers[spec.Kops] = maker{
		claim:        claimKops,
		claimLinked:  claimKopsLinked,
		discover:     discoverKops,
		namesKeyPair: namesKopsKeyPair,
		needs:        []inventory.Kind{inventory.RecordSet},
	}
}

func claimKops(c *Claims, cluster spec.ClusterSpec) {
	id := cluster.OpenStack.ID
	c.Names = []string{id}
	c.ownMarked("k8s="+id, inventory.Server)
	c.ownMarked(kopsClusterKey+"="+id, inventory.Server, inventory.Port, inventory.Volume)
	c.ownMarked(kopsPortTag(id), inventory.Port)
	claimKopsNetworks(c, id)
	c.rootAll(inventory.Network)
	c.ownNamed(inventory.LoadBalancer, "api."+id, "kops")
	for _, role := range []string{"masters", "nodes", "bastion", "api"} {
		c.ownNamed(inventory.SecurityGroup, role+"."+id, "kops")
	}
	claimSubnets(c)
	for _, subnet := range inventory.Only(c.Marked(id), inventory.Subnet) {
		// In a borrowed network, a subnet that is named as the network is another maker's.
		namedAlike := func(network *inventory.Resource) bool { return network.Name == subnet.Name }
		if namesKopsSubnet(id, subnet) && !c.PartOfOwned(subnet) && !slices.ContainsFunc(c.Objects(subnet, inventory.PartOf, inventory.Network), namedAlike) {
			c.own("has the name and the tag that kops gives it", subnet)
		}
	}
	claimServerGroups(c, id+"-", kopsGroups(c, id))
	for _, key := range c.Snapshot.index().startingWith(inventory.KeyPair, "kubernetes-"+dashed(id)+"-") {
		if namesKopsKeyPair(id, key.Name) {
			claimDashed(c, id, key, c.Subjects(key, inventory.Refers, inventory.Server), c.Owns)
		}
	}
}

// namesKopsSubnet reports whether a subnet is called ZONE.ID. With a dot in ZONE, it could be eu.prod's and not prod's.
func namesKopsSubnet(id string, subnet *inventory.Resource) bool {
	zone, ok := strings.CutSuffix(subnet.Name, "."+id)
	return ok && !strings.Contains(zone, ".")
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

// kopsPortTag is the cluster's tag, cut and hashed as kops does to fit Neutron.
func kopsPortTag(id string) string {
	const hashLength = 6
	tag := kopsClusterKey + "=" + id
	if len(tag) <= kopsTagLimit {
		return tag
	}
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(tag))
	digest := strings.ToLower(base32.HexEncoding.EncodeToString(hash.Sum(nil)))
	return tag[:kopsTagLimit-hashLength-1] + "-" + digest[:hashLength]
}

// kopsGroups returns the instance groups that the cluster's servers and ports name.
func kopsGroups(c *Claims, id string) []string {
	const groupKey = "KopsInstanceGroup"
	var groups []string
	for _, r := range c.Owned(inventory.Server, inventory.Port) {
		if group := r.Metadata[groupKey]; group != "" {
			groups = append(groups, group)
		} else if m := kopsServerName.FindStringSubmatch(r.Name); m != nil && r.Kind == inventory.Server {
			groups = append(groups, m[1])
		} else if m := kopsPortName.FindStringSubmatch(strings.TrimSuffix(r.Name, "-"+dashed(id))); m != nil {
			groups = append(groups, m[1])
		}
		for _, tag := range r.Tags {
			if group, ok := strings.CutPrefix(tag, groupKey+"="); ok {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

func dashed(id string) string { return strings.ReplaceAll(id, ".", "-") }

func namesKopsKeyPair(id, name string) bool {
	fingerprint, ok := strings.CutPrefix(name, "kubernetes-"+dashed(id)+"-")
	return ok && kopsFingerprint.MatchString(fingerprint)
}

// claimDashed claims a key pair or router by a name that a.b and a-b share. One
// that serves only others is not claimed, nor an idle one that could be either's.
func claimDashed(c *Claims, id string, r *inventory.Resource, served []*inventory.Resource, ours func(*inventory.Resource) bool) {
	alone := lists.Every(c.Snapshot.index().kopsByDashed[dashed(id)], func(other string) bool { return other == id })
	switch {
	case slices.ContainsFunc(served, ours) || c.Prior.underway[r.Ref]:
		c.own(whyKopsName, r)
	case c.Prior.Planned(r), len(served) == 0 && alone:
		c.Add(r, Claim{Why: whyKopsName, Doubt: Circumstantial})
	}
}

func claimKopsLinked(c *Claims, cluster spec.ClusterSpec) {
	id := cluster.OpenStack.ID
	for _, router := range c.Named(inventory.Router, dashed(id)) {
		var subnets []*inventory.Resource
		for _, iface := range c.Subjects(router, inventory.Uses, inventory.RouterInterface) {
			subnets = append(subnets, c.Objects(iface, inventory.Uses, inventory.Subnet)...)
		}
		claimDashed(c, id, router, subnets, func(subnet *inventory.Resource) bool {
			namesakes := slices.ContainsFunc(c.Snapshot.index().kopsByDashed[dashed(id)], func(other string) bool { return other != id && namesKopsSubnet(other, subnet) })
			return c.proves(subnet) || !namesakes && (c.livesOn(subnet) || subnet.HasTag(id))
		})
		if slices.ContainsFunc(subnets, c.Owns) {
			c.Add(router, Claim{Why: whyKopsName, Doubt: Circumstantial})
		}
	}
	c.borrow(id, inventory.Network, inventory.Subnet, inventory.Router)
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
		exact := holder == "api."+id || strings.HasSuffix(holder, "-"+dashed(id))
		for _, address := range inventory.Only(c.Snapshot.index().byDescription["fip-"+holder], inventory.FloatingIP) {
			ports := c.Objects(address, inventory.PointsAt, inventory.Port)
			if slices.ContainsFunc(ports, c.Owns) || exact && len(ports) == 0 {
				c.own("has the description that kops gives it", address)
			}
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
			c.own(whyKopsName, set)
		}
	}
}

func discoverKops(s *Snapshot) []string {
	ids := markerValues(s, kopsClusterKey, inventory.Server, inventory.Volume)
	for _, id := range markerValues(s, kopsClusterKey, inventory.Port) {
		if len(kopsClusterKey+"="+id) < kopsTagLimit {
			ids = append(ids, id)
		}
	}
	for _, server := range s.OfKind(inventory.Server) {
		// The key k8s is too plain to go by alone.
		if id := server.Metadata["k8s"]; id != "" && server.Metadata["KopsName"] != "" {
			ids = append(ids, id)
		}
	}
	return ids
}
