package recordio

import (
	"encoding/base64"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/leatstream/leat/client"
)

// JSONLines shows all of a record as one JSON object, which a JSONLineParser reads back:
//
//	{"partition":0,"offset":7,"time":"2024-03-13T09:15:02.120Z","key":null,"value":"hi","headers":[{"key":"a","value":"b"}]}
//
// Bytes that are not UTF-8 go under "key_base64" or "value_base64" instead. A time
// beyond the years of RFC 3339 is a number of Unix milliseconds.
func JSONLines() Layout { return &jsonLines{} }

type jsonLines struct {
	// Neighbours mostly share a time, which is slow to format.
	time     time.Time
	timeText []byte
}

func (j *jsonLines) appendRecord(out []byte, record *client.Record, show showing) ([]byte, error) {
	if j.timeText == nil || !record.Time.Equal(j.time) {
		j.time, j.timeText = record.Time, appendTime(j.timeText[:0], record.Time.UTC())
	}
	start := len(out)
	out = strconv.AppendInt(append(out, `{"partition":`...), int64(record.Partition), 10)
	out = strconv.AppendInt(append(out, `,"offset":`...), record.Offset, 10)
	out = append(append(out, `,"time":`...), j.timeText...)
	out = appendBytesMember(out, `,"key`, record.Key)
	out = appendBytesMember(out, `,"value`, record.Value)
	out = append(out, `,"headers":[`...)
	for i, header := range record.Headers {
		if i > 0 {
			out = append(out, ',')
		}
		out = appendBytesMember(out, `{"key`, append(make([]byte, 0, 64), header.Key...))
		out = append(appendBytesMember(out, `,"value`, header.Value), '}')
	}
	out = append(out, "]}"...)
	if show.escaped {
		out = escapeJSON(out, start)
	}
	return out, nil
}

func appendTime(out []byte, t time.Time) []byte {
	if year := t.Year(); year < 0 || year > 9999 {
		return strconv.AppendInt(out, t.UnixMilli(), 10)
	}
	return append(t.AppendFormat(append(out, '"'), timeLayout), '"')
}

// appendBytesMember is given a member up to the end of its name, which it may add to.
func appendBytesMember(out []byte, opening string, data []byte) []byte {
	out = append(out, opening...)
	switch {
	case data == nil:
		return append(out, `":null`...)
	case !utf8.Valid(data):
		return append(base64.StdEncoding.AppendEncode(append(out, `_base64":"`...), data), '"')
	}
	out, _ = jsontext.AppendQuote(append(out, `":`...), data) // it fails only on what is not UTF-8
	return out
}
