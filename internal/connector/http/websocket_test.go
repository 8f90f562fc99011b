package http_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/coder/websocket"
)

// A step is part of what a server does with a WebSocket. Its errors show as missing records.
type step func(context.Context, *websocket.Conn)

func socket(steps ...step) http.HandlerFunc { return socketWith(nil, steps...) }

func socketWith(options *websocket.AcceptOptions, steps ...step) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if conn, err := websocket.Accept(w, r, options); err == nil {
			defer func() { _ = conn.CloseNow() }()
			for _, step := range steps {
				step(r.Context(), conn)
			}
		}
	}
}

func say(messages ...string) step {
	return func(ctx context.Context, conn *websocket.Conn) {
		for _, message := range messages {
			_ = conn.Write(ctx, websocket.MessageBinary, []byte(message))
		}
	}
}

func echo(ctx context.Context, conn *websocket.Conn) {
	if kind, message, err := conn.Read(ctx); err == nil {
		_ = conn.Write(ctx, kind, message)
	}
}

func listen(ctx context.Context, conn *websocket.Conn) { <-conn.CloseRead(ctx).Done() }

func goodbye(_ context.Context, conn *websocket.Conn) {
	_ = conn.Close(websocket.StatusNormalClosure, "")
}

func (s *server) socketURL() string { return strings.Replace(s.URL, "http", "ws", 1) }

func TestAWebSocketSubscribesEachTimeThatItConnects(t *testing.T) {
	t.Parallel()
	s, j := serve(t,
		answer(503, ""),
		socket(echo, echo, say("\xff", ""), goodbye),
		socket(echo, echo),
		socketWith(&websocket.AcceptOptions{Subprotocols: []string{"v2"}}, say("last"), echo, echo, listen),
	), source(t)
	run := j.start(s.socketURL(), "headers: {X-Key: k, Sec-WebSocket-Protocol: 'v1, v2'}", "websocket_config: {subscription_messages: [b], subscription_message: a}")
	j.wantValues("a", "b", "\xff", "", "a", "b", "last")
	wantSame(t, run.Status().Failures, 2)
	wantSame(t, s.headers("X-Key"), []string{"k", "k", "k", "k"})
}

func TestAQuietWebSocketIsPinged(t *testing.T) {
	t.Parallel()
	var pings atomic.Int64
	pinged := make(chan struct{})
	count := &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool {
		if pings.Add(1) == 3 {
			close(pinged)
		}
		return true
	}}
	s, j := serve(t, socketWith(count, func(ctx context.Context, conn *websocket.Conn) {
		ctx = conn.CloseRead(ctx)
		select {
		case <-pinged:
			say("pinged")(ctx, conn)
		case <-ctx.Done():
		}
	})), source(t)
	j.start(s.socketURL(), "websocket_config: {ping_interval_ms: 2}")
	j.wantValues("pinged")
}

func TestAWebSocketWithoutPongsIsGivenUp(t *testing.T) {
	t.Parallel()
	deaf := &websocket.AcceptOptions{OnPingReceived: func(context.Context, []byte) bool { return false }}
	s := serve(t, socketWith(deaf, listen))
	wantFailures(t, source(t).start(s.socketURL(), "idle_timeout: 20ms", "websocket_config: {ping_interval_ms: 2}"), "raise idle_timeout")
}
