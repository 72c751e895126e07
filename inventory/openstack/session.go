package openstack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gophercloud/gophercloud/v2"
	gopherstack "github.com/gophercloud/gophercloud/v2/openstack"
	"github.com/gophercloud/gophercloud/v2/openstack/identity/v3/tokens"

	"unmoor.dev/unmoor/internal/clock"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/inventory/openstack/clouds"
)

// session is the token and the connection pool of one login.
type session struct {
	connector *Connector
	login     clouds.Login
	clock     clock.Remote // Keystone's

	turn     chan struct{}               // held by Connect
	provider *gophercloud.ProviderClient // nil until the first login
	token    token
	projects map[place]*Project

	// rejected is kept, because trying a wrong password again can lock the account.
	// Logins do not overlap: gophercloud lets one request renew the token for all.
	rejected error
	// halfLife is when the token is half spent, by our own clock.
	halfLife atomic.Pointer[time.Time]
}

// token is what Keystone says of a login.
type token struct {
	Project struct {
		ID, Name string
		Domain   struct{ ID, Name string }
	}
	User       struct{ ID, Name string }
	Roles      []tokens.Role
	Credential struct{ ID string } `json:"application_credential"`
	Catalog    catalog
	Issued     time.Time `json:"issued_at"`
	Expires    time.Time `json:"expires_at"`
}

// projectName has the domain too, unless that is the default one.
func (t token) projectName() string {
	if domain := t.Project.Domain; domain.ID != "default" && domain.Name != "" {
		return domain.Name + "/" + t.Project.Name
	}
	return t.Project.Name
}

func (t token) roleNames() []string {
	names := make([]string, len(t.Roles))
	for i, role := range t.Roles {
		names[i] = role.Name
	}
	return names
}

func (s *session) open(ctx context.Context) error {
	tlsConfig, err := s.login.TLS()
	if err != nil {
		return err
	}
	provider := &gophercloud.ProviderClient{HTTPClient: s.connector.httpClient(tlsConfig)}
	provider.UseTokenLock()
	provider.UserAgent.Prepend(userAgent)
	provider.ReauthFunc = func(ctx context.Context) error {
		_, err := s.signIn(ctx, provider)
		return err
	}
	err = s.connector.retry(ctx, s.connector.gate(identity, s.login.Auth.IdentityEndpoint), func(ctx context.Context) (err error) {
		s.token, err = s.signIn(ctx, provider)
		return err
	})
	if err != nil {
		return err
	}
	if err := s.checkProject(); err != nil {
		return err
	}
	s.provider, s.projects = provider, map[place]*Project{}
	return nil
}

// checkProject refuses an application credential of another project than the one written beside it.
func (s *session) checkProject() error {
	got, named := s.token.Project, s.login.Scope
	switch {
	case got.ID == "":
		return errors.New("its credentials name no project; add project_id or project_name to its entry in clouds.yaml")
	case s.login.Auth.ApplicationCredentialSecret == "":
	case named.ProjectID != "" && named.ProjectID != got.ID, named.ProjectName != "" && !strings.EqualFold(named.ProjectName, got.Name):
		return fmt.Errorf("its application credential belongs to the project %q (%s), and not to the one that it names; correct one of the two", got.Name, got.ID)
	}
	return nil
}

// signIn gets a new token and hands it to provider.
func (s *session) signIn(ctx context.Context, provider *gophercloud.ProviderClient) (token, error) {
	if s.rejected != nil {
		return token{}, s.rejected
	}
	client, err := gopherstack.NewClient(s.login.Auth.IdentityEndpoint)
	if err != nil {
		return token{}, errors.New("its auth_url is not a URL; correct it in clouds.yaml")
	}
	client.HTTPClient, client.UserAgent = provider.HTTPClient, provider.UserAgent
	result := s.requestToken(withService(ctx, identity), client)
	if result.Err != nil {
		err := loginError(result.Err)
		if errors.Is(err, inventory.ErrCredentials) {
			s.rejected = err
		}
		return token{}, err
	}
	var t token
	secret, _ := result.ExtractTokenID()
	if secret == "" || result.ExtractInto(&t) != nil {
		return token{}, errors.New("the answer to the login is not a Keystone v3 token; check auth_url in clouds.yaml")
	}
	provider.SetToken(secret)
	s.clock.Observe(result.Header)
	if life := t.Expires.Sub(t.Issued); life > 0 {
		s.halfLife.Store(new(time.Now().Add(life / 2)))
	}
	return t, nil
}

func (s *session) requestToken(ctx context.Context, client *gophercloud.ProviderClient) (result tokens.CreateResult) {
	keystone, err := gopherstack.NewIdentityV3(client, gophercloud.EndpointOpts{})
	auth := s.login.Auth
	auth.Scope = new(s.login.Scope)
	if err == nil && s.login.OIDC.AccessToken != "" {
		auth.TokenID, err = exchangeAccessToken(ctx, keystone, s.login.OIDC)
	}
	if err != nil {
		result.Err = err
		return result
	}
	return tokens.Create(ctx, keystone, &auth)
}

// exchangeAccessToken returns an unscoped token. gophercloud has no call for it.
func exchangeAccessToken(ctx context.Context, keystone *gophercloud.ServiceClient, oidc clouds.OIDC) (string, error) {
	address := keystone.ServiceURL("OS-FEDERATION", "identity_providers", url.PathEscape(oidc.Provider), "protocols", url.PathEscape(oidc.Protocol), "auth")
	response, err := keystone.Post(ctx, address, nil, nil, &gophercloud.RequestOpts{
		MoreHeaders: map[string]string{"Authorization": "Bearer " + oidc.AccessToken},
		OkCodes:     []int{http.StatusOK, http.StatusCreated},
	})
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if unscoped := response.Header.Get("X-Subject-Token"); unscoped != "" {
		return unscoped, nil
	}
	return "", errors.New("the access token was answered with no token of Keystone's")
}

// freshen renews a token that is half spent. A service goes on using the token of a
// write that it has accepted: if that expires, Nova deletes a server and leaves its volumes attached.
func (s *session) freshen(ctx context.Context) {
	// The token is read first, so that one which another request has just got is not replaced.
	if current, due := s.provider.Token(), s.halfLife.Load(); due != nil && time.Now().After(*due) {
		_ = s.provider.Reauthenticate(ctx, current) // The old one may still do.
	}
}
