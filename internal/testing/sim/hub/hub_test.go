package hub_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"unmoor.dev/unmoor/internal/testing/sim/hub"
	"unmoor.dev/unmoor/internal/testing/stage/hubstage"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestRequestsAreAnsweredAndLoggedAsByARealServer(t *testing.T) {
	const (
		secrets   = "/api/v1/namespaces/team/secrets"
		merge     = "application/merge-patch+json"
		jsonPatch = "application/json-patch+json"
	)
	sim := hub.New(hub.Options{})
	client := &http.Client{Transport: sim.Transport()}
	for i, step := range []struct {
		method, path, contentType, body string
		status                          int
		says                            string
	}{
		{"POST", secrets, "", `{"metadata":{"name":"a"}}`, 404, `namespaces \"team\" not found`},
		{"POST", "/api/v1/namespaces", "", `{"metadata":{"name":"team"}}`, 201, "Active"},
		{"POST", secrets, "", `{"metadata":{"name":"a","finalizers":["x/y"]}}`, 201, "uid"},
		{"POST", secrets, "", `{"metadata":{"name":"a"}}`, 409, "AlreadyExists"},
		{"POST", secrets, "", `null`, 400, "name is required"},
		{"PUT", secrets + "/a", "", `{"metadata":{"name":"a","resourceVersion":"1"}}`, 409, "has been modified"},
		{"GET", secrets + "?labelSelector=app", "", "", 200, `"items":[]`},
		{"GET", secrets + "?labelSelector=%21%21", "", "", 400, "BadRequest"},
		{"GET", secrets + "?watch=true&resourceVersion=1", "", "", 410, "Expired"},
		{"DELETE", secrets + "/a", "", `{"preconditions":{"uid":"another"}}`, 409, "Precondition failed"},
		{"DELETE", "/api/v1/namespaces/team", "", "", 200, "Terminating"},
		{"POST", secrets, "", `{"metadata":{"name":"b"}}`, 403, "NamespaceTerminating"},
		{"GET", secrets + "/a", "", "", 200, "deletionTimestamp"},
		{"PATCH", secrets + "/a", merge, `{"metadata":{"finalizers":["x/y","x/z"]}}`, 422, "no new finalizers"},
		{"PATCH", secrets + "/a", jsonPatch, `[{"op":"remove","path":"/metadata/finalizers"}]`, 200, "uid"},
		{"GET", "/api/v1/namespaces/team", "", "", 404, "NotFound"},
		{"GET", "/apis/cluster.x-k8s.io/v1beta1/clusters", "", "", 404, "page not found"},
	} {
		req, err := http.NewRequestWithContext(t.Context(), step.method, sim.URL()+step.path, strings.NewReader(step.body))
		must(t, err)
		req.Header.Set("Content-Type", step.contentType)
		resp, err := client.Do(req)
		must(t, err)
		body, err := io.ReadAll(resp.Body)
		must(t, err)
		must(t, resp.Body.Close())
		if logged := sim.Requests()[i]; resp.StatusCode != step.status || !strings.Contains(string(body), step.says) ||
			logged.Status != step.status || logged.Writes() != (step.method != http.MethodGet) {
			t.Errorf("%s %s: %d %s, logged as %+v", step.method, step.path, resp.StatusCode, body, logged)
		}
	}
}

func TestAnObjectIsCollectedWithItsLastOwner(t *testing.T) {
	sim := hub.New(hub.Options{})
	stage, err := hubstage.New(sim.Config())
	must(t, err)
	key := func(name string) hubstage.Key {
		return hubstage.Key{Kind: hubstage.Secret, Namespace: "default", Name: name}
	}
	var owners []metav1.OwnerReference
	for _, name := range []string{"a", "b", "shared"} {
		created, err := stage.Create(t.Context(), hubstage.Object{Key: key(name)})
		must(t, err)
		owners = append(owners, metav1.OwnerReference{APIVersion: "v1", Kind: "Secret", Name: name, UID: created.GetUID()})
	}
	_, err = stage.Patch(t.Context(), key("shared"), hubstage.Fields{"metadata": hubstage.Fields{"ownerReferences": owners[:2]}})
	must(t, err)

	for _, step := range []struct {
		owner string
		left  []string
	}{
		{"a", []string{"Namespace default", "Secret default/b", "Secret default/shared"}},
		{"b", []string{"Namespace default"}},
	} {
		must(t, stage.Delete(t.Context(), key(step.owner)))
		left, err := stage.Left(t.Context(), "default")
		must(t, err)
		if diff := cmp.Diff(step.left, left); diff != "" {
			t.Errorf("after %s: %s", step.owner, diff)
		}
	}
	if logged := sim.Requests(); len(logged) > 0 {
		t.Errorf("staging was logged: %v", logged)
	}
}
