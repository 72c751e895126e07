//go:build lab && makers

package e2e

import (
	"bytes"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/gophercloud/gophercloud/v2/openstack/networking/v2/extensions/layer3/floatingips"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/spec"
)

// realCAPO is the running controllers of Cluster API and of its OpenStack provider.
type realCAPO struct {
	world    *World
	versions []string
	// filter is the label of the objects that they serve.
	filter                 string
	killCore, killProvider func()
}

func (w *World) kubectl(stdin []byte, args ...string) string {
	w.t.Helper()
	cmd := exec.Command(filepath.Join(w.LabHub.Bin, "kubectl"), append([]string{"--kubeconfig", w.LabHub.Kubeconfig}, args...)...)
	var log bytes.Buffer
	cmd.Env, cmd.Stdin, cmd.Stderr = []string{"HOME=" + w.home}, bytes.NewReader(stdin), &log
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("kubectl %s: %v\n%s", args[0], err, &log)
	}
	return string(out)
}

// startCAPO makes the namespaces, each with the World's credentials and some bootstrap data, and runs the controllers for them.
func (w *World) startCAPO(namespaces ...string) *realCAPO {
	w.t.Helper()
	for _, namespace := range namespaces {
		w.check(w.Hub.AddNamespace(w.t.Context(), namespace))
		w.kubectl(nil, "create", "secret", "generic", "cloud-config", "-n", namespace, "--from-file", w.Env["OS_CLIENT_CONFIG_FILE"])
		w.kubectl(nil, "create", "secret", "generic", "bootstrap", "-n", namespace, "--from-literal", "value=#cloud-config")
	}
	core := w.MakerModule("capi", "sigs.k8s.io/cluster-api")
	provider := w.MakerModule("capi", "sigs.k8s.io/cluster-api-provider-openstack")
	images := w.MakerModule("capi", "github.com/k-orc/openstack-resource-controller/v2")
	serve := func(args ...string) func() {
		return w.Serve(w.Maker("capi", append([]string{"-kubeconfig", w.LabHub.Kubeconfig, "-namespaces", strings.Join(namespaces, ",")}, args...)...), "ready\n")
	}
	return &realCAPO{
		world: w, filter: namespaces[0], versions: []string{core.String(), provider.String()},
		killProvider: serve("-crds", provider.Dir+"/config/crd/bases,"+images.Dir+"/config/crd/bases/openstack.k-orc.cloud_images.yaml", "openstack"),
		killCore:     serve("-webhooks", core.Dir+"/core/config/webhook/manifests.yaml", "core"),
	}
}

// capoCluster fills in testdata/capo.yaml.tmpl.
type capoCluster struct {
	// Owner is its name on the stage's record and in Git.
	Owner           string
	Namespace, Name string
	// ControlPlane is the name of its one control-plane machine, if it has one.
	ControlPlane                   string
	Workers                        int
	Balancer, Bastion, RootVolumes bool
	// Endpoint is a reserved address, and ServerGroup the ID of the workers' group. Both are optional.
	Endpoint, ServerGroup string
}

// machineName ends in five random characters, as the name of a control-plane provider's machine does.
func machineName(prefix string) string { return lab.Unique(prefix)[:len(prefix)+6] }

func (r *realCAPO) manifests(c capoCluster) []byte {
	w := r.world
	w.t.Helper()
	var text bytes.Buffer
	w.check(template.Must(template.ParseFiles("testdata/capo.yaml.tmpl")).Execute(&text, struct {
		capoCluster
		Filter string
	}{c, r.filter}))
	return text.Bytes()
}

func (c capoCluster) declaration() spec.Cluster {
	d := Declaration(&stage.Cluster{Name: c.Owner, Declared: spec.OpenStack{Provisioner: spec.CAPO, ID: c.Namespace + "-" + c.Name}})
	d.Spec.Hub = &spec.Hub{Context: HubContext, CAPI: &spec.CAPI{Namespace: c.Namespace, Name: c.Name}}
	return d
}

// make applies a cluster, waits until the provider has done all that it can, and returns what it made.
func (r *realCAPO) make(c capoCluster) []stage.Thing {
	r.world.t.Helper()
	return r.makeBy(c, func() { r.world.kubectl(r.manifests(c), "create", "-f", "-") })
}

