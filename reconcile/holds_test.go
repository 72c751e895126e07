package reconcile

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestTheManualHasARowForEveryKindOfHold(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	manual := read("../docs/safety.md")
	kinds := regexp.MustCompile(`HoldKind = "(\w+)"`).FindAllStringSubmatch(read("record/hold.go"), -1)
	if len(kinds) == 0 {
		t.Fatal("holds.go no longer lists the kinds")
	}
	for _, kind := range kinds {
		if !strings.Contains(manual, "\n| `"+kind[1]+"` |") {
			t.Errorf("the manual does not explain the hold %s", kind[1])
		}
	}
}
