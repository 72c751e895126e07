package hub_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"unmoor.dev/unmoor/internal/testing/sim/fault"
	simhub "unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/hub"
)

func works(n int) []hubstage.Work {
	all := make([]hubstage.Work, n)
	for i := range all {
		all[i].Name = fmt.Sprint("work-", i)
	}
	return all
}

func (w *world) addStrangeBinding() {
	w.create(hubstage.Object{Key: w.key(hubstage.RoleBinding, "team"), Fields: hubstage.Fields{
		"roleRef": hubstage.Fields{"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"},
	}})
}

func TestListFindsAClusterWithItsLinks(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{AddOns: []hubstage.AddOn{{Name: "logs", Hook: true}}, Works: []hubstage.Work{{Name: "app", Priority: 10}}})
		w.addStrangeBinding()
		g := w.list()
		w.equal([]string{
			"add-on logs", "managed-cluster @", "namespace @",
			"role-binding open-cluster-management:managedcluster:@:registration", "role-binding open-cluster-management:managedcluster:@:work",
			"signing-request @-agent", "work addon-logs-deploy-0", "work app",
		}, w.names(g.All()))

		addOn, namespace := w.one(g, inventory.AddOn, "logs"), w.one(g, inventory.Namespace, w.name)
		w.equal([]string{"work addon-logs-deploy-0"}, w.names(g.Objects(addOn, inventory.Made, inventory.Work)))
		w.equal([]string{"work addon-logs-deploy-0", "work app"}, w.names(g.Subjects(namespace, inventory.PartOf, inventory.Work)))
		w.equal([]string{hubstage.HookFinalizer}, addOn.Object.Finalizers)
		w.equal("10", w.one(g, inventory.Work, "app").Object.Annotations["open-cluster-management.io/cleanup-priority"])
		detail := w.one(g, inventory.ManagedCluster, w.name).Object.Cluster
		w.equal(&inventory.ManagedClusterDetail{Available: true, Since: detail.Since, LeasePeriod: time.Minute}, detail)
		w.equal(true, time.Since(detail.Since).Round(time.Hour) == time.Hour)
		w.equal(true, namespace.Shallow)

		w.must(w.stage.SetAvailable(w.ctx, w.name, false))
		w.equal(false, w.find(inventory.ManagedCluster, w.name).Object.Cluster.Available)
	})
}

func TestTheHubRecognisesItself(t *testing.T) {
	type fields = hubstage.Fields
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{})
		address := w.config.Host
		if w.sim != nil {
			address = w.sim.URL()
		}
		for _, sign := range []struct {
			patch        func(value string) fields
			subresource  []string
			own, foreign string
		}{
			{func(v string) fields { return fields{"metadata": fields{"labels": fields{"local-cluster": v}}} }, nil, "true", "false"},
			{func(v string) fields {
				return fields{"spec": fields{"managedClusterClientConfigs": []fields{{"url": v}}}}
			}, nil, address + "/", "https://spoke.invalid"},
			{
				func(v string) fields {
					return fields{"status": fields{"clusterClaims": []fields{{"name": "id.k8s.io", "value": v}}}}
				},
				[]string{"status"}, strings.TrimPrefix(w.hub.Identity(), "kubernetes/"), "another",
			},
		} {
			for _, value := range []string{sign.own, sign.foreign} {
				w.patch(w.clusterKey(), sign.patch(value), sign.subresource...)
				if got := w.find(inventory.ManagedCluster, w.name).Object.Cluster.IsHub; got != (value == sign.own) {
					w.Errorf("with %v, IsHub is %t", sign.patch(value), got)
				}
			}
		}
	})
}

func TestAKlusterletOnTheHubShowsWhichClusterIsTheHub(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{})
		key := hubstage.Key{Kind: hubstage.Klusterlet, Name: w.name}
		w.create(hubstage.Object{Key: key, Fields: hubstage.Fields{"spec": hubstage.Fields{}}})
		for _, c := range []struct {
			cluster, mode string
			isHub         bool
		}{{w.name, "Default", true}, {w.name, "Singleton", true}, {w.name, "SingletonHosted", false}, {w.name + "-2", "Default", false}} {
			w.patch(key, hubstage.Fields{"spec": hubstage.Fields{"clusterName": c.cluster, "deployOption": hubstage.Fields{"mode": c.mode}}})
			w.connect()
			if got := w.find(inventory.ManagedCluster, w.name).Object.Cluster.IsHub; got != c.isHub {
				w.Errorf("with a %s agent for %s, IsHub is %t", c.mode, c.cluster, got)
			}
		}
	})
}

