package git_test

import (
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
)

func TestOnlyAGoodSignatureByAListedKeyCounts(t *testing.T) {
	t.Parallel()
	r := gittest.New(t)
	ed, rsa, ecdsa, pgp := gittest.NewSSHKey(t, "ed25519"), gittest.NewSSHKey(t, "rsa"), gittest.NewSSHKey(t, "ecdsa"), gittest.NewOpenPGPKey(t)
	names := []string{"ed", "rsa", "ecdsa", "pgp", "other-pgp", "unsigned"}
	commits := map[string]string{}
	for i, key := range []gittest.Key{ed, rsa, ecdsa, pgp, gittest.NewOpenPGPKey(t), {}} {
		r.SignWith(key)
		commits[names[i]] = r.Commit("Genuine", nil)
	}
	for _, name := range []string{"ed", "pgp"} {
		altered := strings.Replace(r.Git("cat-file", "commit", commits[name]), "Genuine", "Altered", 1) + "\n"
		names, commits["altered-"+name] = append(names, "altered-"+name), r.Pipe(altered, "hash-object", "-t", "commit", "-w", "--stdin")
	}

	for file, want := range map[string]string{
		ed.Public: "ed",
		"\ufeff# The team\r\n\r\na@example.com " + rsa.Public + " \r\n\"b@example.com,c d\" " + ecdsa.Public:                    "rsa ecdsa",
		strings.ReplaceAll(pgp.Public, "\n", "\r\n"):                                                                            "pgp",
		ed.Public + "\n" + pgp.Public + "\n* " + rsa.Public:                                                                     "ed rsa pgp",
		`* namespaces="file,git" ` + ed.Public + "\n" + `* namespaces="file" ` + rsa.Public:                                     "ed",
		`* namespaces="*,!git" ` + ed.Public + "\n" + rsa.Public:                                                                "rsa",
		`* valid-before="20200101" ` + ed.Public + "\n" + `* valid-after="20200101",valid-before="299901010000Z" ` + rsa.Public: "rsa",
		`* valid-after="29990101" ` + ed.Public:                                                                                 "",
	} {
		signers, err := git.ParseSigners([]byte(file))
		check(t, err)
		var signed []string
		check(t, open(t, git.Options{URL: r.Dir}).Watch("").Fetch(t.Context(), func(head git.Head) error {
			for _, name := range names {
				if signers.Signed(head.Objects, git.ParseHash(commits[name])) {
					signed = append(signed, name)
				}
			}
			return nil
		}))
		same(t, want, strings.Join(signed, " "))
	}

	for file, want := range map[string]string{
		"# nobody\n":                          "holds no key",
		pgp.Public + "\nssh-ed25519 AAAA":     "neither an SSH public key",
		"* cert-authority " + ed.Public:       `line 1: the option "cert-authority" is not supported`,
		`* valid-before="2020" ` + ed.Public:  `"2020" is no time`,
		"-----BEGIN OPENSSH PRIVATE KEY-----": "private key",
	} {
		_, err := git.ParseSigners([]byte(file))
		fails(t, err, want)
	}
}
