// Package hub reads Kubernetes API servers and carries out single operations on
// them: a Hub holds the objects of OCM and Cluster API, and Nodes is the API of
// a cluster that goes on living.
package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/klog/v2"

	"unmoor.dev/unmoor/internal/clock"
	"unmoor.dev/unmoor/internal/paths"
	"unmoor.dev/unmoor/inventory"
)

// client-go logs through a global, past the caller's logger. Whatever matters comes back as an error.
func init() { klog.SetSlogLogger(slog.New(slog.DiscardHandler)) }

// Options adjust a connection. The zero value is right for production.
type Options struct {
	Observe inventory.RequestObserver
	// Kubeconfig is a file to read instead of those that kubectl would.
	Kubeconfig string
	// Transport wraps or replaces the transport, below the retries.
	Transport func(http.RoundTripper) http.RoundTripper
	// RetryWait is the wait before the first retry, which doubles each time. The default is 250 ms.
	RetryWait time.Duration
	// RequestTimeout bounds each attempt. The default is 30 s.
	RequestTimeout time.Duration
	// Concurrency limits the requests in flight. The default is 16.
	Concurrency int
	// PageSize is how many objects to ask for at once. The default is 1,000.
	PageSize int
}

func (o Options) withDefaults() Options {
	o.RetryWait = cmp.Or(o.RetryWait, 250*time.Millisecond)
	o.RequestTimeout = cmp.Or(o.RequestTimeout, 30*time.Second)
	o.Concurrency = cmp.Or(o.Concurrency, 16)
	o.PageSize = cmp.Or(o.PageSize, 1000)
	return o
}

// server is a connection to one API server.
type server struct {
	options  Options
	name     string // for messages
	address  string // host:port
	uid      string // of kube-system
	clock    clock.Remote
	rest     rest.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	watches  watches
}

// Identity is "kubernetes/" and the UID of the namespace kube-system.
func (s *server) Identity() string { return "kubernetes/" + s.uid }

// Now is the time by the API server's own clock, or zero if it has not told it.
func (s *server) Now() time.Time { return s.clock.Now() }

func connect(ctx context.Context, service, kubeContext string, options Options) (*server, error) {
	config, name, err := loadConfig(kubeContext, options.Kubeconfig)
	if err != nil {
		return nil, err
	}
	s := &server{options: options.withDefaults(), name: name, address: hostPort(config.Host)}
	s.watches.views, s.watches.refused = map[query]*view{}, map[api]bool{}
	config.QPS = -1 // the transport limits concurrency instead
	config.UserAgent = "unmoor"
	config.ContentType = runtime.ContentTypeJSON
	config.WarningHandler = rest.NoWarnings{}
	config.Wrap(options.Transport)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return newTransport(next, service, s.options, &s.clock)
	})
	if err := s.makeClients(config); err != nil {
		return nil, fmt.Errorf("%s is %w properly: %w", name, inventory.ErrNotConfigured, err)
	}
	system, err := s.metadata.Resource(namespaces.GroupVersionResource).Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, s.explain("identify the cluster by its namespace kube-system", err)
	}
	if system.UID == "" {
		return nil, fmt.Errorf("%s: %s is no Kubernetes API server; check the server's URL in the kubeconfig", name, s.address)
	}
	s.uid = string(system.UID)
	return s, nil
}

func (s *server) makeClients(config *rest.Config) error {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return err
	}
	if s.rest, err = rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config), client); err != nil {
		return err
	}
	s.dynamic = dynamic.New(s.rest)
	s.metadata, err = metadata.NewForConfigAndClient(config, client)
	return err
}

// loadConfig avoids clientcmd's deferred loader, which falls back to other
// servers when a context is incomplete.
func loadConfig(kubeContext, file string) (config *rest.Config, name string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = file, nil, false
	rules.DoNotResolvePaths = true // until they are known to be paths
	for _, path := range rules.GetLoadingPrecedence() {
		if err := paths.Check("KUBECONFIG", path, "."); err != nil {
			return nil, "", fmt.Errorf("the kubeconfig is %w: %w", inventory.ErrNotConfigured, err)
		}
	}
	files := strings.Join(rules.GetLoadingPrecedence(), ", ")
	loaded, err := rules.Load()
	if err != nil {
		// A parser's message can quote the file, and so a credential.
		return nil, "", fmt.Errorf("the kubeconfig is %w: cannot read %s; `kubectl config view` shows why", inventory.ErrNotConfigured, files)
	}
	kubeContext = cmp.Or(kubeContext, loaded.CurrentContext)
	if kubeContext == "" {
		config, err := rest.InClusterConfig()
		switch {
		case errors.Is(err, rest.ErrNotInCluster):
			return nil, "", fmt.Errorf("a Kubernetes context is %w: there is no current one in %s; set KUBECONFIG, or name a context in the declaration", inventory.ErrNotConfigured, files)
		case err != nil:
			return nil, "", fmt.Errorf("the pod's service account is %w: %w; set automountServiceAccountToken, or KUBECONFIG", inventory.ErrNotConfigured, err)
		}
		return config, "the pod's service account", nil
	}
	name = fmt.Sprintf("context %q", kubeContext)
	if loaded.Contexts[kubeContext] == nil {
		known := cmp.Or(strings.Join(slices.Sorted(maps.Keys(loaded.Contexts)), ", "), "none")
		return nil, "", fmt.Errorf("%s is %w in %s (contexts there: %s); add it, or set KUBECONFIG", name, inventory.ErrNotConfigured, files, known)
	}
	if err = resolvePaths(loaded, loaded.Contexts[kubeContext]); err == nil {
		config, err = clientcmd.NewNonInteractiveClientConfig(*loaded, kubeContext, &clientcmd.ConfigOverrides{}, rules).ClientConfig()
	}
	if clientcmd.IsEmptyConfig(err) {
		err = errors.New("it names no cluster with a server")
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s is %w properly in %s: %w", name, inventory.ErrNotConfigured, files, err)
	}
	return config, name, nil
}

// resolvePaths makes a kubeconfig's paths absolute, unless one of a context's is a key or a token in the wrong field.
func resolvePaths(config *clientcmdapi.Config, of *clientcmdapi.Context) error {
	cluster, user := cmp.Or(config.Clusters[of.Cluster], clientcmdapi.NewCluster()), cmp.Or(config.AuthInfos[of.AuthInfo], clientcmdapi.NewAuthInfo())
	dir := filepath.Dir(user.LocationOfOrigin)
	err := cmp.Or(paths.Check("certificate-authority", cluster.CertificateAuthority, filepath.Dir(cluster.LocationOfOrigin)),
		paths.Check("client-certificate", user.ClientCertificate, dir), paths.Check("client-key", user.ClientKey, dir), paths.Check("tokenFile", user.TokenFile, dir))
	if err != nil {
		return err
	}
	return clientcmd.ResolveLocalPaths(config)
}

// hostPort reduces an API server's URL to what two spellings of it share.
func hostPort(address string) string {
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return strings.TrimSuffix(strings.ToLower(u.Host), ":443")
}
