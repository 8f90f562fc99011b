// Package leatv1 is leat's gRPC API, generated from the .proto files beside it.
// Go programs usually want package client instead.
package leatv1
