package reconcile

import "unmoor.dev/unmoor/reconcile/live"

// System is live.System.
type System = live.System
