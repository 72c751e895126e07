package stage

import (
	"github.com/gophercloud/gophercloud/v2"
)

// fields is the body of a request.
type fields map[string]any

var accepted = []int{200, 201, 202, 204}

// create posts a new thing to a collection, and returns its ID.
func (p *Project) create(api API, collection, key string, body fields) string {
	client := p.Client(api)
	var made map[string]struct{ ID string }
	_, err := client.Post(p.ctx, client.ServiceURL(collection), fields{key: body}, &made, &gophercloud.RequestOpts{OkCodes: accepted})
	p.failed(err, "create", key)
	return made[key].ID
}

// createStored is create for what is ready only when it is available.
func (p *Project) createStored(api API, collection, key string, body fields) string {
	client, id := p.Client(api), p.create(api, collection, key, body)
	p.await(key+" "+id, "available", func() (string, error) {
		var live map[string]stored
		_, err := client.Get(p.ctx, client.ServiceURL(collection, id), &live, nil)
		return live[key].Status, err
	})
	return id
}

// stored is what Cinder's and Manila's things have in common.
type stored struct {
	ID, Name, Status string
	Metadata         map[string]string
}

func (s stored) item() Item { return Item{Name: s.Name, Status: s.Status, Metadata: s.Metadata} }

func (l Label) withMetadata(more fields) fields {
	more["name"], more["description"] = l.Name, l.Description
	if len(l.Metadata) > 0 {
		more["metadata"] = l.Metadata
	}
	return more
}
