//go:build !linux

package file

import (
	"io/fs"
	"os"
)

func changeTime(fs.FileInfo) int64 { return 0 }

func birthTime(*os.File) int64 { return 0 }

func hasWriter(*os.File) bool { return false }
