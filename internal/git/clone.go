package git

import (
	"context"
	"encoding/json"
	"hash/crc32"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	objectcache "github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/storage/filesystem"
)

// maxPacks is how many fetches and pushes a clone takes before it starts over.
// go-git has no garbage collection, and the server packs better than we could.
const maxPacks = 100

// clone is the objects fetched for one ref.
type clone struct {
	dir      string
	maxPacks int
	turn     chan struct{}
	objects  *Objects
	state    cloneState
}

// cloneState is written last, and vouches for the files that it lists.
type cloneState struct {
	Generation int
	// Commits were received whole, newest last.
	Commits []plumbing.Hash
	// Shallow commits were received without their parents.
	Shallow   []plumbing.Hash
	Checksums map[string]uint32
}

// acquire gives the caller sole use of the clone, loaded and checked.
func (c *clone) acquire(ctx context.Context) (release func(), err error) {
	select {
	case c.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	release = func() { <-c.turn }
	if c.objects == nil && !c.load() {
		if err := c.reset(); err != nil {
			release()
			return nil, err
		}
	}
	return release, nil
}

func (c *clone) statePath() string { return filepath.Join(c.dir, "state.json") }

func (c *clone) generation(n int) string { return filepath.Join(c.dir, strconv.Itoa(n%2)) }

// load reports whether the disk holds exactly what the last run left there.
func (c *clone) load() bool {
	data, whole := readSealed(c.statePath(), "")
	if !whole || json.Unmarshal(data, &c.state) != nil {
		return false
	}
	if found, err := c.checksums(nil); err != nil || !maps.Equal(found, c.state.Checksums) {
		return false
	}
	_ = os.RemoveAll(c.generation(c.state.Generation + 1))
	c.open()
	return true
}

// reset starts from nothing. The generation before stays until the next reset
// or run, for snapshots that are still being read.
func (c *clone) reset() error {
	if len(c.state.Commits) > 0 {
		c.state.Generation++
	}
	c.state = cloneState{Generation: c.state.Generation}
	c.closeFiles()
	c.open()
	return os.RemoveAll(c.generation(c.state.Generation))
}

func (c *clone) open() {
	c.objects = &Objects{store: filesystem.NewStorageWithOptions(
		osfs.New(c.generation(c.state.Generation)), objectcache.NewObjectLRU(objectCacheSize),
		filesystem.Options{KeepDescriptors: true, LargeObjectThreshold: largeObject})}
}

const (
	objectCacheSize = 32 * objectcache.MiByte
	// largeObject is the size past which an object is streamed, not held in memory.
	largeObject = 16 << 20
)

func (c *clone) closeFiles() {
	if c.objects != nil {
		c.objects.closeFiles()
	}
}

// renew starts over if the clone is damaged or has grown untidy.
func (c *clone) renew() error {
	if c.objects.damaged.Load() || len(c.state.Commits) >= c.maxPacks {
		return c.reset()
	}
	return nil
}

func (c *clone) holds(commit plumbing.Hash) bool { return slices.Contains(c.state.Commits, commit) }

// receive stores a pack that completes the commit, if one is given.
func (c *clone) receive(pack io.Reader, commit plumbing.Hash, shallow []plumbing.Hash) error {
	c.objects.mu.Lock()
	err := packfile.UpdateObjectStorage(c.objects.store, pack)
	c.objects.mu.Unlock()
	if err != nil {
		c.objects.damaged.Store(true)
		return err
	}
	if !commit.IsZero() {
		c.state.Commits = append(c.state.Commits, commit)
	}
	c.state.Shallow = append(c.state.Shallow, shallow...)
	c.state.Checksums, err = c.checksums(c.state.Checksums)
	if err != nil {
		return err
	}
	data, err := json.Marshal(c.state)
	if err != nil {
		return err
	}
	return writeSealed(c.statePath(), "", data)
}

// checksums covers the pack folder, and reads only the files that are not known.
func (c *clone) checksums(known map[string]uint32) (map[string]uint32, error) {
	dir := filepath.Join(c.generation(c.state.Generation), "objects", "pack")
	files, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	sums := make(map[string]uint32, len(files))
	for _, file := range files {
		sum, ok := known[file.Name()]
		if !ok {
			if sum, err = checksum(filepath.Join(dir, file.Name())); err != nil {
				return nil, err
			}
		}
		sums[file.Name()] = sum
	}
	return sums, nil
}

func checksum(name string) (uint32, error) {
	f, err := os.Open(name)
	if err != nil {
		return 0, err
	}
	defer func() { _ = f.Close() }()
	sum := crc32.NewIEEE()
	_, err = io.Copy(sum, f)
	return sum.Sum32(), err
}
