package recording

import (
	"encoding/json"
	"path"
	"strings"

	"unmoor.dev/unmoor/internal/testing/stage"
)

// service is one that is recorded. A replayed cloud has no others.
type service struct {
	api           stage.API
	kind, version string // its type in the catalog, and the start of its paths
	microversion  string
	collections   []string
}

var services = []service{
	{stage.Nova, "compute", "v2.1", "2.69", []string{"servers/detail", "os-server-groups", "os-keypairs"}},
	{stage.Cinder, "block-storage", "v3/project", "", []string{"volumes/detail", "snapshots/detail"}},
	{stage.Neutron, "network", "v2.0", "", []string{
		"extensions", "networks", "subnets", "ports", "routers", "floatingips", "security-groups", "trunks",
	}},
	{stage.Octavia, "load-balancer", "v2.0", "", []string{"lbaas/loadbalancers", "lbaas/listeners", "lbaas/pools", "lbaas/healthmonitors"}},
}

// keyOf is the member of an answer that holds a collection's objects.
func keyOf(collection string) string {
	name := path.Base(strings.TrimSuffix(collection, "/detail"))
	return strings.ReplaceAll(strings.TrimPrefix(name, "os-"), "-", "_")
}

// AddCloud records the project, with the external networks. What other projects of the lab share is left out.
func (r *Recording) AddCloud(p *stage.Project) error {
	r.Project, r.Things = p.ID, p.Record()
	for _, s := range services {
		for _, collection := range s.collections {
			if err := r.addCollection(p, s, collection); err != nil {
				return err
			}
		}
	}
	return p.Err()
}

func (r *Recording) addCollection(p *stage.Project, s service, collection string) error {
	for _, object := range p.Raw(s.api, s.microversion, collection, keyOf(collection)) {
		var known struct {
			ID       string
			Project  string `json:"project_id"`
			External bool   `json:"router:external"`
		}
		if err := json.Unmarshal(object, &known); err != nil {
			return err
		}
		if (collection == "networks" || collection == "subnets") && known.Project != p.ID && !known.External {
			continue
		}
		r.Answers = append(r.Answers, Answer{s.kind + "/" + collection, object})
		if collection == "lbaas/pools" {
			if err := r.addCollection(p, s, "lbaas/pools/"+known.ID+"/members"); err != nil {
				return err
			}
		}
	}
	return nil
}
