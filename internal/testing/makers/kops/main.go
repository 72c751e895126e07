// Command kops builds one cluster in the project that the OS_ variables name, with the code of
// `kops create cluster` and `kops update cluster`, or deletes it. It needs no network beyond loopback, and keeps no state.
package main

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"
	"k8s.io/kops/pkg/apis/kops"
	"k8s.io/kops/pkg/apis/kops/registry"
	"k8s.io/kops/pkg/client/simple"
	"k8s.io/kops/pkg/client/simple/vfsclientset"
	"k8s.io/kops/upup/pkg/fi"
	"k8s.io/kops/upup/pkg/fi/cloudup"
	"k8s.io/kops/util/pkg/vfs"
)

func main() {
	var l layout
	flag.StringVar(&l.name, "name", "", "the cluster's name")
	flag.StringVar(&l.cidr, "cidr", "10.0.0.0/16", "the range from which its subnets are cut")
	flag.StringVar(&l.network, "network", "", "the ID of a network to borrow")
	flag.StringVar(&l.subnet, "subnet", "", "the ID of a subnet to borrow, in that network")
	flag.StringVar(&l.subnetName, "subnet-name", "", "what the manifest calls its subnet, instead of the zone")
	flag.StringVar(&l.publicName, "public-name", "", "the API's public name")
	flag.BoolVar(&l.private, "private", false, "a private topology, with a load balancer for the API")
	flag.BoolVar(&l.bastion, "bastion", false, "add a bastion; needs -private")
	flag.BoolVar(&l.bootVolumes, "boot-volumes", false, "boot the servers from volumes")
	flag.StringVar(&l.emptyGroup, "empty-group", "", "add an instance group of size 0")
	flag.StringVar(&l.formerGroup, "former-group", "", "add an instance group of one node, and delete it afterwards")
	flag.BoolVar(&l.delete, "delete", false, "delete the cluster that the other flags describe")
	flag.Parse()
	if err := run(context.Background(), l); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, l layout) error {
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// kops asks only for the hashes of what the nodes would download.
		fmt.Fprintf(w, "%x\n", sha256.Sum256([]byte(r.URL.Path)))
	}))
	defer files.Close()
	if err := stayOnLoopback(files.URL); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "kops-state")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	base, err := vfs.Context.BuildVfsPath("file://" + dir)
	if err != nil {
		return err
	}
	store := vfsclientset.NewVFSClientset(vfs.Context, base)

	cluster, groups, err := l.manifests(store, files.URL)
	if err != nil {
		return fmt.Errorf("make the manifests: %w", err)
	}
	cloud, err := cloudup.BuildCloud(cluster)
	if err != nil {
		return err
	}
	if l.delete {
		return deleteCluster(cloud, cluster)
	}
	if err := cloudup.PerformAssignments(cluster, vfs.Context, cloud); err != nil {
		return err
	}
	if err := registry.CreateClusterConfig(ctx, store, cluster, groups, nil); err != nil {
		return fmt.Errorf("store the manifests: %w", err)
	}
	if err := addKey(ctx, store, cluster); err != nil {
		return err
	}
	if err := update(ctx, store, cloud, l.name, dir); err != nil {
		return fmt.Errorf("update the cluster: %w", err)
	}
	former := slices.DeleteFunc(groups, func(g *kops.InstanceGroup) bool { return g.Name != l.formerGroup })
	return deleteGroups(cloud, cluster, former)
}

// stayOnLoopback keeps kops from asking a registry or a metadata service, and refuses any call that would leave the machine.
func stayOnLoopback(files string) error {
	transport := http.DefaultTransport.(*http.Transport)
	transport.Proxy = nil
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if host, _, _ := net.SplitHostPort(address); !net.ParseIP(host).IsLoopback() {
			return nil, fmt.Errorf("%s is not a loopback address", address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	if err := os.Setenv("AWS_EC2_METADATA_DISABLED", "true"); err != nil {
		return err
	}
	return os.Setenv("KOPS_BASE_URL", files+"/kops/1.37.0")
}

func addKey(ctx context.Context, store simple.Clientset, cluster *kops.Cluster) error {
	public, _, err := ed25519.GenerateKey(nil)
	if err != nil {
		return err
	}
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return err
	}
	keys, err := store.SSHCredentialStore(cluster)
	if err != nil {
		return err
	}
	return keys.AddSSHPublicKey(ctx, ssh.MarshalAuthorizedKey(key))
}

func update(ctx context.Context, store simple.Clientset, cloud fi.Cloud, name, dir string) error {
	cluster, err := store.GetCluster(ctx, name)
	if err != nil {
		return err
	}
	apply := cloudup.ApplyClusterCmd{
		Cloud: cloud, Clientset: store, Cluster: cluster, TargetName: cloudup.TargetDirect, OutDir: dir,
		RunTasksOptions:            &fi.RunTasksOptions{MaxTaskDuration: 10 * time.Minute, WaitAfterAllTasksFailed: 3 * time.Second},
		ControlPlaneRunningVersion: cluster.Spec.KubernetesVersion,
		DeletionProcessing:         fi.DeletionProcessingModeDeleteIfNotDeferrred,
	}
	_, err = apply.Run(ctx)
	return err
}

// deleteGroups is the cloud's part of `kops delete instancegroup`.
func deleteGroups(cloud fi.Cloud, cluster *kops.Cluster, groups []*kops.InstanceGroup) error {
	if len(groups) == 0 {
		return nil
	}
	live, err := cloud.GetCloudGroups(cluster, groups, false, nil)
	if err != nil {
		return err
	}
	for _, group := range live {
		if err := cloud.DeleteGroup(group); err != nil {
			return err
		}
	}
	return nil
}
