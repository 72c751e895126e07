package git_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	sshd "github.com/gliderlabs/ssh"
	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
)

func newKey(t *testing.T) (ed25519.PrivateKey, ssh.Signer) {
	t.Helper()
	_, key, err := ed25519.GenerateKey(nil)
	check(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	check(t, err)
	return key, signer
}

func listen(t *testing.T, network, address string) net.Listener {
	t.Helper()
	l, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	check(t, err)
	t.Cleanup(func() { _ = l.Close() })
	return l
}

// serveSSH runs Git's own programs for one user's key, and returns its address.
func serveSSH(t *testing.T, host ssh.Signer, user ssh.PublicKey) string {
	t.Helper()
	server := &sshd.Server{
		HostSigners:      []sshd.Signer{host},
		PublicKeyHandler: func(_ sshd.Context, key sshd.PublicKey) bool { return sshd.KeysEqual(key, user) },
		Handler: func(s sshd.Session) {
			cmd := exec.CommandContext(t.Context(), "git", s.Command()[0][len("git-"):], s.Command()[1])
			cmd.Stdout, cmd.Stderr = s, s.Stderr()
			stdin, _ := cmd.StdinPipe()
			go func() { _, _ = io.Copy(stdin, s); _ = stdin.Close() }()
			_ = cmd.Run()
		},
	}
	l := listen(t, "tcp", "127.0.0.1:0")
	go func() { _ = server.Serve(l) }()
	return l.Addr().String()
}

func TestSSHWithAKeyFileOrAnAgent(t *testing.T) {
	home := t.TempDir()
	known, keyFile := filepath.Join(home, "known_hosts"), filepath.Join(home, ".ssh/id_ed25519")
	t.Setenv("HOME", home)
	t.Setenv("SSH_KNOWN_HOSTS", known)
	t.Setenv("SSH_AUTH_SOCK", "")
	t.Setenv("ALL_PROXY", "")
	key, user := newKey(t)
	_, host := newKey(t)
	address := serveSSH(t, host, user.PublicKey())
	remote := gittest.NewBare(t)
	repo := open(t, git.Options{URL: "ssh://git@" + address + remote.Dir})

	check(t, os.WriteFile(known, []byte(knownhosts.Line([]string{address}, user.PublicKey())+"\n"), 0o600))
	fails(t, repo.CanPush(t.Context()), "put the server's key in")
	check(t, os.WriteFile(known, []byte(knownhosts.Line([]string{address}, host.PublicKey())+"\n"), 0o600))
	fails(t, repo.CanPush(t.Context()), "accepted no SSH key")

	block, err := ssh.MarshalPrivateKey(key, "")
	check(t, err)
	check(t, os.Mkdir(filepath.Dir(keyFile), 0o700))
	check(t, os.WriteFile(keyFile, pem.EncodeToMemory(block), 0o600))
	remote.Import(gittest.Step{Subject: "1", Files: files{"a": "1"}})
	push(t, repo, write("f", "1"))
	same(t, "1", subjects(t, repo))

	check(t, os.Remove(keyFile))
	keys := agent.NewKeyring()
	check(t, keys.Add(agent.AddedKey{PrivateKey: key}))
	socket := listen(t, "unix", filepath.Join(home, "agent"))
	t.Setenv("SSH_AUTH_SOCK", socket.Addr().String())
	go func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			go func() { _ = agent.ServeAgent(keys, conn) }()
		}
	}()
	push(t, repo, write("f", "2"))
	push(t, open(t, git.Options{URL: remote.Dir}), write("f", "3"))
	same(t, "3", read(t, fetch(t, repo), "f"))
}
