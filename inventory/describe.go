package inventory

import (
	"fmt"
	"strings"
)

// Describe names the resource in a sentence.
func (r *Resource) Describe() string {
	if r.Object != nil && r.Object.Kind != "" {
		return r.Object.Kind + " " + r.Label()
	}
	return strings.ReplaceAll(string(r.Kind), "-", " ") + " " + r.Label()
}

// DescribeStuck is Describe with the finalizers, if any, that hold the resource.
func (r *Resource) DescribeStuck() string {
	if r.Object == nil || len(r.Object.Finalizers) == 0 {
		return r.Describe()
	}
	return fmt.Sprintf("%s (finalizer %s)", r.Describe(), strings.Join(r.Object.Finalizers, " and "))
}

// IPs spells the resource's addresses.
func (r *Resource) IPs() []string {
	var ips []string
	for _, address := range r.Addresses {
		ips = append(ips, address.IP.String())
	}
	return ips
}
