package journal

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path"
	"slices"

	"unmoor.dev/unmoor/reconcile/record"
	"unmoor.dev/unmoor/reports/site"
	"unmoor.dev/unmoor/spec"
)

// Paths in a fleet's home, and the folder of homes on a shared branch.
const (
	manifestFile   = "ledger.json"
	ledgerFolder   = "ledger"
	clustersFolder = "ledger/clusters"
	projectsFolder = "ledger/projects"
	removalsFolder = "ledger/removals"
	indexFolder    = "ledger/index"
	outboxFile     = "ledger/outbox.json"
	fleetsFolder   = "fleets"
)

// ErrNotOurs means that the reports branch holds something other than reports.
var ErrNotOurs = errors.New("it holds other files and no ledger")

func clusterPath(name string) string { return clustersFolder + "/" + site.FileName(name) + ".json" }
func projectPath(identity string) string {
	return projectsFolder + "/" + site.FileName(identity) + ".json"
}
func indexPath(shard string) string { return indexFolder + "/" + shard + ".json" }

func removalPath(id string) string {
	return removalsFolder + "/" + site.Shard(id) + "/" + site.FileName(id) + ".json"
}

// tree is a commit's files, or a checkout's.
type tree interface {
	// Read returns a file, or an error that is fs.ErrNotExist.
	Read(name string) ([]byte, error)
	// List returns the sorted names in a folder. An absent one has none.
	List(dir string) ([]string, error)
}

// manifest says whose a home is, and when it was last written.
type manifest struct {
	site.Pass
	Dir     string         `json:"dir,omitempty"` // the fleet's folder on the watched branch
	Watched record.Watched `json:"watched,omitzero"`
	// Site is the version of the pages beside the ledger.
	Site string `json:"site"`
}

// owner is a fleet's identity.
type owner struct{ fleet, dir string }

func (o owner) String() string { return o.dir + "\x00" + o.fleet }

// sharedFolder is the fleet's home when the top folder cannot be.
func (o owner) sharedFolder() string {
	return fleetsFolder + "/" + site.FileName(path.Join(o.dir, o.fleet))
}

// home is the folder that holds one fleet's ledger and pages.
type home struct {
	tree
	owner
	folder string // empty for the top folder
}

// readManifest returns nil where there is none that can be trusted.
func readManifest(t tree, folder string) (*manifest, error) {
	file, err := t.Read(path.Join(folder, manifestFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	m, err := unseal[*manifest]("", manifestFile, file)
	if errors.Is(err, errDamaged) {
		return nil, nil
	}
	return m, err
}

// findHome gives the top folder to the first fleet that is not in a sub-folder,
// and to every other a folder of its own.
func findHome(t tree, o owner) (home, error) {
	if err := checkOurs(t, o); err != nil {
		return home{}, err
	}
	shared := home{t, o, o.sharedFolder()}
	top, err := readManifest(t, "")
	if err != nil || o.dir != "" || (top != nil && top.Fleet != o.fleet) {
		return shared, err
	}
	if names, err := t.List(shared.folder); err != nil || len(names) > 0 {
		return shared, err
	}
	return home{t, o, ""}, nil
}

// starterFiles may stand on a branch that was made ready for reports.
var starterFiles = []string{"README.md", "LICENSE", "CNAME", ".nojekyll", ".gitignore", ".gitattributes", ".github", ".gitea", ".gitlab-ci.yml"}

// checkOurs keeps a mistyped reports.branch from writing over source or another site.
func checkOurs(t tree, o owner) error {
	for _, dir := range []string{"", o.dir} {
		if _, err := t.Read(path.Join(dir, spec.FleetFile)); err == nil {
			return notOurs(path.Join(dir, spec.FleetFile))
		}
	}
	names, err := t.List("")
	if err != nil {
		return err
	}
	other := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(starterFiles, name) })
	if other < 0 {
		return nil
	}
	if top, err := readManifest(t, ""); top != nil || err != nil {
		return err
	}
	// A fleet's pages tell its home even when someone has broken the manifest.
	folders, _ := t.List(fleetsFolder) // on another's branch it may be a file
	for _, folder := range append([]string{".."}, folders...) {
		if _, err := t.Read(path.Join(fleetsFolder, folder, site.SignatureFile)); err == nil {
			return nil
		}
	}
	return notOurs(names[other])
}

func notOurs(example string) error {
	return fmt.Errorf("%w, such as %q; set reports.branch to a branch that only unmoor writes", ErrNotOurs, example)
}

// sharedHomes returns the homes under fleets.
func sharedHomes(t tree) ([]site.Home, error) {
	names, err := t.List(fleetsFolder)
	var homes []site.Home
	for _, name := range names {
		folder := fleetsFolder + "/" + name
		// A neighbour's ledger that cannot be read is for the neighbour to report.
		if m, _ := readManifest(t, folder); m != nil && (owner{m.Fleet, m.Dir}).sharedFolder() == folder {
			homes = append(homes, site.Home{Fleet: path.Join(m.Dir, m.Fleet), Folder: folder})
		}
	}
	return homes, err
}

// read returns the record in a file of the home, or nil if it is absent or not to be trusted.
func read[T any](h home, name string) (*T, error) {
	file, err := h.Read(path.Join(h.folder, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return open[T](h, name, file)
}

func open[T any](h home, name string, file []byte) (*T, error) {
	record, err := unseal[*T](h.owner.String(), name, file)
	if errors.Is(err, errDamaged) {
		h.warnDamaged(name)
		return nil, nil
	}
	return record, err
}

func (h home) warnDamaged(name string) {
	slog.Warn("ignoring a file of the ledger", "file", path.Join(h.folder, name), "reason", errDamaged)
}

// recordsIn returns the paths of the records in a folder of the home.
func (h home) recordsIn(folder string) ([]string, error) {
	names, err := h.List(path.Join(h.folder, folder))
	var paths []string
	for _, name := range names {
		if path.Ext(name) == ".json" {
			paths = append(paths, folder+"/"+name)
		}
	}
	return paths, err
}

// readAll returns the trustworthy records in a folder of the home, by their keys.
func readAll[T any](h home, folder string, key func(T) string) (map[string]T, error) {
	paths, err := h.recordsIn(folder)
	if err != nil {
		return nil, err
	}
	records := make(map[string]T, len(paths))
	for _, name := range paths {
		record, err := read[T](h, name)
		if err != nil {
			return nil, err
		}
		if record != nil {
			records[key(*record)] = *record
		}
	}
	return records, nil
}
