// Package tfstate reads the IDs of OpenStack resources from what `tofu show -json` or `terraform show -json` prints.
package tfstate

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest input that is read, in bytes.
const MaxSize = 64 << 20

// State is what a state has to say of a cluster. It holds no attribute but IDs, since the others may be secret.
type State struct {
	// IDs are sorted. A key pair's is its name.
	IDs []string
	// Unsupported is the types that it manages and that unmoor does not delete.
	Unsupported []string
}

type module struct {
	Resources []struct {
		Mode, Type string
		// Values is decoded only for the types that are taken: another provider's id may be anything.
		Values json.RawMessage
	}
	Children []module `json:"child_modules"`
}

// Types are written without the prefix openstack_ and the version.
var (
	// taken can be named by their IDs.
	taken = []string{
		"compute_instance", "compute_servergroup", "compute_keypair", "compute_secgroup", "compute_floatingip",
		"blockstorage_volume", "images_image", "dns_recordset", "keymanager_secret",
		"lb_loadbalancer", "lb_listener", "lb_pool", "lb_member",
		"networking_network", "networking_subnet", "networking_port", "networking_trunk", "networking_router",
		"networking_secgroup", "networking_floatingip",
	}
	// followed go with the things that they join or are part of.
	followed = []string{
		"compute_floatingip_associate", "compute_interface_attach", "compute_volume_attach", "blockstorage_volume_attach",
		"lb_members", "lb_monitor", "lb_l7policy", "lb_l7rule",
		"networking_floatingip_associate", "networking_port_secgroup_associate", "networking_portforwarding",
		"networking_router_interface", "networking_router_route", "networking_subnet_route", "networking_secgroup_rule",
	}
	openStackType = regexp.MustCompile(`^openstack_(.+?)(_v\d+)?$`)
)

// Read takes the managed resources of every module. Data sources are things that the configuration only looks at.
func Read(r io.Reader) (State, error) {
	// PowerShell redirects in UTF-16.
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), MaxSize+1))
	if err != nil {
		return State{}, err
	}
	if len(text) > MaxSize {
		return State{}, fmt.Errorf("it is larger than %d MiB", MaxSize>>20)
	}
	var shown struct {
		Format  string `json:"format_version"`
		Lineage string
		Planned json.RawMessage `json:"planned_values"`
		Values  struct {
			Root module `json:"root_module"`
		}
	}
	const advice = "give the output of `tofu show -json`"
	// The decoder's own message may quote the file.
	switch err := json.Unmarshal(text, &shown); {
	case shown.Lineage != "":
		return State{}, errors.New("it is a raw state file: " + advice)
	case err != nil || shown.Format == "":
		return State{}, errors.New("it is not a state in JSON: " + advice)
	case shown.Planned != nil:
		return State{}, errors.New("it shows a plan: " + advice + ", with no plan file")
	}
	var state State
	if err := state.add(shown.Values.Root); err != nil {
		return State{}, err
	}
	if len(state.IDs) == 0 {
		return State{}, errors.New("it manages no OpenStack resource that unmoor can delete")
	}
	slices.Sort(state.IDs)
	slices.Sort(state.Unsupported)
	return State{IDs: slices.Compact(state.IDs), Unsupported: slices.Compact(state.Unsupported)}, nil
}

func (s *State) add(m module) error {
	for _, r := range m.Resources {
		name := openStackType.FindStringSubmatch(r.Type)
		switch {
		case r.Mode != "managed" || name == nil || slices.Contains(followed, name[1]):
		case !slices.Contains(taken, name[1]):
			s.Unsupported = append(s.Unsupported, r.Type)
		default:
			var values struct{ ID string }
			if err := json.Unmarshal(r.Values, &values); err != nil || strings.TrimSpace(values.ID) == "" {
				return fmt.Errorf("a resource of type %s has no ID", r.Type)
			}
			// A record set's begins with its zone's, and a secret's may be a URL.
			s.IDs = append(s.IDs, path.Base(values.ID))
		}
	}
	for _, child := range m.Children {
		if err := s.add(child); err != nil {
			return err
		}
	}
	return nil
}
