// Package config reads what people write: strict YAML files, sizes, durations,
// addresses, and the profiles that say which cluster to talk to.
//
// The client imports it, so it writes no files, and builds on every platform.
package config
