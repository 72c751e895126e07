package cloud

import (
	"maps"
	"net/http"
)

// metadata is what users attach to servers, volumes and snapshots.
type metadata map[string]string

// serveMetadata serves a kind's metadata, as Nova and Cinder do. writable
// refuses a change, if need be.
func serveMetadata[T entity](a api, path string, t *table[T], of func(T) metadata, writable func(*call, T) error) {
	on := func(method, end string, status int, handle func(*call, metadata) (any, error)) {
		a.on(method+" "+path+"/{id}/metadata"+end, status, t.with(func(r *call, item T) (any, error) {
			if method != http.MethodGet {
				if err := writable(r, item); err != nil {
					return nil, err
				}
			}
			return handle(r, of(item))
		}))
	}
	write := func(key string, replace bool) func(*call, metadata) (any, error) {
		return func(r *call, m metadata) (any, error) {
			var asked metadata
			if err := r.decode(key, &asked); err != nil {
				return nil, err
			}
			if replace {
				clear(m)
			}
			maps.Copy(m, asked)
			if key == "meta" {
				return object{key: asked}, nil
			}
			return object{key: m}, nil
		}
	}
	read := func(r *call, m metadata) (any, error) {
		key := r.request.PathValue("key")
		if value, ok := m[key]; ok {
			return object{"meta": metadata{key: value}}, nil
		}
		return nil, notFound("Metadata item", key)
	}
	on("GET", "", http.StatusOK, func(_ *call, m metadata) (any, error) { return object{"metadata": m}, nil })
	on("POST", "", http.StatusOK, write("metadata", false))
	on("PUT", "", http.StatusOK, write("metadata", true))
	on("GET", "/{key}", http.StatusOK, read)
	on("PUT", "/{key}", http.StatusOK, write("meta", false))
	on("DELETE", "/{key}", http.StatusOK, func(r *call, m metadata) (any, error) {
		if r.service == Nova {
			r.status = http.StatusNoContent
		}
		_, err := read(r, m)
		delete(m, r.request.PathValue("key"))
		return nil, err
	})
}

func (m metadata) orEmpty() metadata {
	if m == nil {
		return metadata{}
	}
	return m
}
