package recording

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// Cloud answers as the recorded cloud did, and takes any password. Its Keystone is at /v3. It refuses every write.
func (r *Recording) Cloud() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v3/auth/tokens", r.signIn)
	mux.HandleFunc("GET /v3/users/{user}/application_credentials", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string][]json.RawMessage{"application_credentials": {}})
	})
	for _, s := range services {
		mux.HandleFunc("GET /"+s.kind+"/{$}", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `{"versions": [{"id": %q, "status": "CURRENT"}]}`, s.version[:2]+".0")
		})
		mux.HandleFunc("GET /"+s.kind+"/"+s.version+"/{collection...}", func(w http.ResponseWriter, req *http.Request) {
			collection := req.PathValue("collection")
			reply(w, http.StatusOK, map[string][]json.RawMessage{keyOf(collection): choose(r.from(s.kind+"/"+collection), req.URL.Query())})
		})
	}
	return mux
}

func (r *Recording) signIn(w http.ResponseWriter, req *http.Request) {
	type object = map[string]any
	var catalog []object
	for _, s := range services {
		// Clients add the version themselves, but for these two.
		address := "http://" + req.Host + "/" + s.kind + "/"
		if s.kind == "compute" || s.kind == "block-storage" {
			address += s.version
		}
		catalog = append(catalog, object{"type": s.kind, "endpoints": []object{
			{"interface": "public", "region": "RegionOne", "region_id": "RegionOne", "url": address},
		}})
	}
	w.Header().Set("X-Subject-Token", "replayed")
	reply(w, http.StatusCreated, object{"token": object{
		"project": object{"id": r.Project}, "user": object{"id": r.User}, "roles": []object{{"name": "member"}}, "catalog": catalog,
		"issued_at": time.Now().UTC(), "expires_at": time.Now().UTC().Add(time.Hour),
	}})
}

// choose applies a query's offset, and those of its filters that name a field with text in it.
func choose(objects []json.RawMessage, query url.Values) []json.RawMessage {
	chosen := slices.DeleteFunc(append([]json.RawMessage{}, objects...), func(object json.RawMessage) bool {
		var fields map[string]any
		_ = json.Unmarshal(object, &fields) // It was decoded when it was recorded.
		for name, wanted := range query {
			if text, ok := fields[name].(string); ok && !slices.Contains(wanted, text) {
				return true
			}
		}
		return false
	})
	offset, _ := strconv.Atoi(query.Get("offset"))
	return chosen[min(offset, len(chosen)):]
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client may have hung up.
}
