package spec

import (
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/google/uuid"
	"go.yaml.in/yaml/v3"
)

var (
	namePattern       = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$`)
	objectNamePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$`)
	// keyPattern is a name with an optional prefix, as in Kubernetes.
	keyPattern = regexp.MustCompile(`^([A-Za-z0-9][A-Za-z0-9.-]*/)?[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$`)
	// notInBranch is what git check-ref-format forbids.
	notInBranch = regexp.MustCompile(`[ ~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock($|/)|^[/-]|[/.]$|^(@|HEAD)$|^refs/`)
)

// ValidName reports whether a fleet, a cluster or a node may be called that.
// Such a name is safe in a path and in a URL.
func ValidName(name string) bool {
	return len(name) <= MaxNameLength && namePattern.MatchString(name) && !strings.Contains(name, "..")
}

func (d *document) checkName(at, name string) {
	if name != "" && !ValidName(name) {
		d.fault(at, `%s is not a name: use up to %d letters, digits, "-", "_" and single dots, with a letter or digit at each end`, quote(name), MaxNameLength)
	}
}

func (d *document) checkObjectName(at, name string) {
	if name != "" && (len(name) > 253 || !objectNamePattern.MatchString(name) || strings.Contains(name, "..")) {
		d.fault(at, `%s is not a Kubernetes name: use lower-case letters, digits, "-" and "."`, quote(name))
	}
}

// checkURL does not repeat the value, which may hold a password.
func (d *document) checkURL(at, text string) {
	switch u, err := url.Parse(text); {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(text, ` "<>`):
		d.fault(at, "expected an http or https URL, such as https://host.example")
	case u.User != nil:
		d.fault(at, "credentials do not belong in the repository: take them out of the URL")
	case strings.ContainsAny(text, "?#"):
		d.fault(at, "the URL may have no query and no fragment")
	}
}

func decodeFleet(root *yaml.Node) (Fleet, *document) {
	f := DefaultFleet("")
	d := newDocument(root)
	d.decode(&f)
	d.checkName("metadata.name", f.Metadata.Name)
	if f.Metadata.Labels["suspend"]+f.Metadata.Annotations["suspend"] != "" {
		d.fault("metadata", "suspend has no effect here: move it under spec")
	}
	if f.Metadata.markedToKeep() {
		d.fault("metadata", "a keep mark or onRemove has no effect here: put it on each cluster, or set spec.suspend")
	}
	s := &f.Spec
	s.Paths, s.Exclude = d.checkFolders("spec.paths", s.Paths), d.checkGlobs("spec.exclude", s.Exclude)
	d.checkSources(s)
	d.checkExpireRules(s.Drift.Expire)
	if _, err := ParseSchedule(s.Schedule); err != nil {
		d.fault("spec.schedule", "%v", err)
	}
	d.checkWindows(s)
	if s.Timeout.Duration == 0 {
		d.fault("spec.timeout", "a pass needs more than no time: write one such as 30m")
	}
	if notInBranch.MatchString(s.Reports.Branch) {
		d.fault("spec.reports.branch", "%s is not a branch name: write one such as unmoor/reports", quote(s.Reports.Branch))
	}
	if s.Reports.URL != "" {
		d.checkURL("spec.reports.url", s.Reports.URL)
	}
	return f, d
}

