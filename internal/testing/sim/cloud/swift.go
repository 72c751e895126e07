package cloud

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

type container struct {
	headers http.Header
	created time.Time
	sizes   map[string]int // by object
}

// account is a project's containers, by name.
type account map[string]*container

func (c *Cloud) installSwift() {
	a := c.api(Swift, "/v1/{account}")
	c.accounts = map[string]account{}
	inAccount := func(route string, status int, handle func(*call, account) (any, error)) {
		a.on(route, status, func(r *call) (any, error) {
			if r.request.PathValue("account") != "AUTH_"+r.project {
				return nil, forbidden()
			}
			return handle(r, c.accounts[r.project])
		})
	}
	inContainer := func(route string, status int, handle func(*call, *container) (any, error)) {
		inAccount(route, status, func(r *call, all account) (any, error) {
			if all[r.id()] == nil {
				return nil, notFound("Container", r.id())
			}
			return handle(r, all[r.id()])
		})
	}
	for _, route := range []string{"GET ", "GET /{$}"} {
		inAccount(route, http.StatusOK, func(r *call, all account) (any, error) { return pageOfNames(c, r, all) })
	}
	inAccount("PUT /{id}", http.StatusCreated, c.putContainer)
	inContainer("HEAD /{id}", http.StatusNoContent, describeContainer)
	inContainer("GET /{id}", http.StatusOK, func(r *call, one *container) (any, error) { return pageOfNames(c, r, one.sizes) })
	inContainer("DELETE /{id}", http.StatusNoContent, func(r *call, one *container) (any, error) {
		if len(one.sizes) > 0 {
			return nil, conflict("Conflict", "There was a conflict when trying to complete your request.")
		}
		delete(c.accounts[r.project], r.id())
		return nil, nil
	})
	inContainer("PUT /{id}/{object...}", http.StatusCreated, func(r *call, one *container) (any, error) {
		one.sizes[r.request.PathValue("object")] = len(r.body)
		return nil, nil
	})
	inContainer("DELETE /{id}/{object...}", http.StatusNoContent, func(r *call, one *container) (any, error) {
		name := r.request.PathValue("object")
		if _, found := one.sizes[name]; !found {
			return nil, notFound("Object", name)
		}
		delete(one.sizes, name)
		return nil, nil
	})
}

func (c *Cloud) putContainer(r *call, all account) (any, error) {
	if all == nil {
		all = account{}
		c.accounts[r.project] = all
	}
	if all[r.id()] == nil {
		all[r.id()] = &container{headers: http.Header{}, created: c.timeline.now.Add(c.timeline.offset), sizes: map[string]int{}}
	}
	for name, values := range r.request.Header {
		if strings.HasPrefix(name, "X-Container-Meta-") || name == "X-Versions-Location" {
			all[r.id()].headers[name] = values
		}
	}
	return nil, nil
}

func describeContainer(r *call, one *container) (any, error) {
	bytes := 0
	for _, size := range one.sizes {
		bytes += size
	}
	maps.Copy(r.header, one.headers)
	r.header.Set("X-Container-Bytes-Used", strconv.Itoa(bytes))
	r.header.Set("X-Container-Object-Count", strconv.Itoa(len(one.sizes)))
	r.header.Set("X-Timestamp", strconv.FormatInt(one.created.Unix(), 10)+".00000")
	return nil, nil
}

func pageOfNames[T any](c *Cloud, r *call, named map[string]T) (any, error) {
	limit, _, err := c.window(r, dialect{})
	page := []object{}
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if name > r.query.Get("marker") && len(page) < limit {
			page = append(page, object{"name": name})
		}
	}
	return page, err
}
