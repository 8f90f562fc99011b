//go:build !linux

package backup

import "os"

func uncache(*os.File) {}
