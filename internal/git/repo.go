// Package git reads and writes Git repositories without a git binary, and knows
// nothing of fleets. A Repo is a store of files with compare-and-swap; a Watched
// branch is read with its history, and never written.
package git

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/transport"
)

// ErrMoved means that the ref is no longer where the push expected it.
var ErrMoved = errors.New("another run pushed first")

// ErrRejected means that the server refused a push for a reason of its own.
var ErrRejected = errors.New("the push was rejected")

// Options say where a repository is.
type Options struct {
	// URL is a path, or a file, http, https or ssh URL.
	URL string
	// Token is the password for HTTP. It wins over one in the URL. With neither,
	// Git's credential helper is asked when the server wants one.
	Token string
	// CacheDir holds fetched objects between runs. Processes may share it. The
	// default is the user's cache folder, or failing that a temporary one.
	CacheDir string
	// Checkout is a folder in a local checkout. Watched.Find looks there for a
	// revision that the remote lacks, and for HEAD.
	Checkout string
	// Expected has the beginnings of refs that are fetched soon after a watched branch.
	// They are listed along with it, and the first Fetch of each may answer from that.
	Expected []string
	Author   Author
}

// Repo is one repository. It is safe for concurrent use.
type Repo struct {
	path     string
	name     string
	checkout string
	author   Author
	cache    *cache
	backend  backend
	// watched has the full name of each branch that has been read as Watched.
	watched sync.Map
}

// backend is how a repository is reached: on this disk, or through a server.
type backend interface {
	// list returns the refs as they are now: at least those that begin with one of the prefixes.
	list(ctx context.Context, prefixes ...string) (*refs, error)
	// fetch returns where a ref is now, and objects that include its tree.
	fetch(ctx context.Context, ref string) (*Objects, plumbing.Hash, error)
	// fetchHistory returns the commit that pick chooses, and objects that include
	// its history. Calls for one branch share their objects. Where there are none
	// yet, depth says how many commits are enough, or zero for all.
	fetchHistory(ctx context.Context, branch string, pick picker, depth func() int) (Head, error)
	// swap moves a ref to the draft's commit, and returns objects that include its tree.
	swap(ctx context.Context, ref string, d *draft) (*Objects, error)
	canPush(ctx context.Context) error
}

// refs is what a repository advertises, with tags peeled.
type refs struct {
	hashes map[string]plumbing.Hash
	// head is the full name of the default branch, if the repository tells.
	head string
}

// picker chooses a commit, or the zero hash for none, among the refs with those beginnings.
type picker struct {
	prefixes []string
	choose   func(*refs) plumbing.Hash
}

// Open prepares a repository for use. It makes no request.
func Open(_ context.Context, o Options) (*Repo, error) {
	if o.URL == "" {
		return nil, errors.New("no repository given: pass --repo")
	}
	endpoint, err := transport.NewEndpoint(o.URL)
	if err != nil || hidesPassword(endpoint) {
		// The parser's message repeats the URL, password and all.
		return nil, errors.New("the repository's URL is malformed: write https://host/path, user@host:path or a local path")
	}
	if strings.HasPrefix(endpoint.Protocol, "http") && strings.ContainsAny(endpoint.Path, "?#") {
		return nil, errors.New("the repository's URL has a query or a fragment, which Git does not take: remove it, and give a token as UNMOOR_TOKEN")
	}
	r := &Repo{checkout: o.Checkout, author: o.Author, path: strings.ToLower(strings.TrimSuffix(strings.Trim(endpoint.Path, "/"), ".git"))}
	switch endpoint.Protocol {
	case "file":
		r.name = filepath.Clean(endpoint.Path) // absolute by now
		r.cache = newCache(o.CacheDir, r.name)
		r.backend = &local{path: r.name}
	case "http", "https", "ssh":
		s := newServer(*endpoint, o.Token, o.Expected)
		r.name = s.name
		r.cache = newCache(o.CacheDir, r.name)
		s.cache = r.cache
		r.backend = s
	default:
		return nil, fmt.Errorf("the repository's URL has the scheme %q: use https, ssh or a local path", endpoint.Protocol)
	}
	return r, nil
}

// Path is the repository's on its host, such as team/fleet. It is the same over HTTPS and SSH.
func (r *Repo) Path() string { return r.path }

var passwordInPath = regexp.MustCompile(`:[^/]*@`)

// hidesPassword reports whether a mistyped URL has left a password in the path, which messages repeat.
func hidesPassword(e *transport.Endpoint) bool {
	if e.Protocol == "file" {
		return passwordInPath.MatchString(e.Path)
	}
	return e.User == "" && strings.Contains(e.Path, "@") && (e.Protocol == "ssh" || e.Port != 0)
}

// Close frees the cache for other processes. Snapshots are of no use afterwards.
func (r *Repo) Close() { r.cache.close() }

// String is the repository's address, without credentials.
func (r *Repo) String() string { return r.name }

// Fetch reads a ref, given by its full name. An absent ref is an empty Snapshot.
func (r *Repo) Fetch(ctx context.Context, ref string) (*Snapshot, error) {
	if err := checkRef(ref); err != nil {
		return nil, err
	}
	store, hash, err := r.backend.fetch(ctx, ref)
	var s *Snapshot
	if err == nil {
		s, err = store.Snapshot(hash)
	}
	if err != nil {
		return nil, fmt.Errorf("fetch %s from %s: %w", ref, r, err)
	}
	return s, nil
}

// Push commits a change on top of base and moves the ref to it, provided that
// the ref is still at base; otherwise it returns ErrMoved. A change that leaves
// every file as it is makes no commit. A branch that this Repo
// watches is refused.
func (r *Repo) Push(ctx context.Context, ref string, base *Snapshot, c Change) (*Snapshot, error) {
	if err := checkRef(ref); err != nil {
		return nil, err
	}
	if base == nil {
		base = &Snapshot{}
	}
	s, err := r.push(ctx, ref, base, c)
	if err != nil {
		return nil, fmt.Errorf("push %s to %s: %w", ref, r, err)
	}
	return s, nil
}

func (r *Repo) push(ctx context.Context, ref string, base *Snapshot, c Change) (*Snapshot, error) {
	if _, watched := r.watched.Load(ref); watched {
		return nil, errors.New("that is the watched branch, which unmoor never writes to: set reports.branch to another")
	}
	d, err := newDraft(base, c, r.author)
	if err != nil {
		return nil, err
	}
	if d.commit.IsZero() {
		now, err := r.backend.list(ctx, ref)
		if err != nil {
			return nil, err
		}
		if now.hashes[ref] != base.commit {
			return nil, ErrMoved
		}
		return base, nil
	}
	store, err := r.backend.swap(ctx, ref, d)
	if err != nil {
		return nil, err
	}
	return store.Snapshot(d.commit)
}

// CanPush checks that the repository takes pushes from us, and changes nothing.
// It cannot see the protection of single branches.
func (r *Repo) CanPush(ctx context.Context) error {
	if err := r.backend.canPush(ctx); err != nil {
		return fmt.Errorf("push to %s: %w", r, err)
	}
	return nil
}

func checkRef(ref string) error {
	if !strings.HasPrefix(ref, "refs/") || plumbing.ReferenceName(ref).Validate() != nil {
		return fmt.Errorf("%q is not the full name of a Git ref", ref)
	}
	return nil
}
