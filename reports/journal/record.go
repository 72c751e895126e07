package journal

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	json "github.com/go-json-experiment/json/v1"
)

// schemaVersion is the newest format that this build reads, and the one that it writes.
const schemaVersion = 1

// ErrNewerFormat means that a later release of unmoor wrote the ledger.
var ErrNewerFormat = errors.New("the ledger has a newer format")

// errDamaged marks a file that is unreadable or was edited by hand.
var errDamaged = errors.New("unreadable or edited by hand")

// envelope is every file of the ledger.
type envelope struct {
	SchemaVersion int             `json:"schemaVersion"`
	Checksum      string          `json:"checksum"`
	Record        json.RawMessage `json:"record"`
}

// checksum ties a record to its owner and its path, so that a copy is worth
// nothing elsewhere. It takes compact JSON: white space and line ends may change.
func checksum(owner, path string, compact []byte) string {
	sum := sha256.New()
	sum.Write([]byte(owner + "\x00" + path + "\x00"))
	sum.Write(compact)
	return fmt.Sprintf("sha256:%x", sum.Sum(nil))
}

// seal returns the file that holds a record.
func seal[T any](owner, path string, record T) ([]byte, error) {
	compact, err := json.Marshal(record)
	if err != nil {
		return nil, fmt.Errorf("encode %s: %w", path, err)
	}
	file, err := json.MarshalIndent(envelope{schemaVersion, checksum(owner, path, compact), compact}, "", " ")
	return append(file, '\n'), err
}

// unseal returns a file's record, or an error that is errDamaged or ErrNewerFormat.
func unseal[T any](owner, path string, file []byte) (T, error) {
	var record, none T
	e, err := openEnvelope(file)
	if e.SchemaVersion > schemaVersion {
		return none, fmt.Errorf("%w: %s has schemaVersion %d and this unmoor reads up to %d; upgrade unmoor", ErrNewerFormat, path, e.SchemaVersion, schemaVersion)
	}
	if err != nil || e.SchemaVersion < 1 || e.Checksum != checksum(owner, path, e.Record) || json.Unmarshal(e.Record, &record) != nil {
		return none, errDamaged
	}
	return record, nil
}

// openEnvelope returns a file's envelope, with the record compact. With an error it
// may still have the version, which a later format keeps while it changes the rest.
func openEnvelope(file []byte) (envelope, error) {
	var e envelope
	var compact bytes.Buffer
	if err := json.Compact(&compact, file); err != nil {
		return e, err
	}
	// The record is the last field, and cutting it off spares decoding it twice.
	head, rest, _ := bytes.Cut(compact.Bytes(), []byte(`,"record":`))
	if json.Unmarshal(append(slices.Clip(head), '}'), &e) == nil && e.SchemaVersion > 0 {
		e.Record = bytes.TrimSuffix(rest, []byte("}"))
		return e, nil
	}
	err := json.Unmarshal(compact.Bytes(), &e)
	return e, err
}
