package inventory

import (
	"context"
	"errors"
	"time"
)

// Verb is a single change to a resource.
type Verb string

// The verbs. Each can be repeated without harm.
const (
	// Delete removes the resource, with what is PartOf it. It never takes a volume's snapshots.
	Delete Verb = "delete"
	// Mark adds Tag. Where the kind has metadata instead of tags, k=v becomes key k with value v.
	Mark Verb = "mark"
	// Untag removes Tag and leaves the others.
	Untag Verb = "untag"
	// Spare stops a volume or a port from dying with the server Other.
	Spare Verb = "spare"
	// Ungroup takes a port out of the security group Other.
	Ungroup Verb = "ungroup"
	// Taint and Untaint add and remove unmoor's NoSelect taint on a ManagedCluster.
	Taint   Verb = "taint"
	Untaint Verb = "untaint"
	// Unfinalize removes Finalizers, and no others, from an object that is being deleted.
	Unfinalize Verb = "unfinalize"
	// Drain cordons a Node and evicts its pods. It returns when they have gone.
	Drain Verb = "drain"
	// Uncordon undoes the cordon of a Drain.
	Uncordon Verb = "uncordon"
	// Nudge makes an object's controller try again at once.
	Nudge Verb = "nudge"
	// Shrink has the resource's manager go down to Count members by removing
	// Other: a server of a Magnum node group, or a Machine of a Cluster API object.
	Shrink Verb = "shrink"
)

// Operation is a verb with its arguments.
type Operation struct {
	Verb       Verb
	Target     *Resource
	Tag        string
	Finalizers []string
	Other      *Resource
	Count      int
	// Check, if set, is called before every attempt of every write, perhaps concurrently.
	// Its error ends the operation, and is returned as it is.
	Check func(context.Context) error
}

// Errors that callers tell apart. Transient faults are retried before any is returned.
var (
	// ErrInUse is a refusal because something still depends on the resource, or it is busy or has changed.
	ErrInUse = errors.New("refused")
	// ErrForbidden is a refusal by policy. Asking again will not help.
	ErrForbidden = errors.New("forbidden")
	// ErrCredentials means that the system rejected the credentials.
	ErrCredentials = errors.New("credentials rejected")
	// ErrNotConfigured means that clouds.yaml or the kubeconfig has no such entry.
	ErrNotConfigured = errors.New("not configured")
)

// RequestObserver is told of each HTTP request made. Status is 0 when no answer came.
type RequestObserver func(service, method string, status int, took time.Duration)
