package git

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/gofrs/flock"
)

// cache is a folder that one Repo has to itself while it is open. Processes
// that run at the same time each lock a numbered slot, so none waits for another
// and none sees another's half-written files.
type cache struct {
	root, repository string
	maxPacks         int

	mu        sync.Mutex
	slot      string
	lock      *flock.Flock
	temporary bool
	clones    map[string]*clone
}

func newCache(root, repository string) *cache {
	return &cache{root: root, repository: repository, maxPacks: maxPacks, clones: map[string]*clone{}}
}

// path returns where to keep the thing of that name.
func (c *cache) path(name string) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.slot == "" {
		if err := c.claim(); err != nil {
			return "", fmt.Errorf("make a cache folder: %w", err)
		}
	}
	return filepath.Join(c.slot, digest(name)), nil
}

func (c *cache) claim() error {
	if c.root != "" {
		return c.claimIn(c.root)
	}
	home, err := os.UserCacheDir()
	if err == nil && c.claimIn(filepath.Join(home, "unmoor")) == nil {
		return nil
	}
	c.slot, err = os.MkdirTemp("", "unmoor-")
	c.temporary = err == nil
	return err
}

func (c *cache) claimIn(root string) error {
	for n := 0; ; n++ {
		slot := filepath.Join(root, digest(c.repository), strconv.Itoa(n))
		if err := os.MkdirAll(slot, 0o700); err != nil {
			return err
		}
		lock := flock.New(slot + ".lock")
		if locked, err := lock.TryLock(); err != nil {
			return err
		} else if locked {
			c.slot, c.lock = slot, lock
			return nil
		}
	}
}

// clone returns the clone of that name. Each ref has its own, so that a long
// fetch never delays the renewal of a lease.
func (c *cache) clone(name string) (*clone, error) {
	dir, err := c.path(name)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.clones[name] == nil {
		c.clones[name] = &clone{dir: dir, maxPacks: c.maxPacks, turn: make(chan struct{}, 1)}
	}
	return c.clones[name], nil
}

func (c *cache) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, cl := range c.clones {
		cl.closeFiles()
	}
	if c.temporary {
		_ = os.RemoveAll(c.slot)
	}
	if c.lock != nil {
		_ = c.lock.Unlock()
	}
	c.slot, c.lock, c.temporary, c.clones = "", nil, false, map[string]*clone{}
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:12])
}

// writeSealed heads a file with a line that fits only that content and version.
func writeSealed(name, version string, data []byte) error {
	return os.WriteFile(name, fmt.Appendf(nil, "%s\n%s", seal(version, data), data), 0o600)
}

func readSealed(name, version string) (data []byte, whole bool) {
	file, _ := os.ReadFile(name)
	head, data, _ := bytes.Cut(file, []byte("\n"))
	return data, string(head) == seal(version, data)
}

func seal(version string, data []byte) string {
	return fmt.Sprintf("%x %s", sha256.Sum256(data), version)
}

// Recall returns what Remember last stored under that name and version.
func (r *Repo) Recall(name, version string) (data []byte, found bool) {
	file, err := r.cache.path(name)
	if err != nil {
		return nil, false
	}
	return readSealed(file, version)
}

// Remember keeps data in the cache for later runs, if it can.
func (r *Repo) Remember(name, version string, data []byte) {
	if file, err := r.cache.path(name); err == nil {
		_ = writeSealed(file, version, data)
	}
}
