package main

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api/controllers/clustercache"
	"sigs.k8s.io/cluster-api/core/reconcilers/cluster"
	"sigs.k8s.io/cluster-api/core/reconcilers/machine"
	"sigs.k8s.io/cluster-api/core/reconcilers/machinedeployment"
	"sigs.k8s.io/cluster-api/core/reconcilers/machineset"
	"sigs.k8s.io/cluster-api/core/setup"
	"sigs.k8s.io/cluster-api/core/webhooks/admission"
	"sigs.k8s.io/cluster-api/util/index"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
)

const coreName = "cluster-api-controller-manager"

// runCore serves Clusters, MachineDeployments, MachineSets and Machines whose label cluster.x-k8s.io/watch-filter
// is the first namespace. The webhooks stay registered when it ends, as they do on a hub whose controller is down.
func runCore(ctx context.Context, namespaces []string, webhooks string) error {
	config := ctrl.GetConfigOrDie()
	hooks := &envtest.WebhookInstallOptions{Paths: []string{webhooks}, LocalServingHost: "127.0.0.1"}
	if err := hooks.PrepWithoutInstalling(); err != nil {
		return err
	}
	defer hooks.Cleanup()
	if err := register(ctx, config, hooks, namespaces); err != nil {
		return err
	}

	opts, err := options(namespaces)
	if err != nil {
		return err
	}
	// These controllers cannot work with a cache of several namespaces, so a label says what they serve.
	opts.Cache = setup.ManagerCacheOptions(opts.Scheme, coreName, "", 10*time.Minute)
	opts.Client = setup.ManagerClientOptions()
	opts.WebhookServer = webhook.NewServer(webhook.Options{
		Host: hooks.LocalServingHost, Port: hooks.LocalServingPort, CertDir: hooks.LocalServingCertDir,
	})
	mgr, err := ctrl.NewManager(config, opts)
	if err != nil {
		return err
	}
	if err := addCore(ctx, mgr, namespaces[0]); err != nil {
		return err
	}
	return serve(ctx, mgr)
}

// register points the hub at the webhooks, for these namespaces alone, so that several scenarios can share a hub.
func register(ctx context.Context, config *rest.Config, hooks *envtest.WebhookInstallOptions, namespaces []string) error {
	only := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
		{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpIn, Values: namespaces},
	}}
	var configurations []client.Object
	for _, c := range hooks.MutatingWebhooks {
		for i := range c.Webhooks {
			c.Webhooks[i].NamespaceSelector = only
		}
		configurations = append(configurations, c)
	}
	for _, c := range hooks.ValidatingWebhooks {
		for i := range c.Webhooks {
			c.Webhooks[i].NamespaceSelector = only
		}
		configurations = append(configurations, c)
	}
	hub, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	for _, c := range configurations {
		c.SetName("capi-" + namespaces[0])
		// An earlier run has left its own, with another port.
		if err := errors.Join(client.IgnoreNotFound(hub.Delete(ctx, c)), hub.Create(ctx, c)); err != nil {
			return err
		}
	}
	return nil
}

func addCore(ctx context.Context, mgr ctrl.Manager, filter string) error {
	if err := index.AddDefaultIndexes(ctx, mgr); err != nil {
		return err
	}
	secrets, err := setup.CreateSecretCachingClient(mgr)
	if err != nil {
		return err
	}
	workloads, err := clustercache.SetupWithManager(ctx, mgr, clustercache.Options{
		SecretClient:     secrets,
		WatchFilterValue: filter,
		Cache:            setup.ClusterCacheCacheOptions(),
		Client:           setup.ClusterCacheClientOptions(coreName, 20, 30),
	}, workers)
	if err != nil {
		return err
	}
	cached, direct := mgr.GetClient(), mgr.GetAPIReader()
	return errors.Join(
		(&cluster.Reconciler{
			Client: cached, APIReader: direct, WatchFilterValue: filter, ClusterCache: workloads, RemoteConnectionGracePeriod: 50 * time.Second,
		}).SetupWithManager(ctx, mgr, workers),
		(&machine.Reconciler{
			Client: cached, APIReader: direct, WatchFilterValue: filter, ClusterCache: workloads, RemoteConditionsGracePeriod: 5 * time.Minute,
		}).SetupWithManager(ctx, mgr, workers),
		(&machineset.Reconciler{Client: cached, APIReader: direct, WatchFilterValue: filter, ClusterCache: workloads}).SetupWithManager(ctx, mgr, workers),
		(&machinedeployment.Reconciler{Client: cached, APIReader: direct, WatchFilterValue: filter}).SetupWithManager(ctx, mgr, workers),
		(&admission.Cluster{Client: cached, ClusterCacheReader: workloads}).SetupWebhookWithManager(mgr),
		(&admission.Machine{}).SetupWebhookWithManager(mgr),
		(&admission.MachineSet{}).SetupWebhookWithManager(mgr),
		(&admission.MachineDeployment{}).SetupWebhookWithManager(mgr),
	)
}
