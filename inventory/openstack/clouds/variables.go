package clouds

import (
	"cmp"
	"fmt"
	"strings"
)

func readVariables(environ []string) settings {
	s := settings{}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		if key, found := strings.CutPrefix(name, "OS_"); found {
			s.set(strings.ToLower(key), value)
		}
	}
	delete(s, "profile") // OS_PROFILE is the key of the CLI's profiler
	return s.respelled()
}

// variablesCloud is the name of the cloud that the variables describe.
func (c *Config) variablesCloud() string { return cmp.Or(c.variables["cloud_name"], "envvars") }

// Default is the cloud that the CLI would use if given none: OS_CLOUD, or else that of the variables. It may be empty.
func (c *Config) Default() string {
	if c.variables["cloud"] == "" && c.variables["auth_url"] != "" {
		return c.variablesCloud()
	}
	return c.variables["cloud"]
}

var secretKeys = []string{"password", "token", "application_credential_secret", "access_token"}

// subjects are the keys that say one thing between them, so that a variable
// for one must not join an entry's value for another.
var subjects = [][]string{
	{"auth_url"},
	{"username", "user_id"},
	{"user_domain_id", "user_domain_name", "domain_id", "domain_name", "default_domain"},
	{"project_id", "project_name", "trust_id"},
	{"project_domain_id", "project_domain_name", "domain_id", "domain_name", "default_domain"},
	{"application_credential_id", "application_credential_name"},
	{"identity_provider"},
	{"protocol"},
	{"interface"},
	{"service_provider"},
	secretKeys,
}

// complete fills what an entry lacks from the variables. The CLI also lets them
// override it, but it serves one cloud at a time: here, one openrc would redirect
// every declaration. Where OS_CLOUD shows that they are meant for this entry, a
// difference is refused instead.
func (c *Config) complete(name string, entry settings) (settings, error) {
	differs := func(key string) bool {
		return entry[key] != "" && c.variables[key] != "" && canonical(key, entry[key]) != canonical(key, c.variables[key])
	}
	if c.variables["cloud"] == name {
		for _, key := range []string{"auth_url", "username", "user_id", "project_id", "project_name", "interface"} {
			if differs(key) || key == "project_id" && c.variables[key] != "" && entry[key] == "" && entry["project_name"] != "" {
				return nil, contradicted(key)
			}
		}
	}
	filled := merged(entry)
	for _, key := range []string{"cacert", "cert", "key"} {
		filled.set(key, c.variables[key])
	}
	// Another cloud's or another user's password must not be sent.
	if differs("auth_url") || differs("username") || differs("user_id") {
		return filled, nil
	}
	if entry["auth_type"] == "" && !entry.hasAny(secretKeys) {
		filled.set("auth_type", c.variables["auth_type"])
	}
	for _, keys := range subjects {
		if !entry.hasAny(keys) {
			for _, key := range keys {
				filled.set(key, c.variables[key])
			}
		}
	}
	return filled, nil
}

func contradicted(key string) error {
	return fmt.Errorf("OS_CLOUD names it, and OS_%s says something that it does not; unset one of the two, or make them agree", strings.ToUpper(key))
}

// canonical reduces a value to what two spellings of it share.
func canonical(key, value string) string {
	switch key {
	case "auth_url":
		return strings.TrimSuffix(strings.TrimRight(value, "/"), "/v3")
	case "interface":
		return strings.TrimSuffix(value, "URL")
	}
	return value
}
