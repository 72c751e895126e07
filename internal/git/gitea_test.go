//go:build lab

package git_test

import (
	"errors"
	"strings"
	"testing"

	"code.gitea.io/sdk/gitea"
	"github.com/go-git/go-git/v5/plumbing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/lab"
)

func TestGitea(t *testing.T) {
	remote, err := lab.NewRepository(t.Context(), "git")
	check(t, err)
	options := git.Options{URL: remote.URL, Token: remote.Token}
	team, job := open(t, options), open(t, options)

	large := strings.Repeat("large\n", 2000)
	tip, err := team.Push(t.Context(), "refs/heads/main", nil, git.Change{Message: "1", Write: map[string][]byte{"a": nil, "large": []byte(large)}})
	check(t, err)
	same(t, "1", subjects(t, job))
	_, err = team.Push(t.Context(), "refs/heads/main", tip, git.Change{Message: "2", Remove: []string{"a"}})
	check(t, err)
	same(t, "2 1", subjects(t, job))

	// The filter has left the large file out, and it comes when it is read.
	check(t, job.Watch("").Fetch(t.Context(), func(head git.Head) error {
		same(t, false, head.Objects.Has(plumbing.ComputeHash(plumbing.BlobObject, []byte(large))))
		snapshot, err := head.Objects.Snapshot(head.Tip)
		check(t, err)
		same(t, large, read(t, snapshot, "large"))
		return nil
	}))

	stale := fetch(t, job)
	push(t, team, write("f", "1"))
	_, err = job.Push(t.Context(), reports, stale, write("f", "0"))
	same(t, true, errors.Is(err, git.ErrMoved))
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
