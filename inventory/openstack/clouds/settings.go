package clouds

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// settings are an entry's keys, spelled with underscores. None is empty. They
// are a map because a key is made of a service's type and a suffix.
type settings map[string]string

func (s settings) set(key, value string) {
	if value != "" {
		s[key] = value
	}
}

func (s settings) hasAny(keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return s[key] != "" })
}

// merged lays each set of settings over those before it.
func merged(all ...settings) settings {
	s := settings{}
	for _, each := range all {
		maps.Copy(s, each)
	}
	return s
}

var olderSpellings = map[string]string{
	"tenant_id": "project_id", "tenant_name": "project_name", "user_name": "username", "auth_token": "token", "auth_plugin": "auth_type",
}

// respelled has only today's names for keys. As in the CLI, endpoint_type wins over interface.
func (s settings) respelled() settings {
	result := merged(s)
	for key, value := range s {
		if prefix, found := strings.CutSuffix(key, "endpoint_type"); found {
			result[prefix+"interface"] = value
		} else if current := olderSpellings[key]; current != "" && s[current] == "" {
			result[current] = value
		}
	}
	return result
}

// flag reads a key that is true or false, in any of YAML's spellings.
func (s settings) flag(key string, unset bool) (bool, error) {
	switch strings.ToLower(s[key]) {
	case "":
		return unset, nil
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return false, fmt.Errorf("%s must be true or false", key)
}

var placeholder = regexp.MustCompile(`\{(?:auth\[(\w+)\]|(\w+))\}`)

// address is a key's URL, with the values of the keys that it names, as in https://{region_name}.example.
func (s settings) address(key string) (string, error) {
	var err error
	filled := placeholder.ReplaceAllStringFunc(s[key], func(written string) string {
		name := placeholder.ReplaceAllString(written, "$1$2")
		if s[name] == "" || slices.Contains(secretKeys, name) {
			err = fmt.Errorf("%s has %s, which cannot be filled in", key, written)
		}
		return s[name]
	})
	return filled, err
}
