package openstack_test

import (
	"errors"
	"fmt"
	"testing"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
)

func TestSharesGoBeforeTheirNetworkWhichTakesItsPort(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	network := w.build.ShareNetwork("files", w.build.LAN("lan", "10.0.0.0/24"))
	served := w.build.FileShare(stage.TagLabel("served", "owner=a"), network)
	w.build.ShareSnapshot("nightly", served)
	w.build.FileShare(stage.Named("first"), inventory.Ref{})
	w.build.FileShare(stage.Named("second"), inventory.Ref{})

	g := w.list()
	w.same("links", []string{
		"share served uses share-network files", "share-snapshot nightly uses share served",
		"share-network files uses network lan", "share-network files uses subnet lan",
	}, w.linksOf(g, inventory.Share, inventory.ShareSnapshot, inventory.ShareNetwork))
	w.same("metadata", map[string]string{"owner": "a"}, w.get(g, served).Metadata)
	w.same("the share network's ports", 1, len(g.Subjects(w.get(g, network), inventory.PartOf, inventory.Port)))
	for _, early := range []inventory.Ref{served, network} {
		if _, err := w.project.Do(t.Context(), inventory.Operation{Verb: inventory.Delete, Target: w.get(g, early)}); !errors.Is(err, inventory.ErrInUse) {
			t.Errorf("deleting the %s too early: %v, want a refusal", early.Kind, err)
		}
	}

	for _, kind := range []inventory.Kind{inventory.ShareSnapshot, inventory.Share, inventory.ShareNetwork} {
		w.remove(g.OfKind(kind)...)
	}
	w.same("what remains", []string{"network lan", "subnet lan"}, w.remaining())
}

func TestAContainerGoesWithItsObjectsAndNoOthers(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	objects := []string{"plain", "folder/", "folder/a b?c#d%2F", "/rooted//twice", "größe"}
	registry := w.build.Container(stage.TagLabel("registry 1", "openshiftClusterID=Prod-1"), objects...)
	for i := range 2 {
		w.build.Container(stage.Named(fmt.Sprint("registry ", i, "0")), "plain")
	}
	want := w.stage.Snapshot()
	delete(want, registry)

	listed := w.get(w.expanded(), registry)
	w.same("metadata", map[string]string{"openshiftclusterid": "Prod-1"}, listed.Metadata)
	if listed.Size.StorageGB != 1 || listed.Created.IsZero() {
		t.Errorf("size %v, created %v; want a started gigabyte, and a time", listed.Size, listed.Created)
	}
	w.remove(listed)
	w.same("what remains", want, w.stage.Snapshot())
}

func TestIncrementalBackupsGoNewestFirstAndOutliveTheirVolume(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	volume := w.build.Volume(stage.Named("data"))
	chain := []inventory.Ref{
		w.build.Backup(stage.TagLabel("full", "owner=a"), volume, false),
		w.build.Backup(stage.Named("monday"), volume, true),
		w.build.Backup(stage.Named("tuesday"), volume, true),
	}
	w.remove(w.get(w.list(), volume))

	g := w.list()
	w.same("links", []string{"backup monday uses backup full", "backup tuesday uses backup monday"}, w.linksOf(g, inventory.Backup))
	full := w.get(g, chain[0])
	w.same("its volume and owner", []string{volume.ID, "a"}, []string{full.Parent, full.Metadata["owner"]})
	for i := range chain {
		w.remove(w.get(g, chain[len(chain)-1-i]))
	}
	w.same("what remains", []string{}, w.remaining())
}

func TestOnlyAttachmentsThatNovaDoesNotKnowAreListed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	server := w.build.Server(stage.ServerSpec{Label: stage.Named("node"), Subnet: w.build.LAN("lan", "10.0.0.0/24")})
	shelved, forgotten := w.build.Volume(stage.Named("shelved")), w.build.Volume(stage.Named("forgotten"))
	w.stage.Attach(shelved, server)
	w.stage.Shelve(server)
	attachment := w.build.Reserve(forgotten, server.ID)

	g := w.list()
	w.same("links", []string{
		"server node uses port", "server node uses volume shelved",
		"server node uses volume-attachment", "volume-attachment uses volume forgotten",
	}, w.linksOf(g, inventory.Server, inventory.Attachment))
	w.same("the phase of a shelved server's volume", inventory.Ready, w.get(g, shelved).Phase)
	w.remove(w.get(g, server.Ref))
	w.remove(w.get(g, attachment))
	w.remove(w.list().OfKind(inventory.Volume)...)
}

func TestPoolsAndPoliciesAreListedWithWhatUsesThem(t *testing.T) {
	t.Parallel()
	w, other := newWorlds(t)
	pool, limit := w.build.SubnetPool(stage.TagLabel("pods", "mine"), "10.8.0.0/16"), w.build.QoSPolicy(stage.TagLabel("slow", "mine"))
	network := w.build.LimitedNetwork(stage.Named("lan"), limit)
	w.build.PooledSubnet(stage.Named("lan"), network, pool, "10.8.1.0/24")
	sharing := w.build.ShareWith(network, other.stage.ID)
	other.build.SubnetPool(stage.TagLabel("theirs", "mine"), "10.9.0.0/16")

	g := w.list()
	w.same("links", []string{
		"network lan uses qos-policy slow", "subnet lan part-of network lan", "subnet lan uses subnet-pool pods",
		"rbac-policy access_as_shared for " + other.stage.ID + " part-of network lan",
	}, w.linksOf(g, inventory.Network, inventory.Subnet, inventory.RBACPolicy))
	w.same("tagged", 2, len(g.Marked("mine")))
	for _, ref := range []inventory.Ref{sharing, network, pool, limit} {
		w.remove(w.get(g, ref))
	}
}

func TestTheCredentialInUseIsNeverDeleted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	inUse, spare := w.build.ApplicationCredential("unmoor", "first secret"), w.build.ApplicationCredential("spare", "second secret")
	writeFile(t, w.options.CloudsFile, fmt.Sprintf(
		"clouds:\n  test:\n    auth_type: v3applicationcredential\n    auth: {auth_url: %q, application_credential_id: %q, application_credential_secret: first secret}\n",
		w.stage.Client(stage.Keystone).IdentityEndpoint, inUse.ID))
	w.reconnect()

	g := w.list(inventory.ApplicationCredential)
	w.same("its phase", inventory.SignedIn, w.get(g, inUse).Phase)
	if _, err := w.project.Do(t.Context(), inventory.Operation{Verb: inventory.Delete, Target: w.get(g, inUse)}); !errors.Is(err, inventory.ErrForbidden) {
		t.Errorf("deleting it: %v, want forbidden", err)
	}
	w.remove(w.get(g, spare))
	w.get(w.list(inventory.ApplicationCredential), inUse)
}

func TestAnImageShowsItsKeepProperty(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	image := w.build.Image(stage.Label{Name: "golden", Metadata: map[string]string{"unmoor-keep": "true", "os_distro": "rhcos"}})
	w.same("metadata", map[string]string{"unmoor-keep": "true"}, w.get(w.list(inventory.Image), image).Metadata)
}
