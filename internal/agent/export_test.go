package agent

import "github.com/leatstream/leat/internal/service"

// A Brake holds up a type's fold at its next records, until release.
type Brake func(typeName string) (release func())

// ServeWithBrake is Serve for a node that a test can make lag.
func (l Limits) ServeWithBrake(brake *Brake) service.Service {
	return func(host *service.Host) error {
		s := l.newServer(host)
		*brake = func(typeName string) func() {
			f := s.catalog.all()[typeName]
			f.applying.Lock()
			return f.applying.Unlock
		}
		return s.start()
	}
}
