package git_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/internal/testing/gittest"
)

func TestTheCredentialHelperServesWhenThereIsNoToken(t *testing.T) {
	const secret = "from-the-helper"
	remote := gittest.New(t)
	remote.Commit("first", files{"a": "a"})
	address := remote.Serve(secret).URL
	dir := t.TempDir()
	store, config := filepath.Join(dir, "store"), filepath.Join(dir, "config")
	check(t, os.WriteFile(config, fmt.Appendf(nil, "[credential]\nhelper = store --file %s\n", store), 0o600))
	t.Setenv("GIT_CONFIG_GLOBAL", config)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Chdir(dir)
	as := func(user string) string { return strings.Replace(address, "://", "://"+user+"@", 1) }
	stored, path := strings.TrimSuffix(as("ann:"+secret), "/"+filepath.Base(remote.Dir)), os.Getenv("PATH")

	for name, c := range map[string]struct {
		options      git.Options
		stored, path string
		works        bool
	}{
		"stored":                 {git.Options{URL: address}, stored, path, true},
		"for the URL's user":     {git.Options{URL: as("ann")}, stored, path, true},
		"for another user":       {git.Options{URL: as("bob")}, stored, path, false},
		"for another host":       {git.Options{URL: address}, "http://ann:" + secret + "@git.invalid", path, false},
		"a wrong token is given": {git.Options{URL: address, Token: "wrong"}, stored, path, false},
		"git is not installed":   {git.Options{URL: address}, stored, dir, false},
	} {
		check(t, os.WriteFile(store, []byte(c.stored+"\n"), 0o600))
		t.Setenv("PATH", c.path)
		repo := open(t, c.options)
		_, err := repo.Fetch(t.Context(), "refs/heads/main")
		if err == nil {
			err = repo.CanPush(t.Context())
		}
		if (err == nil) != c.works || err != nil && !strings.Contains(err.Error(), "UNMOOR_TOKEN") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestASecretInAMisspeltURLIsNeitherSentNorRepeated(t *testing.T) {
	for _, address := range []string{
		"https://git.invalid/a.git?private_token=hunter2", "https://git.invalid/a.git#hunter2",
		"ann:hunter2@git.invalid/a.git", "https:/ann:hunter2@git.invalid/a.git", "https//ann:hunter2@git.invalid/a.git",
		"https://ann:1/hunter2@git.invalid/a.git", "ftp://ann:hunter2@git.invalid/a.git",
	} {
		if _, err := git.Open(t.Context(), git.Options{URL: address}); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", address, err)
		}
	}
}
