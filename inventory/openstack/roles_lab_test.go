//go:build lab

package openstack_test

import (
	"path/filepath"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack"
)

func TestTheReadOnlyRolesSeeWhatAMemberSeesAndAMissingOneIsNamed(t *testing.T) {
	t.Parallel()
	cloud := must(lab.OpenOpenStack(t.Context()))(t)
	member := must(cloud.NewAccount(t.Context(), "roles"))(t)
	w := enter(t, member.Auth(), nil, openstack.Options{PollWait: 500 * time.Millisecond})
	lan := w.build.LAN("lan", "10.0.0.0/24")
	w.build.LoadBalancer(stage.BalancerSpec{Label: stage.Label{Name: "web"}, Subnet: lan})
	w.build.Volume(stage.Label{Name: "data"})
	w.build.Secret("tls")
	links, things := w.linksOf(w.expanded()), w.remaining()

	reader := must(cloud.NewUser(t.Context(), member, "reader"))(t)
	w.options.CloudsFile = writeFile(t, filepath.Join(t.TempDir(), "clouds.yaml"), cloudsYAML(t, reader.Auth()))
	w.reconnect()
	unknown := w.project.List(t.Context()).Unknown
	wantError(t, unknown[inventory.LoadBalancer], inventory.ErrForbidden, "the role load-balancer_observer", "the user has: reader")
	wantError(t, unknown[inventory.Secret], inventory.ErrForbidden, "the role observer")

	if err := cloud.Grant(t.Context(), reader, "load-balancer_observer", "observer"); err != nil {
		t.Fatal(err)
	}
	w.reconnect()
	w.forbidden = []inventory.Kind{inventory.Container} // Swift has no role that only reads.
	g := w.expanded()
	w.same("links", links, w.linksOf(g))
	w.same("resources", things, w.remaining())
	_, err := w.project.Do(t.Context(), inventory.Operation{Verb: inventory.Delete, Target: g.OfKind(inventory.LoadBalancer)[0]})
	wantError(t, err, inventory.ErrForbidden, "the role load-balancer_member")
	// The manual warns of this: under Zed's default policy, any role in the project may delete.
	w.do(inventory.Operation{Verb: inventory.Delete, Target: g.OfKind(inventory.Volume)[0]})
}
