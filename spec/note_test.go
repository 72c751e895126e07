package spec

import "testing"

func TestOnlyANoteAboutTheClusterCountsInProse(t *testing.T) {
	for text, want := range map[string]int{
		"# prod\n\n**DO NOT DELETE**\n\nIt runs the shop.": 1, "It runs the shop. This cluster must not\nbe removed.": 1,
		"Do not delete prod.": 1, "Never delete the cluster without asking.": 1,
		"Do not delete the secret by hand. This cluster runs the shop.": 0, "To keep a volume, tag it unmoor-keep.": 0,
	} {
		if got := countProseNotes(text, "prod"); got != want {
			t.Errorf("%q has %d notes, want %d", text, got, want)
		}
	}
}
