package openstack

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack/clouds"
)

// Options configures a Connector. The zero value is right for a real cloud.
type Options struct {
	// Observe is told of every request.
	Observe inventory.RequestObserver
	// CloudsFile is read instead of the files in the usual places and the OS_ variables.
	CloudsFile string
	// Transport replaces each entry's own connection pool, and with it the entry's TLS settings.
	Transport http.RoundTripper
	// RequestTimeout is the deadline of one request. The default is 45 s.
	RequestTimeout time.Duration
	// RetryWait is the first wait after a transient fault; each further one doubles. The default is 250 ms.
	RetryWait time.Duration
	// PollWait is the wait between reads inside an operation of several steps. The default is 500 ms.
	PollWait time.Duration
}

// Connector opens projects by their names in clouds.yaml. It reads that file
// once and remembers a rejected login, so make a new one for each pass.
type Connector struct {
	options  Options
	config   *clouds.Config
	sessions registry.Map[clouds.Login, *session]
	gates    registry.Map[string, *gate]
}

// NewConnector returns a Connector. It does no I/O.
func NewConnector(options Options) *Connector {
	options.RequestTimeout = cmp.Or(options.RequestTimeout, 45*time.Second)
	options.RetryWait = cmp.Or(options.RetryWait, 250*time.Millisecond)
	options.PollWait = cmp.Or(options.PollWait, 500*time.Millisecond)
	if options.CloudsFile != "" {
		return &Connector{options: options, config: clouds.FromFile(options.CloudsFile)}
	}
	return &Connector{options: options, config: clouds.FromEnvironment()}
}

// Connect logs in to an entry of clouds.yaml. An empty region is the entry's
// own, or else the cloud's only one.
func (c *Connector) Connect(ctx context.Context, cloud, region string) (project *Project, _ error) {
	entry, err := c.config.Entry(ctx, cloud, region)
	if err == nil {
		s := c.sessions.Get(entry.Login, func() *session { return &session{connector: c, login: entry.Login, turn: make(chan struct{}, 1)} })
		err = holding(ctx, s.turn, func() (err error) {
			project, err = s.project(ctx, cloud, entry)
			return err
		})
	}
	if err != nil {
		return nil, fmt.Errorf("cloud %q: %w", cloud, err)
	}
	return project, nil
}

// place is an entry in one region.
type place struct{ cloud, region string }

func (s *session) project(ctx context.Context, cloud string, entry clouds.Entry) (*Project, error) {
	if s.provider == nil {
		if err := s.open(ctx); err != nil {
			return nil, err
		}
	}
	region, endpoints, err := s.token.locate(entry)
	if err != nil {
		return nil, err
	}
	at := place{cloud, region}
	if s.projects[at] == nil {
		s.projects[at] = &Project{
			connector:    s.connector,
			provider:     s.provider,
			freshen:      s.freshen,
			clock:        &s.clock,
			id:           s.token.Project.ID,
			name:         s.token.projectName(),
			userID:       s.token.User.ID,
			userName:     s.token.User.Name,
			credentialID: s.token.Credential.ID,
			roles:        s.token.roleNames(),
			admin:        slices.Contains(s.token.roleNames(), "admin"),
			region:       region,
			endpoints:    endpoints,
		}
	}
	return s.projects[at], nil
}
