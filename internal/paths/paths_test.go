package paths

import (
	"strings"
	"testing"
)

func TestCheck(t *testing.T) {
	for value, isPath := range map[string]bool{
		"":                         true,
		"/etc/gone/config":         true,
		"~/My Keys/key":            true,
		"../config":                true,
		"secrets/clouds.yaml":      true,
		"paths":                    true, // it exists
		"clouds:\n  a: {}\n# a.md": false,
		`{"password": "a.bc"}`:     false,
		"password: a.bc":           false,
		"LS0tLS1CRUdJTiBS/U0Eg":    false,
		"abcdef.0123456789abcdef":  false,
		"-----BEGIN KEY-----\nabc": false,
	} {
		err := Check("KUBECONFIG", value, "..")
		if (err == nil) != isPath || err != nil && strings.Contains(err.Error(), value) {
			t.Errorf("%q gives %v", value, err)
		}
	}
}
