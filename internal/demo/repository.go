package demo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"unmoor.dev/unmoor/spec"
)

// The branches of a Repository.
const (
	MainBranch    = "main"
	RequestBranch = "remove-prod"
)

const fleetFile = `apiVersion: unmoor.dev/v1
kind: Fleet
metadata: {name: demo}
spec:
  gracePeriod: 0s # the default is 1h
  sources:
    - manifests: [kops]
      cluster:
        spec: {openstack: {cloud: ` + cloudName + `}, hub: {context: ` + hubContext + `}}
      overrides: # the hub knows them by other names
        ` + Doomed + `: {hub: {managedCluster: ` + doomedOnHub + `}}
        ` + Lookalike + `: {hub: {managedCluster: ` + lookalikeOnHub + `}}
`

const kopsManifest = `apiVersion: kops.k8s.io/v1alpha2
kind: Cluster
metadata:
  name: %[1]s
spec:
  cloudProvider: openstack
  configBase: swift://kops/%[1]s
  kubernetesVersion: 1.33.0
  networkCIDR: 10.0.0.0/16
`

// Repository is the fleet's repository, as the people who own it use it.
type Repository struct {
	repo *git.Repository
	tree *git.Worktree
}

// Manifest is where the repository has kops's own file for a cluster.
func Manifest(name string) string { return "kops/" + name + ".yaml" }

// NewRepository makes a repository in dir whose MainBranch has kops's manifests, and a file for each of the other clusters.
func NewRepository(dir string, others []spec.Cluster) (*Repository, error) {
	repo, err := git.PlainInitWithOptions(dir, &git.PlainInitOptions{InitOptions: git.InitOptions{DefaultBranch: plumbing.NewBranchReferenceName(MainBranch)}})
	if err != nil {
		return nil, err
	}
	r := &Repository{repo: repo}
	if r.tree, err = repo.Worktree(); err != nil {
		return nil, err
	}
	files := map[string][]byte{spec.FleetFile: []byte(fleetFile)}
	for _, name := range []string{Doomed, Lookalike} {
		files[Manifest(name)] = fmt.Appendf(nil, kopsManifest, name)
	}
	for _, c := range others {
		files["clusters/"+c.Metadata.Name+".yaml"] = spec.Marshal(c)
	}
	for name, content := range files {
		onDisk := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(onDisk), 0o755), os.WriteFile(onDisk, content, 0o644)); err != nil {
			return nil, err
		}
		if _, err := r.tree.Add(name); err != nil {
			return nil, err
		}
	}
	return r, r.commit("Declare the clusters")
}

// Propose removes a cluster's manifest on RequestBranch.
func (r *Repository) Propose(cluster string) error {
	if err := r.tree.Checkout(&git.CheckoutOptions{Branch: plumbing.NewBranchReferenceName(RequestBranch), Create: true}); err != nil {
		return err
	}
	if _, err := r.tree.Remove(Manifest(cluster)); err != nil {
		return err
	}
	return r.commit("Remove " + cluster)
}

// Merge fast-forwards MainBranch to RequestBranch.
func (r *Repository) Merge() error {
	head, err := r.repo.Head()
	if err != nil {
		return err
	}
	main := plumbing.NewBranchReferenceName(MainBranch)
	if err := r.repo.Storer.SetReference(plumbing.NewHashReference(main, head.Hash())); err != nil {
		return err
	}
	return r.tree.Checkout(&git.CheckoutOptions{Branch: main})
}

func (r *Repository) commit(subject string) error {
	_, err := r.tree.Commit(subject, &git.CommitOptions{Author: &object.Signature{Name: "Platform team", Email: "platform@example.com", When: time.Now()}})
	return err
}
