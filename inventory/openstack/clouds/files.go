// Package clouds reads clouds.yaml, its companions and the OS_ variables as the
// OpenStack CLI does, so that a name leads to the same project, region and endpoints.
// gophercloud's reader drops the keys that it does not know, such as tenant_name
// and the endpoint overrides, and would send requests elsewhere.
package clouds

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"unmoor.dev/unmoor/internal/paths"
	"unmoor.dev/unmoor/inventory"
)

// Config is the files and variables. It reads each file once, when it is first needed.
type Config struct {
	variables              settings
	dirs                   []string
	clouds, secure, public func() (file, error)
}

// FromEnvironment looks where the CLI does, except in the working directory: in CI
// that is a checkout, and a pull request could redirect the credentials.
func FromEnvironment() *Config {
	home, _ := os.UserHomeDir() // without a home the path is relative, and is dropped
	var dirs []string
	for _, parent := range []string{os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config"), "/etc/xdg", "/etc"} {
		if filepath.IsAbs(parent) {
			dirs = append(dirs, filepath.Join(parent, "openstack"))
		}
	}
	variables := readVariables(os.Environ())
	return newConfig(variables, dirs, variables["client_config_file"])
}

// FromFile reads that file, and no other file or variable.
func FromFile(path string) *Config { return newConfig(nil, nil, path) }

func newConfig(variables settings, dirs []string, named string) *Config {
	once := func(named, stem, section string) func() (file, error) {
		return sync.OnceValues(func() (file, error) { return findFile(named, dirs, stem, section) })
	}
	return &Config{
		variables: variables, dirs: dirs,
		clouds: once(named, "clouds", "clouds"),
		secure: once(variables["client_secure_file"], "secure", "clouds"),
		public: once("", "clouds-public", "public-clouds"),
	}
}

// file is clouds.yaml or a companion. Its path is empty when there is none.
// An entry is decoded only when it is used, so an odd one spoils no other.
type file struct {
	path    string
	entries map[string]yaml.Node
}

// findFile reads the named file, or else the first one in dirs with that stem.
func findFile(named string, dirs []string, stem, section string) (file, error) {
	if named != "" {
		if err := paths.Check("the path to "+stem+".yaml", named, "."); err != nil {
			return file{}, fmt.Errorf("%w: %w", inventory.ErrNotConfigured, err)
		}
		f, err := readFile(named, section)
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("%w: %s does not exist; create it, or correct the path to %s.yaml", inventory.ErrNotConfigured, named, stem)
		}
		return f, err
	}
	for _, dir := range dirs {
		for _, extension := range []string{".yaml", ".yml", ".json"} {
			f, err := readFile(filepath.Join(dir, stem+extension), section)
			// /etc often has a secure.yaml that is for root alone.
			if othersSecrets := stem == "secure" && errors.Is(err, fs.ErrPermission); !othersSecrets && !errors.Is(err, fs.ErrNotExist) {
				return f, err
			}
		}
	}
	return file{}, nil
}

var yamlLine = regexp.MustCompile(`line \d+`)

func readFile(path, section string) (file, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return file{}, err
	}
	top, err := parse(text)
	var entries map[string]yaml.Node
	if err == nil {
		entries, err = mapping(top[section])
	}
	if err != nil {
		return file{}, invalid(path, err)
	}
	return file{path, entries}, nil
}

// invalid leaves out the parser's message, which quotes the file and so may hold a password.
func invalid(path string, err error) error {
	return fmt.Errorf("%s is not a valid clouds file; check %s, and quote values that hold special characters",
		path, cmp.Or(yamlLine.FindString(err.Error()), "its syntax"))
}

func parse(text []byte) (map[string]yaml.Node, error) {
	if json.Valid(text) {
		text = plainJSON(text)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return nil, err
	}
	keepLastOfEachKey(&document)
	return mapping(document)
}

// plainJSON writes valid JSON again without the escapes that the YAML parser lacks: \/ and surrogate pairs.
func plainJSON(text []byte) []byte {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // a project's ID may be a long number
	_ = decoder.Decode(&value)
	plain, _ := json.MarshalIndent(value, "", " ")
	return plain
}

// keepLastOfEachKey does what the CLI's parser does with a key that is written twice.
func keepLastOfEachKey(node *yaml.Node) {
	for _, child := range node.Content {
		keepLastOfEachKey(child)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	last := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		last[pair[0].Value] = pair[0]
	}
	var kept []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		if last[pair[0].Value] == pair[0] {
			kept = append(kept, pair...)
		}
	}
	node.Content = kept
}

func mapping(node yaml.Node) (map[string]yaml.Node, error) {
	var fields map[string]yaml.Node
	err := node.Decode(&fields)
	return fields, err
}

// layer is what one file says of an entry, a profile or a region.
type layer struct {
	settings settings
	regions  []region
}

type region struct {
	name   string
	values settings
}

func (f file) layer(name string) (layer, error) {
	l, err := readLayer(f.entries[name])
	if err != nil {
		return layer{}, invalid(f.path, err)
	}
	return l, nil
}

func readLayer(node yaml.Node) (layer, error) {
	own, fields, err := readSettings(node)
	if err != nil {
		return layer{}, err
	}
	l := layer{settings: own}
	var listed []yaml.Node
	if err := new(fields["regions"]).Decode(&listed); err != nil {
		return layer{}, err
	}
	for _, item := range listed {
		var r struct {
			Name   string
			Values yaml.Node
		}
		if item.Decode(&r.Name) != nil {
			if err := item.Decode(&r); err != nil {
				return layer{}, err
			}
		}
		values, _, err := readSettings(r.Values)
		if err != nil {
			return layer{}, err
		}
		l.regions = append(l.regions, region{r.Name, values})
	}
	return l, nil
}

// readSettings joins the keys under auth with those beside it. Where one is in both
// places, the CLI takes a project, domain or token from auth, and all else from outside.
func readSettings(node yaml.Node) (settings, map[string]yaml.Node, error) {
	fields, err := mapping(node)
	if err != nil {
		return nil, nil, err
	}
	auth, err := mapping(fields["auth"])
	if err != nil {
		return nil, nil, err
	}
	joined := scalars(fields)
	for key, value := range scalars(auth) {
		scope := strings.Contains(key, "project") || strings.Contains(key, "tenant") || strings.Contains(key, "domain")
		if scope || key == "token" || joined[key] == "" {
			joined[key] = value
		}
	}
	return joined, fields, nil
}

// scalars keeps each value as it is written, so that 007 or no stays a name. A list is joined with commas.
func scalars(fields map[string]yaml.Node) settings {
	found := settings{}
	for key, node := range fields {
		values := make([]string, 1)
		if node.Decode(&values[0]) == nil || node.Decode(&values) == nil {
			found.set(strings.ReplaceAll(key, "-", "_"), strings.Join(values, ","))
		}
	}
	return found
}
