package execute

import (
	"fmt"
	"testing"

	"unmoor.dev/unmoor/reconcile/record"
)

func TestTheCountOfATeardownNeverFalls(t *testing.T) {
	var got string
	show := neverBackwards(func(e record.Event) { got += fmt.Sprintf("%s %d/%d; ", e.Subject, e.Done, e.Total) })
	for _, e := range []record.Event{
		{Subject: "a", Done: 5, Total: 9}, {Subject: "b", Done: 1, Total: 2}, {Subject: "a", Done: 3, Total: 9},
		{Subject: "a", Done: 2, Total: 4, Finished: true}, {Subject: "a", Done: 0, Total: 3},
	} {
		show(e)
	}
	if want := "a 5/9; b 1/2; a 5/9; a 5/5; a 0/3; "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
