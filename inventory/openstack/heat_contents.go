package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// heatTypes are the types that create something of a kind. Others only refer to
// what their physical ID names: a volume attachment's is the volume's.
var heatTypes = map[string]inventory.Kind{
	"OS::Nova::Server":                   inventory.Server,
	"OS::Nova::ServerGroup":              inventory.ServerGroup,
	"OS::Nova::KeyPair":                  inventory.KeyPair,
	"OS::Nova::FloatingIP":               inventory.FloatingIP,
	"OS::Cinder::Volume":                 inventory.Volume,
	"OS::Glance::Image":                  inventory.Image,
	"OS::Glance::WebImage":               inventory.Image,
	"OS::Neutron::Net":                   inventory.Network,
	"OS::Neutron::ProviderNet":           inventory.Network,
	"OS::Neutron::Subnet":                inventory.Subnet,
	"OS::Neutron::Port":                  inventory.Port,
	"OS::Neutron::Trunk":                 inventory.Trunk,
	"OS::Neutron::Router":                inventory.Router,
	"OS::Neutron::RouterInterface":       inventory.RouterInterface,
	"OS::Neutron::ExtraRoute":            inventory.Route,
	"OS::Neutron::FloatingIP":            inventory.FloatingIP,
	"OS::Neutron::FloatingIPPortForward": inventory.PortForwarding,
	"OS::Neutron::SecurityGroup":         inventory.SecurityGroup,
	"OS::Neutron::LBaaS::LoadBalancer":   inventory.LoadBalancer,
	"OS::Neutron::LBaaS::Listener":       inventory.Listener,
	"OS::Neutron::LBaaS::Pool":           inventory.Pool,
	"OS::Neutron::LBaaS::PoolMember":     inventory.Member,
	"OS::Octavia::LoadBalancer":          inventory.LoadBalancer,
	"OS::Octavia::Listener":              inventory.Listener,
	"OS::Octavia::Pool":                  inventory.Pool,
	"OS::Octavia::PoolMember":            inventory.Member,
	"OS::Designate::RecordSet":           inventory.RecordSet,
	"OS::Barbican::Secret":               inventory.Secret,
	"OS::Neutron::SubnetPool":            inventory.SubnetPool,
	"OS::Neutron::QoSPolicy":             inventory.QoSPolicy,
	"OS::Neutron::RBACPolicy":            inventory.RBACPolicy,
	"OS::Manila::Share":                  inventory.Share,
	"OS::Manila::ShareNetwork":           inventory.ShareNetwork,
	"OS::Swift::Container":               inventory.Container,
	"OS::Heat::Stack":                    inventory.Stack,
	"OS::Magnum::Cluster":                inventory.MagnumCluster,
	"AWS::EC2::Instance":                 inventory.Server,
	"AWS::EC2::Volume":                   inventory.Volume,
}

type stackResource struct {
	Name       string `json:"resource_name"`
	Type       string `json:"resource_type"`
	Status     string `json:"resource_status"`
	PhysicalID string `json:"physical_resource_id"`
	Links      []hyperlink
}

type stackDetail struct {
	Status     string `json:"stack_status"`
	Owner      string `json:"stack_owner"`
	Parameters map[string]json.RawMessage
}

// text returns a JSON string's value, and nothing for any other JSON.
func text(raw json.RawMessage) (value string) {
	_ = json.Unmarshal(raw, &value)
	return value
}

func (r *reading) stackDetail(a stackAddress) (*stackDetail, error) {
	return once(r, "stack "+a.id, func() (*stackDetail, error) {
		return get[stackDetail](r.ctx, r.Project, a.request().where("resolve_outputs", "False"), "stack")
	})
}

// stackTree is a stack with its nested stacks.
type stackTree struct {
	*reading
	top      stackAddress
	owner    string
	nestedIn map[string]stackResource // by the ID of the stack that the resource stands for
}

func expandStack(r *reading, s *inventory.Resource) ([]*inventory.Resource, error) {
	tree := stackTree{reading: r, top: stackAddress{name: s.Name, id: s.ID}, nestedIn: map[string]stackResource{}}
	contents := inBackground(func() ([]stackResource, error) {
		// Heat lowers the depth to its own limit on nesting.
		return list[stackResource](r.ctx, r.Project, tree.top.request().below("resources").where("nested_depth", "100"), "resources")
	})
	detail, err := r.stackDetail(tree.top)
	if err != nil || detail.Status == "DELETE_COMPLETE" {
		return nil, unlessNotFound(err)
	}
	tree.owner = detail.Owner
	if id := text(detail.Parameters["cluster_uuid"]); id != "" {
		s.Metadata = map[string]string{"cluster_uuid": id}
	}
	all, err := contents()
	if err != nil {
		if now, failed := r.pollOne(r.ctx, s); now == nil && failed == nil { // it has just gone
			return nil, nil
		}
		return nil, err
	}
	for _, member := range all {
		if nested := parseStackLink(href(member.Links, "nested")); nested.id != "" {
			tree.nestedIn[nested.id] = member
		}
	}
	ties, err := gather(r.ctx, all, func(_ context.Context, member stackResource) ([]stackTie, error) { return tree.tieTo(member) })
	// What one resource makes and another only refers to is deleted all the same.
	made := map[inventory.Ref]bool{}
	for _, tie := range ties {
		made[tie.Ref] = made[tie.Ref] || tie.Rel == inventory.Made
	}
	var others []*inventory.Resource
	for _, tie := range ties {
		if tie.Rel == inventory.Made || !made[tie.Ref] {
			s.Links = append(s.Links, tie.Link)
		}
		if tie.other != nil {
			others = append(others, tie.other)
		}
	}
	return others, err
}

