package journal

import (
	"cmp"
	"maps"
	"path"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/site"
	"unmoor.dev/unmoor/reports/webhook"
)

// contents is a home's ledger, with its removals in summary.
type contents struct {
	home
	manifest  manifest
	clusters  map[string]record.ClusterRecord
	projects  map[string]record.ProjectRecord
	summaries map[string]site.Summary
	outbox    *webhook.Outbox // nil until a run has had a webhook
}

func clusterKey(c record.ClusterRecord) string { return c.Declaration.Name() }
func projectKey(p record.ProjectRecord) string { return p.Identity }

// readContents also returns the open removals, whole.
func readContents(h home) (*contents, []record.Removal, error) {
	c := &contents{home: h, summaries: map[string]site.Summary{}}
	m, err := readManifest(h.tree, h.folder)
	if err != nil {
		return nil, nil, err
	}
	if m != nil && (owner{m.Fleet, m.Dir}) == h.owner {
		c.manifest = *m
	} else if _, err := h.Read(path.Join(h.folder, manifestFile)); err == nil {
		h.warnDamaged(manifestFile)
	}
	if c.clusters, err = readAll(h, clustersFolder, clusterKey); err != nil {
		return nil, nil, err
	}
	if c.projects, err = readAll(h, projectsFolder, projectKey); err != nil {
		return nil, nil, err
	}
	if c.outbox, err = read[webhook.Outbox](h, outboxFile); err != nil {
		return nil, nil, err
	}
	var unclosed []record.Removal
	for n := range site.Shards {
		more, err := c.readShard(site.ShardName(n))
		if err != nil {
			return nil, nil, err
		}
		unclosed = append(unclosed, more...)
	}
	return c, unclosed, nil
}

// readShard takes closed removals from the shard's index, and the rest from
// their own files. So a lost index costs time, and nothing else.
func (c *contents) readShard(shard string) (unclosed []record.Removal, err error) {
	paths, err := c.recordsIn(removalsFolder + "/" + shard)
	if err != nil || len(paths) == 0 {
		return nil, err
	}
	index, err := read[[]site.Summary](c.home, indexPath(shard))
	if err != nil {
		return nil, err
	}
	indexed := map[string]site.Summary{}
	if index != nil {
		for _, s := range *index {
			indexed[removalPath(s.ID)] = s
		}
	}
	for _, name := range paths {
		if s, ok := indexed[name]; ok {
			c.summaries[s.ID] = s
			continue
		}
		r, err := read[record.Removal](c.home, name)
		if err != nil {
			return nil, err
		}
		if r == nil {
			continue
		}
		c.summaries[r.ID] = site.Summarize(*r)
		if !r.State.Closed() {
			unclosed = append(unclosed, *r)
		}
	}
	return unclosed, nil
}

// stored returns a removal as whole as the branch has it, or nil. Of a closed
// one whose own file is damaged, the summary is left.
func (c *contents) stored(id string) (*record.Removal, error) {
	s, ok := c.summaries[id]
	if !ok {
		return nil, nil
	}
	r, err := read[record.Removal](c.home, removalPath(id))
	return cmp.Or(r, &s.Removal), err
}

// shards returns the IDs of the removals in each shard, sorted.
func (c *contents) shards() map[string][]string {
	shards := map[string][]string{}
	for _, id := range slices.Sorted(maps.Keys(c.summaries)) {
		shards[site.Shard(id)] = append(shards[site.Shard(id)], id)
	}
	return shards
}

func (c *contents) fleet() *site.Fleet {
	return &site.Fleet{
		Pass:     c.manifest.Pass,
		Clusters: slices.Collect(maps.Values(c.clusters)),
		Projects: slices.Collect(maps.Values(c.projects)),
		Removals: slices.Collect(maps.Values(c.summaries)),
	}
}

func (c *contents) clone() *contents {
	return &contents{c.home, c.manifest, maps.Clone(c.clusters), maps.Clone(c.projects), maps.Clone(c.summaries), c.outbox}
}

// makePages hands over, a batch at a time and the fleet's own first, the pages
// that differ from those made from before, in which the changed removals were
// otherwise. With no before, it makes them all.
func (c *contents) makePages(before *contents, changed map[string]record.Removal, take func(site.Files) error) error {
	var earlier *site.Fleet
	if before != nil {
		earlier = before.fleet()
	}
	files := site.Files{}
	if err := files.AddFleet(c.fleet(), earlier); err != nil {
		return err
	}
	if err := take(files); err != nil {
		return err
	}
	var taking sync.Mutex
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for shard, ids := range c.shards() {
		if before != nil && !touches(changed, ids) {
			continue
		}
		group.Go(func() error {
			files, err := c.shardPages(shard, ids, changed, before == nil)
			if err != nil {
				return err
			}
			taking.Lock()
			defer taking.Unlock()
			return take(files)
		})
	}
	return group.Wait()
}

// shardPages returns a shard's search index, and the pages of its changed removals or of all.
func (c *contents) shardPages(shard string, ids []string, changed map[string]record.Removal, all bool) (site.Files, error) {
	files := site.Files{}
	removals := make([]record.Removal, len(ids))
	for i, id := range ids {
		r, isNews := changed[id]
		if !isNews {
			stored, err := c.stored(id)
			if err != nil {
				return nil, err
			}
			r = *stored
		}
		if isNews || all {
			if err := files.AddRemoval(c.manifest.Fleet, r); err != nil {
				return nil, err
			}
		}
		removals[i] = r
	}
	return files, files.AddSearch(shard, removals)
}

func touches(changed map[string]record.Removal, ids []string) bool {
	return slices.ContainsFunc(ids, func(id string) bool {
		_, ok := changed[id]
		return ok
	})
}
