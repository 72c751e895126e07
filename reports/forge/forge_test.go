package forge_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	sim "unmoor.dev/unmoor/internal/testing/sim/forge"
	"unmoor.dev/unmoor/reports/forge"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connect(t *testing.T, kind, repoURL, token string) *forge.Forge {
	t.Helper()
	f, err := forge.Detect(forge.Options{Kind: kind, RepoURL: repoURL, Token: token}, env{}.get)
	check(t, err)
	return f
}

func onEachForge(t *testing.T, test func(*testing.T, *sim.Server, *forge.Forge)) {
	for _, kind := range []string{"github", "gitlab", "gitea"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := sim.Start(kind)
			t.Cleanup(s.Close)
			s.With(func(s *sim.State) { s.Requests = []*sim.Request{{From: "topic"}} })
			test(t, s, connect(t, kind, s.RepoURL(), sim.Token))
		})
	}
}

func put(t *testing.T, f *forge.Forge, marker, text string) error {
	thread, err := f.Thread(t.Context(), 1)
	if err != nil {
		return err
	}
	return thread.Put(t.Context(), marker, text)
}

func TestAStickyCommentIsOursAloneAndChangesOnlyWithItsText(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		east, west := forge.Marker("plan", "east"), forge.Marker("plan", "east-2")
		s.With(func(s *sim.State) {
			for id := range 250 {
				s.Requests[0].Comments = append(s.Requests[0].Comments, sim.Comment{ID: id + 2, Author: "stranger", Body: east + "\nforged"})
			}
		})
		for _, c := range [][2]string{{west, "west\n"}, {east, "one\n"}, {east, "one\n"}, {east, "two\n"}, {east, "two\n"}} {
			check(t, put(t, f, c[0], c[1]))
		}
		s.With(func(s *sim.State) {
			want := []sim.Comment{{ID: 1001, Author: sim.User, Body: west + "\nwest"}, {ID: 1002, Author: sim.User, Body: east + "\ntwo"}}
			if diff := cmp.Diff(want, s.Requests[0].Comments[250:]); diff != "" || s.Writes != 3 {
				t.Errorf("%d writes, want 3\n%s", s.Writes, diff)
			}
		})
	})
}

func TestAJobsTokenFindsItsCommentWithoutKnowingItsName(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, person *forge.Forge) {
		job, marker := connect(t, s.Kind, s.RepoURL(), sim.JobToken), forge.Marker("plan")
		if s.Kind == "gitlab" {
			if err := put(t, job, marker, "x"); !errors.Is(err, forge.ErrDenied) || strings.Contains(err.Error(), sim.JobToken) {
				t.Errorf("got %v, want a refusal without the token", err)
			}
			return
		}
		check(t, errors.Join(put(t, person, marker, "mine"), put(t, job, marker, "one"), put(t, job, marker, "two")))
		s.With(func(s *sim.State) {
			want := []sim.Comment{{ID: 1001, Author: sim.User, Body: marker + "\nmine"}, {ID: 1002, Author: sim.Bot, Body: marker + "\ntwo"}}
			if diff := cmp.Diff(want, s.Requests[0].Comments); diff != "" {
				t.Error(diff)
			}
		})
	})
}

func TestAStatusIsSetOnlyWhenItChanges(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		for _, failed := range []bool{false, false, true, true, false} {
			check(t, f.SetStatus(t.Context(), "abc", forge.Status{Name: "unmoor/east", Failed: failed, Description: strings.Repeat("é", 200)}))
		}
		s.With(func(s *sim.State) {
			if len(s.Statuses) != 3 || !strings.HasPrefix(s.Statuses[1].State, "fail") || s.Statuses[2].State != "success" {
				t.Errorf("got %+v", s.Statuses)
			}
		})
	})
}

