//go:build !linux

package wire

func stopPacing(uintptr) {}
