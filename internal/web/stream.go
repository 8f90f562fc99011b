package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/leatstream/leat/internal/recordio"
	"github.com/leatstream/leat/internal/service"
)

// A stream is a response of records. Its status line waits for the first of them, or until
// it is known to stay open, so that an early error has a status of its own.
type stream struct {
	sink     *service.Sink
	records  *recordio.Writer
	filler   string            // means nothing to a reader
	position recordio.Position // nil unless these are events
}

func (c *consumption) newStream(out *service.Sink) *stream {
	s := &stream{sink: out, filler: " "} // which JSON allows before the next line's record
	contentType, layout, delimiter := typeJSONLines, recordio.JSONLines(), "\n"
	switch {
	case c.events:
		contentType, layout, delimiter = typeEvents, recordio.Events(c.appendPosition), "\n\n"
		s.position = c.appendPosition
	case c.format == formatRaw:
		contentType, layout, delimiter, s.filler = typeBytes, recordio.Raw(), string(c.delimiter), ""
	case c.showsPositions:
		layout = recordio.PositionedJSONLines(c.appendPosition)
	}
	out.Header().Set("Content-Type", contentType)
	out.Header().Set("X-Accel-Buffering", "no") // or nginx would hold records back
	s.records = recordio.NewWriter(out, layout, delimiter)
	return s
}

// begin gives a reader of events somewhere to resume from, should it get no record.
func (s *stream) begin() error {
	if s.position == nil {
		return nil
	}
	return s.keepAlive(true)
}

// flush sends what is buffered. With open, it sends the status line in any case.
func (s *stream) flush(open bool) error {
	if err := s.records.Flush(); err != nil || !open && !s.sink.Begun() {
		return err
	}
	return s.sink.Flush()
}

// keepAlive also moves a reader of events past the records that a chain has dropped.
func (s *stream) keepAlive(open bool) (err error) {
	filler := []byte(s.filler)
	if s.position != nil {
		if filler, err = s.position([]byte("id: ")); err != nil {
			return err
		}
		filler = append(filler, "\n\n"...)
	} else if !open {
		filler = nil // or the response might end in it
	}
	return s.say(filler)
}

// say sends text after the records so far.
func (s *stream) say(text []byte) error {
	if err := s.records.Flush(); err != nil {
		return err
	}
	_, err := s.sink.Write(text)
	return cmp.Or(err, s.flush(false))
}

// end returns the cause if nothing has been sent. Otherwise the cause goes last in the
// body, and the response is broken off so that it cannot pass for whole, unless the reader
// is only to reconnect.
func (s *stream) end(cause error, reconnect bool) error {
	if err := s.flush(false); cause == nil && err == nil || !s.sink.Begun() {
		return cause
	} else if err == nil {
		problem, _ := json.Marshal(map[string]service.Problem{"error": service.ProblemOf(cause)}) // it is only strings
		form := "%s\n"
		if s.position != nil {
			form = "event: error\ndata: %s\n\n"
		}
		if s.say(fmt.Appendf(nil, form, problem)) == nil && reconnect {
			return nil
		}
	}
	panic(http.ErrAbortHandler)
}
