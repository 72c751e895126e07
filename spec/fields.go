package spec

import (
	"reflect"
	"strings"
	"sync"
)

// choices lists the values of each type that has a fixed set. Each provisioner adds itself.
var choices = map[reflect.Type][]string{
	reflect.TypeFor[OnRemove]():     asText(OnRemoveDelete, OnRemoveHold, OnRemoveRelease, OnRemovePurge),
	reflect.TypeFor[Policy]():       asText(Keep, Delete),
	reflect.TypeFor[Role]():         asText(ControlPlane, Worker, Gateway),
	reflect.TypeFor[LeftoverKind](): asText(LeftoverKinds...),
}

func asText[T ~string](values ...T) []string {
	out := make([]string, len(values))
	for i, v := range values {
		out[i] = string(v)
	}
	return out
}

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// canonicalKind spells LoadBalancer, floating_ip or ports as LeftoverKinds does.
func canonicalKind(text string) string {
	bare := strings.TrimSuffix(strings.ToLower(separators.Replace(text)), "s")
	for _, kind := range LeftoverKinds {
		if separators.Replace(string(kind)) == bare {
			return string(kind)
		}
	}
	return text
}

// layout is the keys that a struct or a map takes in a file.
type layout struct {
	names, required []string
	types           map[string]reflect.Type
}

var layouts sync.Map

func layoutOf(t reflect.Type) *layout {
	if known, ok := layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{types: map[string]reflect.Type{}}
	if t.Kind() == reflect.Map {
		l.names = choices[t.Key()]
		for _, name := range l.names {
			l.types[name] = t.Elem()
		}
	} else {
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			l.names, l.types[name] = append(l.names, name), field.Type
			if field.Tag.Get("jsonschema") == "required" {
				l.required = append(l.required, name)
			}
		}
	}
	layouts.Store(t, l)
	return l
}
