package git

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// Top returns the top folder of the checkout that dir lies in.
func Top(dir string) (string, error) {
	start, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for top := start; ; top = filepath.Dir(top) {
		if IsCheckout(top) {
			return top, nil
		}
		if top == filepath.Dir(top) {
			return "", fmt.Errorf("%s is not in a Git checkout: run unmoor in one, or pass --repo", start)
		}
	}
}

// Origin returns the address of the remote "origin" of the checkout that dir
// lies in. It may hold credentials; a Repo prints without them.
func Origin(dir string) (string, error) {
	top, err := Top(dir)
	if err != nil {
		return "", err
	}
	g, err := openGitDir(top)
	if err != nil {
		return "", fmt.Errorf("%s: %w", top, err)
	}
	urls := g.config.Section("remote").Subsection("origin").OptionAll("url")
	if len(urls) == 0 || urls[0] == "" {
		return "", fmt.Errorf("the checkout %s has no remote called origin: add one, or pass --repo (--repo . watches the checkout itself)", top)
	}
	url := urls[0]
	if e, err := transport.NewEndpoint(url); err == nil && e.Protocol == "file" && !strings.HasPrefix(url, "file:") && !filepath.IsAbs(url) {
		url = filepath.Join(top, url)
	}
	return url, nil
}

// revision resolves HEAD, a name, a short hash or a form such as HEAD~2.
func (g *gitDir) revision(name string) (plumbing.Hash, error) {
	repo, err := gogit.Open(unconfigured{g}, nil)
	if err != nil {
		return plumbing.ZeroHash, err
	}
	// go-git passes over such forms, and would answer with another commit.
	if strings.ContainsAny(name, "@:{") {
		return plumbing.ZeroHash, errors.New("unsupported form of revision")
	}
	hash, err := repo.ResolveRevision(plumbing.Revision(name))
	if err != nil {
		return plumbing.ZeroHash, err
	}
	return *hash, nil
}

// unconfigured hides the extensions that go-git refuses, and that openGitDir has checked.
type unconfigured struct{ *gitDir }

func (unconfigured) Config() (*config.Config, error) { return config.NewConfig(), nil }

// IsCheckout reports whether dir is the top folder of a checkout.
func IsCheckout(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, ".git"))
	return err == nil
}

// Committed returns the files of those revisions that the checkout at top has.
func Committed(top string, revisions ...string) (found []*Snapshot) {
	g, err := openGitDir(top)
	if err != nil {
		return nil
	}
	store := &Objects{store: g}
	for _, revision := range revisions {
		hash, _ := g.revision(revision)
		if s, err := store.Snapshot(hash); err == nil {
			found = append(found, s)
		}
	}
	return found
}
