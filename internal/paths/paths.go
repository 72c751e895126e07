// Package paths keeps a secret that was given in place of its file's path out of error messages.
package paths

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

// plainPath is one line that begins or ends as a path does. No key, token, document or their base64 does.
var plainPath = regexp.MustCompile(`^(\.{0,2}/|~/)[^\pC"'{}]*$|^[^\pC"'{}:]*\.\pL{2,10}$`)

// Check returns an error, which does not quote the value, if a setting neither names a file nor looks like a path.
// A relative path is taken from dir. Once it has passed, the value may be shown.
func Check(setting, value, dir string) error {
	if value == "" || plainPath.MatchString(value) {
		return nil
	}
	for _, name := range []string{filepath.Join(dir, value), value} {
		if _, err := os.Stat(name); err == nil {
			return nil
		}
	}
	return fmt.Errorf("%s names no file, and is not shown since it may be a secret; give a file's path, not its content", setting)
}
