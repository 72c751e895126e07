package record

// Event is one moment in a teardown, for showing progress.
type Event struct {
	Subject     string // as Removal.Subject
	Message     string // such as "deleted server nodes-1"
	Done, Total int    // resources
	Finished    bool   // the last event of its subject
}
