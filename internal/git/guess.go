package git

import (
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// GuessDefaultBranch names the default branch from what the checkout at top
// knows, without a request. Where it knows nothing, that is main.
func GuessDefaultBranch(top string) string {
	const remotePrefix = "refs/remotes/origin/"
	g, err := openGitDir(top)
	if err != nil {
		return "main"
	}
	target := func(symbolic plumbing.ReferenceName, prefix string) (string, bool) {
		ref, err := g.Reference(symbolic)
		if err != nil {
			return "", false
		}
		return strings.CutPrefix(ref.Target().String(), prefix)
	}
	if name, ok := target(remotePrefix+"HEAD", remotePrefix); ok {
		return name
	}
	// These come before HEAD, since a fleet is often begun on a branch of its own.
	for _, prefix := range []string{remotePrefix, branchPrefix} {
		for _, name := range []string{"main", "master"} {
			if _, err := g.Reference(plumbing.ReferenceName(prefix + name)); err == nil {
				return name
			}
		}
	}
	if name, ok := target(plumbing.HEAD, branchPrefix); ok {
		return name
	}
	return "main"
}
