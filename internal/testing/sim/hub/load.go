package hub

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
)

// Load stores objects that a real server listed, as they are: with their UIDs, times and status. They replace their
// namesakes, and kinds that this server lacks are added. The garbage collector does not look at them.
func (s *Server) Load(objects []json.RawMessage) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range objects {
		u, err := decode(text)
		if err != nil {
			return err
		}
		api, _ := meta.UnsafeGuessKindToResource(u.GroupVersionKind())
		if known := s.find(api.Group, api.Resource); known == nil || known.Version != api.Version {
			s.kinds = append(slices.DeleteFunc(s.kinds, func(k *kind) bool { return k == known }), &kind{
				GroupVersionResource: api, name: u.GetKind(), namespaced: u.GetNamespace() != "",
				objects: map[string]map[string]*object{}, watchers: map[*watcher]bool{},
			})
		}
		k := s.find(api.Group, api.Resource)
		if k.objects[u.GetNamespace()] == nil {
			k.objects[u.GetNamespace()] = map[string]*object{}
		}
		o := s.stamp(k, u)
		k.objects[o.GetNamespace()][o.GetName()], s.byUID[o.GetUID()] = o, o
		s.population[o.GetNamespace()]++
	}
	return nil
}
