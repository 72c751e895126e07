package cloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// dialect is how one service lists.
type dialect struct {
	// adminSeesAll: an administrator needs no all_tenants to see every project.
	adminSeesAll bool
	// fieldFilters: any field of the item is a filter, and fields= selects.
	fieldFilters bool
	// strict: an unknown filter answers 400, and is not ignored.
	strict           bool
	newestFirst      bool
	linksDropFilters bool
	// byOffset: pages are named by offset, and not by marker.
	byOffset bool
	// staleMarker is the status for a marker that was deleted; 0 accepts it.
	staleMarker int
	// defaultLimit applies without limit=, where it is below the page limit.
	defaultLimit int
	// unlimited: only limit= ends a page.
	unlimited bool
	// envelope adds the link to the next page, which may be empty, to a reply.
	envelope func(reply object, many, next string)
}

// controls are the query parameters that filter nothing.
var controls = []string{
	"limit", "marker", "offset", "fields", "sort", "sort_key", "sort_dir", "page_reverse", "all_tenants", "with_count",
}

func linksEnvelope(reply object, many, next string) {
	if next != "" {
		reply[many+"_links"] = []link{{"next", next}}
	}
}

func nextEnvelope(reply object, _, next string) {
	if next != "" {
		reply["next"] = next
	}
}

// listing is the handler of a plain GET on a collection.
func listing[T entity](c *Cloud, d dialect, t *table[T]) handler {
	return func(r *call) (any, error) { return list(c, r, d, t, nil) }
}

// list answers with one page of the items that the caller sees. If keep is not
// nil, it narrows them whatever the query says.
func list[T entity](c *Cloud, r *call, d dialect, t *table[T], keep func(T) bool) (object, error) {
	return listRows(c, r, d, t, t.seenBy(c.audience(r, d)), keep)
}

func (c *Cloud) audience(r *call, d dialect) string {
	if !r.admin || (!d.adminSeesAll && !r.flag("all_tenants")) {
		return r.project
	}
	if project := r.query["project_id"]; len(project) == 1 && !c.faults.IgnoreFilters {
		return project[0]
	}
	return administrators
}

func listRows[T entity](c *Cloud, r *call, d dialect, t *table[T], rows []*row[T], keep func(T) bool) (object, error) {
	tests, err := t.tests(r.query, d)
	if err != nil {
		return nil, err
	}
	if c.faults.IgnoreFilters {
		tests = nil
	}
	if keep != nil {
		tests = append(tests, keep)
	}
	limit, offset, err := c.window(r, d)
	if err != nil {
		return nil, err
	}
	if rows, err = t.after(r.query.Get("marker"), rows, d); err != nil {
		return nil, err
	}
	inOrder := slices.All(rows)
	if d.newestFirst {
		inOrder = slices.Backward(rows)
	}
	items, last, skip := []any{}, "", offset
	for _, row := range inOrder {
		if row.gone || slices.ContainsFunc(tests, func(passes func(T) bool) bool { return !passes(row.item) }) {
			continue
		}
		if skip--; skip >= 0 {
			continue
		}
		items, last = append(items, t.json(r, row.item)), row.item.identity().ID
		if len(items) == limit {
			break
		}
	}
	// Like the real services, a full page links onward even if nothing follows.
	next := ""
	if len(items) == limit {
		next = c.nextLink(r, d, limit, offset, last)
	}
	if fields := r.query["fields"]; d.fieldFilters && len(fields) > 0 {
		selectFields(items, strings.Split(strings.Join(fields, ","), ","))
	}
	reply := object{t.many: items}
	if d.envelope != nil {
		d.envelope(reply, t.many, next)
	}
	return reply, nil
}

// window returns the size and offset of the page that a call asks for.
func (c *Cloud) window(r *call, d dialect) (limit, offset int, err error) {
	limit, _ = strconv.Atoi(r.query.Get("limit"))
	if r.query.Get("limit") == "max" {
		limit = c.options.PageLimit
	}
	offset, _ = strconv.Atoi(r.query.Get("offset"))
	if (r.query.Get("marker") != "" || offset > 0) && slices.Contains(c.faults.FailSecondPage, r.service) {
		err = refuse(http.StatusInternalServerError, "InternalServerError", "Request failed: internal server error.")
	}
	if d.unlimited {
		return cmp.Or(limit, math.MaxInt), offset, err
	}
	return min(cmp.Or(max(limit, 0), d.defaultLimit, c.options.PageLimit), c.options.PageLimit), offset, err
}

// after returns the rows that a listing reaches after a marker.
func (t *table[T]) after(marker string, rows []*row[T], d dialect) ([]*row[T], error) {
	serial, known := t.serials[marker]
	_, live := t.rows[marker]
	switch {
	case marker == "":
		return rows, nil
	case !known || (!live && d.staleMarker != 0):
		return nil, refuse(cmp.Or(d.staleMarker, http.StatusBadRequest), "MarkerNotFound", "Marker %s could not be found.", marker)
	case d.newestFirst:
		return rows[:firstAfter(rows, serial-1)], nil
	}
	return rows[firstAfter(rows, serial):], nil
}

