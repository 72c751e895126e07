package forge

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
)

func (s *Server) routeGitLab() {
	project := "/api/v4/projects/" + url.PathEscape(Repo)
	s.handle("GET", "/api/v4/user", func(c *call) { c.answer(http.StatusOK, object{"id": 7, "username": User}) })
	s.handle("GET", project, func(c *call) { c.answer(http.StatusOK, object{"id": 1, "path_with_namespace": Repo}) })

	s.handle("GET", project+"/merge_requests/{number}/notes", func(c *call) {
		notes := []object{{"id": 1, "system": true, "author": object{"username": User}, "body": "added 1 commit"}}
		for _, comment := range c.request.Comments {
			notes = append(notes, note(comment))
		}
		if c.query("sort") != "asc" {
			slices.Reverse(notes)
		}
		c.page(notes)
	})
	s.handle("POST", project+"/merge_requests/{number}/notes", func(c *call) { c.answer(http.StatusCreated, note(s.addComment(c))) })
	s.handle("PUT", project+"/merge_requests/{number}/notes/{id}", func(c *call) { s.editComment(c, note) })

	s.handle("POST", project+"/statuses/{sha}", func(c *call) { s.setStatus(c, c.text("name"), "failed") })
	s.handle("GET", project+"/repository/commits/{sha}/statuses", func(c *call) {
		var statuses []object
		for i, status := range s.state.Statuses {
			if status.Commit == c.r.PathValue("sha") && (c.query("name") == "" || c.query("name") == status.Name) {
				statuses = append(statuses, object{"id": i + 1, "name": status.Name, "status": status.State, "description": status.Description})
			}
		}
		c.page(statuses)
	})

	s.handle("GET", project+"/repository/commits/{sha}/merge_requests", func(c *call) { c.page(s.bringing(c, s.mergeRequest)) })
	s.handle("GET", project+"/merge_requests", func(c *call) {
		c.page(s.requests(s.mergeRequest, func(r *Request) bool {
			return r.From == c.query("source_branch") && (c.query("state") != "opened" || r.isOpen())
		}))
	})
	s.handle("GET", project+"/merge_requests/{number}", func(c *call) { c.answer(http.StatusOK, s.mergeRequest(c.request)) })
	s.handle("GET", project+"/merge_requests/{number}/approvals", func(c *call) {
		standing := map[string]bool{}
		for _, review := range c.request.Reviews {
			if review.Verdict != Remark && !review.AfterMerge {
				standing[review.By] = review.Verdict == Approve
			}
		}
		approvals := []object{}
		for name, approved := range standing {
			if approved {
				approvals = append(approvals, object{"user": object{"username": name}})
			}
		}
		c.answer(http.StatusOK, object{"approved_by": approvals})
	})
	s.handle("POST", project+"/merge_requests", func(c *call) {
		s.open(c, &Request{From: c.text("source_branch"), Into: c.text("target_branch"), Title: c.text("title"), Body: c.text("description")}, s.mergeRequest)
	})
	s.handle("PUT", project+"/merge_requests/{number}", func(c *call) {
		c.request.Title, c.request.Body = c.text("title"), c.text("description")
		c.request.Closed = c.request.Closed || c.text("state_event") == "close"
		c.answer(http.StatusOK, s.mergeRequest(c.request))
	})
}

func note(c Comment) object {
	return object{"id": c.ID, "system": false, "author": object{"username": c.Author}, "body": c.Body}
}

func (s *Server) mergeRequest(r *Request) object {
	request := object{
		"id": 500 + s.numberOf(r), "iid": s.numberOf(r), "web_url": fmt.Sprintf("%s/%s/-/merge_requests/%d", s.URL, Repo, s.numberOf(r)),
		"title": r.Title, "description": r.Body, "state": "opened",
		"author": object{"username": r.Author}, "merge_user": object{"username": r.MergedBy},
		"source_branch": r.From, "target_branch": r.Into, "source_project_id": r.sourceID(), "target_project_id": 1,
	}
	switch {
	case len(r.Merged) > 0:
		request["state"], request["merge_commit_sha"] = "merged", r.Merged[len(r.Merged)-1]
	case r.Closed:
		request["state"] = "closed"
	}
	return request
}
