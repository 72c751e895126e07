//go:build lab

package lab

import (
	"context"
	"os/exec"
	"testing"
	"time"
)

func TestOctaviasThreadsDoNotStopEachOtherAtTheLog(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	worker := exec.CommandContext(ctx, "/usr/bin/python3", "-B", "-m", "labstack.run", "call", "log_at_once:main")
	worker.Env = []string{"PYTHONPATH=openstack:testdata", "LAB_DIR=" + t.TempDir(), "LAB_NETWORK=plain"}
	if out, err := worker.CombinedOutput(); err != nil {
		t.Fatalf("the threads did not end: %v\n%s", err, out)
	}
}
