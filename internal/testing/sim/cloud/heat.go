package cloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// States of stacks, and of Magnum's clusters and node groups.
const (
	createInProgress = "CREATE_IN_PROGRESS"
	createComplete   = "CREATE_COMPLETE"
	createFailed     = "CREATE_FAILED"
	updateInProgress = "UPDATE_IN_PROGRESS"
	updateComplete   = "UPDATE_COMPLETE"
	updateFailed     = "UPDATE_FAILED"
	deleteInProgress = "DELETE_IN_PROGRESS"
	deleteComplete   = "DELETE_COMPLETE"
	deleteFailed     = "DELETE_FAILED"
)

type stack struct {
	base
	Status, reason, created string
	owner                   actor
	tags                    []string
	parent                  *stack
	*bundle
	template   template
	parameters object
	resources  []*stackResource
}

// bundle is what a stack shares with its nested stacks.
type bundle struct {
	files    map[string]string
	registry map[string]string
	// hidden stacks only hold what Magnum's Cluster API driver makes.
	hidden bool
}

type stackResource struct {
	name, kind, physicalID string
	// failure is why it could not be made or deleted.
	status, failure string
	// retained resources, and external ones, outlive the stack.
	retained bool
	handler  heatType
	// path is where its own service serves it; attributes, what that answered.
	path       string
	attributes object
	nested     *stack
}

func (c *Cloud) installHeat() {
	a := c.api(Heat, "/v1/{project}")
	t := newTable[*stack]("Stack", "stack", "stacks")
	c.stacks = t
	t.render = func(r *call, s *stack) any { return s.summary(r) }
	for _, key := range []string{"name", "stack_name"} {
		t.filters[key] = fieldFilter[*stack]("name")
	}
	t.filters["id"] = fieldFilter[*stack]("id")
	t.filters["tenant"] = func(s *stack, project string) bool { return s.project == project }
	addTagFilters(t, func(s *stack) []string { return s.tags })
	a.on("GET /stacks", http.StatusOK, func(r *call) (any, error) {
		return list(c, r, dialect{adminSeesAll: true, newestFirst: true, unlimited: true}, t, func(s *stack) bool {
			return !s.hidden && (s.Status != deleteComplete || r.flag("show_deleted")) && (s.parent == nil || r.flag("show_nested"))
		})
	})
	a.on("POST /stacks", http.StatusCreated, c.createStack)
	on := func(method, end string, status int, handle func(*call, *stack) (any, error)) {
		a.on(method+" /stacks/{name}/{id}"+end, status, t.with(func(r *call, s *stack) (any, error) {
			if s.hidden || s.Name != r.request.PathValue("name") {
				return nil, notFound("Stack", r.id())
			}
			return handle(r, s)
		}))
		a.on(method+" /stacks/{id}"+end, http.StatusFound, func(r *call) (any, error) {
			s, err := c.lookUpStack(r.actor, r.id())
			if err == nil {
				r.header.Set("Location", strings.TrimSuffix(s.address(r)+end+"?"+r.request.URL.RawQuery, "?"))
			}
			return nil, err
		})
	}
	on("GET", "", http.StatusOK, func(r *call, s *stack) (any, error) { return object{"stack": s.detail(r)}, nil })
	on("GET", "/template", http.StatusOK, func(_ *call, s *stack) (any, error) { return s.template, nil })
	on("GET", "/environment", http.StatusOK, func(_ *call, s *stack) (any, error) {
		registry := object{"resources": object{}}
		for alias, kind := range s.registry {
			registry[alias] = kind
		}
		return object{"parameters": s.parameters, "resource_registry": registry}, nil
	})
	on("GET", "/resources", http.StatusOK, func(r *call, s *stack) (any, error) {
		depth, _ := strconv.Atoi(r.query.Get("nested_depth"))
		return object{"resources": s.describeResources(r, "", depth)}, nil
	})
	on("DELETE", "", http.StatusNoContent, func(r *call, s *stack) (any, error) {
		if s.Status == deleteComplete {
			return nil, notFound("Stack", s.Name)
		}
		c.deleteStack(r.actor, s)
		return nil, nil
	})
}

