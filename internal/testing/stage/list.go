package stage

import (
	"encoding/json"

	"github.com/gophercloud/gophercloud/v2"
)

// list reads every page of a collection. gophercloud's own pagers stop early on some.
func list[T any](p *Project, api API, path, key string) []T {
	return listWith[T](p, p.Client(api), path, key)
}

func listWith[T any](p *Project, client *gophercloud.ServiceClient, path, key string) []T {
	var all []T
	for url := client.ServiceURL(path); url != ""; {
		var page map[string]json.RawMessage
		var items []T
		_, err := client.Get(p.ctx, url, &page, nil)
		if p.failed(err, "list", path) || p.failed(json.Unmarshal(page[key], &items), "decode", path) || len(items) == 0 {
			break
		}
		all = append(all, items...)
		url = nextPage(client, page, key)
	}
	return all
}

// nextPage finds the link in whichever of three places the service puts it.
func nextPage(client *gophercloud.ServiceClient, page map[string]json.RawMessage, key string) string {
	var (
		links     []gophercloud.Link
		designate struct{ Next string }
		next      string
	)
	switch {
	case json.Unmarshal(page[key+"_links"], &links) == nil:
		next, _ = gophercloud.ExtractNextURL(links)
	case json.Unmarshal(page["links"], &designate) == nil:
		next = designate.Next
	case json.Unmarshal(page["next"], &next) == nil && next != "" && next[0] == '/':
		next = client.Endpoint + next[1:] // Glance's is a path
	}
	return next
}
