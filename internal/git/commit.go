package git

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"unmoor.dev/unmoor/internal/words"
)

// Hash names an object.
type Hash = plumbing.Hash

// ParseHash reads a full hash.
func ParseHash(hex string) Hash { return plumbing.NewHash(hex) }

// Commit is a commit's place in the history, and its texts made fit to show.
type Commit struct {
	Hash, Tree      Hash
	Parents         []Hash
	Author, Subject string
	// Date is the committer's.
	Date time.Time
	// Reverts is set if the message is that of a revert, or of the merge of one, and not of a revert that is undone.
	Reverts bool
	// Body is the message after its subject, as it was typed.
	Body string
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
	subject, body, _ := strings.Cut(strings.TrimSpace(c.Message), "\n")
	return Commit{c.Hash, c.TreeHash, c.ParentHashes, words.OneLine(c.Author.Name), words.OneLine(subject), c.Committer.When.UTC(), reverts(subject, body), body}
}

var (
	revertWord = regexp.MustCompile(`(?i)\b(revert|roll ?back|back ?out|undo)\b`)
	// No tool writes these forms, so two of them do not cancel out.
	revertInProse = regexp.MustCompile(`(?i)\b(revert(s|ed|ing)|roll(s|ed|ing) back|back(s|ed|ing) out|undo(es|ing)|undid)\b`)
)

// reverts goes by the subject, where each revert adds the word, or else by the line that Git puts into the body.
func reverts(subject, body string) bool {
	count, reapplies := len(revertWord.FindAllStringIndex(subject, -1)), strings.HasPrefix(subject, "Reapply ")
	return !reapplies && (count%2 == 1 || count == 0 && (strings.Contains(body, "This reverts commit ") || revertInProse.MatchString(subject)))
}

// Since divides head's history by known, which must hold for the ancestors of
// whatever it holds for. It returns the commits that are not known, parents
// first, and the latest that are: the merge bases.
func (o *Objects) Since(head Hash, known func(Hash) bool) (news, bases []Commit, _ error) {
	visited := map[Hash]bool{}
	var visit func(Hash) error
	visit = func(h Hash) error {
		if visited[h] {
			return nil
		}
		visited[h] = true
		c, err := o.Commit(h)
		if err != nil {
			return err
		}
		if known(h) {
			bases = append(bases, c)
			return nil
		}
		for _, parent := range c.Parents {
			if err := visit(parent); err != nil {
				return err
			}
		}
		news = append(news, c)
		return nil
	}
	if err := visit(head); err != nil {
		return nil, nil, err
	}
	bases, err := o.latest(bases)
	return news, bases, err
}

// latest drops the commits that are ancestors of the others.
func (o *Objects) latest(commits []Commit) ([]Commit, error) {
	var queue []Hash
	for _, c := range commits {
		queue = append(queue, c.Parents...)
	}
	for visited := map[Hash]bool{}; len(commits) > 1 && len(queue) > 0; queue = queue[1:] {
		h := queue[0]
		if visited[h] {
			continue
		}
		visited[h] = true
		commits = slices.DeleteFunc(commits, func(c Commit) bool { return c.Hash == h })
		c, err := o.Commit(h)
		if err != nil {
			return nil, err
		}
		queue = append(queue, c.Parents...)
	}
	return commits, nil
}
