package agent

import (
	"bytes"
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/budget"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// smallBytes is the size of the buffers that a socket keeps.
	smallBytes = 4 << 10
	// A socket is read this far ahead, so that syncs can share a barrier and pings are answered.
	inboxMessages, inboxBytes = 256, 256 << 10
)

// An inbox holds the messages that have been read from a socket, and not yet acted on.
type inbox struct {
	messages chan message // closed after the last
	room     budget.Buffer
	// err is why there are no more, and nil if the client has left.
	err error
}

type message struct {
	text   string
	came   time.Time
	upload *service.Upload // of one that is not small
}

func newInbox() *inbox {
	return &inbox{messages: make(chan message, inboxMessages), room: budget.NewBuffer(inboxBytes)}
}

// fill takes messages from next until that fails or ctx ends.
func (in *inbox) fill(ctx context.Context, next func() (message, error)) {
	defer close(in.messages)
	for {
		m, err := next()
		if err == nil {
			err = in.add(ctx, m)
		}
		if err != nil {
			m.release()
			if refusal, ok := errors.AsType[*wire.Error](err); ok {
				in.err = refusal
			}
			return
		}
	}
}

func (in *inbox) add(ctx context.Context, m message) error {
	if err := in.room.Acquire(ctx, len(m.text)); err != nil {
		return err
	}
	if len(in.messages) < inboxMessages { // nothing else sends, and a select costs as much as parsing
		in.messages <- m
		return nil
	}
	select {
	case in.messages <- m:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// done makes room for another message.
func (in *inbox) done(m message) {
	in.room.Release(len(m.text))
	m.release()
}

func (m message) release() {
	if m.upload != nil {
		m.upload.Passed()
	}
}

// receive reads the socket's next message, of either type. Release it even if it fails.
func (s *session) receive(small []byte) (m message, err error) {
	_, body, err := s.socket.Reader(context.Background())
	if err != nil {
		return m, err
	}
	n := 0
	for n < len(small) && err == nil { // io.ReadFull would lose an error that comes with the last byte
		var got int
		got, err = body.Read(small[n:])
		n += got
	}
	if err == io.EOF { //nolint:errorlint // one that is wrapped is not the message's end
		return message{text: string(small[:n]), came: time.Now()}, nil
	} else if err != nil {
		return m, err
	}

	m.upload = s.UploadMessage(s.life, io.MultiReader(bytes.NewReader(small), s.pace(body)), s.MessageBytes)
	var text strings.Builder
	if _, err = io.CopyBuffer(&text, io.LimitReader(m.upload, int64(s.MessageBytes)+1), make([]byte, smallBytes)); text.Len() > s.MessageBytes {
		return m, wire.TooLarge.Errorf("a message is over the limit of %d bytes; split the value among the keys of a map lane", s.MessageBytes)
	}
	m.text, m.came = text.String(), time.Now()
	return m, err
}