// lookUpStack finds a deleted stack by its ID, but not by its name.
func (c *Cloud) lookUpStack(who actor, key string) (*stack, error) {
	if s, err := c.stacks.find(who, key); err == nil && !s.hidden {
		return s, nil
	}
	for _, s := range c.stacks.where(who.project, func(s *stack) bool { return s.Name == key }) {
		if s.Status != deleteComplete && !s.hidden {
			return s, nil
		}
	}
	return nil, notFound("Stack", key)
}

func (s *stack) address(r *call) string {
	return fmt.Sprintf("%s/%s/v1/%s/stacks/%s/%s", r.origin(), Heat, s.project, s.Name, s.ID)
}

func (s *stack) summary(r *call) object {
	action, result, _ := strings.Cut(s.Status, "_")
	reason := "Stack " + action + " started"
	if result == "COMPLETE" {
		reason = "Stack " + action + " completed successfully"
	}
	view := object{
		"id": s.ID, "stack_name": s.Name, "description": s.template.Description, "links": []link{{"self", s.address(r)}},
		"stack_status": s.Status, "stack_status_reason": cmp.Or(s.reason, reason), "stack_owner": s.owner.userName,
		"creation_time": s.created, "updated_time": nil, "parent": nil, "tags": s.tags,
	}
	if s.parent != nil {
		view["parent"] = s.parent.ID
	}
	if r.admin {
		view["project"] = s.project
	}
	return view
}

func (s *stack) detail(r *call) object {
	parameters := map[string]string{}
	for name, value := range s.parameters {
		parameters[name] = fmt.Sprint(value)
	}
	view := s.summary(r)
	view["parameters"], view["outputs"] = parameters, []object{}
	return view
}

func (s *stack) describeResources(r *call, parent string, depth int) []object {
	views := []object{}
	for _, one := range s.resources {
		links := []link{{"self", s.address(r) + "/resources/" + one.name}, {"stack", s.address(r)}}
		if one.nested != nil {
			links = append(links, link{"nested", one.nested.address(r)})
		}
		view := object{
			"resource_name": one.name, "logical_resource_id": one.name, "resource_type": one.kind, "physical_resource_id": one.physicalID,
			"resource_status": one.status, "resource_status_reason": cmp.Or(one.failure, "state changed"),
			"creation_time": s.created, "updated_time": s.created, "links": links,
		}
		if parent != "" {
			view["parent_resource"] = parent
		}
		if kind := r.query.Get("type"); kind == "" || kind == one.kind {
			views = append(views, view)
		}
		if one.nested != nil && depth > 0 {
			views = append(views, one.nested.describeResources(r, one.name, depth-1)...)
		}
	}
	return views
}

var stackName = regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_.-]{0,254}$`)

func (c *Cloud) createStack(r *call) (any, error) {
	var asked struct {
		Name                  string `json:"stack_name"`
		Template, Environment json.RawMessage
		Files                 map[string]string
		Parameters            object
		Tags                  string
	}
	var body template
	var env environment
	if err := r.decode("", &asked); err != nil {
		return nil, err
	}
	if err := cmp.Or(parseDocument(asked.Template, &body), parseDocument(asked.Environment, &env)); err != nil {
		return nil, err
	}
	if !stackName.MatchString(asked.Name) || body.Version == nil {
		return nil, badRequest("A stack needs a valid name and a template with heat_template_version.")
	}
	if _, err := c.lookUpStack(r.actor, asked.Name); err == nil {
		return nil, conflict("StackExists", "The Stack (%s) already exists.", asked.Name)
	}
	s := c.newStack(r.actor, asked.Name, &bundle{files: asked.Files, registry: env.Registry}, body, env.Parameters, asked.Parameters)
	if asked.Tags != "" {
		s.tags = strings.Split(asked.Tags, ",")
	}
	c.launch(s)
	return object{"stack": object{"id": s.ID, "links": []link{{"self", s.address(r)}}}}, nil
}

// launch makes a stack's resources at once, and says so after a while.
func (c *Cloud) launch(s *stack) {
	if err := c.build(s); err != nil {
		s.Status, s.reason = createFailed, "Resource CREATE failed: "+err.Error()
		return
	}
	c.pendCreate(s.ID, &s.Status, createInProgress, createComplete)
}
