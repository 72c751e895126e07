package hubstage

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"maps"
	"slices"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// OCM's finalizers.
const (
	APICleanupFinalizer      = "cluster." + ocm + "/api-resource-cleanup"
	ResourceCleanupFinalizer = "cluster." + ocm + "/resource-cleanup"
	WorkFinalizer            = "cluster." + ocm + "/manifest-work-cleanup"
	HookFinalizer            = "addon." + ocm + "/addon-pre-delete"
	HostedHookFinalizer      = "addon." + ocm + "/hosting-addon-pre-delete"
	HostedWorksFinalizer     = "addon." + ocm + "/hosting-manifests-cleanup"
)

const (
	clusterNameLabel    = ocm + "/cluster-name"
	addOnNameLabel      = ocm + "/addon-name"
	addOnTemplateLabel  = ocm + "/addon-template-name"
	addOnNamespaceLabel = ocm + "/addon-namespace"
	hostedClusterLabel  = "import." + ocm + "/hosted-cluster"
	priorityAnnotation  = ocm + "/cleanup-priority"
)

// Cleanup is what a hub does about a ManagedCluster that is deleted.
type Cleanup int

// The generations of OCM.
const (
	// CleanupOn has the hub delete the add-ons, and then the works by priority.
	CleanupOn Cleanup = iota
	// CleanupOff keeps the cluster terminating until somebody has deleted its works.
	CleanupOff
	// CleanupLegacy, up to OCM 0.15, lets the cluster vanish at once.
	CleanupLegacy
)

// Cluster is a ManagedCluster with what is in its namespace.
type Cluster struct {
	Name    string
	Labels  map[string]string
	Cleanup Cleanup
	// AgentDead makes it unavailable, and its played agent starts out dead.
	AgentDead bool
	// Unaccepted leaves it with only its ManagedCluster and a signing request, which a live agent makes again.
	Unaccepted bool
	// Lease is how often the agent renews its lease, in whole seconds; the default is a minute.
	// The hub calls it Unknown five periods after it dies, or after its ManagedCluster is deleted.
	Lease time.Duration
	// StatusLag is how long the agent takes to report a hook's success. A real one takes up to a minute.
	StatusLag time.Duration
	// Tick is the least time between two steps of the hub's cleanup. A real one takes five seconds.
	Tick time.Duration
	// Host is the cluster that runs its agent, in hosted mode.
	Host   string
	AddOns []AddOn
	Works  []Work
}

// AddOn is a ManagedClusterAddOn, with the work addon-NAME-deploy-0 that deploys it.
type AddOn struct {
	Name string
	// Hook gives it a pre-delete hook, which runs as the work addon-NAME-pre-delete.
	Hook bool
	// HookHangs makes that hook never succeed.
	HookHangs bool
	// Host is the cluster in whose namespace its works are. Their names then end in -hosting-CLUSTER.
	Host string
	// Registers gives it a signing request and a role binding.
	Registers bool
	// Token has it register with a token instead, for which the hub keeps a service account, a role and a binding.
	Token bool
	// Placed has a placement re-create it while the cluster is selected.
	Placed bool
	// Tolerant has that placement tolerate every taint.
	Tolerant bool
}

// Work is a ManifestWork.
type Work struct {
	Name     string
	Priority int
	// Hosted puts it in the namespace of the cluster's Host, as a work of a hosted agent.
	Hosted bool
}

func (c Cluster) key() Key { return Key{ManagedCluster, "", c.Name} }

func (c Cluster) lease() time.Duration { return cmp.Or(c.Lease, time.Minute) }

func (c Cluster) labels() map[string]string { return map[string]string{clusterNameLabel: c.Name} }

func (c Cluster) binding(purpose string) Key {
	return Key{RoleBinding, c.Name, "open-cluster-management:managedcluster:" + c.Name + ":" + purpose}
}

