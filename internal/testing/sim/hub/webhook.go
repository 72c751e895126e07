package hub

import (
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// SetCAPIDown stops or starts Cluster API's webhook, without which no Cluster can be deleted.
func (s *Server) SetCAPIDown(down bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capiDown = down
}

var webhookDown = apierrors.NewInternalError(errors.New(
	`failed calling webhook "validation.cluster.cluster.x-k8s.io": failed to call webhook: connect: connection refused`))
