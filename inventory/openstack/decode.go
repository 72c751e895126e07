package openstack

import (
	"cmp"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// decoder reads an answer as it arrives. Unlike encoding/json, it scans the text once and holds no page in memory.
type decoder struct{ text *jsontext.Decoder }

// asEncodingJSON has the rules of encoding/json, but for the one that reads each value twice.
var asEncodingJSON = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

func newDecoder(body io.Reader) decoder { return decoder{jsontext.NewDecoder(body, asEncodingJSON)} }

func (d decoder) value(into any) error { return json.UnmarshalDecode(d.text, into) }

// members decodes the named members of an object in one pass over it. An
// answer without the required one is an error, so that it never reads as empty.
func (d decoder) members(required string, into map[string]any) error {
	missing := func(err error) error { return cmp.Or(err, fmt.Errorf("it has no %q", required)) }
	if open, err := d.text.ReadToken(); err != nil || open.Kind() != '{' {
		return missing(err)
	}
	seen := false
	for d.text.PeekKind() != '}' {
		name, err := d.text.ReadToken()
		if err != nil {
			return err
		}
		key := name.String()
		seen = seen || key == required
		if target, wanted := into[key]; wanted {
			err = d.value(target)
		} else {
			err = d.text.SkipValue()
		}
		if err != nil {
			return err
		}
	}
	if _, err := d.text.ReadToken(); err != nil || !seen {
		return missing(err)
	}
	return nil
}
