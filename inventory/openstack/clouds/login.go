package clouds

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gophercloud/gophercloud/v2"

	"unmoor.dev/unmoor/internal/paths"
)

// Login is all that it takes to get a token. Equal logins can share one.
type Login struct {
	// Auth has no Scope, and with OIDC no credentials.
	Auth gophercloud.AuthOptions
	// Scope is the project or the trust. An application credential has a project
	// of its own, which must then be this one.
	Scope gophercloud.AuthScope
	OIDC  OIDC

	caFile, certFile, keyFile string
	insecure                  bool
}

// OIDC is an access token, which Keystone exchanges for one of its own.
type OIDC struct{ Provider, Protocol, AccessToken string }

func readLogin(s settings) (Login, error) {
	l := Login{Scope: scope(s), caFile: s["cacert"], certFile: s["cert"], keyFile: s["key"]}
	address, addressErr := s.address("auth_url")
	insecure, insecureErr := s.flag("insecure", false)
	verify, verifyErr := s.flag("verify", true)
	switch err := cmp.Or(addressErr, insecureErr, verifyErr); {
	case err != nil:
		return Login{}, err
	case address == "" && s["profile"] != "":
		return Login{}, fmt.Errorf("there is no auth_url, and the profile %q gives none; add one", s["profile"])
	case address == "":
		return Login{}, errors.New("there is no auth_url; add one")
	case s["service_provider"] != "":
		return Login{}, errors.New("service_provider is not supported; use an application credential of the remote cloud")
	}
	if err := l.readCredentials(s); err != nil {
		return Login{}, err
	}
	if l.Scope == (gophercloud.AuthScope{}) && l.Auth.ApplicationCredentialSecret == "" {
		return Login{}, errors.New("no project is named, so Keystone would choose the user's default; add project_id or project_name")
	}
	l.Auth.IdentityEndpoint, l.insecure = address, insecure || !verify
	return l, nil
}

func (l *Login) readCredentials(s settings) error {
	switch authType(s) {
	case "password", "v3password":
		l.Auth = user(s)
		l.Auth.Password = s["password"]
		return cmp.Or(need(s, "username", "user_id"), need(s, "password"))
	case "token", "v3token":
		l.Auth.TokenID = s["token"]
		return need(s, "token")
	case "v3applicationcredential":
		l.Auth = user(s)
		l.Auth.ApplicationCredentialID, l.Auth.ApplicationCredentialName = s["application_credential_id"], s["application_credential_name"]
		l.Auth.ApplicationCredentialSecret = s["application_credential_secret"]
		return cmp.Or(need(s, "application_credential_id", "application_credential_name"), need(s, "application_credential_secret"))
	case "v3oidcaccesstoken":
		l.OIDC = OIDC{s["identity_provider"], s["protocol"], s["access_token"]}
		return cmp.Or(need(s, "identity_provider"), need(s, "protocol"), need(s, "access_token"))
	default:
		return errors.New("its auth_type is not supported; use v3applicationcredential, password, token or v3oidcaccesstoken")
	}
}

func authType(s settings) string {
	switch {
	case s["auth_type"] != "":
		return s["auth_type"]
	case s["password"] != "":
		return "password"
	case s["application_credential_secret"] != "":
		return "v3applicationcredential"
	case s["token"] != "":
		return "token"
	}
	return "password"
}

// need fails unless one of the keys is set.
func need(s settings, keys ...string) error {
	if s.hasAny(keys) {
		return nil
	}
	return fmt.Errorf("there is no %s; add it, or set OS_%s", keys[0], strings.ToUpper(keys[0]))
}

// An ID wins over a name, as in the CLI. gophercloud refuses to be given both.

func user(s settings) gophercloud.AuthOptions {
	if s["user_id"] != "" {
		return gophercloud.AuthOptions{UserID: s["user_id"]}
	}
	id, name := domain(s, "user_")
	return gophercloud.AuthOptions{Username: s["username"], DomainID: id, DomainName: name}
}

func scope(s settings) gophercloud.AuthScope {
	switch {
	case s["trust_id"] != "":
		return gophercloud.AuthScope{TrustID: s["trust_id"]}
	case s["project_id"] != "" || s["project_name"] == "":
		return gophercloud.AuthScope{ProjectID: s["project_id"]}
	}
	id, name := domain(s, "project_")
	return gophercloud.AuthScope{ProjectName: s["project_name"], DomainID: id, DomainName: name}
}

// domain is that of the user or of the project, by its ID or else by its name.
func domain(s settings, prefix string) (id, name string) {
	id, name = cmp.Or(s[prefix+"domain_id"], s["domain_id"]), cmp.Or(s[prefix+"domain_name"], s["domain_name"])
	if id == "" && name == "" {
		id, name = cmp.Or(s["default_domain_id"], s["default_domain"]), s["default_domain_name"]
	}
	if id != "" || name == "" {
		return cmp.Or(id, "default"), ""
	}
	return "", name
}

// TLS reads the certificates that the entry names.
func (l Login) TLS() (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: l.insecure}
	if l.caFile != "" && !l.insecure {
		if err := paths.Check("cacert or OS_CACERT", l.caFile, "."); err != nil {
			return nil, err
		}
		text, err := os.ReadFile(expandHome(l.caFile))
		if err != nil {
			return nil, fmt.Errorf("cannot read its CA certificate: %w; correct cacert or OS_CACERT", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s holds no CA certificate in PEM; correct cacert or OS_CACERT", l.caFile)
		}
	}
	if l.certFile != "" {
		if err := cmp.Or(paths.Check("cert or OS_CERT", l.certFile, "."), paths.Check("key or OS_KEY", l.keyFile, ".")); err != nil {
			return nil, err
		}
		// Without a key, the certificate's file holds both.
		pair, err := tls.LoadX509KeyPair(expandHome(l.certFile), expandHome(cmp.Or(l.keyFile, l.certFile)))
		if err != nil {
			return nil, fmt.Errorf("cannot read its client certificate: %w; correct cert and key", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func expandHome(path string) string {
	home, err := os.UserHomeDir()
	if rest, found := strings.CutPrefix(path, "~/"); found && err == nil {
		return filepath.Join(home, rest)
	}
	return path
}
