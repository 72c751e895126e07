package spec

import (
	"encoding/json"
	"reflect"

	"github.com/invopop/jsonschema"
)

// descriptions are what an editor shows, by Go type and field.
var descriptions = map[string]string{
	"Fleet.":               "The settings for a repository of clusters, in unmoor.yaml.",
	"Fleet.APIVersion":     "The version of the file format.",
	"Fleet.Kind":           "The kind of document.",
	"Fleet.Metadata":       "Names the fleet.",
	"Fleet.Spec":           "The settings, all optional.",
	"Cluster.":             "One cluster. Removing the document tears the cluster down.",
	"Cluster.APIVersion":   "The version of the file format.",
	"Cluster.Kind":         "The kind of document.",
	"Cluster.Metadata":     "Names the cluster.",
	"Cluster.Spec":         "Where the cluster is: openstack, hub or both.",
	"Metadata.Labels":      "Short values that appear in reports, filters and the webhook.",
	"Metadata.Annotations": "Any text, for people and for other tools.",
	"Metadata.Name":        "The identity, whatever the file is called.",

	"FleetSpec.Paths":         "Folders that are searched, to any depth, for .yaml, .yml and .json files.",
	"FleetSpec.Exclude":       "Globs of files and folders to pass over.",
	"FleetSpec.Sources":       "Clusters that are found among the files that you have already.",
	"Source.Match":            "Each path that matches is a cluster. {x} captures within a segment, * and ** do not capture, and a trailing / matches a folder.",
	"Source.Manifests":        "Folders in which each name among the Cluster API Clusters, ManagedClusters and kops Clusters is a cluster.",
	"Source.Exclude":          "Globs of files and folders that this source passes over.",
	"Source.Cluster":          "The Cluster to make of each. {x} is a capture, and {.a.b} a field of the matched file.",
	"Source.Overrides":        "By cluster name, fields that are merged over its spec.",
	"FleetSpec.Schedule":      "When serve runs a pass, which does not limit when teardowns begin: cron, @hourly or @every 5m. UTC, unless it starts with CRON_TZ=.",
	"FleetSpec.Suspend":       "Report, but change nothing. Grace periods start over afterwards.",
	"FleetSpec.GracePeriod":   "How long a removal waits, from the first run that reported it.",
	"FleetSpec.MaxRemovals":   "More removals than this within 24 hours are held. A number, or a share of the fleet such as 10%.",
	"FleetSpec.AllowEmpty":    "Do not hold the removals that leave the fleet with no cluster.",
	"FleetSpec.Windows":       "If there are any, a teardown begins only inside one.",
	"Window.Schedule":         "When the window opens, as cron. UTC, unless it starts with CRON_TZ=.",
	"Window.Duration":         "How long it stays open.",
	"ClusterSpec.GracePeriod": "How long this cluster's removal waits, instead of the fleet's gracePeriod.",
	"FleetSpec.Timeout":       "How long one pass may take.",
	"FleetSpec.Approve":       "Tokens of holds and findings that a person has approved.",
	"FleetSpec.Drift":         "What to do with leftovers that no removal accounts for.",
	"FleetSpec.Reports":       "Where reports are kept and published.",
	"Drift.Delete":            "Kinds of finding to delete without a token.",
	"Drift.MinAge":            "How old a finding must be before it is deleted.",
	"Drift.Expire":            "Undeclared clusters that go without a token, as a removal does.",
	"ExpireRule.Cloud":        "An entry of clouds.yaml.",
	"ExpireRule.Name":         "A pattern with * and ?, for the provisioner's name for the cluster.",
	"ExpireRule.After":        "How old the cluster's root must be.",
	"Drift.Ignore":            "Tokens of findings to leave alone.",
	"Reports.Branch":          "The branch that holds the ledger and the site.",
	"Reports.URL":             "Where the site is published, for links.",

	"ClusterSpec.OnRemove":  "What removing this document means. delete: tear down. hold: wait for approval. release: forget it. purge: no grace period, no cap, and volumes go too.",
	"ClusterSpec.Expires":   "A date, or a length of time from its declaration. It is then a finding, and --propose opens a request that removes it.",
	"ClusterSpec.OpenStack": "Where the cluster is in a cloud.",
	"ClusterSpec.Hub":       "The cluster's objects on a hub.",
	"ClusterSpec.Nodes":     "Removing an entry retires that machine. Dropping the whole field removes none.",
	"ClusterSpec.Minimum":   "The fewest nodes of each role. The default is one, for a role that had any.",
	"ClusterSpec.Context":   "The kubeconfig context of the cluster's own API, for draining nodes.",
	"ClusterSpec.Etcd":      "The cluster's etcd, for removing a node's membership.",
	"OpenStack.Cloud":       "An entry of clouds.yaml.",
	"OpenStack.Region":      "The region. The default is that entry's.",
	"OpenStack.Provisioner": "The tool that made the cluster.",
	"OpenStack.ID":          "The provisioner's name or ID for the cluster. The default is metadata.name.",
	"OpenStack.IDs":         "Further resources that are the cluster's, by ID; a key pair by its name. With provisioner ids, they are all that is known of it.",
	"OpenStack.Tags":        "For provisioner tags: all must match. In Nova and Cinder, k=v is metadata key k with value v.",
	"OpenStack.Volumes":     "Whether data volumes and their snapshots go with the cluster.",
	"OpenStack.FloatingIPs": "Whether the floating IPs that the cluster allocated go with it.",
	"OpenStack.Keep":        "IDs and addresses never to delete.",
	"Hub.Context":           "The hub's kubeconfig context. The default is the current one.",
	"Hub.ManagedCluster":    "The name of the Open Cluster Management ManagedCluster.",
	"Hub.CAPI":              "The Cluster API Cluster.",
	"CAPI.Context":          "The kubeconfig context of the management cluster, where that is not the hub.",
	"CAPI.Namespace":        "The Cluster's namespace.",
	"CAPI.Name":             "The Cluster's name.",
	"Node.Name":             "The server's name.",
	"Node.Role":             "What the node does.",
	"Etcd.Endpoints":        "Client URLs.",
}

