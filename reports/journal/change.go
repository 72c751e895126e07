package journal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports"
	"unmoor.dev/unmoor/reports/site"
)

// edit is an update being applied to a home.
type edit struct {
	*contents
	files site.Files // by their paths in the home
	// views is what the run will know of the update's removals once it is pushed.
	views map[string]view
}

// put adds a record's file, and returns the record as it will be read back. The
// pages are made from that, so a rebuild from the ledger gives the same bytes.
func put[T any](e edit, name string, record T) (T, error) {
	owner := e.owner.String()
	if name == manifestFile {
		owner = "" // it is read to learn the owner
	}
	file, err := seal(owner, name, record)
	if err != nil {
		return record, err
	}
	e.files[name] = file
	return unseal[T](owner, name, file)
}

// apply returns an update applied, and the commit that makes it so.
func (j *Journal) apply(before *contents, u record.Update) (edit, git.Change, error) {
	e := edit{before.clone(), site.Files{}, map[string]view{}}
	changed, err := e.putRemovals(u.Removals, j.views)
	if err = errors.Join(err, e.putRecords(u), e.putManifest(u, !before.manifest.Time.Equal(j.lastPass))); err != nil {
		return e, git.Change{}, err
	}
	if j.wantsOutbox || before.outbox != nil {
		if err := e.putNews(before, changed, u); err != nil {
			return e, git.Change{}, err
		}
	}
	// Pages that another release wrote, or that someone deleted, are all made anew.
	if _, err := e.Read(path.Join(e.folder, site.SignatureFile)); err != nil || before.manifest.Site != e.manifest.Site {
		before = nil
	}
	err = e.makePages(before, changed, func(pages site.Files) error {
		maps.Copy(e.files, pages)
		return nil
	})
	if err != nil {
		return e, git.Change{}, err
	}

	files := site.Files{}
	for name, content := range e.files {
		files[path.Join(e.folder, name)] = content
	}
	if before == nil && e.folder != "" {
		if err := e.addListing(files); err != nil {
			return e, git.Change{}, err
		}
	}
	change := git.Change{Message: message(u.Summary), Write: files}
	for name, content := range files {
		if content == nil {
			change.Remove = append(change.Remove, name)
			delete(files, name)
		}
	}
	return e, change, nil
}

func (e edit) putRecords(u record.Update) (err error) {
	for _, name := range u.Forget {
		delete(e.clusters, name)
		e.files[clusterPath(name)] = nil
	}
	for _, c := range u.Clusters {
		if e.clusters[clusterKey(c)], err = put(e, clusterPath(clusterKey(c)), c); err != nil {
			return err
		}
	}
	for _, p := range u.Projects {
		if e.projects[p.Identity], err = put(e, projectPath(p.Identity), p); err != nil {
			return err
		}
	}
	return nil
}

// putRemovals returns the removals as they are stored now, by ID.
func (e edit) putRemovals(removals []record.Removal, views map[string]view) (map[string]record.Removal, error) {
	changed := make(map[string]record.Removal, len(removals))
	for _, r := range removals {
		if r.ID == "" {
			return nil, fmt.Errorf("the removal of %q has no ID", r.Subject())
		}
		stored, err := e.stored(r.ID)
		if err != nil {
			return nil, err
		}
		v, alone := views[r.ID], true
		if stored != nil {
			r, alone = merge(*stored, r, v)
		}
		if changed[r.ID], err = put(e, removalPath(r.ID), r); err != nil {
			return nil, err
		}
		if alone {
			v.digest = digest(changed[r.ID])
			e.views[r.ID] = v
		}
	}
	for id, r := range changed {
		e.summaries[id] = site.Summarize(r)
	}
	for shard, ids := range e.shards() {
		if err := e.putIndex(shard, ids, changed); err != nil {
			return nil, err
		}
	}
	return changed, nil
}

// putIndex rewrites a shard's index of closed removals, if the shard has news.
func (e edit) putIndex(shard string, ids []string, changed map[string]record.Removal) (err error) {
	if !touches(changed, ids) {
		return nil
	}
	var closed []site.Summary
	for _, id := range ids {
		if s := e.summaries[id]; s.State.Closed() {
			closed = append(closed, s)
		}
	}
	e.files[indexPath(shard)] = nil
	if len(closed) > 0 {
		e.files[indexPath(shard)], err = seal(e.owner.String(), indexPath(shard), closed)
	}
	return err
}

// putManifest records the pass, unless a later one overtook it.
func (e edit) putManifest(u record.Update, raced bool) (err error) {
	m := manifest{Pass: e.manifest.Pass, Dir: e.dir, Watched: cmp.Or(u.Watched, e.manifest.Watched), Site: site.Version()}
	if !raced || !m.Time.After(u.Time) {
		m.Pass = site.Pass{Fleet: e.owner.fleet, Time: u.Time.UTC(), Commit: u.Commit, Schedule: u.Fleet.Spec.Schedule, Suspended: u.Fleet.Spec.Suspend}
	}
	e.manifest, err = put(e, manifestFile, m)
	return err
}

// addListing gives the branch a front page, unless a fleet's is there.
func (e edit) addListing(files site.Files) error {
	top, err := e.List("")
	if err != nil || slices.Contains(top, manifestFile) || slices.Contains(top, ledgerFolder) {
		return err
	}
	homes, err := sharedHomes(e.tree)
	if err != nil {
		return err
	}
	homes = union(homes, []site.Home{{Fleet: path.Join(e.dir, e.owner.fleet), Folder: e.folder}}, func(h site.Home) string { return h.Folder })
	slices.SortFunc(homes, func(a, b site.Home) int { return cmp.Compare(a.Folder, b.Folder) })
	return files.AddListing(homes)
}

// A forge acts on "fixes #1" and "@name" in a commit's message.
var inertSubject = strings.NewReplacer("#", "_", "@", "_", "://", "_")

func message(summary string) string {
	const longestSubject = 120
	subject := cmp.Or(strings.TrimSpace(reports.Plain(summary)), "Record a pass")
	return reports.Clip(inertSubject.Replace(subject), longestSubject) + " [skip ci]"
}
