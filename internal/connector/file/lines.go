package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/recordio"
)

const (
	chunkSize = 256 << 10
	// lineSlack is what a line may have beyond its value: a byte order mark and a CRLF.
	lineSlack = 5
)

// readLines sends a file's new lines, up to about the size that it has now.
func (r *reader) readLines(ctx context.Context, f *followed, file *os.File, settled bool) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	settled = settled && (f.name == "" || stampOf(info) == f.stamp)
	for size := chunkSize; ; {
		window, err := r.readOn(file, f.progress, size)
		if errors.Is(err, errRewritten) {
			return r.restart(ctx, f)
		} else if err == nil && f.Offset == 0 {
			if !settled && r.looksLikeCopy(f, window.fresh()) {
				return nil
			}
			err = checkText(window.fresh())
			f.done = err != nil
		}
		if err != nil {
			r.warn(f.label, err.Error())
			return nil
		}
		fresh := window.fresh()
		atEnd := len(fresh) < size
		// Only a file that has left the pattern is known to have had its last byte.
		final := atEnd && settled && (r.sendsUnended || f.name != f.label) && !hasWriter(file)
		used, err := r.sendLines(ctx, f, fresh, final)
		if err == nil && used > 0 {
			window.moveOn(&f.progress, used)
			f.Modified = info.ModTime().UnixNano()
			err = r.advance(ctx, f, used)
		}
		switch {
		case err != nil:
			return err
		case atEnd:
			mayEndLater := used < len(fresh) && (r.sendsUnended || f.name != f.label) || f.name == "" && hasWriter(file)
			if f.done = settled && !mayEndLater; f.done && used < len(fresh) {
				r.env.Log.Info(`a file's last line waits for its line break; "unended-line: send" would send it`, "file", f.name)
			}
			return nil
		case used == 0:
			size = min(2*size, r.env.MaxRecordBytes+lineSlack)
		case f.Offset > info.Size():
			return nil // so that a fast writer does not starve the other files
		}
	}
}

// checkText refuses the beginning of a file that has no lines to speak of.
func checkText(start []byte) error {
	if bytes.HasPrefix(start, []byte("\x1f\x8b")) || bytes.HasPrefix(start, []byte("\x28\xb5\x2f\xfd")) {
		return errors.New("it is compressed")
	}
	_, err := recordio.TrimByteOrderMark(start)
	return err
}

// sendLines sends the whole lines in text, which is at f's offset, and returns the bytes used.
func (r *reader) sendLines(ctx context.Context, f *followed, text []byte, final bool) (used int, err error) {
	if f.InHole {
		used = len(text) - len(bytes.TrimLeft(text, "\x00"))
		f.InHole = used == len(text)
	}
	record := client.Record{Headers: f.headers()}
	for line := range bytes.Lines(text[used:]) {
		value, ended := bytes.CutSuffix(line, []byte("\n"))
		if ended {
			value = bytes.TrimSuffix(value, []byte("\r"))
		}
		if f.Offset == 0 && used == 0 {
			value, _ = recordio.TrimByteOrderMark(value) // checked by checkText
		}
		switch {
		case f.InLongLine:
			f.InLongLine = !ended
		case !ended && !final && len(line) < r.env.MaxRecordBytes+lineSlack:
			return used, nil
		case len(value) > r.env.MaxRecordBytes:
			f.InLongLine = !ended
			err = r.refuse(ctx, f, value, fmt.Errorf("the line at byte %d of %q is over the limit of %d bytes for a record",
				f.Offset+int64(used), f.label, r.env.MaxRecordBytes))
		default:
			record.Value = value
			err = r.out.Send(ctx, record)
		}
		if err != nil {
			return 0, err
		}
		used += len(line)
	}
	return used, nil
}
