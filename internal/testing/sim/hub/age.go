package hub

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
)

// AgeDeletions makes every deletion that is under way have begun that much earlier.
func (s *Server) AgeDeletions(by time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, o := range s.byUID {
		if at := o.GetDeletionTimestamp(); at != nil {
			u := o.DeepCopy()
			u.SetDeletionTimestamp(&metav1.Time{Time: at.Add(-by)})
			s.put(o.kind, u, watch.Modified)
		}
	}
}
