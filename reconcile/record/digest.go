package record

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// DriftTokenPrefix begins the token of each finding.
const DriftTokenPrefix = "drift-"

// Digest is the hash in removals' IDs and in tokens. Users have committed those, so it never changes.
func Digest(parts ...string) string {
	const length = 12
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:])[:length]
}
