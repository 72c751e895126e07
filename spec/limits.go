package spec

// The limits on input. Past one, a file is refused.
const (
	// MaxFileSize is in bytes.
	MaxFileSize = 2 << 20
	// MaxNesting is how deep a document may go, aliases followed.
	MaxNesting = 100
	// MaxValues is how many keys and values a file's Fleet and Cluster documents
	// may hold, aliases expanded. Long text counts once for each 32 bytes.
	MaxValues = 300_000
	// MaxTextLength is in bytes, for any one value.
	MaxTextLength = 1024
	// MaxNameLength is for the name of a fleet, a cluster or a node. It leaves
	// room for a suffix in a file name.
	MaxNameLength = 200
	// MaxClusters is for one fleet.
	MaxClusters = 100_000
	// MaxSources is for one fleet. Each is tried on every path.
	MaxSources = 100
	// MaxFiles is for one commit or folder.
	MaxFiles = 1_000_000
	// MaxErrors is how many mistakes are listed for one file.
	MaxErrors = 1000
)
