package owner

import (
	"encoding/base32"
	"hash/fnv"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
)

const (
	// KopsClusterKey is the metadata in which kops names the cluster.
	KopsClusterKey = "KubernetesCluster"
	kopsGroupKey   = "KopsInstanceGroup"
	etcdMemberKey  = "k8s.io/etcd/"
	kopsTagLimit   = 60
	// kopsPlaceholder is in a record until the cluster has an address for it.
	kopsPlaceholder = "203.0.113.123"
)

var (
	kopsFingerprint = regexp.MustCompile(`^[0-9a-f]{2}(_[0-9a-f]{2}){15}$`)
	kopsRecord      = regexp.MustCompile(`^(api|bastion|(api|kops-controller|etcd-[a-z0-9-]+)\.internal)$`)
	kopsPortName    = regexp.MustCompile(`^port-(.+)-\d+$`)
	kopsServerName  = regexp.MustCompile(`^(.+)-[a-z0-9]{6}$`)
	kopsNodeAddress = regexp.MustCompile(`^fip-.+-\d+$`)
)

func dashed(id string) string { return strings.ReplaceAll(id, ".", "-") }

// aloneWhenDashed reports whether no other kops cluster of the project has that name once its dots are dashes.
func aloneWhenDashed(c *Claims, id string) bool {
	return lists.Every(c.Snapshot.index().kopsByDashed[dashed(id)], func(other string) bool { return other == id })
}

func namesKopsKeyPair(id, name string) bool {
	fingerprint, ok := strings.CutPrefix(name, "kubernetes-"+dashed(id)+"-")
	return ok && kopsFingerprint.MatchString(fingerprint)
}

// namesKopsSubnet reports whether a subnet is called ZONE.ID. With a dot in ZONE, it could be eu.prod's and not prod's.
func namesKopsSubnet(id string, subnet *inventory.Resource) bool {
	zone, ok := strings.CutSuffix(subnet.Name, "."+id)
	return ok && !strings.Contains(zone, ".")
}

func hasPlainKopsName(id string, r *inventory.Resource) bool {
	return r.Kind == inventory.Network || r.Kind == inventory.Router || r.Kind == inventory.Subnet && !namesKopsSubnet(id, r) || r.Kind != inventory.SecurityGroup && strings.TrimSuffix(r.Name, ".") == "api."+id
}

// describesKopsNode reports whether an address is described fip-GROUP-N-ID, with dashes for dots.
func describesKopsNode(id string, address *inventory.Resource) bool {
	node, ok := strings.CutSuffix(address.Description, "-"+dashed(id))
	return ok && kopsNodeAddress.MatchString(node)
}

// fitsAnotherKops reports whether a name fits another kops cluster of the project at least as closely as it fits this one.
func fitsAnotherKops(c *Claims, id string, fits func(other string) bool) bool {
	for _, namesakes := range c.Snapshot.index().kopsByDashed {
		if slices.ContainsFunc(namesakes, func(other string) bool { return other != id && len(other) >= len(id) && fits(other) }) {
			return true
		}
	}
	return false
}

// kopsPortTag is the cluster's tag, cut and hashed as kops does to fit Neutron.
func kopsPortTag(id string) string {
	const hashLength = 6
	tag := KopsClusterKey + "=" + id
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
	var groups []string
	suffix := "-" + dashed(id)
	for _, r := range c.Owned(inventory.Server, inventory.Port) {
		pattern, name := kopsServerName, r.Name
		if r.Kind == inventory.Port {
			pattern, name = kopsPortName, strings.TrimSuffix(name, suffix)
		}
		if group := r.Metadata[kopsGroupKey]; group != "" {
			groups = append(groups, group)
		} else if m := pattern.FindStringSubmatch(name); m != nil {
			groups = append(groups, m[1])
		}
		for _, tag := range r.Tags {
			if group, ok := strings.CutPrefix(tag, kopsGroupKey+"="); ok {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

// madeByKops reports whether a server has one of kops's own keys. The key k8s is too plain to go by alone.
func madeByKops(server *inventory.Resource) bool {
	return server.Metadata["KopsName"] != "" || server.Metadata[kopsGroupKey] != "" || server.Metadata["KopsRole"] != ""
}

// namedByKops reports whether a server still has the name that kops gave it, which begins with that of its instance group. A clone has another.
func namedByKops(server *inventory.Resource) bool {
	group, _, _ := strings.Cut(server.Metadata[kopsGroupKey], ".")
	return madeByKops(server) && strings.HasPrefix(strings.ToLower(server.Name), strings.ToLower(group))
}

func discoverKops(s *Snapshot) []string {
	ids := markerValues(s, KopsClusterKey, inventory.Server, inventory.Volume)
	for _, id := range markerValues(s, KopsClusterKey, inventory.Port) {
		if len(KopsClusterKey+"="+id) < kopsTagLimit {
			ids = append(ids, id)
		}
	}
	for _, server := range lists.Where(s.OfKind(inventory.Server), madeByKops) {
		if id := server.Metadata["k8s"]; id != "" {
			ids = append(ids, id)
		}
	}
	// A shortened tag cannot be read back, but it confirms a name that is spelt out elsewhere.
	for _, r := range slices.Concat(s.OfKind(inventory.SecurityGroup), s.OfKind(inventory.Subnet)) {
		_, afterRole, _ := strings.Cut(r.Name, ".")
		for _, id := range append([]string{afterRole}, r.Tags...) {
			if len(KopsClusterKey+"="+id) >= kopsTagLimit && len(s.Marked(kopsPortTag(id))) > 0 {
				ids = append(ids, id)
			}
		}
	}
	return ids
}

var etcdVolumeName = regexp.MustCompile(`^([a-z0-9-]+)\.etcd-([a-z0-9-]+)\.(.+)$`)

// isEtcdVolume reports whether a volume is named as kops names that of the member in its metadata. A copy has the metadata too.
func isEtcdVolume(volume *inventory.Resource, id string) bool {
	m := etcdVolumeName.FindStringSubmatch(volume.Name)
	if m == nil || m[3] != id {
		return false
	}
	member, _, known := strings.Cut(volume.Metadata[etcdMemberKey+m[2]], "/")
	return !known || member == m[1]
}
