package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/leatstream/leat/internal/wire"
)

// listen makes a record of each message on one WebSocket.
func (r *reading) listen(ctx context.Context) error {
	pingEvery := time.Duration(r.pingMS) * time.Millisecond
	idle := &timeout{cmp.Or(r.idleTimeout, max(3*pingEvery, 30*time.Second)), "idle_timeout"}
	dog := watch(ctx, &timeout{r.requestTimeout, "http_request_timeout"})
	defer dog.close()
	// Pongs are noticed only within a read, so the wait for one is that read's.
	socket, err := r.dial(dog.ctx, func() { dog.arm(idle) })
	if err != nil {
		return dog.explain(err)
	}
	defer func() { _ = socket.CloseNow() }()
	r.working()

	var pinging sync.WaitGroup
	pinging.Go(r.env.Guarded(func() { ping(dog.ctx, socket, pingEvery) }))
	defer pinging.Wait()
	defer dog.close()

	for err == nil {
		err = r.receive(ctx, socket, dog, idle)
	}
	switch status := websocket.CloseStatus(err); status {
	case websocket.StatusNormalClosure, websocket.StatusGoingAway, websocket.StatusNoStatusRcvd:
		return nil
	case -1:
		return dog.explain(fmt.Errorf("its WebSocket broke off: %w", err))
	default:
		return fmt.Errorf("it closed the WebSocket with code %d", status)
	}
}

// dial connects and subscribes.
func (r *reading) dial(ctx context.Context, onPong func()) (*websocket.Conn, error) {
	c := r.caller
	socket, response, err := websocket.Dial(ctx, c.url, &websocket.DialOptions{ //nolint:bodyclose // Dial does
		HTTPClient: c.Client, HTTPHeader: c.header, Host: c.host, Subprotocols: subprotocols(c.header),
		OnPongReceived: func(context.Context, []byte) { onPong() },
	})
	if errors.Is(err, websocket.ErrBadStatus) {
		return nil, cmp.Or(checkStatus(response), errors.New("it answers as plain HTTP; begin endpoint with http:// or https://"))
	} else if err != nil {
		return nil, withoutURL(err)
	}
	socket.SetReadLimit(-1) // receive has one that on-error applies to
	messages := r.subscriptions
	if r.firstSubscription != "" {
		messages = slices.Concat([]string{r.firstSubscription}, messages)
	}
	for _, message := range messages {
		if err := socket.Write(ctx, websocket.MessageText, []byte(message)); err != nil {
			return nil, cmp.Or(err, socket.CloseNow())
		}
	}
	return socket, nil
}

// subprotocols are those that a header offers, without which Dial refuses the server's choice.
func subprotocols(header http.Header) []string {
	offered := strings.Join(header.Values("Sec-WebSocket-Protocol"), ",")
	return strings.Fields(strings.ReplaceAll(offered, ",", " "))
}

func (r *reading) receive(ctx context.Context, socket *websocket.Conn, dog *watchdog, idle *timeout) error {
	dog.arm(idle)
	_, message, err := socket.Reader(dog.ctx)
	if err != nil {
		return err
	}
	message = dog.reader(message, idle)
	body, err := r.readRecord(message)
	if err == nil {
		err = r.send(ctx, &output{}, body, "a message")
	}
	if err == nil {
		err = r.out.Flush(ctx, nil)
	}
	if err == nil && len(body) > r.env.MaxRecordBytes {
		_, err = io.Copy(io.Discard, message)
	}
	return err
}

func ping(ctx context.Context, socket *websocket.Conn, every time.Duration) {
	for wire.Pause(ctx, every) {
		// A ping that runs out of time as it is written would close the socket, so it has plenty.
		limited, cancel := context.WithTimeout(ctx, max(every, 10*time.Second))
		_ = socket.Ping(limited) // the reader finds out if the server is gone
		cancel()
	}
}
