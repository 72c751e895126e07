package spec_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"

	"unmoor.dev/unmoor/spec"
)

func manual(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile("../docs/files.md")
	same(t, nil, err)
	return string(data)
}

func TestTheSchemaAgreesWithValidation(t *testing.T) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(spec.Schema()))
	same(t, nil, err)
	compiler := jsonschema.NewCompiler()
	same(t, nil, compiler.AddResource("unmoor.json", document))
	schema := compiler.MustCompile("unmoor.json")

	valid := map[string]bool{
		plain: true, fleetHead: true, fleetHead + "spec: {gracePeriod: 0, maxRemovals: 10%, timeout: 1h30m}": true,
		clusterHead: false, clusterHead + "spec: {}": false, clusterHead + "spec: {hub: {}}": false,
		plain + "  onRemove: never": false, plain + "  colour: red": false, plain + "  minimum: {boss: 1}": false,
		fleetHead + "spec: {gracePeriod: 60}": false, fleetHead + "spec: {drift: {delete: [all]}}": false,
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(manual(t), -1)
	same(t, 2, len(examples))
	for _, example := range examples {
		valid[example[1]] = true
	}
	for text, want := range valid {
		var value any
		same(t, nil, yaml.Unmarshal([]byte(text), &value))
		bySchema, byParse := schema.Validate(value), spec.Parse([]byte(text)).Errors
		if (bySchema == nil) != want || (byParse == nil) != want {
			t.Errorf("%s\nwant valid %v; the schema says %v, validation %v", text, want, bySchema, byParse)
		}
	}
}

type property struct {
	Description string
	Default     json.RawMessage
	Enum        []string
	Items       *property
	Properties  map[string]property
	OneOf       []property
}

// leaves lists the fields that the manual gives a row.
func (p property) leaves(path string, into map[string]property) {
	switch {
	case p.Items != nil && p.Items.Properties != nil:
		into[path] = p
		p.Items.leaves(path+"[]", into)
	case p.Properties == nil || path == "minimum" || path == "sources[].cluster":
		into[path] = p
	default:
		for name, child := range p.Properties {
			child.leaves(strings.TrimPrefix(path+"."+name, "."), into)
		}
	}
}

func TestTheManualHasEveryFieldDefaultAndLimit(t *testing.T) {
	var root property
	same(t, nil, json.Unmarshal(spec.Schema(), &root))
	// Both kinds have a gracePeriod. The manual has the Fleet's fields first, as the schema does.
	fields, again := map[string]property{}, map[string]property{}
	root.OneOf[0].Properties["spec"].leaves("", fields)
	root.OneOf[1].Properties["spec"].leaves("", again)
	for name, p := range again {
		if _, both := fields[name]; !both {
			fields[name] = p
			delete(again, name)
		}
	}
	text := manual(t)
	for _, row := range regexp.MustCompile("(?m)^\\| `spec\\.(.*?)` \\|(.*?)\\|(.*)").FindAllStringSubmatch(text, -1) {
		name, fallback, meaning := row[1], strings.TrimSpace(row[2]), row[3]
		p, exists := fields[name]
		if delete(fields, name); !exists || p.Description == "" {
			t.Errorf("%s is not in the schema, or has no description there", name)
		}
		if next, both := again[name]; both {
			fields[name] = next
			delete(again, name)
		}
		if want := "`" + regexp.MustCompile(`^"|"$|"|\n\s*`).ReplaceAllString(string(p.Default), "") + "`"; p.Default != nil && fallback != want {
			t.Errorf("%s: the manual gives the default %s, want %s", name, fallback, want)
		}
		if p.Items != nil {
			p = *p.Items
		}
		for _, value := range p.Enum {
			if !strings.Contains(meaning, "`"+value+"`") {
				t.Errorf("%s: the manual lacks the value %s", name, value)
			}
		}
	}
	same(t, map[string]property{}, fields)

	for limit, value := range map[string]int{
		"File size, MiB": spec.MaxFileSize >> 20, "Nesting": spec.MaxNesting, "Values in a file": spec.MaxValues,
		"One value": spec.MaxTextLength, "A name": spec.MaxNameLength, "Clusters": spec.MaxClusters,
		"Sources": spec.MaxSources, "Files": spec.MaxFiles, "Mistakes": spec.MaxErrors,
	} {
		if !regexp.MustCompile(fmt.Sprintf(`(?m)^\| %s[^|]*\| %d \|`, strings.ReplaceAll(limit, ",", ""), value)).MatchString(strings.ReplaceAll(text, ",", "")) {
			t.Errorf("the manual does not give %d for %s", value, limit)
		}
	}
}
