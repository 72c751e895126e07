package reports

import (
	"strconv"
	"strings"

	"unmoor.dev/unmoor/internal/words"
	"unmoor.dev/unmoor/inventory"
	"unmoor.dev/unmoor/reconcile/record"
)

// Freed is what deleting gave back to the quota.
type Freed struct {
	Resources     int `json:"resources"`
	Cores         int `json:"cores"`
	MemoryMB      int `json:"memoryMB"`
	StorageGB     int `json:"storageGB"`
	Addresses     int `json:"addresses"` // floating IPs
	LoadBalancers int `json:"loadBalancers"`
}

// FreedBy sums up the entries that were deleted.
func FreedBy(entries []record.Entry) Freed {
	var total Freed
	for _, e := range entries {
		if e.Outcome != record.OutcomeDeleted {
			continue
		}
		one := Freed{Resources: 1, Cores: e.Size.Cores, MemoryMB: e.Size.MemoryMB, StorageGB: e.Size.StorageGB}
		switch e.Kind {
		case inventory.FloatingIP:
			one.Addresses = 1
		case inventory.LoadBalancer:
			one.LoadBalancers = 1
		}
		total = total.Plus(one)
	}
	return total
}

// Plus returns the sum of both.
func (f Freed) Plus(g Freed) Freed {
	return Freed{
		f.Resources + g.Resources, f.Cores + g.Cores, f.MemoryMB + g.MemoryMB,
		f.StorageGB + g.StorageGB, f.Addresses + g.Addresses, f.LoadBalancers + g.LoadBalancers,
	}
}

func (f Freed) String() string { return strings.Join(f.Amounts(), ", ") }

// Amounts spells each quota of which something was freed.
func (f Freed) Amounts() []string {
	var parts []string
	if f.Cores > 0 {
		parts = append(parts, words.Count(f.Cores, "core"))
	}
	if f.MemoryMB > 0 {
		parts = append(parts, Memory(f.MemoryMB)+" memory")
	}
	if f.StorageGB > 0 {
		parts = append(parts, Storage(f.StorageGB)+" storage")
	}
	if f.Addresses > 0 {
		parts = append(parts, words.Count(f.Addresses, "address"))
	}
	if f.LoadBalancers > 0 {
		parts = append(parts, words.Count(f.LoadBalancers, "load balancer"))
	}
	return parts
}

// Size spells what one resource takes from the quota, or gives "".
func Size(s inventory.Size) string {
	return Freed{Cores: s.Cores, MemoryMB: s.MemoryMB, StorageGB: s.StorageGB}.String()
}

// Memory spells megabytes in the largest unit that fits.
func Memory(mb int) string { return scaled(mb, "MB", "GB", "TB") }

// Storage spells gigabytes in the largest unit that fits.
func Storage(gb int) string { return scaled(gb, "GB", "TB", "PB") }

func scaled(n int, units ...string) string {
	value := float64(n)
	for value >= 1024 && len(units) > 1 {
		value, units = value/1024, units[1:]
	}
	return strings.TrimSuffix(strconv.FormatFloat(value, 'f', 1, 64), ".0") + " " + units[0]
}
