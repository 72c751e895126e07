// Command cloudprovider does in OpenStack what the cloud provider and the Cinder CSI driver do for one
// cluster's Services, nodes and claims, with their own code. It reads a Request from standard input as JSON,
// signs in with the OS_ variables, and prints a Result.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
)

// Request is a cluster, and what is to be made for it.
type Request struct {
	// Cluster is the controllers' --cluster-name.
	Cluster string
	// Subnet and Router are IDs. Services have their addresses on Subnet, unless they are annotated otherwise.
	Subnet, Router string
	// Groups is the option manage-security-groups.
	Groups   bool
	Nodes    []Node
	Services []Service
	Claims   []Claim
}

// Node is a server. With a PodCIDR it gets a route.
type Node struct{ Name, Server, Address, PodCIDR string }

// Service is a Service of type LoadBalancer in the namespace default.
type Service struct {
	Name        string
	Port        int32
	Annotations map[string]string
	// Address is its loadBalancerIP.
	Address string
	// Deleted deletes it again once it is made.
	Deleted bool
}

// Claim is a PersistentVolumeClaim in the namespace default, attached to a server if one is named.
type Claim struct{ Name, Server string }

// Result has what was made, by the name of the Service or claim.
type Result struct {
	// Balancers and Volumes are IDs.
	Balancers, Addresses, Volumes map[string]string
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	var r Request
	in := json.NewDecoder(os.Stdin)
	in.DisallowUnknownFields()
	if err := in.Decode(&r); err != nil {
		return fmt.Errorf("read the request: %w", err)
	}
	result := Result{Balancers: map[string]string{}, Addresses: map[string]string{}, Volumes: map[string]string{}}
	if err := runProvider(ctx, r, result); err != nil {
		return err
	}
	if err := runCinder(ctx, r, result); err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(result)
}

// commonConfig is the part of cloud.conf that both controllers read. Without the search order they would
// ask the metadata address.
func commonConfig() string {
	return os.ExpandEnv(`[Global]
auth-url = "$OS_AUTH_URL"
username = "$OS_USERNAME"
password = "$OS_PASSWORD"
tenant-id = "$OS_PROJECT_ID"
domain-name = "$OS_DOMAIN_NAME"
region = "$OS_REGION_NAME"
[Metadata]
search-order = configDrive
`)
}
