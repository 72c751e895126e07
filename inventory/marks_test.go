package inventory_test

import (
	"testing"

	"unmoor.dev/unmoor/inventory"
)

func TestTheKeepMarkCountsAsPeopleTypeIt(t *testing.T) {
	for text, want := range map[string]bool{
		"unmoor-keep": true, "unmoor-keep=true": true, "Unmoor-Keep": true, "unmoor_keep": true, "unmoor.dev/keep": true, "unmoor:keep": true, "unmoor-keep: yes": true,
		"unmoor.dev/unmoor-keep=true": true, "unmoor=keep": true, "unmoor–keep": true,
		"keep": false, "unmoor-keeper": false, "unmoor-removal=1": false, "name=unmoor-keep": false,
	} {
		for _, r := range []inventory.Resource{{Tags: []string{text}}, {Metadata: map[string]string{text: ""}}, {Object: &inventory.ObjectDetail{Annotations: map[string]string{text: ""}}}} {
			if got := r.MarkedToKeep(); got != want {
				t.Errorf("%q keeps %+v: %v, want %v", text, r, got, want)
			}
		}
	}
}

func TestTheKeepMarkCountsInADescription(t *testing.T) {
	for text, want := range map[string]bool{
		"unmoor-keep": true, "Shared with the DBAs (unmoor-keep).": true, "unmoor-keep=true": true, "Unmoor: keep": true, "unmoor keep": true, "/metadata/labels/unmoor.dev~1keep": true,
		"": false, "unmoor-keeper": false, "unmoor keeps nothing": false,
	} {
		if got := (&inventory.Resource{Description: text}).MarkedToKeep(); got != want {
			t.Errorf("%q keeps: %v, want %v", text, got, want)
		}
	}
}

func TestTheKeepMarkCountsInAListOfValues(t *testing.T) {
	for value, want := range map[string]bool{"db, unmoor-keep": true, "db,keep": false} {
		if got := (&inventory.Resource{Metadata: map[string]string{"tags": value}}).MarkedToKeep(); got != want {
			t.Errorf("%q keeps: %v, want %v", value, got, want)
		}
	}
}
