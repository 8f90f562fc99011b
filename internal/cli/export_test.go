package cli

// Services lets a test run the nodes that `leat server` would.
var Services = services
