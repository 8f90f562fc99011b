package testcluster

import (
	"log/slog"

	"github.com/leatstream/leat/internal/service"
)

// Settings are what leattest's options set. They are here so that its subpackages
// can have options too.
type Settings struct {
	Nodes    int
	Logger   *slog.Logger
	Secure   bool
	Services []service.Service
}
