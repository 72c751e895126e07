package gittest

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// Key is a signing key, made by the real ssh-keygen or gpg.
type Key struct {
	// Public is a line of a .pub file, or an armored block.
	Public   string
	settings map[string]string
}

// NewSSHKey makes a key of that type, such as ed25519.
func NewSSHKey(t Owner, kind string) Key {
	t.Helper()
	file := filepath.Join(t.TempDir(), "key")
	run(t, "ssh-keygen", "-q", "-t", kind, "-N", "", "-C", "platform@example.com", "-f", file)
	return Key{run(t, "ssh-keygen", "-y", "-f", file), map[string]string{"gpg.format": "ssh", "user.signingKey": file}}
}

// NewOpenPGPKey makes a key in a keyring of its own.
func NewOpenPGPKey(t Owner) Key {
	t.Helper()
	// Not the test's folder, whose path may be too long for the agent's socket.
	home, err := os.MkdirTemp("", "gpg")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() {
		run(t, "gpgconf", "--homedir", home, "--kill", "gpg-agent")
		_ = os.RemoveAll(home)
	})
	gpg := filepath.Join(home, "gpg")
	if err := os.WriteFile(gpg, []byte("#!/bin/sh\nexec gpg --homedir "+home+" --batch \"$@\"\n"), 0o700); err != nil {
		t.Fatalf("%v", err)
	}
	run(t, "sh", gpg, "--passphrase", "", "--quick-generate-key", "platform@example.com", "ed25519", "sign", "never")
	return Key{run(t, "sh", gpg, "--armor", "--export"), map[string]string{"gpg.format": "openpgp", "gpg.program": gpg, "user.signingKey": "platform@example.com"}}
}

// SignWith makes later commits carry the key's signature, or with the zero Key none.
func (r *Repo) SignWith(key Key) {
	r.t.Helper()
	r.Git("config", "commit.gpgSign", strconv.FormatBool(key.settings != nil))
	for name, value := range key.settings {
		r.Git("config", name, value)
	}
}

func run(t Owner, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(context.Background(), program, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}
