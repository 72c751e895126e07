package tfstate_test

import (
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"unmoor.dev/unmoor/internal/tfstate"
)

const shown = `{"format_version": "1.0", "values": {"root_module": {
	"resources": [
		{"mode": "data", "type": "openstack_networking_network_v2", "values": {"id": "borrowed"}},
		{"mode": "managed", "type": "openstack_compute_keypair_v2", "values": {"id": "key", "private_key": "secret"}},
		{"mode": "managed", "type": "openstack_networking_router_interface_v2", "values": {"id": "leg"}},
		{"mode": "managed", "type": "openstack_db_instance_v1", "values": {"id": "database"}},
		{"mode": "managed", "type": "random_integer", "values": {"id": 7}}],
	"child_modules": [{"child_modules": [{"resources": [
		{"mode": "managed", "type": "openstack_dns_recordset_v2", "values": {"id": "zone/record"}},
		{"mode": "managed", "type": "openstack_compute_instance_v2", "values": {"id": "server", "network": [{"uuid": "borrowed"}]}}]}]}]}}}`

func TestOnlyTheIDsOfManagedResourcesAreRead(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(shown)
	if err != nil {
		t.Fatal(err)
	}
	want := tfstate.State{IDs: []string{"key", "record", "server"}, Unsupported: []string{"openstack_db_instance_v1"}}
	for name, text := range map[string]string{"plain": shown, "with a byte order mark": "\ufeff" + shown, "UTF-16": wide} {
		got, err := tfstate.Read(strings.NewReader(text))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

type spaces struct{}

func (spaces) Read(p []byte) (int, error) { return copy(p, strings.Repeat(" ", len(p))), nil }

func TestAnyOtherInputIsRefusedWithItsCause(t *testing.T) {
	for cause, inputs := range map[string][]io.Reader{
		"not a state in JSON": {strings.NewReader(""), strings.NewReader(`resource "x" "secret" {}`), strings.NewReader("{}"), strings.NewReader(shown[:200])},
		"raw state file":      {strings.NewReader(`{"version": 4, "lineage": "l", "resources": []}`)},
		"shows a plan":        {strings.NewReader(`{"format_version": "1.2", "planned_values": {}}`)},
		"manages no":          {strings.NewReader(`{"format_version": "1.0"}`)},
		"has no ID":           {strings.NewReader(strings.Replace(shown, `"id": "server"`, `"id": null`, 1))},
		"larger than 64 MiB":  {spaces{}},
	} {
		for _, input := range inputs {
			if _, err := tfstate.Read(input); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
				t.Errorf("got %v, want %q", err, cause)
			}
		}
	}
}
