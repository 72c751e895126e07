//go:build lab

package e2e

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/examples"
	"unmoor.dev/unmoor/internal/testing/gittest"
	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/spec"
)

// runner runs CI jobs on this machine. The source that they build is a small program
// that starts the real binary, and each use of go or of the cache is logged.
type runner struct {
	*World
	source     *gittest.Repo
	env        map[string]string
	clouds     string // the text of clouds.yaml
	jobsSoFar  int
	goFolder   string
	cache, log string
}

func newRunner(w *World) *runner {
	program, err := binary()
	w.check(err)
	action, err := os.ReadFile("../../../action.yml")
	w.check(err)
	clouds, err := os.ReadFile(w.Env["OS_CLIENT_CONFIG_FILE"])
	w.check(err)
	r := &runner{World: w, source: gittest.New(w.t), clouds: string(clouds), goFolder: w.t.TempDir(), cache: w.t.TempDir(), log: w.writeFile("ci.log", nil)}
	r.source.Commit("Start", gittest.Files{
		"go.mod": "module standin\n", "action.yml": string(action),
		"cmd/unmoor/main.go": fmt.Sprintf(`package main; import ("os"; "syscall"); func main() { panic(syscall.Exec(%q, os.Args, os.Environ())) }`, program),
	})
	r.source.Git("tag", "v1")
	realGo, err := exec.LookPath("go")
	w.check(err)
	goCache, err := exec.Command("go", "env", "GOCACHE").Output()
	w.check(err)
	script := fmt.Appendf(nil, "#!/bin/sh\necho compiled >>%q\nGOCACHE=%q exec %q \"$@\"\n", r.log, strings.TrimSpace(string(goCache)), realGo)
	w.check(os.WriteFile(filepath.Join(r.goFolder, "go"), script, 0o700))
	r.env = map[string]string{"UNMOOR_FORGE": "gitea", "TEST_CACHE": r.cache, "TEST_LOG": r.log, "TEST_GO": r.goFolder}
	return r
}

// run returns what the job has added to the log.
func (r *runner) run(cmd *exec.Cmd, env map[string]string) string {
	r.t.Helper()
	r.check(os.Truncate(r.log, 0))
	cmd.Env = []string{"HOME=" + r.home, "TMPDIR=" + r.t.TempDir(), "PATH=/usr/bin:/bin"}
	for name, value := range env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("the job failed: %v\n%s", err, out)
	}
	log, err := os.ReadFile(r.log)
	r.check(err)
	return strings.ReplaceAll(strings.TrimSpace(string(log)), "\n", ", ")
}

// act runs a workflow in host mode, for a request or, if that is 0, for a push.
func (r *runner) act(workflow []byte, requestEvent string, request int) string {
	r.t.Helper()
	act, err := lab.Tool("act")
	r.check(err)
	standIns, err := filepath.Abs("testdata/actions")
	r.check(err)
	repo := r.Gitea.Owner + "/" + r.Gitea.Name
	event, payload := "push", `{"ref": "refs/heads/main"}`
	if request != 0 {
		event, payload = requestEvent, fmt.Sprintf(`{"pull_request": {"number": %d, "base": {"ref": "main"}, "head": {"repo": {"full_name": %q}}}}`, request, repo)
	}
	r.jobsSoFar++
	args := []string{
		event, "--eventpath", r.writeFile("event.json", []byte(payload)), "--workflows", r.writeFile("workflow.yaml", workflow),
		"--platform", "ubuntu-latest=-self-hosted", "--container-daemon-socket", "-", "--no-cache-server", "--action-offline-mode",
		"--local-repository", "actions/cache@v4=" + filepath.Join(standIns, "cache"),
		"--local-repository", "actions/setup-go@v5=" + filepath.Join(standIns, "setup-go"),
		"--local-repository", "ours/unmoor@v1=" + r.source.Dir,
		"--var", "UNMOOR_SOURCE=" + r.source.Dir, "--var", "UNMOOR_REF=v1",
		"--secret", "GITHUB_TOKEN=" + r.Gitea.Token, "--secret", "CLOUDS_YAML=" + r.clouds, "--secret", "PLAN_CLOUDS_YAML=" + r.clouds,
		"--env", "GITHUB_SERVER_URL=" + r.LabHub.GiteaURL, "--env", "GITHUB_API_URL=" + r.LabHub.GiteaURL,
		"--env", "GITHUB_REPOSITORY=" + repo, "--env", "GITHUB_RUN_ID=" + strconv.Itoa(r.jobsSoFar),
	}
	for name, value := range r.env {
		args = append(args, "--env", name+"="+value)
	}
	cmd := exec.CommandContext(r.t.Context(), act, args...)
	cmd.Dir = r.t.TempDir()
	return r.run(cmd, map[string]string{"ACT_DISABLE_VERSION_CHECK": "1"})
}