// AddCluster builds a ManagedCluster with its namespace, lease, signing request,
// role bindings, add-ons and works, and the namespaces of their hosts.
func (s *Stage) AddCluster(ctx context.Context, c Cluster) error {
	request, err := c.signingRequest(c.Name + "-agent")
	if err != nil {
		return err
	}
	b := &builder{stage: s}
	b.add(ctx, request)
	if c.Unaccepted {
		b.add(ctx, Object{Key: c.key(), Labels: c.Labels, Fields: Fields{"spec": Fields{"hubAcceptsClient": false}}})
		return b.err
	}
	if err := each(append(c.hosts(), c.Name), func(name string) error { return s.AddNamespace(ctx, name) }); err != nil {
		return err
	}
	if _, err := s.Patch(ctx, c.namespace().Key, Fields{"metadata": Fields{"labels": c.labels()}}); err != nil {
		return err
	}
	cluster := Object{Key: c.key(), Labels: c.Labels, Status: availability(!c.AgentDead, time.Hour), Fields: Fields{
		"spec": Fields{"hubAcceptsClient": true, "leaseDurationSeconds": int64(c.lease().Seconds())},
	}}
	cluster.Finalizers = map[Cleanup][]string{
		CleanupOn: {APICleanupFinalizer, ResourceCleanupFinalizer}, CleanupOff: {APICleanupFinalizer},
	}[c.Cleanup]
	if c.Host != "" {
		cluster.Annotations = map[string]string{"import." + ocm + "/hosting-cluster-name": c.Host, "import." + ocm + "/klusterlet-deploy-mode": "Hosted"}
	}
	b.add(ctx, cluster)
	b.add(ctx, Object{Key: Key{Lease, c.Name, "managed-cluster-lease"}, Labels: c.labels()})
	for _, binding := range c.bindings() {
		b.add(ctx, binding)
	}
	for _, addOn := range c.AddOns {
		created := b.add(ctx, c.addOn(addOn))
		b.add(ctx, applied(c.addOnWork(addOn, "deploy-0", created)))
		registration, err := c.registration(addOn, created)
		if err != nil {
			return err
		}
		for _, o := range registration {
			b.add(ctx, o)
		}
	}
	if b.err != nil {
		return b.err
	}
	return each(c.Works, func(w Work) error {
		o := applied(work(Key{ManifestWork, c.Name, w.Name}))
		if w.Priority != 0 {
			o.Annotations = map[string]string{priorityAnnotation: strconv.Itoa(w.Priority)}
		}
		if w.Hosted {
			o.Namespace, o.Labels = c.Host, map[string]string{hostedClusterLabel: c.Name}
		}
		_, err := s.Create(ctx, o)
		return err
	})
}

// SetAvailable changes what the hub believes of a cluster's agent.
func (s *Stage) SetAvailable(ctx context.Context, cluster string, available bool) error {
	_, err := s.Patch(ctx, Key{ManagedCluster, "", cluster}, Fields{"status": availability(available, 0)}, "status")
	return err
}

func availability(available bool, since time.Duration) Fields {
	status, reason := "True", "ManagedClusterAvailable"
	if !available {
		status, reason = "Unknown", "ManagedClusterLeaseUpdateStopped"
	}
	return Fields{"conditions": []Fields{{
		"type": "ManagedClusterConditionAvailable", "status": status, "reason": reason, "message": "",
		"lastTransitionTime": time.Now().Add(-since).UTC().Format(time.RFC3339),
	}}}
}

func (c Cluster) hosts() []string {
	hosts := map[string]bool{c.Host: true}
	for _, addOn := range c.AddOns {
		hosts[addOn.Host] = true
	}
	delete(hosts, "")
	return slices.Sorted(maps.Keys(hosts))
}

func (a AddOn) hookFinalizer() string {
	if a.Host != "" {
		return HostedHookFinalizer
	}
	return HookFinalizer
}

func (c Cluster) addOn(a AddOn) Object {
	o := Object{Key: Key{ManagedClusterAddOn, c.Name, a.Name}, Fields: Fields{"spec": Fields{}}}
	if a.Hook || a.HookHangs {
		o.Finalizers = append(o.Finalizers, a.hookFinalizer())
	}
	if a.Host != "" {
		o.Finalizers = append(o.Finalizers, HostedWorksFinalizer)
		o.Annotations = map[string]string{"addon." + ocm + "/hosting-cluster-name": a.Host}
	}
	return o
}

