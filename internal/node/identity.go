package node

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

const (
	formatVersion = 1

	roleSC  = leatv1.Role_ROLE_SC
	roleSPU = leatv1.Role_ROLE_SPU
)

// An identity says whose data a folder holds, so that a wiped, foreign or
// out-of-date one is not taken for what it is not.
type identity struct {
	Format int `json:"format"`
	// ClusterID is set once the node has founded a cluster or chosen one to join, and
	// NodeID once that cluster knows it.
	ClusterID string `json:"cluster_id"`
	NodeID    int32  `json:"node_id"`
	FolderID  string `json:"folder_id"`
	// Role is the node's only role. With none, it plays both.
	Role string `json:"role,omitempty"`
	// Founder says that the start under way founds the cluster.
	Founder bool `json:"founder,omitempty"`
	// Rejoining says that the cluster has been recovered, and no start has succeeded since.
	Rejoining bool `json:"rejoining,omitempty"`
	// Incarnation is that of the last start that got as far as serving.
	Incarnation int64 `json:"incarnation"`
	// StartID is set while a start is under way, and stays until one succeeds.
	StartID string `json:"start_id,omitempty"`
	// Whole says that the node stopped cleanly, with every record that it ever synced.
	Whole bool `json:"whole,omitempty"`
}

func parseIdentity(data []byte) (i identity, err error) {
	switch err := json.Unmarshal(data, &i); {
	case i.Format > formatVersion:
		return i, fmt.Errorf("its format is %d, and this leat reads up to %d: upgrade leat", i.Format, formatVersion)
	case err != nil || i.Format < 1 || i.FolderID == "" || i.NodeID < 0 || len(i.roles()) == 0,
		i.hasServed() && i.NodeID == 0, i.NodeID > 0 && i.ClusterID == "", i.Rejoining && wire.Recoveries(i.ClusterID) == 0:
		return i, fmt.Errorf("%s is damaged: restore that file", identityFile)
	}
	return i, nil
}

// hasServed reports whether missing data is a loss.
func (i *identity) hasServed() bool { return i.Incarnation > 0 }

// isNewcomer reports whether the node has yet to become a member of its cluster's present era.
func (i *identity) isNewcomer() bool { return !i.hasServed() || i.Rejoining }

func roleName(role leatv1.Role) string {
	return strings.ToLower(strings.TrimPrefix(role.String(), "ROLE_"))
}

func (i *identity) plays(role leatv1.Role) bool { return i.Role == "" || i.Role == roleName(role) }

func (i *identity) roles() []leatv1.Role {
	return slices.DeleteFunc([]leatv1.Role{roleSC, roleSPU}, func(role leatv1.Role) bool { return !i.plays(role) })
}

// accept refuses flags that contradict what a cluster knows of the node.
func (i *identity) accept(cfg Config) error {
	if cfg.ID != 0 && i.NodeID != 0 && cfg.ID != i.NodeID {
		return fmt.Errorf("it belongs to node %d, not to node %d", i.NodeID, cfg.ID)
	}
	role := i.Role
	switch roles := slices.Compact(slices.Sorted(slices.Values(cfg.Roles))); len(roles) {
	case 1:
		role = roleName(roles[0])
	case 2:
		role = ""
	}
	if role != i.Role && i.NodeID != 0 {
		return fmt.Errorf("node %d has --roles %s, which cannot change: keep them, or remove the node and join again with an empty folder",
			i.NodeID, cmp.Or(i.Role, "sc,spu"))
	}
	i.Role = role
	return nil
}

// found makes the node the first of a new cluster.
func (i *identity) found(nodeID int32) {
	i.ClusterID, i.NodeID, i.Founder = rand.Text(), cmp.Or(nodeID, 1), true
}
