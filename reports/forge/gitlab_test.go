package forge_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"

	"unmoor.dev/unmoor/reports/forge"
)

func TestAGitLabStatusJoinsTheRunningPipeline(t *testing.T) {
	for name, c := range map[string]struct {
		variables    env
		commit, want string
	}{
		"a request's pipeline":  {env{"CI_COMMIT_SHA": "head"}, "head", "head in 42"},
		"merged results":        {env{"CI_COMMIT_SHA": "trial", "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": "head"}, "head", "trial in 42"},
		"the request has moved": {env{"CI_COMMIT_SHA": "head"}, "newer", "newer in 0"},
		"it is there already":   {env{"CI_COMMIT_SHA": "head", "CI_PIPELINE_ID": "41"}, "head", ""},
	} {
		var posted string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprint(w, `[{"id": 1, "pipeline_id": 41, "status": "success", "description": "fine"}]`)
				return
			}
			var status struct {
				Pipeline int `json:"pipeline_id"`
			}
			_ = json.NewDecoder(r.Body).Decode(&status)
			posted = fmt.Sprint(path.Base(r.URL.Path), " in ", status.Pipeline)
			fmt.Fprint(w, "{}")
		}))
		defer server.Close()
		job := env{"GITLAB_CI": "true", "CI_SERVER_URL": server.URL, "CI_PROJECT_PATH": "a/b", "CI_MERGE_REQUEST_IID": "1", "CI_PIPELINE_ID": "42"}
		maps.Copy(job, c.variables)
		f, err := forge.Detect(forge.Options{Token: "token"}, job.get)
		check(t, err)
		check(t, f.SetStatus(t.Context(), c.commit, forge.Status{Name: "unmoor/a", Description: "fine", Failed: c.commit == "newer"}))
		if posted != c.want {
			t.Errorf("%s: posted to %q; want %q", name, posted, c.want)
		}
	}
}
