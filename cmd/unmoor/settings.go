package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"unmoor.dev/unmoor/internal/connect"
	"unmoor.dev/unmoor/internal/paths"
	"unmoor.dev/unmoor/reconcile"
)

// settings is the flags.
type settings struct {
	repo, branch, dir, reportsRepo, cacheDir string
	allowedSigners, gitAuthor                string
	forge, forgeURL                          string
	output, logFormat                        string
	clients                                  connect.Options

	cluster string
	shard   shardFlag
	propose bool
}

func (s *settings) declare(flags *pflag.FlagSet) {
	flags.StringVar(&s.repo, "repo", "", "URL or path of the watched repository (default: the current checkout's origin)")
	flags.StringVar(&s.branch, "branch", "", "watched branch (default: the repository's default branch)")
	flags.StringVar(&s.dir, "dir", "", "folder of the fleet in the repository")
	flags.StringVar(&s.reportsRepo, "reports-repo", "", "another repository for the reports and the lease")
	flags.StringVar(&s.cacheDir, "cache-dir", "", "folder for fetched Git objects (default: the user's cache folder)")
	flags.StringVar(&s.allowedSigners, "allowed-signers", "", "file of SSH and OpenPGP public keys: removals and tokens count only from commits that they signed")
	flags.StringVar(&s.gitAuthor, "git-author", "", "author of unmoor's own commits (default: unmoor <unmoor@localhost>)")
	flags.StringVar(&s.forge, "forge", "", "github, gitlab or gitea (default: what CI's variables or the repository's host say)")
	flags.StringVar(&s.forgeURL, "forge-url", "", "address of a self-hosted forge")
	flags.StringVar(&s.clients.Etcd.CAFile, "etcd-ca", "", "PEM file of the CA that signed etcd's certificates")
	flags.StringVar(&s.clients.Etcd.CertFile, "etcd-cert", "", "PEM file of a client certificate for etcd")
	flags.StringVar(&s.clients.Etcd.KeyFile, "etcd-key", "", "PEM file of that certificate's key")
	flags.StringVarP(&s.output, "output", "o", "text", "format of the result: text, json or markdown")
	flags.StringVar(&s.logFormat, "log-format", "text", "format of the log: text or json")
}

// checkPaths refuses a key that was given in place of its file, before an error can quote it.
func (s *settings) checkPaths() error {
	etcd := s.clients.Etcd
	return cmp.Or(paths.Check("--allowed-signers", s.allowedSigners, "."),
		paths.Check("--etcd-ca", etcd.CAFile, "."), paths.Check("--etcd-cert", etcd.CertFile, "."), paths.Check("--etcd-key", etcd.KeyFile, "."))
}

// declareScope adds the flags that narrow a pass.
func (s *settings) declareScope(flags *pflag.FlagSet) {
	flags.Var(onceFlag{&s.cluster}, "cluster", "look only at the cluster of this name")
	flags.Var(&s.shard, "shard", "look only at part I of N of the fleet's projects, counted from 0")
}

func (s *settings) declareApply(flags *pflag.FlagSet) {
	s.declareScope(flags)
	flags.BoolVar(&s.propose, "propose", false, "open a pull request that approves the leftovers found")
}

// onceFlag is a string that a second use does not replace in silence.
type onceFlag struct{ value *string }

func (f onceFlag) Type() string   { return "string" }
func (f onceFlag) String() string { return *f.value }

func (f onceFlag) Set(text string) error {
	if *f.value != "" && *f.value != text {
		return errors.New("give it once")
	}
	*f.value = text
	return nil
}

type shardFlag struct{ reconcile.Shard }

func (s *shardFlag) Type() string { return "I/N" }

func (s *shardFlag) String() string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func (s *shardFlag) Set(text string) error {
	index, count, _ := strings.Cut(text, "/")
	var errIndex, errCount error
	s.Index, errIndex = strconv.Atoi(index)
	s.Count, errCount = strconv.Atoi(count)
	if errIndex != nil || errCount != nil || s.Index < 0 || s.Index >= s.Count {
		return errors.New("write it as I/N, with I from 0 to N-1")
	}
	return nil
}
