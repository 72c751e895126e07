package git

import (
	"bytes"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/crypto/ssh"
)

// Signers is a set of keys whose signatures count.
type Signers struct {
	ssh []sshSigner
	pgp openpgp.EntityList
}

type sshSigner struct {
	key ssh.PublicKey
	// from and until are zero where the key has no such bound.
	from, until time.Time
}

var pgpBlock = regexp.MustCompile(`(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----`)

// ParseSigners reads armored OpenPGP public keys, and SSH keys one to a line,
// as in a .pub file or in OpenSSH's allowed signers file.
func ParseSigners(file []byte) (*Signers, error) {
	s := &Signers{}
	text := strings.TrimPrefix(string(file), "\ufeff")
	if strings.Contains(text, "PRIVATE KEY") {
		return nil, errors.New("it holds a private key: give only public ones")
	}
	for _, block := range pgpBlock.FindAllString(text, -1) {
		keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
		if err != nil {
			return nil, fmt.Errorf("an OpenPGP key cannot be read: %w", err)
		}
		s.pgp = append(s.pgp, keys...)
	}
	text = pgpBlock.ReplaceAllStringFunc(text, func(block string) string { return strings.Repeat("\n", strings.Count(block, "\n")) })
	for i, line := range strings.Split(text, "\n") {
		if err := s.addLine(strings.TrimSpace(line)); err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
	}
	if len(s.ssh)+len(s.pgp) == 0 {
		return nil, errors.New("it holds no key that may sign commits")
	}
	return s, nil
}

var principals = regexp.MustCompile(`^("[^"]*"|\S+)\s+`)

func (s *Signers) addLine(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(principals.ReplaceAllString(line, "")))
	if err != nil {
		key, _, options, _, err = ssh.ParseAuthorizedKey([]byte(line))
	}
	if err != nil {
		return errors.New("this is neither an SSH public key nor part of an armored OpenPGP key")
	}
	signer := sshSigner{key: key}
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		value = strings.Trim(value, `"`)
		switch strings.ToLower(name) {
		case "namespaces":
			if !allowsGit(strings.Split(value, ",")) {
				return nil
			}
		case "valid-after":
			signer.from, err = parseSSHTime(value)
		case "valid-before":
			signer.until, err = parseSSHTime(value)
		default:
			err = fmt.Errorf("the option %q is not supported: list each key itself", name)
		}
		if err != nil {
			return err
		}
	}
	s.ssh = append(s.ssh, signer)
	return nil
}

func allowsGit(patterns []string) bool {
	matches := func(negated bool) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			pattern, isNegated := strings.CutPrefix(pattern, "!")
			match, _ := path.Match(pattern, sshNamespace)
			return match && isNegated == negated
		})
	}
	return matches(false) && !matches(true)
}

// parseSSHTime reads YYYYMMDD[HHMM[SS]][Z], always as UTC.
func parseSSHTime(value string) (time.Time, error) {
	const layout = "20060102150405"
	digits := strings.TrimSuffix(value, "Z")
	if !slices.Contains([]int{8, 12, 14}, len(digits)) {
		return time.Time{}, fmt.Errorf("%q is no time such as 20270301 or 202703011200Z", value)
	}
	return time.Parse(layout[:len(digits)], digits)
}

// Signed reports whether a commit has a good signature by one of the keys, and
// that key is valid now. A commit's own date proves nothing: its signer chose it.
func (s *Signers) Signed(o *Objects, commit Hash) bool {
	c, err := o.commit(commit)
	if err != nil {
		return false
	}
	payload := &plumbing.MemoryObject{}
	if c.EncodeWithoutSignature(payload) != nil {
		return false
	}
	message, _ := payload.Reader() // it is in memory
	if block, _ := pem.Decode([]byte(c.PGPSignature)); block != nil && block.Type == "SSH SIGNATURE" {
		return s.signedBySSH(message, block.Bytes)
	}
	_, err = openpgp.CheckArmoredDetachedSignature(s.pgp, message, strings.NewReader(c.PGPSignature), nil)
	return err == nil
}

const (
	sshMagic     = "SSHSIG"
	sshNamespace = "git"
)

// signedBySSH checks a signature in the format of OpenSSH's PROTOCOL.sshsig.
func (s *Signers) signedBySSH(message io.Reader, blob []byte) bool {
	var (
		envelope struct {
			Version                   uint32
			Key                       []byte
			Namespace, Reserved, Hash string
			Signature                 []byte
		}
		signature ssh.Signature
	)
	blob, marked := bytes.CutPrefix(blob, []byte(sshMagic))
	if !marked || ssh.Unmarshal(blob, &envelope) != nil || ssh.Unmarshal(envelope.Signature, &signature) != nil ||
		envelope.Version != 1 || signature.Format == ssh.KeyAlgoRSA { // RSA with SHA-1, which the format forbids
		return false
	}
	digest := sha512.New()
	if envelope.Hash == "sha256" {
		digest = sha256.New()
	}
	_, _ = io.Copy(digest, message)
	signed := append([]byte(sshMagic), ssh.Marshal(struct {
		Namespace, Reserved, Hash string
		Digest                    []byte
	}{sshNamespace, envelope.Reserved, envelope.Hash, digest.Sum(nil)})...)

	now := time.Now()
	return slices.ContainsFunc(s.ssh, func(signer sshSigner) bool {
		valid := !now.Before(signer.from) && (signer.until.IsZero() || now.Before(signer.until))
		return valid && bytes.Equal(signer.key.Marshal(), envelope.Key) && signer.key.Verify(signed, &signature) == nil
	})
}
