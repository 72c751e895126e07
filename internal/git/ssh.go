package git

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/transport"
	gitssh "github.com/go-git/go-git/v5/plumbing/transport/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// sshAuth offers the agent's keys and then the key files, as ssh does. go-git
// checks the host against known_hosts. hangUp ends the use of the agent.
func sshAuth(ctx context.Context, endpoint transport.Endpoint) (_ transport.AuthMethod, hangUp func()) {
	var signers []ssh.Signer
	hangUp = func() {}
	if conn, err := new(net.Dialer).DialContext(ctx, "unix", os.Getenv("SSH_AUTH_SOCK")); err == nil {
		hangUp = func() { _ = conn.Close() }
		_ = conn.SetDeadline(time.Now().Add(greetingTimeout))
		signers, _ = agent.NewClient(conn).Signers()
	}
	home, _ := os.UserHomeDir()
	configured := gitssh.DefaultSSHConfig.Get(endpoint.Host, "IdentityFile")
	for _, name := range []string{configured, "~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"} {
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = filepath.Join(home, rest)
		}
		if pem, err := os.ReadFile(name); err == nil {
			if signer, err := ssh.ParsePrivateKey(pem); err == nil {
				signers = append(signers, signer)
			}
		}
	}
	return &gitssh.PublicKeysCallback{
		User:     cmp.Or(endpoint.User, gitssh.DefaultSSHConfig.Get(endpoint.Host, "User"), "git"),
		Callback: func() ([]ssh.Signer, error) { return signers, nil },
	}, hangUp
}
