package registry

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

// A code is one of Confluent's. Its first three digits are the HTTP status.
type code int

const (
	noSubject         code = 40401
	noVersion         code = 40402
	noSchema          code = 40403
	subjectDeleted    code = 40404
	subjectNotDeleted code = 40405
	versionDeleted    code = 40406
	versionNotDeleted code = 40407
	noCompatibility   code = 40408
	noMode            code = 40409
	incompatible      code = 409 // franz-go does not know 40901, which the newest servers send
	invalidSchema     code = 42201
	invalidVersion    code = 42202
	invalidLevel      code = 42203
	invalidMode       code = 42204
	notPermitted      code = 42205
	referenced        code = 42206
	invalidSubject    code = 42208
	schemaTooLarge    code = 42209
)

var codes = map[wire.Reason]code{
	wire.SubjectNotFound:    noSubject,
	wire.VersionNotFound:    noVersion,
	wire.SchemaNotFound:     noSchema,
	wire.AlreadyDeleted:     subjectDeleted,
	wire.NotDeleted:         subjectNotDeleted,
	wire.IncompatibleSchema: incompatible,
	wire.InvalidSchema:      invalidSchema,
	wire.RegistryRefused:    notPermitted,
	wire.SchemaInUse:        referenced,
	wire.InvalidSubject:     invalidSubject,
	wire.TooLarge:           schemaTooLarge,
}

// A failure is an error as it is sent.
type failure struct {
	Code    code   `json:"error_code"`
	Message string `json:"message"`
}

func (f *failure) Error() string { return f.Message }

func (c code) errorf(format string, args ...any) error {
	return &failure{c, fmt.Sprintf(format, args...)}
}

// standsFor gives the code to an error that has a reason, and leaves others alone.
func (c code) standsFor(reason wire.Reason, err error) error {
	if errors.Is(err, reason) {
		return c.errorf("%v", err)
	}
	return err
}

func (c code) status() int {
	if c > 999 {
		return int(c / 100)
	}
	return int(c)
}

func failureOf(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	described := wire.ToProto(err)
	if c, ok := codes[wire.Reason(described.GetReason())]; ok {
		return &failure{c, described.GetMessage()}
	}
	return &failure{code(service.HTTPStatus(err)), described.GetMessage()}
}

func writeError(w http.ResponseWriter, err error) {
	f := failureOf(err)
	label(w)
	w.WriteHeader(f.Code.status())
	_ = send(w, f) // the caller may have gone
}
