package http

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxAskedWait bounds the wait that a server may ask for.
const maxAskedWait = time.Hour

// A statusError is an answer other than 2xx. It has none of the server's own words, which
// may repeat a secret.
type statusError struct {
	code       int
	retryAfter time.Duration
}

func checkStatus(response *http.Response) error {
	if response.StatusCode/100 == 2 {
		return nil
	}
	return statusError{response.StatusCode, retryAfter(response.Header)}
}

func (e statusError) Error() string {
	text := "it answered " + statusLine(e.code)
	switch e.code {
	case http.StatusUnauthorized, http.StatusForbidden:
		text += "; check the credentials"
	case http.StatusNotFound, http.StatusMethodNotAllowed:
		text += "; check endpoint and method"
	case http.StatusUnsupportedMediaType:
		text += "; set a Content-Type in headers"
	}
	return text
}

// passes reports whether the same request may soon succeed.
func (e statusError) passes() bool {
	return e.code >= 500 || slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooEarly, http.StatusTooManyRequests}, e.code)
}

// condemns reports whether the fault is in what was sent. The other statuses would meet every record.
func (e statusError) condemns() bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusConflict, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, e.code)
}

func statusLine(code int) string {
	return strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
}

// retryAfter takes a date by the server's own clock, if it tells that.
func retryAfter(header http.Header) time.Duration {
	text := header.Get("Retry-After")
	if wait, ok := askedWait(text, time.Second); ok {
		return wait
	}
	then, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(then.Sub(now), 0), maxAskedWait)
}

// askedWait reads a count of units, in digits alone.
func askedWait(digits string, unit time.Duration) (wait time.Duration, ok bool) {
	count, err := strconv.ParseUint(digits, 10, 32)
	return min(time.Duration(count)*unit, maxAskedWait), !errors.Is(err, strconv.ErrSyntax)
}