// stackTie links a stack to one of its resources. Other describes one that no listing has.
type stackTie struct {
	inventory.Link
	other *inventory.Resource
}

func (t stackTree) tieTo(member stackResource) ([]stackTie, error) {
	if member.PhysicalID == "" || href(member.Links, "nested") != "" {
		return nil, nil
	}
	heatType, err := t.resolve(member.Type)
	if err != nil {
		return nil, err
	}
	name := heatTypes[heatType]
	tie := stackTie{Link: inventory.Link{Rel: inventory.Made, Ref: ref(name, t.resourceID(name, member.PhysicalID))}}
	if name == "" || t.graph.Unknown(name) != nil || t.graph.Absent(name) {
		tie.Ref = ref(inventory.StackResource, cmp.Or(parseStackLink(href(member.Links, "stack")).id, t.top.id)+"/"+member.Name)
		tie.other = &inventory.Resource{Ref: tie.Ref, Name: member.Name + " (" + heatType + ")", Status: heatType}
	}
	if tie.ID == "" {
		return nil, nil
	}
	retained, err := t.retains(member)
	switch {
	case err != nil:
		return nil, unlessNotFound(err) // its nested stack has just been deleted
	case retained:
		tie.Rel = inventory.Retains
	case member.Status == "DELETE_COMPLETE": // whatever has its name now is someone else's
		return nil, nil
	}
	return []stackTie{tie}, nil
}

// resolve follows the aliases of the stack's environment, which Magnum uses for most types.
func (t stackTree) resolve(heatType string) (string, error) {
	if strings.HasPrefix(heatType, "OS::") || strings.HasPrefix(heatType, "AWS::") {
		return heatType, nil
	}
	type environment struct {
		Registry map[string]json.RawMessage `json:"resource_registry"`
	}
	found, err := once(t.reading, "environment "+t.top.id, func() ([]environment, error) {
		return find[environment](t.ctx, t.Project, t.top.request().below("environment"), "")
	})
	if len(found) == 0 {
		return heatType, err
	}
	for range len(found[0].Registry) { // no chain without a cycle is longer
		heatType = cmp.Or(text(found[0].Registry[heatType]), heatType)
	}
	return heatType, nil
}

var heatRouteID = regexp.MustCompile(`^([^:]+):(.+/\d+):(.+)$`)

// resourceID turns Heat's physical ID into this package's. It is empty when there is none.
func (t stackTree) resourceID(name inventory.Kind, physical string) string {
	switch name {
	case inventory.Secret:
		return path.Base(physical)
	case inventory.Container:
		return t.id + "/" + physical
	case inventory.KeyPair:
		if t.owner != "" && t.owner != t.userName { // this user's key pair of that name is another one
			return ""
		}
		return keyPairID(t.userID, physical)
	case inventory.Route:
		if parts := heatRouteID.FindStringSubmatch(physical); parts != nil {
			return route{parts[2], parts[3]}.id(parts[1])
		}
		return ""
	case inventory.RouterInterface:
		return t.interfaceID(physical)
	default:
		return physical
	}
}

// interfaceID reads ROUTER:port_id=PORT, ROUTER:subnet_id=SUBNET or ROUTER:SUBNET.
func (t stackTree) interfaceID(physical string) string {
	routerID, end, _ := strings.Cut(physical, ":")
	if portID, found := strings.CutPrefix(end, "port_id="); found {
		return portID
	}
	if subnet := t.graph.Get(ref(inventory.Subnet, strings.TrimPrefix(end, "subnet_id="))); subnet != nil {
		for _, candidate := range t.graph.Subjects(subnet, inventory.Uses, inventory.RouterInterface) {
			if candidate.Parent == routerID {
				return candidate.ID
			}
		}
	}
	return ""
}

// definition is a resource in a template, in Heat's or CloudFormation's spelling.
type definition struct {
	Policy     json.RawMessage `json:"deletion_policy"`
	CFNPolicy  json.RawMessage `json:"DeletionPolicy"`
	ExternalID json.RawMessage `json:"external_id"`
}

// retains reports whether deleting the top stack leaves member alone. Only the templates say so.
func (t stackTree) retains(member stackResource) (bool, error) {
	home := parseStackLink(href(member.Links, "stack"))
	if home.id == "" {
		home = t.top
	}
	type template struct{ Resources map[string]definition }
	found, err := once(t.reading, "template "+home.id, func() (*template, error) {
		return get[template](t.ctx, t.Project, home.request().below("template"), "")
	})
	if err != nil {
		return false, err
	}
	defined := found.Resources[member.Name]
	if isSet(defined.ExternalID) {
		return true, nil
	}
	for _, policy := range []json.RawMessage{defined.Policy, defined.CFNPolicy} {
		if isSet(policy) {
			if retained, err := t.policyRetains(home, policy); retained || err != nil {
				return retained, err
			}
		}
	}
	if holder, nested := t.nestedIn[home.id]; nested && home.id != t.top.id {
		return t.retains(holder)
	}
	return false, nil
}

func isSet(raw json.RawMessage) bool { return len(raw) > 0 && string(raw) != "null" }

// policyRetains reads a literal or a parameter. Any other function counts as
// Retain, which leaves the decision to Heat.
func (t stackTree) policyRetains(home stackAddress, policy json.RawMessage) (bool, error) {
	var function struct {
		Parameter string `json:"get_param"`
	}
	if json.Unmarshal(policy, &function) == nil && function.Parameter != "" {
		detail, err := t.stackDetail(home)
		if err != nil {
			return false, err
		}
		policy = detail.Parameters[function.Parameter]
	}
	return !slices.Contains([]string{"delete", "snapshot"}, strings.ToLower(text(policy))), nil
}
