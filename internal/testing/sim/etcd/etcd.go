// Package etcd simulates the membership API of an etcd cluster: status, the list
// of members, their removal and the transfer of leadership. It stores no keys,
// and refuses no removal, so that only its client's own guards keep the quorum.
package etcd

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"sync"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
)

// Member is one member. It serves clients on loopback.
type Member struct {
	Name string
	// PeerHost is only a record: nothing listens there.
	PeerHost string
	Learner  bool
	// Down makes it answer nothing. Unstarted does too, and etcd then knows neither its name nor its client URL.
	Down, Unstarted bool
}

// Cluster is a simulated cluster. It is safe for concurrent use.
type Cluster struct {
	id      uint64
	mu      sync.Mutex
	all     []*peer
	leader  *peer
	changes []string
}

type peer struct {
	etcdserverpb.UnimplementedClusterServer
	etcdserverpb.UnimplementedMaintenanceServer
	Member
	cluster *Cluster
	id      uint64
	url     string
	server  *grpc.Server
	removed bool
}

// Start serves the members, of which the first leads. Close the cluster afterwards.
func Start(members ...Member) (*Cluster, error) {
	c := &Cluster{id: rand.Uint64()}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, m := range members {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
		if err != nil {
			c.Close()
			return nil, fmt.Errorf("start the simulated etcd: %w", err)
		}
		p := &peer{Member: m, cluster: c, id: uint64(i + 1), url: "http://" + listener.Addr().String()}
		p.server = grpc.NewServer(grpc.UnaryInterceptor(p.admit))
		etcdserverpb.RegisterClusterServer(p.server, p)
		etcdserverpb.RegisterMaintenanceServer(p.server, p)
		go func() { _ = p.server.Serve(listener) }() // it returns on Close
		c.all = append(c.all, p)
		c.leader = c.all[0]
	}
	return c, nil
}

// Close stops listening.
func (c *Cluster) Close() {
	for _, p := range c.all {
		p.server.Stop()
	}
}

// Endpoints are the client URLs of all members, living or not.
func (c *Cluster) Endpoints() []string {
	endpoints := make([]string, len(c.all))
	for i, p := range c.all {
		endpoints[i] = p.url
	}
	return endpoints
}

// Changes returns what clients have done, in order: "NAME leads" and "NAME left".
func (c *Cluster) Changes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.changes)
}

// admit serves one call at a time, and none on a member that does not run.
func (p *peer) admit(ctx context.Context, request any, _ *grpc.UnaryServerInfo, serve grpc.UnaryHandler) (any, error) {
	p.cluster.mu.Lock()
	defer p.cluster.mu.Unlock()
	if p.Down || p.Unstarted || p.removed {
		return nil, rpctypes.ErrGRPCStopped
	}
	return serve(ctx, request)
}

func (p *peer) header() *etcdserverpb.ResponseHeader {
	return &etcdserverpb.ResponseHeader{ClusterId: p.cluster.id, MemberId: p.id}
}

func (c *Cluster) member(id uint64) *peer {
	if i := slices.IndexFunc(c.all, func(p *peer) bool { return p.id == id && !p.removed }); i >= 0 {
		return c.all[i]
	}
	return nil
}

func (p *peer) Status(context.Context, *etcdserverpb.StatusRequest) (*etcdserverpb.StatusResponse, error) {
	return &etcdserverpb.StatusResponse{Header: p.header(), Leader: p.cluster.leader.id, IsLearner: p.Learner}, nil
}

func (p *peer) MemberList(context.Context, *etcdserverpb.MemberListRequest) (*etcdserverpb.MemberListResponse, error) {
	if p.Learner {
		return nil, rpctypes.ErrGRPCNotSupportedForLearner
	}
	list := &etcdserverpb.MemberListResponse{Header: p.header()}
	for _, other := range p.cluster.all {
		m := &etcdserverpb.Member{ID: other.id, IsLearner: other.Learner, PeerURLs: []string{"http://" + net.JoinHostPort(other.PeerHost, "2380")}}
		if !other.Unstarted {
			m.Name, m.ClientURLs = other.Name, []string{other.url}
		}
		if !other.removed {
			list.Members = append(list.Members, m)
		}
	}
	return list, nil
}

func (p *peer) MemberRemove(_ context.Context, request *etcdserverpb.MemberRemoveRequest) (*etcdserverpb.MemberRemoveResponse, error) {
	leaving := p.cluster.member(request.ID)
	switch {
	case p.Learner:
		return nil, rpctypes.ErrGRPCNotSupportedForLearner
	case leaving == nil:
		return nil, rpctypes.ErrGRPCMemberNotFound
	}
	leaving.removed, p.cluster.changes = true, append(p.cluster.changes, leaving.Name+" left")
	return &etcdserverpb.MemberRemoveResponse{Header: p.header()}, nil
}

func (p *peer) MoveLeader(_ context.Context, request *etcdserverpb.MoveLeaderRequest) (*etcdserverpb.MoveLeaderResponse, error) {
	heir := p.cluster.member(request.TargetID)
	switch {
	case p.cluster.leader != p:
		return nil, rpctypes.ErrGRPCNotLeader
	case heir == nil || heir.Learner:
		return nil, rpctypes.ErrGRPCBadLeaderTransferee
	}
	p.cluster.leader, p.cluster.changes = heir, append(p.cluster.changes, heir.Name+" leads")
	return &etcdserverpb.MoveLeaderResponse{Header: p.header()}, nil
}
