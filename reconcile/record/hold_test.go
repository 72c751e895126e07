package record_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"unmoor.dev/unmoor/reconcile/record"
)

func TestEveryKindOfHoldHasARuleAndARowInTheManual(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	manual := read("../../docs/safety.md")
	kinds := regexp.MustCompile(`HoldKind = "(\w+)"`).FindAllStringSubmatch(read("hold.go"), -1)
	if len(kinds) != len(record.HoldRules) {
		t.Errorf("hold.go has %d kinds and %d rules", len(kinds), len(record.HoldRules))
	}
	for kind := range record.HoldRules {
		if !strings.Contains(manual, "\n| `"+string(kind)+"` |") {
			t.Errorf("the manual does not explain the hold %s", kind)
		}
	}
}
