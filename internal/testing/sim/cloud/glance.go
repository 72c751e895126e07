package cloud

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

type image struct {
	base
	Owner           string   `json:"owner"`
	Status          string   `json:"status"`
	Visibility      string   `json:"visibility"`
	Protected       bool     `json:"protected"`
	Hidden          bool     `json:"os_hidden"`
	Tags            []string `json:"tags"`
	DiskFormat      nullable `json:"disk_format"`
	ContainerFormat nullable `json:"container_format"`
	Created         string   `json:"created_at"`
	Updated         string   `json:"updated_at"`
	// properties is the request that made the image: Glance keeps unknown keys.
	properties map[string]json.RawMessage
}

func (c *Cloud) installGlance() {
	a := c.api(Glance, "/v2")
	t := newTable[*image]("Image", "", "images")
	c.images = t
	t.sharedWith = func(i *image) []string {
		if i.Visibility == "public" {
			return []string{everyone}
		}
		return nil
	}
	t.filters["tag"] = func(i *image, tag string) bool { return slices.Contains(i.Tags, tag) }
	t.filters["visibility"] = func(i *image, want string) bool { return want == "all" || want == i.Visibility }
	t.render = func(_ *call, i *image) any {
		view := map[string]json.RawMessage{}
		maps.Copy(view, i.properties)
		_ = json.Unmarshal(mustMarshal(i), &view) // It has just been encoded.
		return view
	}
	d := dialect{adminSeesAll: true, fieldFilters: true, newestFirst: true, staleMarker: http.StatusBadRequest, defaultLimit: 25}
	// Glance's link has no host, and no prefix before the version.
	d.envelope = func(reply object, many, next string) {
		if address, err := url.Parse(next); err == nil && next != "" {
			nextEnvelope(reply, many, strings.TrimPrefix(address.RequestURI(), "/"+string(Glance)))
		}
	}
	a.on("GET /images", http.StatusOK, func(r *call) (any, error) {
		r.query.Del("fields")
		return list(c, r, d, t, func(i *image) bool { return i.Hidden == r.flag("os_hidden") })
	})
	a.on("GET /images/{id}", http.StatusOK, t.show)
	a.on("POST /images", http.StatusCreated, t.creating(func(r *call) (*image, error) {
		i := &image{Visibility: "shared"}
		if err := cmp.Or(r.decode("", i), r.decode("", &i.properties)); err != nil {
			return nil, err
		}
		if i.Visibility == "public" && !r.admin {
			return nil, forbidden()
		}
		c.addImage(r.project, i, "queued")
		return i, nil
	}))
	a.on("PUT /images/{id}/file", http.StatusNoContent, t.doing(func(_ *call, i *image) error {
		i.Status = "active"
		return nil
	}))
	a.on("PUT /images/{id}/tags/{tag}", http.StatusNoContent, t.doing(func(r *call, i *image) error {
		i.Tags = including(i.Tags, r.request.PathValue("tag"))
		return nil
	}))
	a.on("DELETE /images/{id}/tags/{tag}", http.StatusNoContent, t.doing(func(r *call, i *image) error {
		i.Tags = without(i.Tags, r.request.PathValue("tag"))
		return nil
	}))
	a.on("DELETE /images/{id}", http.StatusNoContent, t.doing(func(_ *call, i *image) error {
		if i.Protected {
			return refuse(http.StatusForbidden, "Forbidden", "Image %s is protected and cannot be deleted.", i.ID)
		}
		t.remove(i)
		return nil
	}))
	c.addImage(c.operator.project, &image{base: base{Name: "tiny"}, Visibility: "public", DiskFormat: "raw", ContainerFormat: "bare"}, "active")
}

func (c *Cloud) addImage(project string, i *image, status string) {
	i.init(project)
	i.Owner, i.Status, i.Tags, i.Created = project, status, orEmpty(i.Tags), c.timeline.stamp(zuluTime)
	i.Updated = i.Created
	c.images.put(i)
}
