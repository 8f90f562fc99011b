//go:build !linux

package storage

import "errors"

func (osFile) Discard(int64) error { return errors.ErrUnsupported }

func (osFile) Expect(int64, int64) {}
