package inventory

import "fmt"

// Project says which cloud project an entry has led to, for a person to check.
type Project struct {
	// Name has its domain's before it, unless that is the default one.
	Name   string `json:"name"`
	ID     string `json:"id"`
	Region string `json:"region,omitempty"`
}

// String is empty for the zero Project.
func (p Project) String() string {
	switch {
	case p.ID == "":
		return ""
	case p.Region == "":
		return fmt.Sprintf("%s (%s)", p.Name, p.ID)
	}
	return fmt.Sprintf("%s (%s) in %s", p.Name, p.ID, p.Region)
}
