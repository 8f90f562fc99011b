package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"time"

	"github.com/coder/websocket"
	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/internal/load"
)

const (
	bareSocket = "a WebSocket server that only reads"
	// setEvery is how often the lane that has many links is set.
	setEvery = 50 * time.Millisecond
)

func (l *lab) warpSockets(u updates) []scenario {
	commands := func(name, lane string, check func(context.Context, *leatNode) error) scenario {
		leat := l.withAgents("", func(ctx context.Context, node *leatNode) (float64, error) {
			rate, err := u.command(ctx, node.http, lane)
			if err != nil {
				return 0, err
			}
			return rate, check(ctx, node)
		})
		return scenario{
			rows:   []row{{name: "agents/commands/" + name, unit: recordsPerSecond, baseline: bareSocket}},
			trials: []trial{{leatColumn, leat}, {baselineColumn, u.commandNobody}},
		}
	}
	return []scenario{commands("value-lane", "latest", u.awaitSum), commands("command-lane", "publish", u.checkStored), {
		rows:   []row{{name: "agents/links/1000/p99", unit: milliseconds, baseline: "one link"}},
		trials: []trial{{leatColumn, l.fanOut(1000)}, {baselineColumn, l.fanOut(1)}},
	}}
}

// A warpSocket speaks WARP as a hand-written client does. It lasts as long as its context.
type warpSocket struct{ *websocket.Conn }

func dialWARP(ctx context.Context, address string) (warpSocket, error) {
	conn, _, err := websocket.Dial(ctx, "ws://"+address, nil) //nolint:bodyclose // the connection owns it
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.CloseNow() })
	}
	return warpSocket{conn}, err
}

// send and receive take no context, since the library would watch it anew for each message.
func (s warpSocket) send(message []byte) error {
	return s.Write(context.Background(), websocket.MessageText, message)
}

func (s warpSocket) receive() ([]byte, error) {
	_, message, err := s.Read(context.Background())
	return message, err
}

// sync returns once the lane has been sent, and so the socket's commands are stored.
func (s warpSocket) sync(lane string) error {
	err := s.send([]byte(`@sync(node:"/unit/0",lane:` + lane + ")"))
	for message := []byte(nil); err == nil && !bytes.HasPrefix(message, []byte("@synced")); {
		if message, err = s.receive(); bytes.HasPrefix(message, []byte("@unlinked")) {
			return fmt.Errorf("a sync was answered with %s", message)
		}
	}
	return err
}

func appendCommand(dst []byte, unit int64, lane string, body int64) []byte {
	return fmt.Appendf(dst, `@command(node:"/unit/%d",lane:%s)%d`, unit, lane, body)
}

// command sends the updates on one socket, and returns their rate.
func (u updates) command(ctx context.Context, address, lane string) (float64, error) {
	elapsed, err := timed(func() error {
		return sendCommands(ctx, address, lane, u.count, func(to []byte, n int64) []byte { return appendCommand(to, u.member(n+1), lane, n+1) })
	})
	return float64(u.count) / elapsed.Seconds(), err
}

// sendCommands returns once so many are stored.
func sendCommands(ctx context.Context, address, lane string, count int64, command func(to []byte, n int64) []byte) error {
	socket, err := dialWARP(ctx, address)
	var message []byte
	for n := int64(0); err == nil && n < count; n++ {
		message = command(message[:0], n)
		err = socket.send(message)
	}
	if err != nil {
		return err
	}
	return socket.sync(lane)
}

// commandOrders sends each order, but for its items, to a lane that publishes it as JSON.
func commandOrders(ctx context.Context, t *trip) (time.Duration, error) {
	if err := t.node.createAgents(ctx, t.dir, ""); err != nil {
		return 0, err
	}
	spelled := func(format string) series {
		return t.orders.as(func(to, order []byte) []byte {
			f := fieldsOf(order)
			return fmt.Appendf(to, format, f.ID, f.User, f.Status, f.Note)
		})
	}
	commands := spelled(`@command(node:"/unit/0",lane:publish){id:%s,user:%s,status:%s,note:%s}`)
	return t.timeIn(ctx, spelled(`{"id":%s,"user":%s,"status":%s,"note":%s}`), func() error {
		return sendCommands(ctx, t.node.http, "publish", commands.count(), func(to []byte, n int64) []byte { return append(to, commands.at(n)...) })
	})
}

func (u updates) checkStored(ctx context.Context, node *leatNode) error {
	stored, err := node.Stored(ctx)
	if err == nil && stored != u.count {
		err = fmt.Errorf("the topic has %d records for %d commands", stored, u.count)
	}
	return err
}

func (u updates) commandNobody(ctx context.Context, _ string) ([]float64, error) {
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return
		}
		defer conn.CloseNow() //nolint:errcheck // the client tells of any failure
		for left := u.count + 1; left > 0 && err == nil; left-- {
			_, err = warpSocket{conn}.receive()
		}
		_ = warpSocket{conn}.send([]byte("@synced"))
	}))
	defer bare.Close()
	rate, err := u.command(ctx, bare.Listener.Addr().String(), "latest")
	return []float64{rate}, err
}

// fanOut is the 99th percentile of the wait from a command until a link has its value, or a later one.
func (l *lab) fanOut(links int) trialFunc {
	return l.withAgents("", func(ctx context.Context, node *leatNode) (float64, error) {
		sets := int(l.duration/setEvery) + 1
		arrivals := make([][]time.Time, links)
		group, ctx := errgroup.WithContext(ctx)
		for i := range arrivals {
			socket, err := dialWARP(ctx, node.http)
			if err == nil {
				err = socket.sync("latest")
			}
			if err != nil {
				return 0, err
			}
			group.Go(func() (err error) { arrivals[i], err = socket.awaitValues(sets); return err })
		}
		var sent []time.Time
		group.Go(func() (err error) { sent, err = setSteadily(ctx, node, sets); return err })
		if err := group.Wait(); err != nil {
			return 0, err
		}
		var waits load.Latencies
		for _, arrived := range arrivals {
			for n := range sets {
				waits = append(waits, arrived[n].Sub(sent[n]))
			}
		}
		slices.Sort(waits)
		return millisecondsOf(waits.Percentile(99)), nil
	})
}

// setSteadily sets a lane to 1, 2 and so on, and returns when each was sent.
func setSteadily(ctx context.Context, node *leatNode, sets int) (sent []time.Time, err error) {
	socket, err := dialWARP(ctx, node.http)
	for ticks := time.Tick(setEvery); err == nil && len(sent) < sets; {
		<-ticks
		sent = append(sent, time.Now())
		err = socket.send(appendCommand(nil, 0, "latest", int64(len(sent))))
	}
	return sent, err
}

// awaitValues returns when the lane reached or passed each of 1, 2 and so on.
func (s warpSocket) awaitValues(last int) (arrived []time.Time, err error) {
	for len(arrived) < last {
		event, err := s.receive()
		if err != nil {
			return nil, err
		}
		_, body, _ := bytes.Cut(event, []byte(")"))
		value, err := strconv.Atoi(string(body))
		if err != nil || value <= len(arrived) || value > last {
			return nil, fmt.Errorf("%s came after the value %d", event, len(arrived))
		}
		arrived = append(arrived, slices.Repeat([]time.Time{time.Now()}, value-len(arrived))...)
	}
	return arrived, nil
}
