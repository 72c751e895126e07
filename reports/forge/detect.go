package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	gittransport "github.com/go-git/go-git/v5/plumbing/transport"
)

// Options is what flags say about the forge. Each overrides CI's variables.
type Options struct {
	Kind    string // github, gitlab, gitea or forgejo
	URL     string // of the site or its API
	RepoURL string // the watched repository's URL or path
	Token   string
	Number  int
}

var knownHosts = map[string]Kind{"github.com": GitHub, "gitlab.com": GitLab}

// Detect works out the forge from flags, CI's variables and the repository's URL,
// without a request. Where none of them names one, it returns nil and no error.
func Detect(o Options, getenv func(string) string) (*Forge, error) {
	kind, err := parseKind(o.Kind)
	if err != nil {
		return nil, err
	}
	repo := parseRemote(o.RepoURL)
	ci := readCI(getenv)
	// A job's variables describe its own forge, which need not be the repository's.
	if (kind != "" && kind != ci.kind) || (repo.host != "" && !ci.serves(repo)) {
		ci = job{}
	}
	kind = cmp.Or(kind, ci.kind, knownHosts[repo.host])
	if kind == "" {
		if o.URL != "" {
			return nil, errors.New("--forge-url needs --forge github, gitlab or gitea")
		}
		return nil, nil
	}

	address := cmp.Or(o.URL, ci.api, ci.site, repo.site(kind))
	if address == "" {
		return nil, fmt.Errorf("--forge %s needs --repo to be the repository's URL on that forge", kind)
	}
	site, api, err := locate(kind, address)
	if err != nil {
		return nil, err
	}
	f := &Forge{Kind: kind, URL: api.String(), Repo: cmp.Or(repo.name(kind, site.Path), ci.repo), Number: o.Number, site: site}
	if !strings.Contains(f.Repo, "/") {
		return nil, fmt.Errorf("cannot tell which repository on %s is meant; give its URL as --repo", site)
	}
	if strings.EqualFold(f.Repo, ci.repo) && (o.Number == 0 || o.Number == ci.number) {
		f.Number, f.Head, f.pipeline = ci.number, ci.head, ci.pipeline
	}
	token := o.Token
	if _, own, err := locate(kind, cmp.Or(ci.api, ci.site)); token == "" && err == nil && origin(own) == origin(api) {
		token = ci.token
	}
	if err := f.connect(api, strings.TrimSpace(token)); err != nil {
		return nil, fmt.Errorf("set up the client for %s: %w", f.URL, err)
	}
	return f, nil
}

func (f *Forge) connect(address *url.URL, token string) (err error) {
	f.hasToken = token != ""
	client := newHTTPClient(address, token)
	switch f.Kind {
	case GitHub:
		f.api, err = newGitHub(client, f.URL, f.Repo, token)
	case GitLab:
		f.api, err = newGitLab(client, f.URL, f.Repo, token, f.pipeline)
	case Gitea:
		f.api = newGitea(client, f.URL, f.Repo, token)
	}
	return err
}

func parseKind(s string) (Kind, error) {
	switch kind := Kind(strings.ToLower(s)); kind {
	case "", GitHub, GitLab, Gitea:
		return kind, nil
	case "forgejo":
		return Gitea, nil
	}
	return "", fmt.Errorf("unknown forge %q; use github, gitlab or gitea (also for Forgejo)", s)
}

var apiPaths = map[Kind]string{GitHub: "/api/v3", GitLab: "/api/v4", Gitea: "/api/v1"}

// locate takes the address of a site or of its API, and returns the site and what the SDK wants.
func locate(kind Kind, address string) (site, api *url.URL, err error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http") {
		// The address is not repeated, since it may hold a password.
		return nil, nil, errors.New("the forge's URL must look like https://git.example.com")
	}
	path := strings.TrimSuffix(strings.TrimRight(u.Path, "/"), apiPaths[kind])
	site = &url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host), Path: path}
	api = new(*site)
	switch {
	case kind == Gitea: // its SDK adds the path
	case kind == GitHub && (site.Host == "github.com" || site.Host == "api.github.com" || strings.HasSuffix(site.Host, ".ghe.com")):
		site.Host = strings.TrimPrefix(site.Host, "api.")
		api.Host = "api." + site.Host
	default:
		api.Path += apiPaths[kind]
	}
	return site, api, nil
}

// remote is a repository's URL. It is zero for a local path.
type remote struct {
	host   string
	origin string // of the forge's site: over SSH, a guess
	path   string
	web    bool
}

func parseRemote(address string) remote {
	e, err := gittransport.NewEndpoint(address)
	if err != nil || e.Host == "" {
		return remote{}
	}
	r := remote{host: strings.ToLower(e.Host), path: strings.TrimSuffix(strings.Trim(e.Path, "/"), ".git")}
	r.origin = "https://" + r.host
	if u, err := url.Parse(address); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
		r.origin, r.web = origin(u), true
	}
	return r
}

// site is where the forge's pages are. GitLab's groups nest, so only the others can show a sub-path.
func (r remote) site(kind Kind) string {
	if !r.web || kind == GitLab {
		return r.origin
	}
	return r.origin + "/" + strings.TrimSuffix(r.path, r.name(kind, ""))
}

func (r remote) name(kind Kind, sitePath string) string {
	if kind != GitLab {
		parts := strings.Split(r.path, "/")
		return strings.Join(parts[max(0, len(parts)-2):], "/")
	}
	if r.web {
		return strings.TrimPrefix(r.path, strings.TrimPrefix(sitePath, "/")+"/")
	}
	return r.path
}