func (c *Cloud) nextLink(r *call, d dialect, limit, offset int, last string) string {
	query := maps.Clone(r.query)
	if d.linksDropFilters || c.faults.LinksDropFilters {
		query = url.Values{}
	}
	query.Set("limit", strconv.Itoa(limit))
	if d.byOffset {
		query.Set("offset", strconv.Itoa(offset+limit))
	} else {
		query.Del("offset")
		query.Set("marker", last)
	}
	return r.origin() + r.request.URL.Path + "?" + query.Encode()
}

// tests turns a query into conditions. A repeated key matches any of its
// values, but for tags, which add up.
func (t *table[T]) tests(query url.Values, d dialect) ([]func(T) bool, error) {
	var tests []func(T) bool
	for key, values := range query {
		if slices.Contains(controls, key) {
			continue
		}
		matches := t.filters[key]
		if matches == nil && d.fieldFilters {
			matches = fieldFilter[T](key)
		}
		if matches == nil {
			if d.strict {
				return nil, badRequest("['%s'] is invalid attribute for filtering", key)
			}
			continue
		}
		if strings.Contains(key, "tags") {
			values = []string{strings.Join(values, ",")}
		}
		tests = append(tests, func(item T) bool {
			return slices.ContainsFunc(values, func(value string) bool { return matches(item, value) })
		})
	}
	return tests, nil
}

func fieldFilter[T entity](key string) func(T, string) bool {
	field, ok := jsonFields(reflect.TypeFor[T]().Elem())[key]
	if !ok {
		return nil
	}
	return func(item T, want string) bool {
		switch value := reflect.ValueOf(item).Elem().FieldByIndex(field.Index); value.Kind() {
		case reflect.String:
			return value.String() == want
		case reflect.Slice:
			values, _ := value.Interface().([]string)
			return slices.Contains(values, want)
		default:
			return strings.EqualFold(fmt.Sprint(value), want)
		}
	}
}

// addTagFilters adds the four filters that Neutron, Octavia and Nova share.
func addTagFilters[T entity](t *table[T], tagsOf func(T) []string) {
	count := func(item T, list string) (has, asked int) {
		for tag := range strings.SplitSeq(list, ",") {
			if asked++; slices.Contains(tagsOf(item), tag) {
				has++
			}
		}
		return has, asked
	}
	t.filters["tags"] = func(item T, list string) bool { has, asked := count(item, list); return has == asked }
	t.filters["not-tags"] = func(item T, list string) bool { has, asked := count(item, list); return has != asked }
	t.filters["tags-any"] = func(item T, list string) bool { has, _ := count(item, list); return has > 0 }
	t.filters["not-tags-any"] = func(item T, list string) bool { has, _ := count(item, list); return has == 0 }
}

var fieldCache sync.Map

// jsonFields returns a struct's fields by their JSON names.
func jsonFields(structure reflect.Type) map[string]reflect.StructField {
	if cached, ok := fieldCache.Load(structure); ok {
		return cached.(map[string]reflect.StructField)
	}
	fields := map[string]reflect.StructField{}
	for _, field := range reflect.VisibleFields(structure) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields[name] = field
		}
	}
	fieldCache.Store(structure, fields)
	return fields
}

// selectFields replaces each item, a pointer to a struct, with a struct that
// has only the named fields.
func selectFields(items []any, names []string) {
	if len(items) == 0 {
		return
	}
	fields := jsonFields(reflect.TypeOf(items[0]).Elem())
	var sources, targets []reflect.StructField
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if field, ok := fields[name]; ok {
			sources = append(sources, field)
			targets = append(targets, reflect.StructField{Name: field.Name, Type: field.Type, Tag: field.Tag})
		}
	}
	selected := reflect.MakeSlice(reflect.SliceOf(reflect.StructOf(targets)), len(items), len(items))
	for i, item := range items {
		from, to := reflect.ValueOf(item).Elem(), selected.Index(i)
		for j, source := range sources {
			to.Field(j).Set(from.FieldByIndex(source.Index))
		}
		items[i] = to.Addr().Interface()
	}
}

// summarised answers with only some fields of each item, as the listings
// without /detail do.
func summarised(many string, detailed handler, fields ...string) handler {
	return func(r *call) (any, error) {
		reply, err := detailed(r)
		if err != nil {
			return nil, err
		}
		items := reply.(object)[many].([]any)
		for i, item := range items {
			var whole map[string]json.RawMessage
			if err := json.Unmarshal(mustMarshal(item), &whole); err != nil {
				return nil, err
			}
			maps.DeleteFunc(whole, func(key string, _ json.RawMessage) bool { return !slices.Contains(fields, key) })
			items[i] = whole
		}
		return reply, nil
	}
}

// listItems is list, for the children of one parent.
func listItems[T entity](c *Cloud, r *call, d dialect, t *table[T], items []T) (object, error) {
	rows := make([]*row[T], len(items))
	for i, item := range items {
		rows[i] = t.rows[item.identity().ID]
	}
	return listRows(c, r, d, t, rows, nil)
}

// child returns the item {child}, if it is one of a parent's.
func (t *table[T]) child(r *call, children []T) (T, error) {
	id := r.request.PathValue("child")
	item, ok := t.get(id)
	if !ok || !slices.Contains(children, item) {
		return item, notFound(t.noun, id)
	}
	return item, nil
}
