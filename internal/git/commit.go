package git

import (
	"math"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/plumbing/storer"

	"unmoor.dev/unmoor/internal/words"
)

// Hash names an object.
type Hash = plumbing.Hash

// Commit is a commit's place in the history, and its texts made fit to show.
type Commit struct {
	Hash, Tree      Hash
	Parents         []Hash
	Author, Subject string
	// Date is the committer's.
	Date time.Time
}

// Commit reads a commit.
func (o *Objects) Commit(h Hash) (Commit, error) {
	c, err := o.commit(h)
	if err != nil {
		return Commit{}, err
	}
	return describe(c), nil
}

func describe(c *object.Commit) Commit {
	subject, _, _ := strings.Cut(strings.TrimSpace(c.Message), "\n")
	return Commit{c.Hash, c.TreeHash, c.ParentHashes, words.OneLine(c.Author.Name), words.OneLine(subject), c.Committer.When.UTC()}
}

// MergeBases returns the best common ancestors of two commits.
func (o *Objects) MergeBases(a, b Hash) (bases []Commit, _ error) {
	graph := commitGraph{objects: o}
	first, err := object.GetCommit(graph, a)
	if err != nil {
		return nil, err
	}
	second, err := object.GetCommit(graph, b)
	if err != nil {
		return nil, err
	}
	found, err := first.MergeBase(second)
	for _, c := range found {
		bases = append(bases, describe(c))
	}
	return bases, err
}

// commitGraph lets go-git walk commits, which needs no other method.
type commitGraph struct {
	storer.EncodedObjectStorer
	objects *Objects
}

func (g commitGraph) EncodedObject(t plumbing.ObjectType, h plumbing.Hash) (plumbing.EncodedObject, error) {
	data, err := g.objects.read(t, h, math.MaxInt64)
	if err != nil {
		return nil, err
	}
	return inMemory(t, data), nil
}
