// Package etcdstage runs real etcd members on loopback addresses.
package etcdstage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/uuid"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// Member is one member. Name and Address are given; Start fills in the rest.
type Member struct {
	Name string
	// Address is a loopback address, such as 127.0.7.1. Its ports are free ones.
	Address            string
	ClientURL, PeerURL string
	process            *exec.Cmd
}

// Cluster is a running cluster without TLS. It is not safe for concurrent use, but its Client is.
type Cluster struct {
	Members []*Member
	// Client is connected to the members that Start started.
	Client *clientv3.Client
	dir    string
	token  string
}

// Start runs members from $LAB_HUB_BIN/etcd, with their data and logs under dir,
// and waits until each of them serves. Close the cluster afterwards.
func Start(ctx context.Context, dir string, members ...Member) (*Cluster, error) {
	c := &Cluster{dir: dir, token: uuid.NewString()}
	if err := c.start(ctx, members); err != nil {
		c.Close()
		return nil, fmt.Errorf("start etcd (logs in %s): %w", dir, err)
	}
	return c, nil
}

func (c *Cluster) start(ctx context.Context, members []Member) (err error) {
	for _, m := range members {
		if err := m.reserve(); err != nil {
			return err
		}
		c.Members = append(c.Members, &m)
	}
	for _, m := range c.Members {
		if err := c.run(m, "new"); err != nil {
			return err
		}
	}
	if c.Client, err = clientv3.New(clientv3.Config{Endpoints: c.Endpoints(), Logger: zap.NewNop()}); err != nil {
		return err
	}
	return c.awaitStarted(ctx, c.Members...)
}

// reserve picks two free ports.
func (m *Member) reserve() error {
	if ip, err := netip.ParseAddr(m.Address); err != nil || !ip.IsLoopback() {
		return fmt.Errorf("%q is not a loopback address", m.Address)
	}
	for _, target := range []*string{&m.ClientURL, &m.PeerURL} {
		listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", net.JoinHostPort(m.Address, "0"))
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }() // only at the end, so that the ports differ
		*target = "http://" + listener.Addr().String()
	}
	return nil
}

func (c *Cluster) run(m *Member, state string) error {
	bin := os.Getenv("LAB_HUB_BIN")
	if bin == "" {
		return errors.New("LAB_HUB_BIN is not set; start the hub lab and source its hub.env")
	}
	log, err := os.Create(filepath.Join(c.dir, m.Name+".log"))
	if err != nil {
		return err
	}
	peers := make([]string, len(c.Members))
	for i, peer := range c.Members {
		peers[i] = peer.Name + "=" + peer.PeerURL
	}
	process := exec.CommandContext(context.Background(), filepath.Join(bin, "etcd"), "--name", m.Name, "--data-dir", filepath.Join(c.dir, m.Name),
		"--listen-client-urls", m.ClientURL, "--advertise-client-urls", m.ClientURL,
		"--listen-peer-urls", m.PeerURL, "--initial-advertise-peer-urls", m.PeerURL,
		"--initial-cluster", strings.Join(peers, ","), "--initial-cluster-state", state, "--initial-cluster-token", c.token)
	process.Stderr = log
	if err = process.Start(); err == nil {
		m.process = process
	}
	return errors.Join(err, log.Close())
}

// retry allows for start-up, and for etcd's refusal to change members within five seconds of it.
func retry(ctx context.Context, try func(context.Context) error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		return struct{}{}, try(ctx)
	}, backoff.WithBackOff(backoff.NewConstantBackOff(200*time.Millisecond)), backoff.WithMaxElapsedTime(time.Minute))
	return err
}

func (c *Cluster) awaitStarted(ctx context.Context, members ...*Member) error {
	return retry(ctx, func(ctx context.Context) error {
		for _, m := range members {
			status, err := c.Client.Status(ctx, m.ClientURL)
			if err != nil {
				return err
			}
			if status.Leader == 0 {
				return fmt.Errorf("%s has no leader", m.Name)
			}
		}
		// A linearizable read shows that the members' announcements have been applied.
		_, err := c.Client.Get(ctx, "ready")
		return err
	})
}

// Endpoints are the client URLs of all members, living or not.
func (c *Cluster) Endpoints() []string {
	endpoints := make([]string, len(c.Members))
	for i, m := range c.Members {
		endpoints[i] = m.ClientURL
	}
	return endpoints
}

// AddLearner adds a learner and runs it.
func (c *Cluster) AddLearner(ctx context.Context, m Member) error {
	if err := c.announce(ctx, &m, c.Client.MemberAddAsLearner); err != nil {
		return err
	}
	if err := c.run(&m, "existing"); err != nil {
		return err
	}
	return c.awaitStarted(ctx, &m)
}

// AddUnstarted adds a voter that never runs, and so has no name in etcd.
func (c *Cluster) AddUnstarted(ctx context.Context, m Member) error {
	return c.announce(ctx, &m, c.Client.MemberAdd)
}

func (c *Cluster) announce(ctx context.Context, m *Member, add func(context.Context, []string) (*clientv3.MemberAddResponse, error)) error {
	if err := m.reserve(); err != nil {
		return err
	}
	c.Members = append(c.Members, m)
	return retry(ctx, func(ctx context.Context) error {
		_, err := add(ctx, []string{m.PeerURL})
		return err
	})
}

// Leader returns the member that leads, waiting out an election.
func (c *Cluster) Leader(ctx context.Context) (leader *Member, err error) {
	err = retry(ctx, func(ctx context.Context) error {
		for _, m := range c.Members {
			if m.process == nil {
				continue
			}
			ctx, cancel := context.WithTimeout(ctx, time.Second) // a removed member has stopped itself
			status, err := c.Client.Status(ctx, m.ClientURL)
			cancel()
			if err == nil && status.Leader == status.Header.MemberId {
				leader = m
				return nil
			}
		}
		return errors.New("no member leads")
	})
	return leader, err
}

// Names returns the sorted names of the members, as etcd has them now.
func (c *Cluster) Names(ctx context.Context) (names []string, err error) {
	leader, err := c.Leader(ctx)
	if err != nil {
		return nil, err
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{leader.ClientURL}, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	err = retry(ctx, func(ctx context.Context) error {
		// A member lists what it has applied so far. A linearizable read has it catch up first.
		if _, err := client.Get(ctx, "ready"); err != nil {
			return err
		}
		list, err := client.MemberList(ctx)
		if err != nil {
			return err
		}
		for _, m := range list.Members {
			names = append(names, m.Name)
		}
		return nil
	})
	slices.Sort(names)
	return names, err
}

// Kill ends a member's process as a lost server would. It stays a member.
func (m *Member) Kill() {
	if m.process != nil {
		_ = m.process.Process.Kill() // a removed member has already stopped
		_ = m.process.Wait()
		m.process = nil
	}
}

// Close ends the processes that the cluster started.
func (c *Cluster) Close() {
	if c.Client != nil {
		_ = c.Client.Close()
	}
	for _, m := range c.Members {
		m.Kill()
	}
}
