//go:build lab

package openstack_test

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// front stands before the lab, and notes where a client's requests go. It gives the
// catalog two regions with two interfaces each, on ports of their own.
type front struct {
	t *testing.T
	// addresses are by name: "keystone", "tls", "ca" (a file), and "override/TYPE" or "REGION/INTERFACE/TYPE".
	addresses map[string]string

	mu      sync.Mutex
	project string
	reached []string
}

const accessToken = "an-access-token"

// newFront answers accessToken with the unscoped token, as a Keystone behind an OIDC module would.
func newFront(t *testing.T, keystone string, services map[string]string, unscoped string) *front {
	f := &front{t: t, addresses: map[string]string{}}
	for kind, address := range services {
		for _, place := range []string{"One/public", "One/internal", "Two/public", "Two/internal", "override"} {
			proxy := proxyTo(t, address)
			f.serve(place+"/"+kind, httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				f.note(func() { f.reached = append(f.reached, place) })
				proxy.ServeHTTP(w, r)
			})))
		}
	}
	proxy := proxyTo(t, keystone)
	proxy.ModifyResponse = f.rewriteCatalog
	routes := http.NewServeMux()
	routes.Handle("/", proxy)
	routes.HandleFunc("POST /v3/OS-FEDERATION/identity_providers/corp/protocols/openid/auth", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+accessToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		w.Header().Set("X-Subject-Token", unscoped)
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, `{"token": {"methods": ["openid"]}}`)
	})
	routes.HandleFunc("GET /.well-known/openstack/api", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"name": "published", "profile": {"auth": {"auth_url": "http://%s/v3"}, "regions": ["Two", "One"]}}`, r.Host)
	})
	f.serve("keystone", httptest.NewServer(routes))
	secure := httptest.NewUnstartedServer(routes)
	secure.Config.ErrorLog = slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	secure.StartTLS()
	f.serve("tls", secure)
	f.addresses["ca"] = writeFile(t, filepath.Join(t.TempDir(), "ca.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})))
	return f
}

func proxyTo(t *testing.T, address string) *httputil.ReverseProxy {
	target := must(url.Parse(address))(t)
	return httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
}

func (f *front) serve(name string, server *httptest.Server) {
	f.t.Cleanup(server.Close)
	f.addresses[name] = server.URL
}

func (f *front) note(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *front) rewriteCatalog(response *http.Response) error {
	if response.StatusCode != http.StatusCreated {
		return nil
	}
	var body struct {
		Token map[string]any `json:"token"`
	}
	if err := json.NewDecoder(response.Body).Decode(&body); err != nil {
		return err
	}
	project, _ := body.Token["project"].(map[string]any)
	id, _ := project["id"].(string)
	f.note(func() { f.project = id })
	var catalog []map[string]any
	for kind, path := range map[string]string{"network": "", "image": "", "volumev3": "/v3/" + id} {
		var endpoints []map[string]string
		for _, region := range []string{"One", "Two"} {
			for _, face := range []string{"public", "internal"} {
				endpoints = append(endpoints, map[string]string{
					"region": region, "region_id": region, "interface": face, "url": f.addresses[region+"/"+face+"/"+kind] + path,
				})
			}
		}
		catalog = append(catalog, map[string]any{"type": kind, "name": kind, "endpoints": endpoints})
	}
	body.Token["catalog"] = catalog
	text, err := json.Marshal(body)
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(text))
	response.Header.Del("Content-Length")
	return err
}

// watch returns the project that a client signed in to, and the endpoints that it then reached.
func (f *front) watch(client func()) (project, reached string) {
	f.note(func() { f.project, f.reached = "", nil })
	client()
	f.note(func() {
		project, reached = f.project, strings.Join(slices.Compact(slices.Sorted(slices.Values(f.reached))), " ")
	})
	return project, reached
}
