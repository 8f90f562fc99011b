package wire

import (
	"crypto/rand"
	"strings"
)

// Each recovery of a cluster begins an era, and adds a random part to the cluster's ID.
// Nodes of different eras are then strangers to each other, and yet can tell which is later.
const eraSeparator = "."

// NextEra returns the ID that a cluster has after a recovery.
func NextEra(clusterID string) string { return clusterID + eraSeparator + rand.Text() }

// IsLaterEra reports whether one cluster came of recovering another, once or more.
func IsLaterEra(clusterID, than string) bool {
	return than != "" && strings.HasPrefix(clusterID, than+eraSeparator)
}

// IsSameOrLaterEra is [IsLaterEra] that also holds for the cluster itself.
func IsSameOrLaterEra(clusterID, than string) bool {
	return clusterID == than || IsLaterEra(clusterID, than)
}

// FirstEra returns the ID with which a cluster was founded.
func FirstEra(clusterID string) string {
	first, _, _ := strings.Cut(clusterID, eraSeparator)
	return first
}

// Recoveries returns how often a cluster has been recovered.
func Recoveries(clusterID string) int { return strings.Count(clusterID, eraSeparator) }

// IsRivalEra reports whether one cluster came of another recovery of what a second was recovered from.
func IsRivalEra(clusterID, of string) bool {
	recovered := of[:max(strings.LastIndex(of, eraSeparator), 0)]
	return IsLaterEra(clusterID, recovered) && !IsSameOrLaterEra(clusterID, of)
}
