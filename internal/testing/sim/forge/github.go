package forge

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// routeGitHub serves GitHub Enterprise Server's API, or Gitea's, which follows it closely.
func (s *Server) routeGitHub() {
	gitea := s.Kind == "gitea"
	root := "/api/v3"
	if gitea {
		root = "/api/v1"
	}
	repo := root + "/repos/" + Repo
	s.handle("GET", root+"/user", func(c *call) { c.answer(http.StatusOK, account(User)) })
	s.handle("GET", repo, func(c *call) { c.answer(http.StatusOK, object{"id": 1, "full_name": Repo}) })

	s.handle("GET", repo+"/issues/{number}/comments", func(c *call) {
		comments := []object{}
		for _, comment := range c.request.Comments {
			comments = append(comments, issueComment(comment))
		}
		if gitea {
			c.answer(http.StatusOK, comments)
		} else {
			c.page(comments)
		}
	})
	s.handle("POST", repo+"/issues/{number}/comments", func(c *call) { c.answer(http.StatusCreated, issueComment(s.addComment(c))) })
	s.handle("PATCH", repo+"/issues/comments/{id}", func(c *call) { s.editComment(c, issueComment) })

	s.handle("POST", repo+"/statuses/{sha}", func(c *call) { s.setStatus(c, c.text("context"), "failure") })
	s.handle("GET", repo+"/commits/{sha}/statuses", func(c *call) {
		field := "state"
		if gitea {
			field = "status"
		}
		var statuses []object
		for i, status := range slices.Backward(s.state.Statuses) {
			if status.Commit == c.r.PathValue("sha") {
				statuses = append(statuses, object{"id": i + 1, "context": status.Name, field: status.State, "description": status.Description})
			}
		}
		c.page(statuses)
	})

	s.handle("GET", repo+"/pulls", func(c *call) {
		c.page(s.requests(s.pull, func(r *Request) bool {
			head := gitea || c.query("head") == "" || (!r.Fork && c.query("head") == strings.Split(Repo, "/")[0]+":"+r.From)
			return head && (c.query("state") == "all" || r.isOpen() == (c.query("state") != "closed"))
		}))
	})
	s.handle("GET", repo+"/pulls/{number}", func(c *call) {
		pull := s.pull(c.request)
		pull["merged_by"] = account(c.request.MergedBy) // GitHub's listings lack it
		c.answer(http.StatusOK, pull)
	})
	s.handle("GET", repo+"/pulls/{number}/reviews", func(c *call) {
		states := map[Verdict]string{Remark: "COMMENTED", Approve: "APPROVED", Reject: "CHANGES_REQUESTED"}
		if gitea {
			states[Remark], states[Reject] = "COMMENT", "REQUEST_CHANGES"
		}
		var reviews []object
		for _, review := range c.request.Reviews {
			at := "2024-12-31T00:00:00Z"
			if review.AfterMerge {
				at = "2025-01-02T00:00:00Z"
			}
			reviews = append(reviews, object{"user": account(review.By), "state": states[review.Verdict], "submitted_at": at})
		}
		c.page(reviews)
	})
	s.handle("POST", repo+"/pulls", func(c *call) {
		s.open(c, &Request{From: c.text("head"), Into: c.text("base"), Title: c.text("title"), Body: c.text("body")}, s.pull)
	})
	s.handle("PATCH", repo+"/pulls/{number}", func(c *call) {
		c.request.Title, c.request.Body = c.text("title"), c.text("body")
		c.request.Closed = c.request.Closed || c.text("state") == "closed"
		c.answer(http.StatusOK, s.pull(c.request))
	})

	if !gitea {
		s.handle("GET", repo+"/commits/{sha}/pulls", func(c *call) { c.page(s.bringing(c, s.pull)) })
		return
	}
	s.handle("GET", repo+"/commits/{sha}/pull", func(c *call) {
		if merged := s.requests(s.pull, func(r *Request) bool { return slices.Contains(r.Merged, c.r.PathValue("sha")) }); merged != nil {
			c.answer(http.StatusOK, merged[0])
		} else {
			c.refuse(http.StatusNotFound, "pull request does not exist")
		}
	})
	s.handle("GET", repo+"/git/commits/{sha}", func(c *call) {
		c.answer(http.StatusOK, object{"sha": c.r.PathValue("sha"), "created": "2025-02-01T00:00:00Z"})
	})
}

// bringing shows the requests that hold a commit: the one that merged it, and open ones that may be built on it.
func (s *Server) bringing(c *call, show func(*Request) object) []object {
	return s.requests(show, func(r *Request) bool { return r.isOpen() || slices.Contains(r.Merged, c.r.PathValue("sha")) })
}

func account(login string) object {
	if login == Bot {
		return object{"id": -2, "login": login, "type": "Bot"}
	}
	return object{"id": 7, "login": login, "type": "User"}
}

func issueComment(c Comment) object {
	return object{"id": c.ID, "user": account(c.Author), "body": c.Body}
}

func (s *Server) pull(r *Request) object {
	branch := func(name string, repo int) object {
		return object{"ref": name, "label": name, "repo_id": repo, "repo": object{"id": repo, "full_name": Repo}}
	}
	pull := object{
		"number": s.numberOf(r), "html_url": fmt.Sprintf("%s/%s/pull/%d", s.URL, Repo, s.numberOf(r)),
		"user": account(r.Author), "title": r.Title, "body": r.Body, "state": "closed", "head": branch(r.From, r.sourceID()), "base": branch(r.Into, 1),
	}
	if r.isOpen() {
		pull["state"] = "open"
	}
	if len(r.Merged) > 0 {
		pull["merged_at"], pull["merge_commit_sha"] = "2025-01-01T00:00:00Z", r.Merged[len(r.Merged)-1]
	}
	return pull
}