func work(key Key) Object { return Object{Key: key, Fields: Fields{"spec": Fields{}}} }

// applied gives a work the finalizer that its agent adds.
func applied(work Object) Object {
	work.Finalizers = []string{WorkFinalizer}
	return work
}

func (c Cluster) namespace() Object {
	return Object{Key: Key{Namespace, "", c.Name}, Labels: c.labels()}
}

func roleRef(kind, name string) Fields {
	return Fields{"roleRef": Fields{"apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": name}}
}

func (c Cluster) bindings() []Object {
	const role = "open-cluster-management:managedcluster:"
	return []Object{
		{Key: c.binding("registration"), Labels: c.labels(), Fields: roleRef("ClusterRole", role+"registration")},
		{Key: c.binding("work"), Labels: c.labels(), Finalizers: []string{WorkFinalizer}, Fields: roleRef("ClusterRole", role+"work")},
	}
}

// registration is what lets an add-on's agent use the hub.
func (c Cluster) registration(a AddOn, owner *unstructured.Unstructured) ([]Object, error) {
	binding := Object{
		Key:    Key{RoleBinding, c.Name, "open-cluster-management:" + a.Name + ":clusterrole:agent"},
		Labels: map[string]string{addOnNameLabel: a.Name, addOnTemplateLabel: ""}, Owner: owner, Fields: roleRef("ClusterRole", "view"),
	}
	switch {
	case a.Token:
		return append(c.tokenObjects(a), binding), nil
	case a.Registers:
		request, err := c.signingRequest("addon-" + c.Name + "-" + a.Name + "-agent")
		request.Labels[addOnNameLabel] = a.Name
		return []Object{request, binding}, err
	}
	return nil, nil
}

// tokenObjects have no owner: the hub deletes them by their names.
func (c Cluster) tokenObjects(a AddOn) []Object {
	labels := map[string]string{"addon." + ocm + "/name": a.Name, "addon." + ocm + "/token-infrastructure": "true"}
	return []Object{
		{Key: Key{ServiceAccount, c.Name, a.Name + "-agent"}, Labels: labels},
		{Key: Key{Role, c.Name, a.Name + "-token-role"}, Labels: labels},
		{Key: Key{RoleBinding, c.Name, a.Name + "-token-role"}, Labels: labels, Fields: roleRef("Role", a.Name+"-token-role")},
	}
}

// addOnWork is owned by its add-on, unless it is hosted: owner references do not cross namespaces.
func (c Cluster) addOnWork(a AddOn, purpose string, owner *unstructured.Unstructured) Object {
	o := work(Key{ManifestWork, c.Name, "addon-" + a.Name + "-" + purpose})
	o.Labels, o.Owner = map[string]string{addOnNameLabel: a.Name}, owner
	if a.Host != "" {
		o.Namespace, o.Name, o.Owner = a.Host, o.Name+"-hosting-"+c.Name, nil
		o.Labels[addOnNamespaceLabel] = c.Name
	}
	return o
}

// signingRequest is a well-formed request, which a real server insists on.
func (c Cluster) signingRequest(name string) (Object, error) {
	o := Object{Key: Key{SigningRequest, "", name}, Labels: c.labels()}
	_, key, err := ed25519.GenerateKey(nil)
	if err != nil {
		return o, err
	}
	template := &x509.CertificateRequest{Subject: pkix.Name{CommonName: "system:open-cluster-management:" + c.Name + ":agent"}}
	request, err := x509.CreateCertificateRequest(rand.Reader, template, key)
	o.Fields = Fields{"spec": Fields{
		"request":    pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE REQUEST", Bytes: request}),
		"signerName": "kubernetes.io/kube-apiserver-client", "usages": []string{"client auth"},
	}}
	return o, err
}
