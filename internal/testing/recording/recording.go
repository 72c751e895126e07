// Package recording keeps what the APIs answered after a real maker had run on the lab, and answers so again.
//
// A file is JSON, one value a line: first the Header, then each Answer. It holds whole objects and not requests,
// so it stays good when unmoor changes how it asks.
package recording

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"unmoor.dev/unmoor/internal/testing/stage"
	"unmoor.dev/unmoor/spec"
)

// Recording is one project and a part of one hub, at one moment.
type Recording struct {
	Header
	Answers []Answer
}

// Header says who made what. None of it comes from unmoor.
type Header struct {
	// Makers names the programs that ran, with their versions.
	Makers  []string `json:"makers"`
	Project string   `json:"project"`
	User    string   `json:"user"`
	// Clusters declares each cluster as import should, under the name of its owner in Things.
	Clusters []spec.Cluster `json:"clusters"`
	Things   []stage.Thing  `json:"things"`
}

// Answer is one object, as its API listed it.
type Answer struct {
	// From is a service's type and a collection, such as network/ports, or else hub.
	From   string          `json:"from"`
	Object json.RawMessage `json:"object"`
}

const fromHub = "hub"

// Read reads a file that Write wrote.
func Read(path string) (*Recording, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, lines := &Recording{}, json.NewDecoder(bytes.NewReader(text))
	err = lines.Decode(&r.Header)
	for err == nil && lines.More() {
		var answer Answer
		err = lines.Decode(&answer)
		r.Answers = append(r.Answers, answer)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return r, nil
}

// Text is the content of the recording's file.
func (r *Recording) Text() ([]byte, error) {
	var text bytes.Buffer
	lines := json.NewEncoder(&text)
	err := lines.Encode(r.Header)
	for _, answer := range r.Answers {
		err = errors.Join(err, lines.Encode(answer))
	}
	return text.Bytes(), err
}

// Write saves the recording.
func (r *Recording) Write(path string) error {
	text, err := r.Text()
	if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o644)
}

// HubObjects returns what was recorded of the hub.
func (r *Recording) HubObjects() []json.RawMessage { return r.from(fromHub) }

func (r *Recording) from(source string) []json.RawMessage {
	var objects []json.RawMessage
	for _, answer := range r.Answers {
		if answer.From == source {
			objects = append(objects, answer.Object)
		}
	}
	return objects
}