// Schema is a JSON Schema that a Fleet or a Cluster satisfies. It serves editors;
// the rules that span fields or files are validation's alone.
func Schema() []byte {
	reflector := jsonschema.Reflector{
		Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true, Mapper: schemaOfType,
		LookupComment: func(t reflect.Type, field string) string { return descriptions[t.Name()+"."+field] },
	}
	root := &jsonschema.Schema{Version: jsonschema.Version, Title: "unmoor"}
	document := func(kind string, zero any) *jsonschema.Schema {
		s := reflector.Reflect(zero)
		s.Version, s.Title = "", kind
		property(s, "apiVersion").Const, property(s, "kind").Const = APIVersion, kind
		name := property(s, "metadata", "name")
		name.Pattern, name.MaxLength = namePattern.String(), new(uint64(MaxNameLength))
		root.OneOf = append(root.OneOf, s)
		return s
	}
	settings := property(document(KindFleet, Fleet{}), "spec")
	setDefaults(settings, DefaultFleet("").Spec)
	source := property(settings, "sources").Items
	source.OneOf = requireAny("match", "manifests")
	template := loosened(reflector.Reflect(Cluster{}))
	template.Description = property(source, "cluster").Description
	source.Properties.Set("cluster", template)
	property(source, "overrides").AdditionalProperties = property(template, "spec")

	body := property(document(KindCluster, Cluster{}), "spec")
	defaults := Cluster{Spec: ClusterSpec{OpenStack: &OpenStack{}, Nodes: []Node{{}}}}.WithDefaults().Spec
	setDefaults(property(body, "nodes").Items, defaults.Nodes[0])
	defaults.Nodes = nil
	setDefaults(body, defaults)
	body.AnyOf = requireAny("openstack", "hub")
	property(body, "hub").AnyOf = requireAny("managedCluster", "capi")

	data, err := json.MarshalIndent(root, "", "  ")
	must(err)
	return append(data, '\n')
}

func schemaOfType(t reflect.Type) *jsonschema.Schema {
	count := &jsonschema.Schema{Type: "integer", Minimum: "0"}
	switch t {
	case reflect.TypeFor[Duration]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{
			{Type: "string", Pattern: `^(0|([0-9]*\.?[0-9]+(ns|us|µs|ms|s|m|h|d|w))+)$`}, {Type: "integer", Minimum: "0", Maximum: "0"},
		}}
	case reflect.TypeFor[Expires]():
		return &jsonschema.Schema{Type: "string", Pattern: `^([0-9]{4}-[0-9]{2}-[0-9]{2}(T.+)?|([0-9]*\.?[0-9]+(s|m|h|d|w))+)$`}
	case reflect.TypeFor[Cap]():
		return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{count, {Type: "string", Pattern: `^([0-9]+|(100|[0-9]{1,2})%)$`}}}
	case reflect.TypeFor[map[Role]int]():
		s := &jsonschema.Schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
		for _, role := range choices[t.Key()] {
			s.Properties.Set(role, count)
		}
		return s
	}
	if choices[t] == nil {
		return nil
	}
	s := &jsonschema.Schema{Type: "string"}
	for _, choice := range choices[t] {
		s.Enum = append(s.Enum, choice)
	}
	return s
}

// loosened changes a schema for a template, in which nothing is required and any value may be a placeholder.
func loosened(s *jsonschema.Schema) *jsonschema.Schema {
	s.Version, s.Required = "", nil
	switch {
	case s.Properties != nil:
		for field := s.Properties.Oldest(); field != nil; field = field.Next() {
			field.Value = loosened(field.Value)
		}
	case s.Items != nil:
		s.Items = loosened(s.Items)
	case s.Type != "object" && (s.Type != "string" || s.Enum != nil):
		return &jsonschema.Schema{Description: s.Description, AnyOf: []*jsonschema.Schema{s, {Type: "string", Pattern: `\{.+\}`}}}
	}
	return s
}

func property(s *jsonschema.Schema, names ...string) *jsonschema.Schema {
	for _, name := range names {
		s = s.Properties.Value(name)
	}
	return s
}

func requireAny(names ...string) (options []*jsonschema.Schema) {
	for _, name := range names {
		options = append(options, &jsonschema.Schema{Required: []string{name}})
	}
	return options
}

// setDefaults makes each field that is set in value the default of its property.
func setDefaults(s *jsonschema.Schema, value any) {
	data, err := json.Marshal(value)
	must(err)
	var fields map[string]any
	must(json.Unmarshal(data, &fields))
	for name, field := range fields {
		if _, nested := field.(map[string]any); nested {
			setDefaults(property(s, name), field)
		} else if field != "" {
			property(s, name).Default = field
		}
	}
}
