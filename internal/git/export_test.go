package git

// SetMaxPacks makes a Repo's clones start over sooner.
func SetMaxPacks(r *Repo, n int) { r.cache.maxPacks = n }
