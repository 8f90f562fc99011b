package service

import (
	"encoding/json"
	"errors"
	"net/http"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/leatstream/leat/internal/wire"
)

// ErrNoRoute is the error of a request that no route takes.
var ErrNoRoute = errors.New("there is no such path, or none with this method")

// A Problem is an error as HTTP callers get it.
type Problem struct {
	// Reason is one of error.proto's, such as "topic_not_found".
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

// ProblemOf describes an error.
func ProblemOf(err error) Problem {
	return Problem{wire.ReasonName(err), wire.ToProto(err).GetMessage()}
}

// WriteError answers a request with the status for err, and {"error": Problem}.
func WriteError(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(HTTPStatus(err))
	_ = json.NewEncoder(w).Encode(map[string]Problem{"error": ProblemOf(err)}) // the caller may have gone
}

// HTTPStatus is the status that stands for an error.
func HTTPStatus(err error) int {
	if errors.Is(err, wire.TooLarge) {
		return http.StatusRequestEntityTooLarge
	}
	if errors.Is(err, ErrNoRoute) {
		return http.StatusNotFound
	}
	if errors.Is(err, wire.TooSlow) {
		return http.StatusRequestTimeout
	}
	switch status.Code(wire.FromProto(wire.ToProto(err))) {
	case codes.InvalidArgument:
		return http.StatusBadRequest
	case codes.Unauthenticated:
		return http.StatusUnauthorized
	case codes.PermissionDenied:
		return http.StatusForbidden
	case codes.NotFound:
		return http.StatusNotFound
	case codes.AlreadyExists, codes.FailedPrecondition:
		return http.StatusConflict
	case codes.OutOfRange:
		return http.StatusRequestedRangeNotSatisfiable
	case codes.Aborted:
		return http.StatusUnprocessableEntity
	case codes.Unavailable, codes.ResourceExhausted:
		return http.StatusServiceUnavailable
	default:
		return http.StatusInternalServerError
	}
}
