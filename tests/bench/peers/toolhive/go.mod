module peers/toolhive

go 1.26.0

// The latest release that builds with Go 1.26.
require github.com/stacklok/toolhive v0.47.0
