//go:build lab

package git_test

import (
	"errors"
	"testing"

	"code.gitea.io/sdk/gitea"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/lab"
)

func TestGitea(t *testing.T) {
	remote, err := lab.NewRepository(t.Context(), "git")
	check(t, err)
	options := git.Options{URL: remote.URL, Token: remote.Token}
	team, job := open(t, options), open(t, options)

	tip, err := team.Push(t.Context(), "refs/heads/main", nil, git.Change{Message: "1", Write: map[string][]byte{"a": nil, "b": nil}})
	check(t, err)
	same(t, "1", subjects(t, job))
	_, err = team.Push(t.Context(), "refs/heads/main", tip, git.Change{Message: "2", Remove: []string{"a"}})
	check(t, err)
	same(t, "2 1", subjects(t, job))

	push(t, team, write("f", "1"))
	push(t, job, write("f", "2"))
	same(t, "2", read(t, push(t, team, write("g", "3")), "f"))

	_, _, err = remote.API.CreateBranchProtection(remote.Owner, remote.Name, gitea.CreateBranchProtectionOption{RuleName: "unmoor/reports"})
	check(t, err)
	_, err = job.Push(t.Context(), reports, fetch(t, job), write("f", "4"))
	fails(t, err, "protected branch")
	same(t, true, errors.Is(err, git.ErrRejected))

	options.Token = "wrong"
	fails(t, open(t, options).CanPush(t.Context()), "UNMOOR_TOKEN")
}