// checkFolders cleans a list of folders. It drops the faulty entries, so that
// the clusters in the others can still be checked.
func (d *document) checkFolders(list string, folders []string) (sound []string) {
	if len(folders) == 0 {
		d.fault(list, "name at least one folder, or leave the field out")
	}
	for i, p := range folders {
		switch at := index(list, i); {
		case d.faulted[at]:
		case strings.ContainsAny(p, `*?[{\`):
			d.fault(at, "%s is not a folder: this takes no patterns or backslashes, and is searched to any depth", quote(p))
		case !fs.ValidPath(path.Clean(p)):
			d.fault(at, "%s is outside the fleet: write it relative to the folder of %s", quote(p), FleetFile)
		default:
			sound = append(sound, path.Clean(p))
		}
	}
	return sound
}

// checkGlobs drops the faulty entries, as checkFolders does.
func (d *document) checkGlobs(list string, globs []string) (sound []string) {
	for i, glob := range globs {
		switch at := index(list, i); {
		case d.faulted[at]:
		case !doublestar.ValidatePattern(glob) || strings.HasPrefix(glob, "!"):
			d.fault(at, "%s is not a glob: write one such as clusters/charts/** or *.values.yaml", quote(glob))
		case strings.Count(glob, "{") > 4 || strings.Count(glob, "**") > 4:
			d.fault(at, "a glob may have four {} and four ** at most: split it")
		default:
			sound = append(sound, glob)
		}
	}
	return sound
}

func decodeCluster(root *yaml.Node) (Cluster, *document) {
	var c Cluster
	d := newDocument(root)
	d.decode(&c)
	d.checkCluster(&c)
	return c, d
}

// checkCluster also fills in the defaults.
func (d *document) checkCluster(c *Cluster) {
	d.checkName("metadata.name", c.Metadata.Name)
	s := c.Spec
	if !d.has("spec.openstack") && !d.has("spec.hub") {
		d.fault("spec", "say where the cluster is, with openstack, hub or both")
	}
	if s.OpenStack != nil {
		d.checkOpenStack(s.OpenStack)
		if s.OnRemove == OnRemovePurge && s.OpenStack.Volumes == Keep {
			d.warn("spec.openstack.volumes", "this says keep, so onRemove: purge counts as delete")
			c.Spec.OnRemove = OnRemoveDelete
		}
	}
	if s.Hub != nil {
		d.checkHub(s.Hub)
	}
	if s.Etcd != nil {
		if len(s.Etcd.Endpoints) == 0 {
			d.fault("spec.etcd.endpoints", "name at least one endpoint")
		}
		for i, endpoint := range s.Etcd.Endpoints {
			d.checkURL(index("spec.etcd.endpoints", i), endpoint)
		}
	}
	if c.Metadata.markedToKeep() {
		c.Spec = held(c.Spec)
	}
	*c = c.WithDefaults()
	d.checkNodes(c.Spec)
}

// has reports whether the user tried to give that value, well or badly.
func (d *document) has(at string) bool {
	n := d.nodes[at]
	return d.faulted[at] || n != nil && !isNull(n) && (n.Kind != yaml.ScalarNode || n.Value != "")
}

func (d *document) checkOpenStack(o *OpenStack) {
	const tags = "spec.openstack.tags"
	switch {
	case o.Provisioner == Tags && len(o.Tags) == 0:
		d.fault(tags, "provisioner tags needs at least one tag")
	case o.Provisioner != Tags && o.Provisioner != "" && len(o.Tags) > 0:
		d.fault(tags, "only provisioner tags reads this; %s has markers of its own", o.Provisioner)
	}
	for i, tag := range o.Tags {
		if strings.Contains(tag, ",") || strings.HasPrefix(tag, "=") {
			d.fault(index(tags, i), "%s is not one tag: write a word or key=value, without commas", quote(tag))
		}
	}
	if o.Provisioner == IDs && len(o.IDs) == 0 {
		d.fault("spec.openstack.ids", "provisioner ids needs at least one ID; unmoor import --state fills them in")
	}
	for i, entry := range o.IDs {
		if id, err := uuid.Parse(entry); err == nil {
			o.IDs[i] = id.String()
		}
	}
	for i, entry := range o.Keep {
		var recognised bool
		if o.Keep[i], recognised = canonicalKeep(entry); !recognised && entry != "" {
			d.warn(index("spec.openstack.keep", i), "%s is neither a UUID nor an address; it protects whatever has that name, or an ID that begins so", quote(entry))
		}
	}
}

func (d *document) checkHub(h *Hub) {
	if !d.has("spec.hub.managedCluster") && !d.has("spec.hub.capi") {
		d.fault("spec.hub", "name the cluster's objects, with managedCluster, capi or both")
	}
	d.checkObjectName("spec.hub.managedCluster", h.ManagedCluster)
	if h.CAPI != nil {
		d.checkObjectName("spec.hub.capi.namespace", h.CAPI.Namespace)
		d.checkObjectName("spec.hub.capi.name", h.CAPI.Name)
	}
}

func (d *document) checkNodes(s ClusterSpec) {
	if len(s.Nodes) > 0 && !d.has("spec.openstack") {
		d.fault("spec.nodes", "nodes are servers, so the cluster needs openstack")
	}
	first, count := map[string]string{}, map[Role]int{}
	for i, n := range s.Nodes {
		at := index("spec.nodes", i) + ".name"
		d.checkName(at, n.Name)
		if earlier, twice := first[n.Name]; twice && n.Name != "" {
			d.fault(at, "the node %s is already listed on line %d", quote(n.Name), d.at(earlier).Line)
			continue
		}
		first[n.Name] = at
		count[n.Role]++
	}
	// Without the field no node is managed, and a misspelt role would be miscounted.
	misread := slices.ContainsFunc(d.errors, func(e Error) bool { return strings.HasPrefix(e.Message, d.show("spec.nodes")) })
	if s.Nodes == nil || misread {
		return
	}
	for role, least := range s.Minimum {
		if count[role] < least {
			d.fault("spec.minimum."+string(role), "nodes lists %d of role %s, below the minimum of %d: keep more of them, or lower the minimum", count[role], role, least)
		}
	}
}