func TestWithoutTheRightToListKlusterletsTheUsualNameTells(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{})
	w.name = "local-cluster"
	w.addCluster(hubstage.Cluster{})
	w.sim.Deny(func(r simhub.Request) bool { return r.Resource == "klusterlets" })
	w.equal(true, w.find(inventory.ManagedCluster, w.name).Object.Cluster.IsHub)
}

func TestAWaitCostsOneListAndOneWatch(t *testing.T) {
	t.Parallel()
	for _, mayWatch := range []bool{true, false} {
		w := simulated(t, simhub.Options{})
		w.addCluster(hubstage.Cluster{Works: works(1)})
		work := w.find(inventory.Work, "work-0")
		w.delete(work)
		w.sim.Deny(func(r simhub.Request) bool { return r.Verb == "watch" && !mayWatch })
		w.sim.ResetRequests()
		w.eventually(func() bool { return len(w.poll(work)) == 1 && len(w.sim.Requests()) >= 2 })
		for range 20 {
			w.equal(1, len(w.poll(work)))
		}
		w.patch(w.key(hubstage.ManifestWork, "work-0"), hubstage.Fields{"metadata": hubstage.Fields{"finalizers": nil}})
		w.eventually(func() bool { return len(w.poll(work)) == 0 })
		requests := w.sim.Requests()
		watches := slices.DeleteFunc(slices.Clone(requests), func(r simhub.Request) bool { return r.Verb != "watch" })
		if len(watches) != 1 || mayWatch && len(requests) != 2 {
			t.Errorf("with the right to watch %t: %v", mayWatch, requests)
		}
	}
}

func TestExpandShowsWhatElseLivesInANamespace(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{Works: works(1)})
		w.addStrangeBinding()
		w.create(hubstage.Object{Key: w.key(hubstage.Secret, "login"), Annotations: map[string]string{
			"kubectl.kubernetes.io/last-applied-configuration": "hunter2", "note": "kept",
		}})
		g := w.list(inventory.Namespace, inventory.Work)
		more := w.hub.Expand(w.ctx, g, g.OfKind(inventory.Namespace))
		w.must(more.Unknown[inventory.Object])
		expanded := g.With(more)
		namespace := w.one(expanded, inventory.Namespace, w.name)
		contents := slices.DeleteFunc(expanded.Subjects(namespace, inventory.PartOf, inventory.Object), func(r *inventory.Resource) bool {
			return r.Name == "default" || r.Name == "kube-root-ca.crt"
		})
		w.equal([]string{"object login", "object managed-cluster-lease", "object team"}, w.names(contents))
		w.equal(map[string]string{"note": "kept"}, w.one(expanded, inventory.Object, "login").Object.Annotations)
		w.equal([]bool{false, true}, []bool{namespace.Shallow, w.one(g, inventory.Namespace, w.name).Shallow})
	})
}

func TestANamespaceStaysShallowWhileAnyKindIsUnread(t *testing.T) {
	t.Parallel()
	for says, spoil := range map[string]func(*simhub.Server){
		"secrets":      func(s *simhub.Server) { s.Deny(func(r simhub.Request) bool { return r.Resource == "secrets" }) },
		"shop.example": func(s *simhub.Server) { s.SetBroken("shop.example", true) },
	} {
		w := simulated(t, simhub.Options{})
		w.addCluster(hubstage.Cluster{})
		g := w.list()
		w.sim.SetBroken("metrics.k8s.io", true)
		w.must(w.hub.Expand(w.ctx, g, g.OfKind(inventory.Namespace)).Unknown[inventory.Object])
		spoil(w.sim)
		g = g.With(w.hub.Expand(w.ctx, g, g.OfKind(inventory.Namespace)))
		if err := g.Unknown(inventory.Object); err == nil || !strings.Contains(err.Error(), says) || !w.one(g, inventory.Namespace, w.name).Shallow {
			t.Errorf("%s: got %v", says, err)
		}
	}
}

func TestAMissingAPIIsEmptyAndAFailingOneIsUnknown(t *testing.T) {
	t.Parallel()
	for _, legacy := range []bool{false, true} {
		w := simulated(t, simhub.Options{LegacyDiscovery: legacy, Without: simhub.CAPIGroups})
		w.addCluster(hubstage.Cluster{Works: works(1)})
		w.sim.SetBroken("shop.example", true)
		work := w.one(w.list(), inventory.Work, "work-0")

		w.sim.SetBroken("work.open-cluster-management.io", true)
		w.sim.SetBroken("infrastructure.cluster.x-k8s.io", true)
		w.sim.Deny(func(r simhub.Request) bool { return r.Resource == "rolebindings" })
		listing := w.hub.List(w.ctx)
		w.equal([]inventory.Kind{inventory.CAPIObject, inventory.RoleBinding, inventory.Work}, unknown(listing))
		w.equal(true, errors.Is(listing.Unknown[inventory.RoleBinding], inventory.ErrForbidden))

		w.sim.SetBroken("work.open-cluster-management.io", false)
		w.sim.RemoveGroups(simhub.OCMGroups...)
		w.equal(0, len(w.list(inventory.ManagedCluster, inventory.AddOn, inventory.Work).All()))
		w.equal(0, len(w.poll(work)))
		w.equal(true, w.delete(work))
	}
}

