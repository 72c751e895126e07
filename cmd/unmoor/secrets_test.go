package main

import (
	"strings"
	"testing"
)

func TestNoMistakeRepeatsASecret(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	const password, query = "https://ann:hunter2@git.invalid/a.git", "https://git.invalid/a.git?private_token=hunter2"
	const token, key = "ghp_hunter2hunter2", "-----BEGIN KEY-----\nhunter2\n"
	t.Setenv("UNMOOR_TOKEN", token)
	for _, args := range [][]string{
		{password}, {"plan", password}, {"apply", query}, {"validate", password}, {"help", password}, {"completion", password},
		{"plan", "-r" + password}, {"plan", "--shard", password}, {"plan", "-o=" + query}, {"plan", "--dir", "/" + password},
		{"plan", "--repo", query}, {"doctor", "--repo=" + query}, {"plan", "--repo", ".", "--reports-repo", query},
		{"approve", token}, {"explain", token}, {"apply", token}, {"plan", "--pr", token}, {"plan", "--repo", token},
		{"plan", "--repo", ".", "--allowed-signers", key}, {"doctor", "--repo", ".", "--etcd-key", key},
		{"plan", "--repo", ".", "--forge", password}, {"plan", "--cluster", "--repo", password},
	} {
		var out strings.Builder
		run(t.Context(), args, &out, &out)
		if out.Len() == 0 || strings.Contains(out.String(), "hunter2") {
			t.Errorf("%q printed:\n%s", args, out.String())
		}
	}
}
