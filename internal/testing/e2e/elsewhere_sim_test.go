//go:build !lab

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/sim/fault"
	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/spec"
)

// What another project, fleet or cluster has to say about a removal.

func TestAPassWithSwappedCredentialsDoesNotMoveAClusterToItsNamesake(t *testing.T) {
	w := New(t)
	w.Declare(w.Kops("web", stage.Layout{Workers: 1}), w.Bystander())
	w.Run("apply")
	production := w.member("production")
	namesake := w.connect(production, w.SimCloud.Transport()).Kops("web", stage.Layout{Workers: 1})
	w.UseCredentials(production)
	w.Run("apply")

	w.Remove("web")
	w.Run("apply").prints(3, "now leads to")
	w.ExpectNoWritesTo(namesake.Workers[0].Ref)
}

func TestALostContextDoesNotMoveAClusterToItsNamesakeOnTheDefaultHub(t *testing.T) {
	w := New(t)
	web := spec.Cluster{APIVersion: spec.APIVersion, Kind: spec.KindCluster, Metadata: spec.Metadata{Name: "web"}}
	web.Spec.Hub = &spec.Hub{Context: HubContext, ManagedCluster: "web"}
	w.ManagedCluster(hubstage.Cluster{Name: "web"})
	w.Write(web, Declaration(w.Bystander()))
	w.Run("apply")

	other := simhub.New(simhub.Options{})
	w.check(other.Start(new(fault.Injector).Wrap))
	t.Cleanup(other.Close)
	staged, err := hubstage.New(other.Config())
	w.check(err)
	t.Cleanup(func() { _ = staged.Close() })
	w.check(staged.AddCluster(t.Context(), hubstage.Cluster{Name: "web"}))
	w.writeFile("kubeconfig", other.Kubeconfig("default"))
	web.Spec.Hub.Context = ""
	w.Write(web)
	w.Run("apply")

	w.Remove("web")
	if out := w.Run("apply"); !strings.Contains(out.Stdout, `"moved-`) {
		t.Errorf("it is not held as moved:\n%s", out.digest())
	}
}

func TestAnotherProjectKeepsWhatItListsExactly(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	prod.Declared.Volumes = spec.Delete
	byID, byName := prod.Claim("ledger", stage.Server{}), prod.Claim("cache", stage.Server{})
	listed := prod.Service(stage.Service{Name: "api"}).Address
	login := w.member("core")
	project := w.connect(login, w.SimCloud.Transport())
	w.UseEntries(map[string]gophercloud.AuthOptions{CloudName: w.member(CloudName), "core": login})
	core := Declaration(project.Kops("core", stage.Layout{}))
	core.Spec.OpenStack.Cloud, core.Spec.OpenStack.Keep = "core", []string{byID.ID, listed.Address, "cache"}
	w.Write(core, Declaration(prod))
	w.Run("apply")

	w.Remove("prod")
	w.Run("apply").Expect(0, record.Deleted, "prod")
	w.ExpectLeft(byID, listed.Ref)
	w.ExpectGone(byName)
}

func TestDataThatAnotherFleetsRemovalKeptIsHeld(t *testing.T) {
	w := New(t)
	prod := w.Kops("prod", stage.Layout{Workers: 1})
	volume := prod.Claim("db", stage.Server{})
	west := gittest.Files{
		"west/unmoor.yaml":     strings.Replace(Fleet("{gracePeriod: 0s, allowEmpty: true, reports: {branch: west}}")["unmoor.yaml"], "name: ", "name: west-", 1),
		"west/" + Path("prod"): string(spec.Marshal(Declaration(prod))),
	}
	w.Commit("Add west", west)
	prod.Declared.Volumes = spec.Delete
	w.Declare(prod, w.Bystander())
	w.Run("apply")
	w.Run("apply", "--dir", "west")

	w.Commit("Remove prod", gittest.Files{Path("prod"): gittest.Gone, "west/" + Path("prod"): gittest.Gone})
	w.Run("apply", "--dir", "west").Expect(0, record.Deleted, "prod")
	w.Run("apply").expectHold("prod", record.HoldShared)
	w.ExpectLeft(volume)
}

// byIDs declares a cluster by a list of all that it has, and some more.
func (w *World) byIDs(name, builtAs string, more ...inventory.Ref) *stage.Cluster {
	listed := &stage.Cluster{Name: name, Declared: spec.OpenStack{Provisioner: spec.IDs}}
	for _, thing := range w.Doomed(builtAs) {
		if thing.Kind != inventory.RouterInterface {
			more = append(more, thing.Ref)
		}
	}
	for _, ref := range more {
		listed.Declared.IDs = append(listed.Declared.IDs, ref.ID)
	}
	return listed
}

func TestAListedRecordGoesOnlyIfItLeadsToTheCluster(t *testing.T) {
	w := New(t)
	blue, green, zone := w.Tagged("blue", stage.Small), w.Kops("green", stage.Small), w.Zone("shop.test")
	own := w.As("dns").RecordSet(zone, "blue.shop.test", blue.API.Address.Address)
	moved := w.As("dns").RecordSet(zone, "www.shop.test", green.API.Address.Address)
	w.Declare(w.byIDs("blue", "blue", own, moved), green)
	w.Run("apply")

	w.Remove("blue")
	w.Run("apply").Expect(0, record.Deleted, "blue")
	w.ExpectGone(own)
	w.ExpectLeft(moved)
}

func TestAListedSecretThatANeighboursListenerUsesStays(t *testing.T) {
	w := New(t)
	w.Tagged("blue", stage.Layout{Workers: 1})
	green, secret := w.Kops("green", stage.Layout{Workers: 1}), w.As("certificates").Secret("wildcard")
	balancer := green.Service(stage.Service{Name: "web", Cluster: green.Name, Editable: true})
	w.byHand(stage.Octavia, http.MethodPost, map[string]any{"listener": map[string]any{
		"loadbalancer_id": balancer.ID, "protocol": "TERMINATED_HTTPS", "protocol_port": 443,
		"default_tls_container_ref": w.Client(stage.Barbican).ServiceURL("secrets", secret.ID),
	}}, "lbaas", "listeners")
	w.Declare(w.byIDs("blue", "blue", secret), green)
	w.Run("apply")

	w.Remove("blue")
	w.Run("apply").Expect(3, record.Blocked, "blue")
	w.ExpectLeft(secret)
}

func TestIDsFromAnotherClustersStateAreHeld(t *testing.T) {
	w := New(t)
	w.Tagged("dev", stage.Layout{Workers: 1})
	w.Tagged("prod", stage.Layout{Workers: 1})
	w.Declare(w.byIDs("dev", "prod"), w.Bystander())
	w.Run("apply")

	w.Remove("dev")
	w.Run("apply").expectHold("dev", record.HoldRoot)
}
