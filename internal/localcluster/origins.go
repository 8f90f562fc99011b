package localcluster

import (
	"errors"
	"slices"
)

// setOrigins gives every node the origins that are wanted, or else those that the first has.
func (c *Cluster) setOrigins(wanted []string, running bool) error {
	had := c.nodes[0].Origins
	if wanted = slices.Sorted(slices.Values(wanted)); len(wanted) == 0 {
		wanted = had
	}
	if running && !slices.Equal(wanted, had) {
		return errors.New("the local cluster is running with other origins; run `leat cluster shutdown` first, which keeps its data")
	}
	for _, n := range c.nodes {
		n.Origins = wanted
	}
	return nil
}
