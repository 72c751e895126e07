package cloud

// LoseMagnumRecord removes a cluster from Magnum and leaves its stacks, as an
// operator does who deletes a stuck cluster from the database.
func (c *Cloud) LoseMagnumRecord(id string) {
	c.locked(func() {
		if k, ok := c.clusters.get(id); ok {
			for _, g := range k.groups {
				c.nodeGroups.remove(g)
			}
			c.clusters.remove(k)
		}
	})
}
