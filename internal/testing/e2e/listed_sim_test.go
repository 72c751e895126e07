//go:build !lab

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// stateOf writes what `tofu show -json` would print of all that an owner made.
func (w *World) stateOf(owner string) string {
	types := map[inventory.Kind]string{
		inventory.Server: "compute_instance", inventory.ServerGroup: "compute_servergroup", inventory.KeyPair: "compute_keypair",
		inventory.Volume: "blockstorage_volume", inventory.LoadBalancer: "lb_loadbalancer", inventory.FloatingIP: "networking_floatingip",
		inventory.SecurityGroup: "networking_secgroup", inventory.Network: "networking_network", inventory.Subnet: "networking_subnet",
		inventory.Port: "networking_port", inventory.Router: "networking_router",
	}
	var resources []string
	for _, t := range w.Record() {
		if t.Owners[0] == owner && !t.Part {
			resources = append(resources, fmt.Sprintf(`{"mode": "managed", "type": "openstack_%s_v2", "values": {"id": %q, "admin_pass": "hunter2"}}`, types[t.Kind], t.ID))
		}
	}
	return w.writeFile(owner+".json", []byte(`{"format_version": "1.0", "values": {"root_module": {"resources": [`+strings.Join(resources, ",")+`]}}}`))
}

func TestAClusterThatIsImportedFromItsStateGoesButForItsData(t *testing.T) {
	w := New(t)
	prod, neighbour := w.Kubespray("prod", stage.Layout{Workers: 1, API: true, Disk: stage.SurvivingRoot}), w.Kubespray("prod-2", stage.Small)
	w.Declare(neighbour)
	w.Dir = w.Checkout.Dir
	load := func(args ...string) Result {
		return w.Run(append([]string{"import", "--cloud", CloudName, "--state", w.stateOf("prod")}, args...)...)
	}
	load().prints(0, Path("prod"))

	database := prod.Builder.Fated(stage.Data).Volume(stage.Named("database"))
	load().prints(0, Path("prod"))
	if text := w.checkedOut(Path("prod")); !strings.Contains(text, database.ID) || strings.Contains(text, "hunter2") {
		t.Errorf("the file should have the new volume's ID, and no other attribute:\n%s", text)
	}
	for cause, args := range map[string][]string{
		"prod declares these resources already": {"--name", "twin"}, "cannot name a cluster": {"--name", "../x"}, "one cluster in one cloud": {"--context", HubContext},
	} {
		if run := load(args...); run.Code == 0 || !strings.Contains(run.Stderr, cause) {
			t.Errorf("with %v, the exit code is %d and the message %q, want %q", args, run.Code, run.Stderr, cause)
		}
	}
	w.editByHand(Path("prod"), "onRemove: hold", "onRemove: delete")
	w.Commit("Declare prod", nil)
	w.Run("apply").Expect(0, "").expectFindings()
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").ExpectAction("prod", record.ActionKeep, database)
	w.ExpectRemoved(before, "prod")
}

func TestALiveServiceKeepsItsAddressByItsAnnotation(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	w.check(w.Hub.AddNamespace(t.Context(), "shop"))
	for name, keep := range map[string]string{"web": "true", "mail": "false"} {
		address := prod.Service(stage.Service{Namespace: "shop", Name: name, Cluster: prod.ProviderName}).Address
		_, err := w.Hub.Create(t.Context(), hubstage.Object{
			Key:         hubstage.Key{Kind: hubstage.KubeService, Namespace: "shop", Name: name},
			Annotations: map[string]string{"loadbalancer.openstack.org/keep-floatingip": keep},
			Fields:      hubstage.Fields{"spec": hubstage.Fields{"type": "LoadBalancer"}},
			Status:      hubstage.Fields{"loadBalancer": hubstage.Fields{"ingress": []hubstage.Fields{{"ip": address.Address}}}},
		})
		w.check(err)
		if keep == "true" {
			w.Expect(stage.Stays, address.Ref)
		}
	}
	declaration := Declaration(prod)
	declaration.Spec.Context = HubContext
	w.Write(declaration, Declaration(w.Bystander()))
	before := w.State()

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod").expectFindings()
	w.ExpectRemoved(before, "prod")
}
