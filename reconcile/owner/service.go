package owner

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/lists"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

const (
	// StockName is what most clusters call themselves. It proves nothing.
	StockName        = "kubernetes"
	serviceTagPrefix = "kube_service_"
)

// Service is the Service or Ingress that a controller's marker names.
type Service struct {
	Cluster, Namespace, Name string
	Ingress                  bool
}

var (
	// Namespaces and names hold no underscore, so whatever is left is the cluster's name.
	serviceName        = regexp.MustCompile(`^kube_(service|ingress)_(.+)_([^_]+)_([^_]+)$`)
	ingressSecretName  = regexp.MustCompile(`^kube_(ingress)_(.+)_([^_]+)_([^_]+)_[^_]+$`)
	serviceDescription = regexp.MustCompile(`^(?:Floating IP for )?Kubernetes external service (?:(\S+)/)?(\S+)(?: from cluster (\S+))?$`)
	groupDescription   = regexp.MustCompile(`^Security Group for (\S+)/(\S+) Service LoadBalancer in cluster (\S+)$`)
	ingressDescription = regexp.MustCompile(`^(?:Floating IP for |Security group created for )?Kubernetes [iI]ngress (\S+) in namespace (\S+) from cluster ([^\s,]+)`)
	legacyServiceName  = regexp.MustCompile(`^a[0-9a-f]{31}$`)
)

func serviceNamed(pattern *regexp.Regexp, name string) (Service, bool) {
	if !strings.HasPrefix(name, "kube_") {
		return Service{}, false
	}
	m := pattern.FindStringSubmatch(name)
	if m == nil {
		return Service{}, false
	}
	return Service{Cluster: m[2], Namespace: m[3], Name: m[4], Ingress: m[1] == "ingress"}, true
}

// ServiceOf reads the marker of the cloud controller or the ingress controller.
// A renamed cluster's names are rewritten and its descriptions are not, so names come first.
func ServiceOf(r *inventory.Resource) (Service, bool) {
	switch r.Kind {
	case inventory.Secret:
		return serviceNamed(ingressSecretName, r.Name)
	case inventory.LoadBalancer, inventory.SecurityGroup, inventory.FloatingIP:
	default:
		return Service{}, false
	}
	if svc, ok := serviceNamed(serviceName, r.Name); ok {
		return svc, true
	}
	for _, pattern := range []*regexp.Regexp{serviceDescription, groupDescription} {
		if m := pattern.FindStringSubmatch(r.Description); m != nil {
			return Service{Namespace: m[1], Name: m[2], Cluster: m[3]}, true
		}
	}
	if m := ingressDescription.FindStringSubmatch(r.Description); m != nil {
		return Service{Name: m[1], Namespace: m[2], Cluster: m[3], Ingress: true}, true
	}
	unnamed := r.Kind == inventory.SecurityGroup && strings.HasPrefix(r.Name, "lb-sg-") ||
		r.Kind == inventory.LoadBalancer && (legacyServiceName.MatchString(r.Name) || strings.HasPrefix(r.Name, serviceTagPrefix))
	return Service{}, unnamed
}

// ServiceTags returns the tags by which Services mark a load balancer or listener as in their use.
func ServiceTags(r *inventory.Resource) []string {
	return lists.Where(r.Tags, func(tag string) bool { return strings.HasPrefix(tag, serviceTagPrefix) })
}

// Anonymous reports whether the marker could be any cluster's.
func (s Service) Anonymous() bool { return s.Cluster == "" || s.Cluster == StockName }

func (s Service) String() string {
	what := "Service"
	if s.Ingress {
		what = "ingress"
	}
	if s.Name == "" {
		return "a " + what
	}
	if s.Cluster == "" {
		return fmt.Sprintf("%s %s/%s", what, s.Namespace, s.Name)
	}
	return fmt.Sprintf("%s %s/%s of cluster %s", what, s.Namespace, s.Name, s.Cluster)
}

// ownNames is the cluster's names that no other cluster has.
func (c *Claims) ownNames() []string {
	return lists.Where(c.Names, func(name string) bool {
		return name != StockName && name != "" && !slices.Contains(c.sharedNames, name)
	})
}

// othersGoBy reports whether another maker has a running cluster of that name in the project.
func (c *Claims) othersGoBy(name string, own spec.Provisioner) bool {
	servers := c.Snapshot.serversOf(name, own)
	for _, port := range c.Snapshot.index().byDescription[capoDescription+name] {
		servers = append(servers, c.Subjects(port, inventory.Uses, inventory.Server)...)
	}
	return !lists.Every(servers, c.Owns)
}

// MayHaveAnyName reports whether the cluster runs, and neither its maker nor a Service shows what its cloud controller calls it.
func (c *Claims) MayHaveAnyName() bool {
	return !c.fixedNames && len(c.Owned(inventory.Server)) > 0 && !slices.ContainsFunc(c.Owned(inventory.LoadBalancer), func(balancer *inventory.Resource) bool {
		_, marked := ServiceOf(balancer)
		return marked
	})
}

func namedFor(c *Claims, r *inventory.Resource) bool {
	svc, ok := ServiceOf(r)
	return ok && slices.Contains(c.ownNames(), svc.Cluster)
}

// madeAtRunTime returns what controllers made under the cluster's own names.
func madeAtRunTime(c *Claims, kind inventory.Kind) []*inventory.Resource {
	var found []*inventory.Resource
	for _, name := range c.ownNames() {
		found = append(found, inventory.Only(c.Snapshot.index().byClusterName[name], kind)...)
	}
	return found
}

// claimServiceParts claims the security groups and secrets of Services and ingresses.
func claimServiceParts(c *Claims, _ spec.ClusterSpec) {
	kinds := []inventory.Kind{inventory.SecurityGroup, inventory.Secret}
	usersOf := func(r *inventory.Resource) []*inventory.Resource {
		return slices.Concat(c.Subjects(r, inventory.Uses, inventory.Port), c.Subjects(r, inventory.Refers, inventory.Listener))
	}
	var candidates []*inventory.Resource
	for _, kind := range kinds {
		// An idle one may be what a namesake's teardown has not yet reached.
		for _, r := range madeAtRunTime(c, kind) {
			c.Add(r, Claim{Why: "names the cluster as its maker", Doubt: circumstantialUnless(len(usersOf(r)) > 0 || c.Prior.Planned(r))})
		}
		candidates = append(candidates, c.Recorded(kind)...)
	}
	for _, r := range c.Owned(inventory.Port, inventory.Listener, inventory.LoadBalancer) {
		for _, edge := range c.Out(r) {
			candidates = append(candidates, edge.Other)
		}
		if svc, ok := ServiceOf(r); ok && svc.Name != "" {
			candidates = append(candidates, c.Snapshot.MadeFor(svc)...)
		}
	}
	for _, r := range inventory.Only(candidates, kinds...) {
		svc, marked := ServiceOf(r)
		if !marked || c.On(r) != nil {
			continue
		}
		users := usersOf(r)
		balancers := inventory.Only(c.Snapshot.MadeFor(svc), inventory.LoadBalancer)
		switch {
		case len(users) > 0 && lists.Every(users, c.Owns):
			c.own("was made for a Service or ingress, and serves only the cluster", r)
		case len(users) > 0:
		case svc.Name != "" && len(balancers) > 0 && lists.Every(balancers, c.Owns):
			// It may be what is left of another cluster's Service of that name.
			c.Add(r, Claim{Why: "was made for the same Service or ingress as " + balancers[0].Describe(), Doubt: Circumstantial})
		case c.Prior.Planned(r):
			c.own(whyRecorded, r)
		}
	}
}
