//go:build lab

package gitrepo_test

import (
	"errors"
	"testing"

	"code.gitea.io/sdk/gitea"

	"unmoor.dev/unmoor/internal/testing/lab"
	"unmoor.dev/unmoor/inventory/gitrepo"
)

func TestGitea(t *testing.T) {
	remote, err := lab.NewRepository(t.Context(), "git")
	check(t, err)
	options := gitrepo.Options{URL: remote.URL, Token: remote.Token}
	team, job := open(t, options), open(t, options)

	first := gitrepo.Change{Message: "1", Write: map[string][]byte{}}
	for name, content := range start() {
		first.Write[name] = []byte(content)
	}
	tip, err := team.Push(t.Context(), "refs/heads/main", nil, first)
	check(t, err)
	source := gitrepo.NewSource(job, "", "")
	same(t, "a, b", summary(source.History(t.Context())))
	_, err = team.Push(t.Context(), "refs/heads/main", tip, gitrepo.Change{Message: "2", Remove: []string{"clusters/a.yaml"}})
	check(t, err)
	same(t, "b, -a@2", summary(source.History(t.Context())))

	push(t, team, write("f", "1"))
	push(t, job, write("f", "2"))
	same(t, "2", read(t, push(t, team, write("g", "3")), "f"))

	_, _, err = remote.API.CreateBranchProtection(remote.Owner, remote.Name, gitea.CreateBranchProtectionOption{RuleName: "unmoor/reports"})
	check(t, err)
	_, err = job.Push(t.Context(), reports, fetch(t, job), write("f", "4"))
	fails(t, err, "protected branch")
	same(t, true, errors.Is(err, gitrepo.ErrRejected))

	options.Token = "wrong"
	fails(t, open(t, options).CanPush(t.Context()), "UNMOOR_TOKEN")
}
