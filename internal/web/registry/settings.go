package registry

import (
	"strings"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

// A setting is one that the whole registry has, and each subject may have.
type setting struct {
	// getKey and putKey are its names in the bodies of those methods.
	getKey, putKey string
	unset, invalid code

	read  func(client.SchemaSettings) (own, effective string)
	write func(r *request, value string) (before client.SchemaSettings, err error)
}

var compatibility = setting{
	getKey: "compatibilityLevel", putKey: "compatibility", unset: noCompatibility, invalid: invalidLevel,
	read: func(s client.SchemaSettings) (string, string) {
		return string(s.OwnCompatibility), string(s.Compatibility)
	},
	write: func(r *request, value string) (client.SchemaSettings, error) {
		return r.admin.SetCompatibility(r.Context(), r.subject, client.Compatibility(value))
	},
}

var mode = setting{
	getKey: "mode", putKey: "mode", unset: noMode, invalid: invalidMode,
	read: func(s client.SchemaSettings) (string, string) { return string(s.OwnMode), string(s.Mode) },
	write: func(r *request, value string) (client.SchemaSettings, error) {
		return r.admin.SetRegistryMode(r.Context(), r.subject, client.RegistryMode(value), r.flag("force"))
	},
}

func (s setting) get(r *request) (any, error) {
	settings, err := r.admin.SchemaSettings(r.Context(), r.subject)
	if err != nil {
		return nil, err
	}
	if r.flag("defaultToGlobal") {
		_, effective := s.read(settings)
		return map[string]string{s.getKey: effective}, nil
	}
	return s.describe(r, settings, s.unset)
}

func (s setting) put(r *request) (any, error) {
	var body map[string]any
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	value, _ := body[s.putKey].(string)
	if value == "" {
		return nil, s.invalid.errorf("the body must have %q, as a string", s.putKey)
	}
	value = strings.ToUpper(value)
	_, err := s.write(r, value)
	return map[string]string{s.putKey: value}, s.invalid.standsFor(wire.Invalid, err)
}

func (s setting) delete(r *request) (any, error) {
	before, err := s.write(r, "")
	if err != nil {
		return nil, err
	}
	return s.describe(r, before, noSubject)
}

// describe fails with ifUnset for a subject that has no value of its own.
func (s setting) describe(r *request, settings client.SchemaSettings, ifUnset code) (any, error) {
	own, effective := s.read(settings)
	switch {
	case r.subject == "":
		return map[string]string{s.getKey: effective}, nil
	case own == "":
		return nil, ifUnset.errorf("subject %.300q has no %s setting of its own", r.subject, s.putKey)
	default:
		return map[string]string{s.getKey: own}, nil
	}
}