// gitLab runs a job's scripts with bash, in an empty folder with its caches, as GitLab's runner would.
func (r *runner) gitLab(pipeline []byte, request int) string {
	r.t.Helper()
	var jobs map[string]struct {
		Variables map[string]string
		Cache     []struct{ Paths []string }
		Before    []string `json:"before_script"`
		Script    []string
	}
	r.check(yaml.Unmarshal(pipeline, &jobs))
	base, job := jobs[".unmoor"], jobs["unmoor-apply"]
	if request != 0 {
		job = jobs["unmoor-plan"]
		r.Checkout.Git("push", "--quiet", "origin", fmt.Sprintf("HEAD:refs/merge-requests/%d/head", request))
	}
	var restore, save []string
	for _, cache := range base.Cache {
		restore = append(restore, fmt.Sprintf(`if cp -a "$TEST_CACHE/%s" .; then echo restored %[1]s >>"$TEST_LOG"; fi`, cache.Paths[0]))
		save = append(save, fmt.Sprintf(`cp -a %s "$TEST_CACHE"`, cache.Paths[0]))
	}
	cmd := exec.CommandContext(r.t.Context(), "bash", "-ec", strings.Join(slices.Concat(restore, base.Before, job.Script, save), "\n"))
	cmd.Dir = r.t.TempDir()
	env := map[string]string{
		"CI_PROJECT_DIR": cmd.Dir, "CI_PROJECT_URL": strings.TrimSuffix(r.RepoURL, ".git"), "CI_MERGE_REQUEST_IID": strconv.Itoa(request),
		"UNMOOR_SOURCE": r.source.Dir, "UNMOOR_REF": "v1", "UNMOOR_TOKEN": r.Gitea.Token, "PATH": r.goFolder + ":/usr/bin:/bin",
		"CLOUDS_YAML": r.Env["OS_CLIENT_CONFIG_FILE"], "PLAN_CLOUDS_YAML": r.Env["OS_CLIENT_CONFIG_FILE"],
	}
	maps.Copy(env, r.env)
	for name, value := range base.Variables {
		env[name] = os.Expand(value, func(name string) string { return env[name] })
	}
	return r.run(cmd, env)
}

const workflowWithTheAction = `
on: [push, pull_request]
jobs:
  unmoor:
    runs-on: ubuntu-latest
    steps:
      - uses: ours/unmoor@v1
        with:
          args: ${{ github.event.pull_request && format('plan --pr {0}', github.event.pull_request.number) || 'apply' }}
          clouds: ${{ secrets.CLOUDS_YAML }}
`

func TestAWorkflowPlansAndAppliesAndCompilesOnlyOnce(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"github", "gitea", "gitlab", "action"} {
		t.Run(name, func(t *testing.T) {
			w := New(t)
			d, r := newGiteaDesk(w), newRunner(w)
			workflow := []byte(workflowWithTheAction)
			if name != "action" {
				var err error
				_, workflow, err = examples.Workflow(name, "main", "")
				w.check(err)
			}
			job := func(request int, want string) {
				t.Helper()
				var did string
				switch name {
				case "gitlab":
					did = r.gitLab(workflow, request)
				case "gitea":
					did = r.act(workflow, "pull_request_target", request)
				default:
					did = r.act(workflow, "pull_request", request)
				}
				if did != want {
					t.Errorf("the job %s; want %s", did, want)
				}
			}
			for _, cluster := range []string{"old", "other"} {
				tags := []string{"cluster=" + cluster}
				w.As(cluster).Network(stage.Label{Name: cluster, Tags: tags})
				w.Write(spec.Cluster{APIVersion: apiVersion, Kind: "Cluster", Metadata: spec.Metadata{Name: cluster}, Spec: spec.ClusterSpec{
					OpenStack: &spec.OpenStack{Cloud: CloudName, Provisioner: "tags", Tags: tags},
				}})
			}
			before := w.State()
			job(0, "compiled")

			const warm = "restored unmoor-bin, restored unmoor-cache"
			w.pushBranch("retire", gittest.Files{Path("old"): gittest.Gone})
			request := d.open("retire")
			d.pushed(request)
			job(request, warm)
			expectWords(t, "the plan", onlyRemark(t, d.comments(request)).Body, "Removes 1 cluster", "old")
			w.ExpectState(before)

			d.merge(request)
			job(0, warm)
			w.ExpectRemoved(before, "old")
		})
	}
}
