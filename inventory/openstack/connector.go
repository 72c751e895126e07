package openstack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	gopherstack "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"unmoor.dev/unmoor/internal/registry"
	"unmoor.dev/unmoor/inventory"
)

// Options configures a Connector. The zero value is right for a real cloud.
type Options struct {
	// Observe is told of every request.
	Observe inventory.RequestObserver
	// CloudsFile is read instead of the clouds.yaml and secure.yaml in the usual places.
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
	config   func() (*config, error)
	sessions registry.Map[string, *session]
	gates    registry.Map[string, *gate]
}

// NewConnector returns a Connector. It does no I/O.
func NewConnector(options Options) *Connector {
	options.RequestTimeout = cmp.Or(options.RequestTimeout, 45*time.Second)
	options.RetryWait = cmp.Or(options.RetryWait, 250*time.Millisecond)
	options.PollWait = cmp.Or(options.PollWait, 500*time.Millisecond)
	return &Connector{
		options: options,
		config:  sync.OnceValues(func() (*config, error) { return readConfig(options.CloudsFile) }),
	}
}

// Connect logs in to an entry of clouds.yaml. An empty region is the entry's
// own, or else the cloud's only one.
func (c *Connector) Connect(ctx context.Context, cloud, region string) (*Project, error) {
	s := c.sessions.Get(cloud, func() *session { return &session{connector: c, name: cloud, turn: make(chan struct{}, 1)} })
	var project *Project
	err := holding(ctx, s.turn, func() (err error) {
		project, err = s.project(ctx, region)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cloud %q: %w", cloud, err)
	}
	return project, nil
}

// session is the token and the connection pool of one entry.
type session struct {
	connector *Connector
	name      string

	turn     chan struct{} // held by Connect
	entry    entry
	provider *gophercloud.ProviderClient // nil until the first login
	token    token
	projects map[string]*Project // by region

	// rejected is kept, because trying a wrong password again can lock the account.
	// Logins do not overlap: gophercloud lets one request renew the token for all.
	rejected error
	// halfLife is when the token is half spent, by our own clock.
	halfLife atomic.Pointer[time.Time]
}

// token is what Keystone says of a login.
type token struct {
	Project    struct{ ID string }
	User       struct{ ID, Name string }
	Roles      []tokens.Role
	Credential struct{ ID string } `json:"application_credential"`
	Catalog    catalog
	Issued     time.Time `json:"issued_at"`
	Expires    time.Time `json:"expires_at"`
}

func (s *session) project(ctx context.Context, region string) (*Project, error) {
	if s.provider == nil {
		if err := s.open(ctx); err != nil {
			return nil, err
		}
	}
	face := s.entry.endpoint.Availability
	region, err := s.token.Catalog.resolveRegion(cmp.Or(region, s.entry.endpoint.Region), face)
	if err != nil {
		return nil, err
	}
	if s.projects[region] == nil {
		s.projects[region] = &Project{
			connector:    s.connector,
			provider:     s.provider,
			freshen:      s.freshen,
			id:           s.token.Project.ID,
			userID:       s.token.User.ID,
			userName:     s.token.User.Name,
			credentialID: s.token.Credential.ID,
			admin:        slices.ContainsFunc(s.token.Roles, func(role tokens.Role) bool { return role.Name == "admin" }),
			region:       region,
			endpoints:    s.token.Catalog.endpoints(region, face, s.token.Project.ID),
		}
	}
	return s.projects[region], nil
}

func (s *session) open(ctx context.Context) error {
	config, err := s.connector.config()
	if err != nil {
		return err
	}
	if s.entry, err = config.entry(s.name); err != nil {
		return err
	}
	provider := &gophercloud.ProviderClient{HTTPClient: s.connector.httpClient(s.entry.tls)}
	provider.UseTokenLock()
	provider.UserAgent.Prepend(userAgent)
	provider.ReauthFunc = func(ctx context.Context) error {
		_, err := s.login(ctx, provider)
		return err
	}
	err = s.connector.retry(ctx, s.connector.gate(identity, s.entry.auth.IdentityEndpoint), func(ctx context.Context) (err error) {
		s.token, err = s.login(ctx, provider)
		return err
	})
	if err != nil {
		return err
	}
	if s.token.Project.ID == "" {
		return errors.New("its credentials name no project; add project_id or project_name to its entry in clouds.yaml")
	}
	s.provider, s.projects = provider, map[string]*Project{}
	return nil
}

// login gets a new token and hands it to provider.
func (s *session) login(ctx context.Context, provider *gophercloud.ProviderClient) (token, error) {
	if s.rejected != nil {
		return token{}, s.rejected
	}
	auth := s.entry.auth
	client, err := gopherstack.NewClient(auth.IdentityEndpoint)
	if err != nil {
		return token{}, errors.New("its auth_url is not a URL; correct it in clouds.yaml")
	}
	client.HTTPClient, client.UserAgent = provider.HTTPClient, provider.UserAgent
	if err := gopherstack.AuthenticateV3(withService(ctx, identity), client, &auth, gophercloud.EndpointOpts{}); err != nil {
		err = loginError(err)
		if errors.Is(err, inventory.ErrCredentials) {
			s.rejected = err
		}
		return token{}, err
	}
	var t token
	result, readable := client.GetAuthResult().(interface{ ExtractInto(any) error })
	if !readable || result.ExtractInto(&t) != nil {
		return token{}, errors.New("the answer to the login is not a Keystone v3 token; check auth_url in clouds.yaml")
	}
	provider.SetToken(client.Token())
	if life := t.Expires.Sub(t.Issued); life > 0 {
		s.halfLife.Store(new(time.Now().Add(life / 2)))
	}
	return t, nil
}

// freshen renews a token that is half spent. A service goes on using the token of a
// write that it has accepted: if that expires, Nova deletes a server and leaves its volumes attached.
func (s *session) freshen(ctx context.Context) {
	// The token is read first, so that one which another request has just got is not replaced.
	if current, due := s.provider.Token(), s.halfLife.Load(); due != nil && time.Now().After(*due) {
		_ = s.provider.Reauthenticate(ctx, current) // The old one may still do.
	}
}
