package guest

// Unregister lets a test run again in the same process.
func Unregister() { setup = nil }