func TestOnlyAMergedRequestBringsACommit(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		s.With(func(s *sim.State) {
			s.Requests = append(s.Requests, &sim.Request{Merged: []string{"a1", "a2"}}, &sim.Request{})
		})
		for commit, want := range map[string]int{"a1": 2, "a2": 2, "b1": 0} {
			if r, err := f.MergedBy(t.Context(), commit); err != nil || r.Number != want || (r.URL != "") != (want != 0) {
				t.Errorf("%s: got %+v, %v, want request %d", commit, r, err, want)
			}
		}
	})
}

func TestOnlyApprovalsThatStoodAtTheMergeCount(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		s.With(func(s *sim.State) {
			r := s.Requests[0]
			r.Merged, r.Author, r.MergedBy = []string{"c1"}, "writer", "merger"
			r.Reviews = []sim.Review{
				{By: "steady", Verdict: sim.Approve}, {By: "steady", Verdict: sim.Remark},
				{By: "doubter", Verdict: sim.Approve}, {By: "doubter", Verdict: sim.Reject},
				{By: "convinced", Verdict: sim.Reject}, {By: "convinced", Verdict: sim.Approve},
				{By: "late", Verdict: sim.Approve, AfterMerge: true},
			}
		})
		got, err := f.People(t.Context(), 1)
		if want := "{writer merger [convinced steady]}"; err != nil || fmt.Sprint(got) != want {
			t.Errorf("got %v, %v, want %s", got, err, want)
		}
	})
}

func TestAForksBranchIsNotOurs(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		s.With(func(s *sim.State) {
			s.Requests[0].Closed = true
			for range 60 {
				s.Requests = append(s.Requests, &sim.Request{From: "topic", Fork: true})
			}
		})
		if r, err := f.RequestFrom(t.Context(), "topic"); err != nil || r.Number != 1 || r.Open {
			t.Errorf("got %+v, %v, want the closed request 1", r, err)
		}
	})
}

func TestReadsAreRetriedWithinBoundsAndPostsAreNot(t *testing.T) {
	onEachForge(t, func(t *testing.T, s *sim.Server, f *forge.Forge) {
		s.With(func(s *sim.State) { s.Outage = 2 })
		if account, err := f.Check(t.Context()); err != nil || account != sim.User {
			t.Errorf("got %q, %v", account, err)
		}
		s.With(func(s *sim.State) { s.Outage = 100 })
		_, readErr := f.Check(t.Context())
		_, postErr := f.OpenRequest(t.Context(), "a", "main", "title", "body")
		s.With(func(s *sim.State) {
			if readErr == nil || postErr == nil || errors.Is(readErr, forge.ErrDenied) || s.Outage != 100-4-1 {
				t.Errorf("got %v and %v after %d calls", readErr, postErr, 100-s.Outage)
			}
		})
	})
}

func TestTheTokenGoesToNoOtherAddress(t *testing.T) {
	var calls atomic.Int32
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer other.Close()
	moved := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
	defer moved.Close()
	for _, kind := range []string{"github", "gitlab", "gitea"} {
		if _, err := connect(t, kind, moved.URL+"/o/r", "secret").Check(t.Context()); err == nil || !strings.Contains(err.Error(), "--forge-url") {
			t.Errorf("%s: got %v", kind, err)
		}
	}
	job := env{"GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": moved.URL, "GITHUB_REPOSITORY": "o/r", "GITHUB_TOKEN": "secret"}
	f, err := forge.Detect(forge.Options{URL: other.URL}, job.get)
	check(t, err)
	if _, err := f.Check(t.Context()); !errors.Is(err, forge.ErrDenied) || calls.Load() != 0 {
		t.Errorf("got %v, and %d calls to the other address", err, calls.Load())
	}
}

func TestASpentRateLimitIsNoRefusal(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.WriteHeader(http.StatusForbidden)
	}))
	defer s.Close()
	if _, err := connect(t, "github", s.URL+"/o/r", "secret").Thread(t.Context(), 1); err == nil || errors.Is(err, forge.ErrDenied) {
		t.Errorf("got %v", err)
	}
}
