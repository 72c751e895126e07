package cloud

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

// unstartedURL is in a domain that never resolves, so only Transport reaches it.
const unstartedURL = "http://openstack.invalid"

type socket struct {
	server *http.Server
	url    string
	caFile string
}

// Start serves on a free port of 127.0.0.1. Call it before URL and CloudsYAML.
func (c *Cloud) Start() error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return fmt.Errorf("start the simulated cloud: %w", err)
	}
	s := &socket{
		server: &http.Server{Handler: c, ReadHeaderTimeout: time.Minute},
		url:    "http://" + listener.Addr().String(),
	}
	if c.options.TLS {
		certificate, caFile, err := newCertificate()
		if err != nil {
			return errors.Join(fmt.Errorf("make the simulated cloud's certificate: %w", err), listener.Close())
		}
		s.url, s.caFile = "https://"+listener.Addr().String(), caFile
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12})
		s.server.ErrorLog = log.New(io.Discard, "", 0) // Tests refuse the certificate on purpose.
	}
	c.socket = s
	go func() { _ = s.server.Serve(listener) }() // It ends with Close.
	return nil
}

// Close stops what Start started, and cuts requests under way.
func (c *Cloud) Close() {
	if c.socket == nil {
		return
	}
	_ = c.socket.server.Close()
	if c.socket.caFile != "" {
		_ = os.Remove(c.socket.caFile)
	}
}

// URL is the cloud's base address.
func (c *Cloud) URL() string {
	if c.socket == nil {
		return unstartedURL
	}
	return c.socket.url
}

// AuthURL is Keystone's address.
func (c *Cloud) AuthURL() string { return c.URL() + "/" + string(Keystone) + "/v3" }

// CAFile is the path of the certificate to trust under Options.TLS, until Close.
func (c *Cloud) CAFile() string {
	if c.socket == nil {
		return ""
	}
	return c.socket.caFile
}

// newCertificate makes a certificate for 127.0.0.1 that is its own authority.
func newCertificate() (certificate tls.Certificate, caFile string, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return certificate, "", err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: "simulated OpenStack"},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		IPAddresses:           []net.IP{net.IPv4(127, 0, 0, 1)},
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	if err != nil {
		return certificate, "", err
	}
	file, err := os.CreateTemp("", "simulated-cloud-*.pem")
	if err != nil {
		return certificate, "", err
	}
	err = errors.Join(pem.Encode(file, &pem.Block{Type: "CERTIFICATE", Bytes: der}), file.Close())
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, file.Name(), err
}
