package forge

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"strconv"
	"strings"
)

// job is what a forge's CI tells its jobs. It is zero outside CI.
type job struct {
	kind      Kind
	site, api string
	repo      string
	token     string
	number    int
	head      string
	pipeline  pipeline
}

// pipeline is the GitLab pipeline of a request whose last commit is head. In
// a merged results pipeline, commit is a trial merge; otherwise it is head.
type pipeline struct {
	id           int64
	commit, head string
}

func readCI(getenv func(string) string) job {
	switch {
	// Gitea's and Forgejo's runners set GitHub's variables as well as their own.
	case getenv("GITEA_ACTIONS") == "true" || getenv("FORGEJO_ACTIONS") == "true":
		return actionsJob(Gitea, getenv)
	case getenv("GITHUB_ACTIONS") == "true":
		return actionsJob(GitHub, getenv)
	case getenv("GITLAB_CI") == "true":
		// CI_JOB_TOKEN is left out: it cannot write notes.
		number, _ := strconv.Atoi(getenv("CI_MERGE_REQUEST_IID")) // unset outside a request
		j := job{
			kind: GitLab, site: getenv("CI_SERVER_URL"), api: getenv("CI_API_V4_URL"), number: number,
			repo: cmp.Or(getenv("CI_MERGE_REQUEST_PROJECT_PATH"), getenv("CI_PROJECT_PATH")),
		}
		if number != 0 {
			j.head = cmp.Or(getenv("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"), getenv("CI_COMMIT_SHA"))
		}
		// A fork's pipeline is not the project's.
		if id, err := strconv.ParseInt(getenv("CI_PIPELINE_ID"), 10, 64); err == nil && j.repo == getenv("CI_PROJECT_PATH") {
			j.pipeline = pipeline{id, getenv("CI_COMMIT_SHA"), j.head}
		}
		return j
	}
	return job{}
}

func actionsJob(kind Kind, getenv func(string) string) job {
	j := job{
		kind: kind, site: getenv("GITHUB_SERVER_URL"), api: getenv("GITHUB_API_URL"),
		repo: getenv("GITHUB_REPOSITORY"), token: getenv("GITHUB_TOKEN"),
	}
	if kind == Gitea {
		j.token = cmp.Or(getenv("GITEA_TOKEN"), j.token)
	}
	// GITHUB_SHA is a trial merge or the base, so the head comes from the event.
	var event struct {
		PullRequest struct {
			Number int
			Head   struct{ SHA string }
		} `json:"pull_request"`
	}
	if data, err := os.ReadFile(getenv("GITHUB_EVENT_PATH")); err == nil && json.Unmarshal(data, &event) == nil {
		j.number, j.head = event.PullRequest.Number, event.PullRequest.Head.SHA
	}
	return j
}

// serves reports whether the repository is on the forge that runs this job.
func (j job) serves(repo remote) bool {
	site, err := url.Parse(j.site)
	if err != nil {
		return false
	}
	if repo.web {
		return origin(site) == repo.origin
	}
	return strings.EqualFold(site.Hostname(), repo.host)
}
