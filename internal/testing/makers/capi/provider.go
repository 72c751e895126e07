package main

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/cluster-api-provider-openstack/controllers"
	"sigs.k8s.io/cluster-api-provider-openstack/pkg/record"
	"sigs.k8s.io/cluster-api-provider-openstack/pkg/scope"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

// runProvider serves OpenStackClusters, OpenStackMachines and OpenStackServers. The provider's webhooks, which only
// check what is created or updated, are left out: they do not compile beside this version of Cluster API.
func runProvider(ctx context.Context, namespaces, crds []string) error {
	config := ctrl.GetConfigOrDie()
	if err := install(config, crds); err != nil {
		return err
	}
	opts, err := options(namespaces)
	if err != nil {
		return err
	}
	opts.Client.Cache = &client.CacheOptions{DisableFor: []client.Object{&corev1.ConfigMap{}, &corev1.Secret{}}}
	mgr, err := ctrl.NewManager(config, opts)
	if err != nil {
		return err
	}
	hub, events, clouds := mgr.GetClient(), mgr.GetEventRecorderFor("openstack-controller"), scope.NewFactory(10)
	record.InitFromRecorder(events)
	err = errors.Join(
		(&controllers.OpenStackClusterReconciler{Client: hub, Recorder: events, ScopeFactory: clouds}).SetupWithManager(ctx, mgr, workers),
		(&controllers.OpenStackMachineReconciler{Client: hub, Recorder: events, ScopeFactory: clouds}).SetupWithManager(ctx, mgr, workers),
		(&controllers.OpenStackServerReconciler{Client: hub, Recorder: events, ScopeFactory: clouds, Scheme: opts.Scheme}).
			SetupWithManager(ctx, mgr, workers),
	)
	if err != nil {
		return err
	}
	return serve(ctx, mgr)
}

// install adds the CRDs, each with the label that tells Cluster API which of its versions to read.
func install(config *rest.Config, paths []string) error {
	read := envtest.CRDInstallOptions{Paths: paths, ErrorIfPathMissing: true}
	if err := envtest.ReadCRDFiles(&read); err != nil {
		return err
	}
	for _, crd := range read.CRDs {
		metav1.SetMetaDataLabel(&crd.ObjectMeta, "cluster.x-k8s.io/v1beta1", "v1beta1")
	}
	_, err := envtest.InstallCRDs(config, envtest.CRDInstallOptions{CRDs: read.CRDs})
	return err
}
