package cloud

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"
)

// template is the part of HOT that the simulator understands. Properties and
// functions are free-form by nature.
type template struct {
	Version     any                   `json:"heat_template_version"`
	Description string                `json:"description,omitempty"`
	Parameters  map[string]object     `json:"parameters,omitempty"`
	Conditions  object                `json:"conditions,omitempty"`
	Resources   map[string]definition `json:"resources"`
	Outputs     map[string]object     `json:"outputs,omitempty"`
}

type definition struct {
	Type       string `json:"type"`
	Properties object `json:"properties,omitempty"`
	Condition  any    `json:"condition,omitempty"`
	DependsOn  any    `json:"depends_on,omitempty"`
	Policy     any    `json:"deletion_policy,omitempty"`
	ExternalID any    `json:"external_id,omitempty"`
}

type environment struct {
	Parameters object            `json:"parameters"`
	Registry   map[string]string `json:"resource_registry"`
}

// parseDocument reads a JSON object, or a JSON string that holds YAML.
func parseDocument(text json.RawMessage, into any) error {
	var inner string
	if json.Unmarshal(text, &inner) == nil {
		text = []byte(inner)
	}
	if err := yaml.Unmarshal(text, into); err != nil {
		return badRequest("The template is not valid: %v", err)
	}
	return nil
}

// newStack stores a stack with no resources yet. Later parameters win.
func (c *Cloud) newStack(who actor, name string, shared *bundle, body template, parameters ...object) *stack {
	s := &stack{Status: createComplete, created: c.timeline.stamp(zuluTime), owner: who, bundle: shared, template: body}
	s.init(who.project)
	s.Name, s.parameters = name, object{"OS::stack_name": name, "OS::stack_id": s.ID, "OS::project_id": who.project}
	for name, declared := range body.Parameters {
		s.parameters[name] = declared["default"]
	}
	for _, given := range parameters {
		maps.Copy(s.parameters, given)
	}
	c.stacks.put(s)
	return s
}

// builder makes one stack's resources, each when it is first needed. Its first
// error sticks.
type builder struct {
	cloud *Cloud
	stack *stack
	begun map[string]bool
	err   error
}

func (c *Cloud) builder(s *stack) *builder {
	return &builder{cloud: c, stack: s, begun: map[string]bool{}}
}

// build makes whatever the template has and the stack lacks.
func (c *Cloud) build(s *stack) error {
	b := c.builder(s)
	names := slices.Sorted(maps.Keys(s.template.Resources))
	// Heat infers that what is on a network waits for its subnets and router.
	slices.SortStableFunc(names, func(one, other string) int {
		wave := func(name string) int {
			return max(heatTypes[s.resolve(s.template.Resources[name].Type)].wave, waveInterfaces-1)
		}
		return cmp.Compare(wave(other), wave(one))
	})
	for _, name := range names {
		b.resource(name)
	}
	return b.err
}

func (s *stack) resolve(kind string) string { return cmp.Or(s.registry[kind], kind) }

func (b *builder) fail(format string, args ...any) {
	if b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
}

// resource returns an empty resource for one that is switched off or failed.
func (b *builder) resource(name string) *stackResource {
	s := b.stack
	if i := slices.IndexFunc(s.resources, func(one *stackResource) bool { return one.name == name }); i >= 0 {
		return s.resources[i]
	}
	defined, known := s.template.Resources[name]
	if known && defined.Condition != nil && !b.holds(defined.Condition) {
		return &stackResource{}
	}
	if !known || b.begun[name] {
		b.fail("resources.%s is unknown, or depends on itself", name)
		return &stackResource{}
	}
	b.begun[name] = true
	for _, needed := range asList(defined.DependsOn) {
		b.resource(asText(needed))
	}
	properties := asObject(b.evaluate(defined.Properties))
	one := &stackResource{name: name, kind: defined.Type, status: createComplete, physicalID: asText(b.evaluate(defined.ExternalID))}
	one.retained = one.physicalID != "" || strings.EqualFold(asText(b.evaluate(defined.Policy)), "retain")
	one.handler = heatTypes[s.resolve(defined.Type)]
	if b.err != nil {
		return one
	}
	s.resources = append(s.resources, one)
	if one.physicalID == "" {
		if err := b.create(one, properties); err != nil {
			one.status, one.failure = createFailed, err.Error()
			b.fail("resources.%s: %w", name, err)
		}
	}
	return one
}

