package reconcile

import . "unmoor.dev/unmoor/reconcile/record"

import (
	"regexp"
	"slices"
	"strings"

	"unmoor.dev/unmoor/inventory"
)

// stockName is what most clusters call themselves. It proves nothing.
const stockName = "kubernetes"

// service is the Service or Ingress that a controller's marker names.
type service struct {
	cluster, namespace, name string
	ingress                  bool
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

func serviceNamed(pattern *regexp.Regexp, name string) (service, bool) {
	if !strings.HasPrefix(name, "kube_") {
		return service{}, false
	}
	m := pattern.FindStringSubmatch(name)
	if m == nil {
		return service{}, false
	}
	return service{cluster: m[2], namespace: m[3], name: m[4], ingress: m[1] == "ingress"}, true
}

// serviceOf reads the marker of the cloud controller or the ingress controller.
// A renamed cluster's names are rewritten and its descriptions are not, so names come first.
func serviceOf(r *inventory.Resource) (service, bool) {
	switch r.Kind {
	case inventory.Secret:
		return serviceNamed(ingressSecretName, r.Name)
	case inventory.LoadBalancer, inventory.SecurityGroup, inventory.FloatingIP:
	default:
		return service{}, false
	}
	if svc, ok := serviceNamed(serviceName, r.Name); ok {
		return svc, true
	}
	for _, pattern := range []*regexp.Regexp{serviceDescription, groupDescription} {
		if m := pattern.FindStringSubmatch(r.Description); m != nil {
			return service{namespace: m[1], name: m[2], cluster: m[3]}, true
		}
	}
	if m := ingressDescription.FindStringSubmatch(r.Description); m != nil {
		return service{name: m[1], namespace: m[2], cluster: m[3], ingress: true}, true
	}
	unnamed := r.Kind == inventory.SecurityGroup && strings.HasPrefix(r.Name, "lb-sg-") ||
		r.Kind == inventory.LoadBalancer && (legacyServiceName.MatchString(r.Name) || strings.HasPrefix(r.Name, "kube_service_"))
	return service{}, unnamed
}

func serviceTags(r *inventory.Resource) []string {
	return where(r.Tags, func(tag string) bool { return strings.HasPrefix(tag, "kube_service_") })
}

// anonymous reports whether the marker could be any cluster's.
func (s service) anonymous() bool { return s.cluster == "" || s.cluster == stockName }

// ownNames is the cluster's names that no other cluster has.
func (e *estate) ownNames() []string {
	return where(e.names, func(name string) bool { return name != stockName && name != "" })
}

func (e *estate) namedFor(r *inventory.Resource) bool {
	svc, ok := serviceOf(r)
	return ok && slices.Contains(e.ownNames(), svc.cluster)
}

// madeAtRunTime returns what controllers made under the cluster's own names.
func (e *estate) madeAtRunTime(kind inventory.Kind) []*inventory.Resource {
	var found []*inventory.Resource
	for _, name := range e.ownNames() {
		found = append(found, only(e.index().byClusterName[name], kind)...)
	}
	return found
}

func (p *picture) detached(address *inventory.Resource) bool {
	return !slices.ContainsFunc(address.Links, func(link inventory.Link) bool { return link.Rel == inventory.PointsAt }) &&
		len(p.Subjects(address, inventory.Uses, inventory.PortForwarding)) == 0
}

// balancerBehind returns the load balancer whose address a port holds, or nil.
func (p *picture) balancerBehind(port *inventory.Resource) *inventory.Resource {
	for _, balancer := range slices.Concat(p.Objects(port, inventory.PartOf, inventory.LoadBalancer), p.Subjects(port, inventory.Uses, inventory.LoadBalancer)) {
		return balancer
	}
	return nil
}

func olderThan(address, balancer *inventory.Resource) bool {
	return balancer != nil && address.Created.Before(balancer.Created)
}

func (e *estate) claimAddresses() {
	for _, port := range e.owned(inventory.Port) {
		for _, address := range e.Subjects(port, inventory.PointsAt, inventory.FloatingIP) {
			e.claimAddressOn(address, port)
		}
		for _, forwarding := range e.Subjects(port, inventory.PointsAt, inventory.PortForwarding) {
			for _, address := range e.Objects(forwarding, inventory.Uses, inventory.FloatingIP) {
				e.claim(address, reserved, "forwards to the cluster, but has no marker of its maker")
			}
		}
	}
	for _, address := range where(e.madeAtRunTime(inventory.FloatingIP), e.detached) {
		// The ingress controller writes its description onto supplied addresses too.
		switch svc, _ := serviceOf(address); {
		case e.past.actions[address.Ref] == ActionDetach:
		case svc.ingress && !e.past.planned(address):
			e.claim(address, retained, "served an ingress of the cluster, but may have been reserved beforehand")
		default:
			e.claim(address, made, "was allocated for a Service of cluster "+svc.cluster)
		}
	}
	for _, address := range where(e.recorded(inventory.FloatingIP), e.detached) {
		if _, marked := serviceOf(address); marked {
			e.claim(address, made, whyRecorded)
		}
	}
}

func (e *estate) claimAddressOn(address, port *inventory.Resource) {
	balancer := e.balancerBehind(port)
	switch svc, marked := serviceOf(address); {
	case !marked || balancer == nil:
		e.claim(address, reserved, "is on the cluster's port, but has no marker of its maker")
	case olderThan(address, balancer):
		c := e.claim(address, reserved, "is older than the load balancer that it is on, so it was reserved beforehand")
		if !svc.anonymous() {
			// Once detached, it would look like the own address of the cluster that it names, which may be another.
			c.anchors, c.mark = []*inventory.Resource{port}, keepMark
		}
	default:
		e.claim(address, made, "was allocated for "+describe(balancer))
	}
}

// claimServiceParts claims the security groups and secrets of Services and ingresses.
func (e *estate) claimServiceParts() {
	kinds := []inventory.Kind{inventory.SecurityGroup, inventory.Secret}
	var candidates []*inventory.Resource
	for _, kind := range kinds {
		e.claimAll(e.madeAtRunTime(kind), "names the cluster as its maker")
		candidates = append(candidates, e.recorded(kind)...)
	}
	for _, r := range e.owned(inventory.Port, inventory.Listener, inventory.LoadBalancer) {
		for _, edge := range e.Out(r) {
			candidates = append(candidates, edge.Other)
		}
		if svc, ok := serviceOf(r); ok && svc.name != "" {
			candidates = append(candidates, e.index().byService[svc]...)
		}
	}
	for _, r := range only(candidates, kinds...) {
		svc, marked := serviceOf(r)
		if !marked || e.byRef[r.Ref] != nil {
			continue
		}
		users := slices.Concat(e.Subjects(r, inventory.Uses, inventory.Port), e.Subjects(r, inventory.Refers, inventory.Listener))
		balancers := only(e.index().byService[svc], inventory.LoadBalancer)
		switch {
		case len(users) > 0 && every(users, e.owns):
			e.claim(r, made, "was made for a Service or ingress, and serves only the cluster")
		case len(users) > 0:
		case svc.name != "" && len(balancers) > 0 && every(balancers, e.owns):
			// It may be what is left of another cluster's Service of that name.
			e.claim(r, made, "was made for the same Service or ingress as "+describe(balancers[0])).doubt = circumstantial
		case e.past.planned(r):
			e.claim(r, made, whyRecorded)
		}
	}
}
