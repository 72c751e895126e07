package openstack

import (
	"unmoor.dev/unmoor/inventory"
)

var images = at(glance, "images")

func init() {
	kinds[inventory.Image] = kind{
		list:  listImages,
		poll:  pollEach[image](under(images), ""),
		verbs: verbs{inventory.Delete: deleteNow(under(images))},
	}
}

// image names few fields, because users' properties lie beside Glance's own.
type image struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Status    string    `json:"status"`
	Owner     string    `json:"owner"`
	Tags      []string  `json:"tags"`
	Protected bool      `json:"protected"`
	CreatedAt timestamp `json:"created_at"`
	Keep      *string   `json:"unmoor-keep"`
}

func (i image) project() string { return i.Owner }

func (i image) resource() *inventory.Resource {
	if i.Status == "deleted" || i.Status == "pending_delete" {
		return nil
	}
	r := &inventory.Resource{Ref: ref(inventory.Image, i.ID), Name: i.Name, Status: i.Status, Tags: i.Tags, Created: i.CreatedAt.Time}
	if i.Keep != nil {
		r.Metadata = map[string]string{"unmoor-keep": *i.Keep}
	}
	if i.Protected {
		r.Phase = inventory.Locked
	}
	return r
}

func listImages(r *reading) ([]*inventory.Resource, error) {
	all, err := list[image](r.ctx, r.Project, images.where("owner", r.id).where("limit", "1000"), "images")
	return resources(own(r.Project, all), err)
}
