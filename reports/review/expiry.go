package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"unmoor.dev/unmoor/internal/git"
	"unmoor.dev/unmoor/reports/forge"
	"unmoor.dev/unmoor/spec"
	"unmoor.dev/unmoor/spec/fleetfile"
)

// Expiries keeps a request open for each expired cluster, which removes its YAML.
type Expiries struct {
	Forge *forge.Forge
	Repo  *git.Repo
	// Plan previews the merge of a branch.
	Plan func(ctx context.Context, branch string) (Preview, error)
}

// mostOpened bounds the work of one pass, since each request is planned.
const mostOpened = 10

const (
	heads     = "refs/heads/"
	withdrawn = "Withdrawn: the cluster's expiry has changed, or it has been removed."
)

// Submit opens the requests that are due, and withdraws those that no longer are. A request
// that a person closed is not opened again for the same date. It returns those that it opened.
func (x Expiries) Submit(ctx context.Context, history *spec.History, now time.Time) (opened []forge.Request, _ error) {
	prefix := "unmoor/expire/" + history.Fleet.Metadata.Name + "/"
	existing, err := x.Repo.Refs(ctx, heads+prefix)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, e := range history.Expiries {
		if e.At.After(now) {
			continue
		}
		branch := prefix + e.Cluster + "-" + e.At.UTC().Format("20060102-150405")
		existing = slices.DeleteFunc(existing, func(ref string) bool { return ref == heads+branch })
		if len(opened) == mostOpened {
			continue
		}
		if request, err := x.open(ctx, history, e, branch); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", e.Cluster, err))
		} else if request.Number != 0 {
			opened = append(opened, request)
		}
	}
	for _, ref := range existing {
		errs = append(errs, x.withdraw(ctx, strings.TrimPrefix(ref, heads)))
	}
	return opened, errors.Join(errs...)
}

// open leaves a request that exists as it is, since people may have added commits to it.
func (x Expiries) open(ctx context.Context, history *spec.History, e spec.Expiry, branch string) (forge.Request, error) {
	earlier, err := x.Forge.RequestFrom(ctx, branch)
	if err != nil || earlier.Number != 0 && (earlier.Open || !strings.HasPrefix(earlier.Body, withdrawn)) {
		return forge.Request{}, err
	}
	tip, err := x.Repo.Fetch(ctx, heads+history.Branch)
	if err != nil || tip.Hash() != history.Tip.Hash {
		return forge.Request{}, err // The files may have moved. The next pass knows.
	}
	title := "Remove the expired cluster " + e.Cluster
	change, err := removingEdit(tip, e)
	if err != nil {
		return forge.Request{}, err
	}
	change.Message = title
	if err := x.Repo.Branch(ctx, heads+branch, tip, change); err != nil {
		return forge.Request{}, err
	}
	preview, err := x.Plan(ctx, branch)
	if err != nil {
		return forge.Request{}, err
	}
	before, after := preview.BaseHistory.Declared, preview.MergedHistory.Declared
	if len(after) != len(before)-1 || slices.ContainsFunc(after, func(d spec.Declaration) bool { return d.Name() == e.Cluster }) {
		return forge.Request{}, errors.New("its YAML cannot be told from another cluster's: remove it by hand")
	}
	var d document
	d.text("%s expired at %s. **Merging this request removes it.** To keep it, move `expires`, which withdraws this request, or close it. "+
		"If a kustomization lists these files, take them out of it here.", code(e.Cluster), e.At.UTC().Format("2006-01-02 15:04 MST"))
	return x.Forge.OpenRequest(ctx, branch, history.Branch, title, append(d, preview.document(preview.effect())...).render(x.Forge.Limit()))
}

func removingEdit(tip *git.Snapshot, e spec.Expiry) (git.Change, error) {
	change := git.Change{Remove: slices.Clone(e.Delete), Write: map[string][]byte{}}
	if len(e.Delete)+len(e.Cut) == 0 {
		return change, errors.New("it has expired, but another fleet has files in its place: remove it by hand")
	}
	for name, lines := range e.Cut {
		file, err := tip.Read(name)
		if err != nil {
			return change, err
		}
		if rest := fleetfile.Cut(file, lines); rest != nil {
			change.Write[name] = rest
		} else {
			change.Remove = append(change.Remove, name)
		}
	}
	return change, nil
}

func (x Expiries) withdraw(ctx context.Context, branch string) error {
	request, err := x.Forge.RequestFrom(ctx, branch)
	if err == nil && request.Open {
		request.Open, request.Body = false, withdrawn
		err = x.Forge.EditRequest(ctx, request)
	}
	if err != nil {
		return err
	}
	return x.Repo.DeleteRef(ctx, heads+branch)
}
