package localcluster

import (
	"cmp"
	"errors"
)

// Folders are the absolute paths of the nodes' --files-dir and --connector-dir, if they have them.
type Folders struct {
	Files      string `json:"files_dir,omitempty"`
	Connectors string `json:"connector_dir,omitempty"`
}

// FoldersWith returns those that the nodes have after a start that asks for these.
func (c *Cluster) FoldersWith(wanted Folders) Folders {
	if len(c.nodes) == 0 {
		return wanted
	}
	had := c.nodes[0].Folders
	return Folders{cmp.Or(wanted.Files, had.Files), cmp.Or(wanted.Connectors, had.Connectors)}
}

func (c *Cluster) setFolders(wanted Folders, running bool) error {
	folders := c.FoldersWith(wanted)
	if running && folders != c.nodes[0].Folders {
		return errors.New("the local cluster is running with other folders; run `leat cluster shutdown` first, which keeps its data")
	}
	for _, n := range c.nodes {
		n.Folders = folders
	}
	return nil
}

func (f Folders) flags() (flags []string) {
	if f.Files != "" {
		flags = append(flags, "--files-dir", f.Files)
	}
	if f.Connectors != "" {
		flags = append(flags, "--connector-dir", f.Connectors)
	}
	return flags
}
