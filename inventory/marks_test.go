package inventory_test

import (
	"testing"

	"unmoor.dev/unmoor/inventory"
)

func TestTheKeepMarkCountsAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]bool{
		"unmoor-keep": true, "unmoor-keep=true": true, "Unmoor-Keep": true, "unmoor_keep": true, "unmoor.dev/keep": true, "unmoor:keep": true, "unmoor-keep: yes": true,
		"unmoor.dev/unmoor-keep=true": true, "unmoor=keep": true, "unmoor–keep": true, "Unmoor: keep": true, "unmoor - keep": true, "unmoor keep": true, "UNMOOR_KEEP_FOREVER": true,
		"Shared with the DBAs (unmoor-keep).": true, "/metadata/labels/unmoor.dev~1keep": true, "db, unmoor-keep": true, "keep=unmoor": true, "keep-unmoor": true, "unmoor.io/keep": true, "unmor-keep": true, "unmoor-kepp": true,
		"umoor-keep": true, "unmoore-keep=true": true, "numoor-keep": true, "unmoor-keap": true, "umoor.dev/keep": true, "indoor-keep": false,
		"unmoor.dev/hold": true, "unmoor.dev/protected": true, "unmoor.dev/volumes=keep": true, "unmoor.dev/removing": false,
		"": false, "keep": false, "db,keep": false, "unmoor-keeper": false, "unmoor keeps nothing": false, "unmoor-removal=1": false, "keep unmoor running": false,
	} {
		for _, r := range []inventory.Resource{
			{Tags: []string{text}}, {Name: text}, {Description: text}, {Metadata: map[string]string{text: ""}}, {Metadata: map[string]string{"note": text}},
			{Object: &inventory.ObjectDetail{Annotations: map[string]string{text: ""}}},
		} {
			if got := r.MarkedToKeep(); got != want {
				t.Errorf("%q keeps %+v: %v, want %v", text, r, got, want)
			}
		}
	}
}

func TestTheKeepMarkCountsAsAKeyAndItsValue(t *testing.T) {
	for value, want := range map[string]bool{"keep": true, "delete": false} {
		if got := (&inventory.Resource{Metadata: map[string]string{"unmoor": value}}).MarkedToKeep(); got != want {
			t.Errorf("%q keeps: %v, want %v", value, got, want)
		}
	}
}

func TestAProtectingOnRemoveCountsAsAKeepMark(t *testing.T) {
	for _, c := range []struct {
		key, value string
		want       bool
	}{
		{"onRemove", "hold", true}, {"unmoor.dev/on-remove", "Release", true}, {"on_remove", "release", true}, {"unmoor.dev/on-remove", "orphan", true},
		{"onRemove", "delete", false}, {"onRemove", "purge", false}, {"channel", "release", false}, {"sessionRemove", "hold", false},
	} {
		entries := map[string]string{c.key: c.value}
		for _, r := range []inventory.Resource{{Metadata: entries}, {Object: &inventory.ObjectDetail{Annotations: entries}}} {
			if got := r.MarkedToKeep(); got != c.want {
				t.Errorf("%s=%s keeps: %v, want %v", c.key, c.value, got, c.want)
			}
		}
	}
}

func TestANoteAsksNotToDeleteWhereverAMarkMayStand(t *testing.T) {
	for entry, want := range map[[2]string]bool{
		{"do-not-delete", "true"}: true, {"note", "Production. DO NOT DELETE."}: true, {"note", "must not be deleted"}: true, {"note", "Please keep this"}: true,
		{"keep", "true"}: true, {"example.com/protected", "yes"}: true, {"deletion_protection", "true"}: true, {"unmoor-ignore", "true"}: true,
		{"keep", "forever"}: true, {"retain", "true"}: true, {"prevent_destroy", "true"}: true, {"name", "db-nodelete"}: true,
		{"preserve", "true"}: true, {"keep-until", "2030"}: true, {"note", "KEEP - our bank allows it"}: true, {"keep-floatingip", "true"}: false,
		{"note", "not to be deleted"}: true, {"note", "never tear down"}: true, {"legal-hold", "2030"}: true,
		{"note", "do not\n  delete"}: true, {"note", "must be kept"}: true, {"note", "do not wipe"}: true,
		{"note", "Do not stop, resize or delete"}: true, {"note", "never ever delete"}: true, {"note", "do not manually remove"}: true,
		{"note", "must not be changed or deleted"}: true, {"note", "do not stop/delete"}: true, {"note", "do not forget to delete"}: false,
		{"note", "Do **not** delete"}: true, {"note", "do _not_ *ever* `delete`"}: true,
		{"legalHold", "true"}: true, {"RetainUntil", "2031"}: true, {"PleaseKeep", "true"}: true, {"mustNotBeDeleted", "true"}: true,
		{"note", "do not tear this cluster down"}: true,
		{"protect", "true"}:                       true, {"termination_protection", "true"}: true, {"delete", "never"}: true, {"unmoor", "hold"}: true,
		{"unmoor.dev/ignore", "true"}: true, {"retain-until", "2030"}: true, {"delete", "false"}: true, {"argocd.argoproj.io/sync-options", "Delete=false"}: false,
		{"keep", "false"}: false, {"protected", "false"}: false, {"upkeep", "true"}: false, {"note", "delete when done"}: false, {"delete_on_termination", "true"}: false,
	} {
		text, entries := entry[0]+"="+entry[1], map[string]string{entry[0]: entry[1]}
		for _, r := range []inventory.Resource{{Tags: []string{text}}, {Description: text}, {Metadata: entries}, {Object: &inventory.ObjectDetail{Annotations: entries}}} {
			if got := r.AsksNotToDelete(); got != want {
				t.Errorf("%q asks on %+v: %v, want %v", text, r, got, want)
			}
		}
	}
}
