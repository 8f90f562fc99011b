package web

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/service"
	"github.com/leatstream/leat/internal/wire"
)

const (
	// maxPosition keeps a position within the 8 KiB that proxies allow a header or a URL.
	maxPosition = 8000
	// patience is how long a partition may be out of reach before a response fails.
	patience = 30 * time.Second
)

var errKeepAlive = errors.New("a keep-alive is due")

// A consumption is one request to consume.
type consumption struct {
	from           client.ConsumerOption
	after, name    string
	partitions     []int
	count          int
	format         string
	delimiter      []byte
	follow, events bool
	showsPositions bool
	chain          chain

	consumer *client.Consumer
	out      *stream
}

func (a *api) consume(w http.ResponseWriter, r *http.Request) error {
	c := &consumption{count: math.MaxInt, delimiter: []byte("\n")}
	if err := c.configure(r); err != nil {
		return err
	}
	lifetime := context.WithCancelCause
	if c.follow {
		lifetime = a.UntilDraining
	}
	ctx, cancel := lifetime(r.Context())
	defer cancel(nil)
	owner, release, err := a.Client(ctx)
	if err != nil {
		return err
	}
	defer release()
	onIdle := client.OnIdle(func() {
		if err := c.out.flush(c.follow); err != nil {
			cancel(err)
		}
	})
	if c.consumer, err = owner.Consumer(ctx, r.PathValue("topic"), append(c.options(), onIdle)...); err != nil {
		return err
	}
	defer c.consumer.Close()

	c.out = c.newStream(service.NewSink(w, r, a.Stall))
	if r.Method == http.MethodHead {
		return nil
	}
	err = c.out.begin()
	for err == nil && c.count > 0 {
		if err = c.sendFor(ctx, a.KeepAlive); errors.Is(err, errKeepAlive) {
			err = c.out.keepAlive(c.follow)
		}
	}
	return c.out.end(err, c.events && errors.Is(err, context.Cause(a.Draining)))
}

func (c *consumption) configure(r *http.Request) error {
	q, err := c.chain.params().and(params{
		"from":      one(&c.from, parseStart),
		"after":     one(&c.after, parsePosition),
		"consumer":  one(&c.name, parseText),
		"partition": many(&c.partitions, atLeast(0)),
		"count":     one(&c.count, atLeast(1)),
		"follow":    one(&c.follow, parseBool),
		"format":    one(&c.format, oneOf(formatJSONL, formatRaw)),
		"delimiter": one(&c.delimiter, parseBytes),
		"positions": one(&c.showsPositions, parseBool),
	}).read(r)
	if err != nil {
		return err
	}
	accepted := strings.Split(strings.Join(r.Header.Values("Accept"), ","), ",")
	c.events = slices.ContainsFunc(accepted, func(choice string) bool { return hasType(choice, typeEvents) })
	c.follow = c.follow || c.events && !q.Has("follow")
	c.showsPositions = c.showsPositions || c.events || c.name != "" || c.after != ""
	if id := r.Header.Get("Last-Event-ID"); id != "" {
		if c.after, err = parsePosition(id); err != nil {
			return wire.Invalid.Errorf("Last-Event-ID: %v", err)
		}
	}
	switch {
	case c.format == formatRaw && c.showsPositions:
		return wire.Invalid.Errorf(`format=raw has no place for positions, so it does not go with events, "consumer", "after" or "positions"`)
	case c.format != formatRaw && q.Has("delimiter"):
		return wire.Invalid.Errorf(`parameter "delimiter" needs format=raw`)
	case c.name != "" && q.Has("from"):
		return wire.Invalid.Errorf(`a consumer starts where it is stored; to move it, POST "from" to /topics/TOPIC/consumers/NAME`)
	case c.chain.onError.DeadLetter != "":
		return wire.Invalid.Errorf("a GET writes nothing, not even dead letters; for those, POST to /topics/TOPIC/groups/NAME/records")
	}
	return cmp.Or(q.atMostOne("from", "after"), c.chain.assemble(q))
}

func parsePosition(text string) (string, error) {
	if len(text) > maxPosition {
		return "", errors.New("it is longer than any position")
	}
	return parseText(text)
}

func (c *consumption) options() []client.ConsumerOption {
	options := append(c.chain.consumerOptions(), client.OnlyPartitions(c.partitions...))
	if !c.follow {
		options = append(options, client.FromBeginning(), client.StopAtEnd(), client.GiveUpAfter(patience))
	}
	if c.from != nil {
		options = append(options, c.from)
	}
	if c.showsPositions || c.follow { // bookmarks also have the start checked before the status line
		options = append(options, client.Bookmarks(), client.FromStored(c.name))
	}
	if c.after != "" {
		options = append(options, client.FromBookmark(c.after))
	}
	return options
}

// sendFor sends records until none are left to send, or else for so long.
func (c *consumption) sendFor(ctx context.Context, period time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, period, errKeepAlive)
	defer cancel()
	var record client.Record // outside the loop, so that only one is put on the heap
	var err error
	for record, err = range c.consumer.Records(ctx) {
		if err == nil {
			err = c.out.records.Write(&record)
		}
		record = client.Record{} // or it would keep its batch while the next is awaited
		if err != nil {
			return err
		}
		// A stored position cannot lie between the outputs of one record.
		if c.count--; c.count <= 0 && (c.name == "" || !c.consumer.MoreOutputs()) {
			break
		}
	}
	c.count = 0
	return nil
}

func (c *consumption) appendPosition(out []byte) ([]byte, error) {
	start := len(out)
	if out = c.consumer.AppendBookmark(out); len(out)-start > maxPosition {
		return nil, wire.TooLarge.Errorf(`a position of %d bytes is over the limit of %d; read fewer partitions at once with "partition", or keep aggregates' totals smaller`,
			len(out)-start, maxPosition)
	}
	return out, nil
}