func (b *builder) physicalName(one *stackResource) string {
	return b.stack.Name + "-" + one.name + "-" + shortID(12)
}

// deepestNesting is Heat's default limit.
const deepestNesting = 5

func (b *builder) nest(one *stackResource, body template, parameters object) error {
	depth := 0
	for s := b.stack; s != nil; s = s.parent {
		if depth++; depth > deepestNesting {
			return fmt.Errorf("recursion depth exceeds %d", deepestNesting)
		}
	}
	one.nested = b.cloud.newStack(b.stack.owner, b.physicalName(one), b.stack.bundle, body, parameters)
	one.nested.parent, one.physicalID = b.stack, one.nested.ID
	return b.cloud.build(one.nested)
}

// groupMember is the definition of one member of an OS::Heat::ResourceGroup.
func groupMember(pattern any, index int) (member definition) {
	text := strings.ReplaceAll(string(mustMarshal(pattern)), "%index%", strconv.Itoa(index))
	_ = json.Unmarshal([]byte(text), &member) // A malformed one has no type, and fails on that.
	return member
}

func (b *builder) holds(condition any) bool {
	if name, ok := condition.(string); ok {
		condition = b.stack.template.Conditions[name]
	}
	return b.evaluate(condition) == true
}

// evaluate resolves the intrinsic functions in a value.
func (b *builder) evaluate(value any) any {
	switch value := value.(type) {
	case []any:
		values := make([]any, len(value))
		for i, item := range value {
			values[i] = b.evaluate(item)
		}
		return values
	case object:
		values := object{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if result, isFunction := b.apply(key, value[key]); isFunction {
				return result
			}
			if result := b.evaluate(value[key]); result != nil {
				values[key] = result
			}
		}
		return values
	}
	return value
}

func (b *builder) apply(function string, argument any) (result any, isFunction bool) {
	arguments := append(slices.Clone(asList(argument)), nil, nil, nil)
	switch function {
	case "get_param":
		return dig(b.stack.parameters, asList(argument)), true
	case "get_resource":
		return b.resource(asText(argument)).physicalID, true
	case "get_attr":
		one := b.resource(asText(arguments[0]))
		if one.nested != nil {
			return b.cloud.builder(one.nested).evaluate(one.nested.template.Outputs[asText(arguments[1])]["value"]), true
		}
		return dig(one.attributes, asList(argument)[min(1, len(asList(argument))):]), true
	case "list_join":
		var parts []string
		for _, part := range asList(b.evaluate(arguments[1])) {
			parts = append(parts, asText(part))
		}
		return strings.Join(parts, asText(arguments[0])), true
	case "str_replace":
		given := asObject(b.evaluate(argument))
		text := asText(given["template"])
		for placeholder, value := range asObject(given["params"]) {
			text = strings.ReplaceAll(text, placeholder, asText(value))
		}
		return text, true
	case "equals":
		return asText(b.evaluate(arguments[0])) == asText(b.evaluate(arguments[1])), true
	case "not":
		return !b.holds(argument), true
	case "if":
		if b.holds(arguments[0]) {
			return b.evaluate(arguments[1]), true
		}
		return b.evaluate(arguments[2]), true
	}
	return nil, false
}

// dig follows keys and indexes into a value.
func dig(value any, path []any) any {
	for _, step := range path {
		if items, isList := value.([]any); isList && asNumber(step) < len(items) {
			value = items[max(asNumber(step), 0)]
		} else {
			value = asObject(value)[asText(step)]
		}
	}
	return value
}

func asText(value any) string {
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

func asNumber(value any) int {
	number, _ := strconv.Atoi(asText(value))
	return number
}

func asObject(value any) object {
	if o, ok := value.(object); ok && o != nil {
		return o
	}
	return object{}
}

func asList(value any) []any {
	if items, ok := value.([]any); ok || value == nil {
		return items
	}
	return []any{value}
}
