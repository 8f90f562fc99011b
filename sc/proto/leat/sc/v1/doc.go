// Package scv1 is what the controller writes to disk, generated from the .proto
// files beside it. None of it is part of leat's API.
package scv1