// makeBy is make, with another way to put the manifests on the hub.
func (r *realCAPO) makeBy(c capoCluster, apply func()) []stage.Thing {
	w := r.world
	w.t.Helper()
	machines := c.Workers + min(len(c.ControlPlane), 1)
	return w.As(c.Owner).Observe(func() {
		apply()
		// The provider waits half a minute for each address that it associates, since those stay DOWN on the lab.
		for began := time.Now(); ; time.Sleep(10 * time.Second) {
			// A server that failed shows only on its OpenStackServer.
			get := func(kind, field string) string {
				return w.kubectl(nil, "get", kind, "-n", c.Namespace, "-l", "cluster.x-k8s.io/cluster-name="+c.Name, "-o", "jsonpath={.items[*].status."+field+"}")
			}
			states := get("openstackmachines", "ready") + " " + get("openstackservers", "instanceState")
			status := strings.Fields(w.kubectl(nil, "get", "openstackcluster", c.Name, "-n", c.Namespace, "-o", "jsonpath={.status.ready} {.status.bastion.floatingIP}"))
			settled := strings.Count(states, "true") + strings.Count(states, "ERROR")
			if settled == machines && slices.Contains(status, "true") && (!c.Bastion || len(status) == 2) {
				return
			}
			if c.Balancer && !slices.Contains(status, "true") {
				r.dropLostAddress(c)
			}
			if time.Since(began) > 15*time.Minute {
				w.t.Fatalf("gave up waiting for the machines of %s: %s", c.Owner, states)
			}
		}
	})
}

// dropLostAddress frees a provider that has lost track of the API's address after such a wait, and allocated
// another. It would try for ever to put that on the same port.
func (r *realCAPO) dropLostAddress(c capoCluster) {
	w := r.world
	w.t.Helper()
	page, err := floatingips.List(w.Client(stage.Neutron), floatingips.ListOpts{
		Description: "Created by cluster-api-provider-openstack cluster " + c.Namespace + "-" + c.Name,
	}).AllPages(w.t.Context())
	w.check(err)
	addresses, err := floatingips.ExtractFloatingIPs(page)
	w.check(err)
	if len(addresses) < 2 {
		return
	}
	wanted := w.kubectl(nil, "get", "openstackcluster", c.Name, "-n", c.Namespace, "-o", "jsonpath={.status.apiServerLoadBalancer.ip}")
	for _, address := range addresses {
		if wanted != "" && address.FloatingIP != wanted && address.PortID != "" {
			w.check(floatingips.Delete(w.t.Context(), w.Client(stage.Neutron), address.ID).Err)
		}
	}
}

// objectsIn lists all of Cluster API's and the provider's objects in a namespace.
func (r *realCAPO) objectsIn(namespace string) []string {
	r.world.t.Helper()
	const kinds = "clusters,machinedeployments,machinesets,machines,openstackclusters,openstackmachinetemplates,openstackmachines,openstackservers"
	return strings.Fields(r.world.kubectl(nil, "get", kinds, "-n", namespace, "-o", "name"))
}

// named returns the things of a kind whose names hold a text, by name.
func named(things []stage.Thing, kind inventory.Kind, text string) []stage.Thing {
	found := slices.DeleteFunc(slices.Clone(things), func(t stage.Thing) bool { return t.Kind != kind || !strings.Contains(t.Name, text) })
	return slices.SortedFunc(slices.Values(found), func(a, b stage.Thing) int { return strings.Compare(a.Name, b.Name) })
}

// workload runs the real cloud provider for a cluster's workers, under the Cluster's name.
func (r *realCAPO) workload(c capoCluster, made []stage.Thing, workload Workload) Provided {
	w := r.world
	w.t.Helper()
	state := w.State()
	workload.Cluster, workload.Subnet = c.Name, named(made, inventory.Subnet, "")[0].ID
	for _, server := range named(made, inventory.Server, fmt.Sprint(c.Name, "-md-0-")) {
		if state[server.Ref].Status == "ACTIVE" {
			workload.Nodes = append(workload.Nodes, w.NodeOf(state, server.Ref))
		}
	}
	return w.Provide(c.Owner, workload)
}