func TestAProxysAnswerIsNeverTakenForEmptyOrGone(t *testing.T) {
	t.Parallel()
	w := simulated(t, simhub.Options{})
	w.addCluster(hubstage.Cluster{Works: works(1)})
	work := w.find(inventory.Work, "work-0")
	for _, c := range []struct {
		path, contentType, body string
		status                  int
	}{
		{"manifestworks", "text/plain", "not found", http.StatusNotFound},
		{"manifestworks", "text/html", "<html>Sign in</html>", http.StatusOK},
		{"manifestworks", "application/json", "{}", http.StatusOK},
		{"/apis", "application/json", "{}", http.StatusOK},
		{"/apis", "text/plain", "not found", http.StatusNotFound},
	} {
		w.options.Transport = answering(func(out http.ResponseWriter, r *http.Request) {
			if !strings.Contains(r.URL.Path, c.path) {
				w.sim.ServeHTTP(out, r)
				return
			}
			out.Header().Set("Content-Type", c.contentType)
			out.WriteHeader(c.status)
			_, _ = io.WriteString(out, c.body)
		})
		w.connect()
		_, pollErr := w.hub.Poll(w.ctx, []*inventory.Resource{work})
		done, _ := w.hub.Do(w.ctx, inventory.Operation{Verb: inventory.Delete, Target: work})
		if listErr := w.hub.List(w.ctx).Unknown[inventory.Work]; listErr == nil || pollErr == nil || done {
			t.Errorf("%v: list: %v; poll: %v; deleted: %t", c, listErr, pollErr, done)
		}
	}
}

func TestEveryPageIsRead(t *testing.T) {
	onEachServer(t, func(w *world) {
		w.addCluster(hubstage.Cluster{Works: works(5)})
		w.options.PageSize = 2
		w.connect()
		all := w.list(inventory.Work).All()
		w.equal(5, len(w.poll(all...)))
		if w.sim != nil {
			w.faults.Set(fault.On(func(r *http.Request) bool { return r.URL.Query().Has("continue") }, fault.ServerError))
			w.equal([]inventory.Kind{inventory.Work}, unknown(w.hub.List(w.ctx, inventory.Work)))
		}
	})
}

func TestRequestsDoNotGrowWithTheFleet(t *testing.T) {
	t.Parallel()
	cost := func(clusters int) (requests [3]int) {
		w := simulated(t, simhub.Options{})
		for i := range clusters {
			name := fmt.Sprint(w.name, "-", i)
			w.must(w.stage.AddCluster(w.ctx, hubstage.Cluster{Name: name, Works: works(2)}))
			w.must(w.stage.AddCAPI(w.ctx, hubstage.CAPI{Namespace: name, Name: name}))
		}
		var g *inventory.Graph
		for i, read := range []func(){
			func() { g = w.list() },
			func() { w.equal(2*clusters, len(w.poll(g.OfKind(inventory.Work)...))) },
			func() { w.must(w.hub.Expand(w.ctx, g, g.OfKind(inventory.Namespace)).Unknown[inventory.Object]) },
		} {
			w.sim.ResetRequests()
			read()
			requests[i] = len(slices.DeleteFunc(w.sim.Requests(), func(r simhub.Request) bool { return r.Verb == "watch" }))
		}
		return requests
	}
	if small, large := cost(10), cost(30); small != large || large[1] != 1 {
		t.Errorf("requests to list, poll and expand: %v for 10 clusters, %v for 30", small, large)
	}
}

func BenchmarkListOf5000Works(b *testing.B) {
	sim := simhub.New(simhub.Options{})
	stage, err := hubstage.New(sim.Config())
	if err == nil {
		err = stage.AddCluster(b.Context(), hubstage.Cluster{Name: "prod", Works: works(5000)})
	}
	h, connectErr := hub.Connect(b.Context(), "", hub.Options{Kubeconfig: writeFile(b, sim.Kubeconfig("hub")), Transport: answering(sim.ServeHTTP)})
	if err := errors.Join(err, connectErr); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		if found := len(h.List(b.Context(), inventory.Work).Resources); found != 5000 {
			b.Fatalf("found %d works", found)
		}
	}
}
