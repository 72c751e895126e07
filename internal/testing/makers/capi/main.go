// Command capi runs the real controllers of Cluster API, or of its OpenStack provider, for some namespaces of a hub.
// Their own programs bind to every interface. This one stays on loopback.
//
//	capi -kubeconfig FILE -namespaces a,b -webhooks FILE core
//	capi -kubeconfig FILE -namespaces a,b -crds FOLDER,FILE openstack
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"strings"

	orc "github.com/k-orc/openstack-resource-controller/v2/api/v1alpha1"
	apiextensions "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/klog/v2"
	capoalpha "sigs.k8s.io/cluster-api-provider-openstack/api/v1alpha1"
	capo "sigs.k8s.io/cluster-api-provider-openstack/api/v1beta1"
	capiold "sigs.k8s.io/cluster-api/api/core/v1beta1"
	capi "sigs.k8s.io/cluster-api/api/core/v1beta2"
	ipam "sigs.k8s.io/cluster-api/api/ipam/v1beta2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// workers is the default of both programs.
var workers = controller.Options{MaxConcurrentReconciles: 10}

func main() {
	namespaces := flag.String("namespaces", "", "the namespaces to serve, with commas between them")
	webhooks := flag.String("webhooks", "", "core: the file with the webhook configurations of Cluster API")
	crds := flag.String("crds", "", "openstack: the folders and files with the CRDs to install, with commas between them")
	klog.InitFlags(nil)
	flag.Parse()
	ctrl.SetLogger(klog.Background())

	ctx := ctrl.SetupSignalHandler()
	err := errors.New("say core or openstack")
	switch flag.Arg(0) {
	case "core":
		err = runCore(ctx, strings.Split(*namespaces, ","), *webhooks)
	case "openstack":
		err = runProvider(ctx, strings.Split(*namespaces, ","), strings.Split(*crds, ","))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "capi:", err)
		os.Exit(1)
	}
}

// options are those of a manager that sees only these namespaces, and serves neither metrics nor probes.
func options(namespaces []string) (ctrl.Options, error) {
	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(builtin.AddToScheme, apiextensions.AddToScheme, capi.AddToScheme, capiold.AddToScheme,
		ipam.AddToScheme, capo.AddToScheme, capoalpha.AddToScheme, orc.AddToScheme)
	watched := map[string]cache.Config{}
	for _, namespace := range namespaces {
		watched[namespace] = cache.Config{}
	}
	return ctrl.Options{
		Scheme:  scheme,
		Cache:   cache.Options{DefaultNamespaces: watched},
		Metrics: metrics.Options{BindAddress: "0"},
	}, kinds.AddToScheme(scheme)
}

// serve prints "ready" once the manager's webhooks and caches are up, and returns when ctx ends.
func serve(ctx context.Context, mgr ctrl.Manager) error {
	announce := manager.RunnableFunc(func(context.Context) error {
		_, err := fmt.Println("ready")
		return err
	})
	if err := mgr.Add(announce); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
