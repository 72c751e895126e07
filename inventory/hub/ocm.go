package hub

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"unmoor.dev/unmoor/inventory"
)

// ownClusterName is the name that OCM's manual and ACM give a hub that manages itself.
const ownClusterName = "local-cluster"

var klusterletKind = schema.GroupKind{Group: "operator." + ocm, Kind: "Klusterlet"}

func (s *server) managedClusterDetail(r *inventory.Resource, body content) *inventory.ManagedClusterDetail {
	claimsHub := func(claim content) bool { return claim.text("value") == s.uid }
	pointsAtHub := func(config content) bool { return hostPort(config.text("url")) == s.address }
	detail := &inventory.ManagedClusterDetail{
		LeasePeriod: cmp.Or(time.Duration(field[int64](body, "spec", "leaseDurationSeconds"))*time.Second, inventory.DefaultLeasePeriod),
		Tainted:     slices.ContainsFunc(body.list("spec", "taints"), isOurTaint),
		IsHub: r.Name == ownClusterName || r.Metadata[ownClusterName] == "true" ||
			slices.ContainsFunc(body.list("status", "clusterClaims"), claimsHub) ||
			slices.ContainsFunc(body.list("spec", "managedClusterClientConfigs"), pointsAtHub),
	}
	for _, config := range body.list("spec", "managedClusterClientConfigs") {
		if u, err := url.Parse(config.text("url")); err == nil && u.Hostname() != "" {
			detail.APIHosts = append(detail.APIHosts, strings.ToLower(u.Hostname()))
		}
	}
	for _, condition := range body.list("status", "conditions") {
		if condition.text("type") == "ManagedClusterConditionAvailable" {
			detail.Available = condition.text("status") == "True"
			detail.Since, _ = time.Parse(time.RFC3339, condition.text("lastTransitionTime")) // zero if it is missing
		}
	}
	return detail
}

func isOurTaint(taint content) bool { return taint.text("key") == TaintKey }

// markOwnAgents finds the ManagedClusters whose agents manage this very server. On upstream OCM,
// nothing on the ManagedCluster says so. Without the right to list Klusterlets, only its name tells.
func (h *Hub) markOwnAgents(ctx context.Context, c *catalog, clusters []item) error {
	if len(clusters) == 0 {
		return nil
	}
	klusterlets, err := h.readKlusterlets(ctx, c)
	for _, k := range klusterlets {
		// A hosted agent runs here, but manages another server.
		if strings.HasSuffix(k.content.text("spec", "deployOption", "mode"), "Hosted") {
			continue
		}
		for _, cluster := range clusters {
			if cluster.Name == k.content.text("spec", "clusterName") {
				cluster.Object.Cluster.IsHub = true
			}
		}
	}
	return err
}

// readKlusterlets asks once for each catalog.
func (h *Hub) readKlusterlets(ctx context.Context, c *catalog) ([]item, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	i := slices.IndexFunc(c.apis, func(a api) bool { return a.groupKind() == klusterletKind })
	if i < 0 {
		return nil, c.broken[klusterletKind.Group]
	}
	if h.klusterletsOf != c {
		items, err := h.read(ctx, query{api: c.apis[i]})
		if err != nil && !errors.Is(err, inventory.ErrForbidden) {
			return nil, err
		}
		h.klusterlets, h.klusterletsOf = items, c
	}
	return h.klusterlets, nil
}
