package openstack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"unmoor.dev/unmoor/inventory"
)

func init() {
	kinds[inventory.Container] = kind{
		service: swift,
		list:    listContainers,
		expand:  expandContainer,
		poll:    pollContainers,
		verbs:   verbs{inventory.Delete: deleteContainer},
	}
}

// eachPageOfNames reads the names of an account's containers, or of a container's objects.
func (p *Project) eachPageOfNames(ctx context.Context, r request, visit func(names []string) error) error {
	for r = r.where("format", "json"); ; {
		var page []struct{ Name string }
		err := p.send(ctx, r, func(d decoder) error {
			page = nil
			if err := d.value(&page); !errors.Is(err, io.EOF) { // Some answer 204 when there is nothing.
				return err
			}
			return nil
		})
		if err != nil || len(page) == 0 {
			return err
		}
		names := make([]string, len(page))
		for i, item := range page {
			names[i] = item.Name
		}
		last := names[len(names)-1]
		if last == r.query.Get("marker") {
			return errors.New("the object-store service's pages do not advance; report it to the cloud's operator")
		}
		if err := visit(names); err != nil {
			return err
		}
		r = r.where("marker", last)
	}
}

// listContainers gives each an ID with its project in it, since Swift knows them only by name.
func listContainers(r *reading) ([]*inventory.Resource, error) {
	var listed []*inventory.Resource
	err := r.eachPageOfNames(r.ctx, at(swift), func(names []string) error {
		for _, name := range names {
			listed = append(listed, &inventory.Resource{Ref: ref(inventory.Container, r.id+"/"+name), Name: name, Shallow: true})
		}
		return nil
	})
	switch {
	case isNotFound(err) && len(listed) == 0: // An account is made when first written to.
		return nil, nil
	case hasStatus(err, http.StatusUnauthorized): // how Ceph's gateway turns away a user without its role
		return nil, fmt.Errorf("%w: %s", inventory.ErrForbidden, err.Error())
	}
	return listed, err
}

// readContainer fills in what only the container itself says. Swift changes the case of keys, so they are all lower case.
func (p *Project) readContainer(ctx context.Context, c *inventory.Resource) error {
	var header http.Header
	r := at(swift, c.Name)
	r.method, r.answered = http.MethodHead, &header
	if err := p.send(ctx, r, nil); err != nil {
		return err
	}
	c.Metadata = map[string]string{}
	for name := range header {
		if key, found := strings.CutPrefix(name, "X-Container-Meta-"); found {
			c.Metadata[strings.ToLower(key)] = header.Get(name)
		}
	}
	if seconds, err := strconv.ParseFloat(header.Get("X-Timestamp"), 64); err == nil {
		c.Created = time.Unix(int64(seconds), 0).UTC()
	}
	if bytes, err := strconv.ParseInt(header.Get("X-Container-Bytes-Used"), 10, 64); err == nil {
		c.Size.StorageGB = int((bytes + 1<<30 - 1) >> 30)
	}
	if header.Get("X-Versions-Location")+header.Get("X-History-Location")+header.Get("X-Versions-Enabled") != "" {
		// Deleting its objects would take from, or add to, another container.
		c.Phase, c.Status = inventory.Locked, "versioned"
	}
	return nil
}

func expandContainer(r *reading, c *inventory.Resource) ([]*inventory.Resource, error) {
	return nil, unlessNotFound(r.readContainer(r.ctx, c))
}

func pollContainers(ctx context.Context, p *Project, polled []*inventory.Resource) ([]*inventory.Resource, error) {
	return gather(ctx, polled, func(ctx context.Context, old *inventory.Resource) ([]*inventory.Resource, error) {
		fresh := &inventory.Resource{Ref: old.Ref, Name: old.Name}
		if err := p.readContainer(ctx, fresh); err != nil {
			return nil, unlessNotFound(err)
		}
		return []*inventory.Resource{fresh}, nil
	})
}

// deleteContainer deletes its objects first. A large object's segments in another container stay.
func deleteContainer(ctx context.Context, p *Project, op inventory.Operation) (bool, error) {
	container := at(swift, op.Target.Name)
	err := p.eachPageOfNames(ctx, container, func(names []string) error {
		_, err := gather(ctx, names, func(ctx context.Context, name string) ([]struct{}, error) {
			object := container
			object.object = name
			return nil, p.remove(ctx, object)
		})
		return err
	})
	if err != nil && !isNotFound(err) {
		return false, err
	}
	return finished(p.remove(ctx, container))
}
