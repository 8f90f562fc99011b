package guest

import (
	"fmt"
	"path"
	"runtime"
	"strings"
)

// recoverTo turns a panic into an error that says where it happened.
func recoverTo(err *error) {
	if value := recover(); value != nil {
		// The host shortens long errors, and the place must survive that.
		*err = fmt.Errorf("panic: %.200s (%s)", fmt.Sprint(value), panicSite())
	}
}

// panicSite names the line that panicked and, if that is in another package, the
// line of package main that led there.
func panicSite() string {
	const ownFrames = 3 // runtime.Callers, this and recoverTo
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(ownFrames, callers[:])])
	var site string
	for more := true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		dir, file := path.Split(frame.File)
		switch inMain := strings.HasPrefix(frame.Function, "main."); {
		case inMain && site == "":
			return fmt.Sprintf("at %s:%d", file, frame.Line)
		case inMain:
			return fmt.Sprintf("%s, from %s:%d", site, file, frame.Line)
		case site == "" && !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime/"):
			site = fmt.Sprintf("at %s/%s:%d", path.Base(dir), file, frame.Line)
		}
	}
	return site
}
