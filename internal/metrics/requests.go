package metrics

import (
	"cmp"
	"net/http"
	"strconv"

	"google.golang.org/grpc/status"

	"github.com/leatstream/leat/internal/auth"
	"github.com/leatstream/leat/internal/wire"
)

// unknown takes the place of a method or path that the caller has made up.
const unknown = "unknown"

// Method returns a gRPC method's full name, if it is one that a node may have.
func Method(fullName string) string {
	if auth.Needs(fullName) == "" {
		return unknown
	}
	return fullName
}

// Called notes the end of a gRPC call.
func (s *Set) Called(fullName string, err error) {
	result, ok := status.FromError(err)
	if !ok {
		result = status.FromContextError(err) // as gRPC does
	}
	s.rpcs.WithLabelValues(Method(fullName), result.Code().String()).Inc()
}

// Refused notes an error that is for a token, its rights or a limit.
func (s *Set) Refused(err error) { s.refusals.WithLabelValues(wire.ReasonName(err)).Inc() }

// Route has a mux serve a request, and notes its end.
func (s *Set) Route(mux http.Handler, w http.ResponseWriter, r *http.Request) {
	recorder := &statusRecorder{ResponseWriter: w, status: http.StatusOK}
	defer func() { s.routes.WithLabelValues(cmp.Or(r.Pattern, unknown), strconv.Itoa(recorder.status)).Inc() }()
	mux.ServeHTTP(recorder, r)
}

// A statusRecorder, unlike promhttp's, lets a ResponseController see a flush fail.
type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }
