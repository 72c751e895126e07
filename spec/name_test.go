package spec_test

import (
	"testing"

	"unmoor.dev/unmoor/spec"
)

func TestNearlyNamed(t *testing.T) {
	for names, want := range map[[2]string]bool{
		{"prod", "production"}: true, {"prod", "prdo"}: true, {"shop.example", "shops.example"}: true,
		{"pr-101", "pr-102"}: false, {"prod", "prod-2"}: false, {"prod", "staging"}: false, {"dev", "web"}: false, {"1", "web"}: false,
	} {
		if spec.NearlyNamed(names[0], names[1]) != want || spec.NearlyNamed(names[1], names[0]) != want {
			t.Errorf("%v: want %v", names, want)
		}
	}
}
