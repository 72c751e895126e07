package openstack

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
)

// errInterrupted wraps no status, so that a later page's 404 never passes for a missing extension.
var errInterrupted = errors.New("the listing broke off")

// list reads every page of the collection under key. A service that the cloud
// does not have holds nothing.
func list[T any](ctx context.Context, p *Project, r request, key string) (all []T, err error) {
	// A page's marker can be deleted before the next page is asked for.
	for range 3 {
		if all, err = listOnce[T](ctx, p, r, key); !errors.Is(err, errInterrupted) {
			break
		}
	}
	if errors.Is(err, errNoService) {
		return nil, nil
	}
	return all, err
}

// listOptional is list for an extension, which answers 404 where the cloud lacks it.
func listOptional[T any](ctx context.Context, p *Project, r request, key string) ([]T, error) {
	all, err := list[T](ctx, p, r, key)
	return all, unlessNotFound(err)
}

func listOnce[T any](ctx context.Context, p *Project, r request, key string) ([]T, error) {
	var all []T
	asked := map[string]bool{}
	for {
		asked[r.query.Encode()] = true
		var items []T
		var next string
		err := p.send(ctx, r, func(d decoder) (err error) {
			items, next, err = decodePage[T](d, key)
			return err
		})
		if len(asked) > 1 && hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
			return nil, fmt.Errorf("%w: %s", errInterrupted, err.Error())
		}
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		if next == "" {
			return all, nil
		}
		if r = r.nextPage(next); asked[r.query.Encode()] {
			return nil, fmt.Errorf("the %s service's pages of %s do not advance; report it to the cloud's operator", r.service.name, key)
		}
	}
}

// nextPage takes only the position from a next link. The link itself may name
// another host, and Octavia's drops the filters.
func (r request) nextPage(link string) request {
	parsed, err := url.Parse(link)
	if err != nil {
		return r
	}
	for _, key := range []string{"marker", "offset", "limit"} {
		if value := parsed.Query().Get(key); value != "" {
			r = r.where(key, value)
		}
	}
	return r
}

type hyperlink struct{ Rel, Href string }

func href(links []hyperlink, rel string) string {
	if i := slices.IndexFunc(links, func(l hyperlink) bool { return l.Rel == rel }); i >= 0 {
		return links[i].Href
	}
	return ""
}

// decodePage knows the four places where services put the next link.
func decodePage[T any](d decoder, key string) (items []T, next string, err error) {
	var keyed, plain []hyperlink
	var links json.RawMessage
	if err := d.members(key, map[string]any{key: &items, key + "_links": &keyed, "next": &next, "links": &links}); err != nil {
		return nil, "", err
	}
	var named struct{ Next string }
	if len(links) > 0 && json.Unmarshal(links, &named) != nil {
		err = json.Unmarshal(links, &plain)
	}
	return items, cmp.Or(next, href(keyed, "next"), href(plain, "next"), named.Next), err
}

// listPage reads one page, and follows no link.
func listPage[T any](ctx context.Context, p *Project, r request, key string) (items []T, err error) {
	err = p.send(ctx, r, func(d decoder) (err error) {
		items, _, err = decodePage[T](d, key)
		return err
	})
	return items, err
}

type identified interface{ id() string }

// listByOffset reads until a page adds nothing, for the lists that are cut short without a usable next link.
func listByOffset[T identified](r request, read func(request) ([]T, error)) ([]T, error) {
	var all []T
	seen := map[string]bool{}
	for {
		page, err := read(r)
		before := len(all)
		for _, item := range page {
			if !seen[item.id()] {
				all, seen[item.id()] = append(all, item), true
			}
		}
		if len(all) == before {
			return all, err
		}
		r = r.where("offset", strconv.Itoa(len(all)))
	}
}

// listWhereIn lists by a filter with many values, in as many requests as keep the URLs short.
func listWhereIn[T any](ctx context.Context, p *Project, r request, key, filter string, values []string) ([]T, error) {
	return gather(ctx, slices.Collect(slices.Chunk(values, 80)), func(ctx context.Context, chunk []string) ([]T, error) {
		return list[T](ctx, p, r.where(filter, chunk...), key)
	})
}

// find is get for what may have gone. It returns one object or none.
func find[T any](ctx context.Context, p *Project, r request, key string) ([]T, error) {
	found, err := get[T](ctx, p, r, key)
	if err != nil {
		return nil, unlessNotFound(err)
	}
	return []T{*found}, nil
}
