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

// NowPrefix begins the token that ends a removal's wait. It is no hold, but its token is made in the same way.
const NowPrefix HoldKind = "now"

// Token is that of one of the removal's holds. It is bound to the kind, the removal, its roots and anything else given.
func (r Removal) Token(kind HoldKind, bound ...string) string {
	parts := []string{string(kind), r.ID}
	for _, root := range r.Placement.Roots {
		parts = append(parts, root.ID)
	}
	return string(kind) + "-" + Digest(append(parts, bound...)...)
}
