//go:build soak

package faults

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/downlink"
	"github.com/leatstream/leat/internal/agent/deploy"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/connector"
	"github.com/leatstream/leat/internal/connector/kinds"
	"github.com/leatstream/leat/internal/history"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/internal/transform/wasmtest"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A source polls a counter into the topic "readings". A sink posts them back, and a feed gives them to agents.
const (
	sourceConfig = `{name: in, type: http-source, topic: readings, parameters: {endpoint: "%s", interval: 1s, backoff_max: 2s}}`
	sinkConfig   = `{name: out, type: http-sink, topic: readings, node: %d, on-error: skip, parameters: {endpoint: "%s", backoff_max: 2s}}`
	agentTypes   = `
name: unit
node: /unit/:id
lanes:
  cart: {type: map}
  latest: {type: value, feed: {topic: readings, id: unit, value: count}}
---
name: city
node: /city
lanes:
  units: {type: join, from: {node: /unit/:id, lane: latest}}
  highest: {type: value, from: {lane: units}, reduce: max}
`
)

// A venue is a trial's cluster, with all that the errands need.
type venue struct {
	*trial
	regular *client.Client
	agents  *downlink.Client // on the steady node
	name    nodetest.Name
	// polled is the highest count that the source has been given, and posted the last from the sink.
	polled, posted atomic.Int64
}

type reading struct {
	Unit  int64 `json:"unit"`
	Count int64 `json:"count"`
}

func (r *trial) openVenue() *venue {
	r.t.Helper()
	v := &venue{trial: r, regular: r.connect()}
	r.Must(r.admin.CreateModule(r.Ctx, "keep-all", wasmtest.KeepAll()))

	v.name = r.RegisterNames(r.admin)
	r.Must(r.admin.CreateTopic(r.Ctx, "people", client.BindSchema("names"), client.RetentionTime(time.Minute)))

	r.Must(r.admin.CreateTopic(r.Ctx, "readings", client.RetentionTime(time.Minute)))
	outside := v.serveOutside()
	for _, text := range []string{fmt.Sprintf(sourceConfig, outside), fmt.Sprintf(sinkConfig, steady, outside)} {
		config, err := connector.Parse([]byte(text), kinds.All(), connector.SecretsOf(nil))
		r.Must(err)
		r.Must(r.admin.CreateTask(r.Ctx, config.TaskSpec()))
	}

	types, err := spec.Parse([]byte(agentTypes))
	r.Must(err)
	r.Must(deploy.Create(r.Ctx, r.admin, types))
	v.agents, err = downlink.Connect(r.Ctx, downlink.Addresses(httpAddress(steady)))
	r.Must(err)
	r.t.Cleanup(func() { r.Must(v.agents.Close()) })
	return v
}

// serveOutside is the other side of both connectors.
func (v *venue) serveOutside() (url string) {
	listener, err := net.Listen("tcp", ip(hub)+":0")
	v.Must(err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var posted reading
		if request.Method == http.MethodGet {
			count := v.polled.Add(1)
			_ = json.NewEncoder(w).Encode(reading{count % 8, count}) // the source may have gone
		} else if json.NewDecoder(request.Body).Decode(&posted) == nil {
			v.posted.Store(posted.Count)
		}
	})}}
	server.Start()
	v.t.Cleanup(server.Close)
	return server.URL
}

func (v *venue) errands() []errand {
	module, builtin := client.Transform("keep-all", nil), client.Transform("regex-filter", map[string]string{"regex": "^p"})
	return []errand{
		{name: "following through a module", every: time.Second, stays: true, run: v.follow(module)},
		{name: "following through a built-in", every: time.Second, stays: true, run: v.follow(builtin)},
		{name: "a short-lived client", every: 2 * time.Second, run: v.dropIn(client.Chain(), module, builtin)},
		{name: "HTTP", every: 2 * time.Second, run: v.useHTTP},
		{name: "the Records service", every: 2 * time.Second, run: v.useRecords},
		{name: "a bound topic", every: 3 * time.Second, run: v.useSchema},
		{name: "a passing topic", every: 5 * time.Second, run: v.usePassingTopic},
		{name: "a source and a sink", every: 5 * time.Second, run: v.awaitSink},
		{name: "a link to a feed, on a new socket", every: 2 * time.Second, run: v.awaitFeed},
		{name: "a link to a map, on an old socket", every: 2 * time.Second, run: v.useMapLane},
	}
}

// follow shows the checker the trial's topic as it comes through a filter that keeps everything.
func (v *venue) follow(filter client.ConsumerOption) func(context.Context, *visitor) error {
	return func(ctx context.Context, who *visitor) error {
		return v.read(ctx, v.regular, func(client.Record) { who.succeeded.Add(1) }, filter)
	}
}

// next returns a record for a random partition of the trial's topic, from a producer of its own.
func (v *venue) next(who *visitor) (partition int, record *history.Record) {
	partition = who.random.IntN(len(v.logs))
	return partition, v.logs[partition].Producer().Next(who.random.IntN(400))
}

// first returns the first record that a new consumer gives.
func first(ctx context.Context, c *client.Client, topic string, options ...client.ConsumerOption) (client.Record, error) {
	consumer, err := c.Consumer(ctx, topic, options...)
	if err != nil {
		return client.Record{}, err
	}
	defer consumer.Close()
	for record, err := range consumer.Records(ctx) {
		return record, err
	}
	return client.Record{}, fmt.Errorf("%w: a consumer of %s ended without a record", errWrong, topic)
}

// store has a new producer send one value.
func store(ctx context.Context, c *client.Client, topic string, value []byte, options ...client.ProducerOption) (offset int64, err error) {
	producer, err := c.Producer(ctx, topic, options...)
	if err != nil {
		return 0, err
	}
	defer producer.Close(ctx)
	receipt, err := producer.Submit(ctx, client.Record{Value: value})
	if err != nil {
		return 0, err
	}
	return receipt.Wait(ctx)
}

// dropIn connects, writes a record, and reads it back through one of the filters.
func (v *venue) dropIn(filters ...client.ConsumerOption) func(context.Context, *visitor) error {
	return func(ctx context.Context, who *visitor) error {
		c, err := v.tryConnect(ctx, client.Addresses(v.nodes.Addrs()[who.pickNode()-1]))
		if err != nil {
			return err
		}
		defer c.Close()
		partition, record := v.next(who)
		offset, err := store(ctx, c, topic, record.Value(), client.ToPartition(partition))
		if err != nil {
			return err
		}
		record.Acknowledged(offset)
		got, err := first(ctx, c, topic, client.OnlyPartitions(partition), client.FromOffset(offset), filters[who.random.IntN(len(filters))])
		if err == nil {
			v.logs[partition].Reader(offset).Read(got.Offset, got.Value)
		}
		return err
	}
}

// callHTTP makes a request on a connection of its own.
func callHTTP(ctx context.Context, method string, id int, path string, body []byte, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+httpAddress(id)+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body) // the status may have to do
		return fmt.Errorf("%s: %s", response.Status, bytes.TrimSpace(text))
	}
	return read(response.Body)
}

func decodeInto(value any) func(io.Reader) error {
	return func(body io.Reader) error { return json.NewDecoder(body).Decode(value) }
}

// useHTTP posts a record, follows its partition from there, and hangs up.
func (v *venue) useHTTP(ctx context.Context, who *visitor) error {
	partition, record := v.next(who)
	path := fmt.Sprintf("/topics/%s/records?partition=%d", topic, partition)
	var stored struct {
		Partitions [1]struct {
			Offset int64 `json:"first_offset"`
		}
	}
	if err := callHTTP(ctx, http.MethodPost, who.pickNode(), path, record.Value(), decodeInto(&stored)); err != nil {
		return err
	}
	offset := stored.Partitions[0].Offset
	record.Acknowledged(offset)
	var got struct {
		Offset int64
		Value  string
		Error  any
	}
	if err := callHTTP(ctx, http.MethodGet, who.pickNode(), fmt.Sprint(path, "&follow=true&from=", offset), nil, decodeInto(&got)); err != nil {
		return err
	} else if got.Error != nil {
		return fmt.Errorf("%v", got.Error)
	}
	v.logs[partition].Reader(offset).Read(got.Offset, []byte(got.Value))
	return nil
}

// useRecords sends a record, subscribes from there, and hangs up.
func (v *venue) useRecords(ctx context.Context, who *visitor) error {
	conn, err := wire.Dial(v.nodes.Addrs()[who.pickNode()-1], v.nodes.Dial, new(wire.Pool))
	if err != nil {
		return err
	}
	defer conn.Close()
	service := leatv1.NewRecordsClient(conn)
	partition, record := v.next(who)
	sent, err := service.Send(ctx, &leatv1.SendRequest{Topic: topic, Records: []*leatv1.ProducerRecord{{Value: record.Value(), Partition: new(int32(partition))}}})
	if err != nil {
		return err
	}
	offset := sent.GetOffsets()[0]
	record.Acknowledged(offset)
	stream, err := service.Subscribe(ctx, &leatv1.ReadRequest{
		Topic: topic, Partitions: []int32{int32(partition)}, Start: &leatv1.ReadRequest_StartOffset{StartOffset: offset},
	})
	var reply *leatv1.ReadResponse
	for err == nil && len(reply.GetRecords()) == 0 {
		reply, err = stream.Recv()
	}
	reader := v.logs[partition].Reader(offset)
	for _, got := range reply.GetRecords() {
		reader.Read(got.GetOffset(), got.GetValue())
	}
	return err
}

// useSchema has one value refused, and another stored and decoded.
func (v *venue) useSchema(ctx context.Context, who *visitor) error {
	if _, err := store(ctx, v.regular, "people", []byte("not Avro")); !errors.Is(err, client.ErrNonconforming) {
		return cmp.Or(err, fmt.Errorf("%w: a value that does not conform was stored", errWrong))
	}
	name := fmt.Sprint(who.random.Uint64())
	offset, err := store(ctx, v.regular, "people", []byte(v.name.Of(name)))
	if err != nil {
		return err
	}
	got, err := first(ctx, v.regular, "people", client.FromOffset(offset), client.Transform("avro-decode", nil))
	return cmp.Or(err, wantEqual(string(got.Value), `{"name":"`+name+`"}`))
}

func wantEqual[T comparable](got, want T) error {
	if got != want {
		return fmt.Errorf("%w: got %v, want %v", errWrong, got, want)
	}
	return nil
}

// usePassingTopic creates a topic, uses it under a consumer's name, and deletes it.
func (v *venue) usePassingTopic(ctx context.Context, who *visitor) error {
	name := fmt.Sprint("passing-", who.random.Uint64())
	// Neither call is abandoned, or a topic could be left behind.
	if err := v.admin.CreateTopic(v.Ctx, name, client.Partitions(2)); err != nil {
		return err
	}
	_, err := store(ctx, v.regular, name, []byte(name))
	if err == nil {
		var got client.Record
		got, err = first(ctx, v.regular, name, client.Named(name))
		err = cmp.Or(err, wantEqual(string(got.Value), name))
	}
	return errors.Join(err, v.admin.DeleteTopic(v.Ctx, name))
}

// awaitSink returns once the sink has posted a count that the source has yet to be given.
func (v *venue) awaitSink(ctx context.Context, _ *visitor) error {
	for polled := v.polled.Load(); v.posted.Load() <= polled; {
		if !wire.Pause(ctx, askEndEvery) {
			return ctx.Err()
		}
	}
	return nil
}

// awaitFeed returns once an agent has shown such a count.
func (v *venue) awaitFeed(ctx context.Context, who *visitor) error {
	polled := v.polled.Load()
	agents, err := downlink.Connect(ctx, downlink.Addresses(httpAddress(who.pickNode())))
	if err != nil {
		return err
	}
	defer agents.Close()
	highest, err := downlink.OpenValue[int64](ctx, agents, "/city", "highest")
	if err != nil {
		return err
	}
	for update, err := range highest.Updates(ctx) {
		if err != nil || update.New > polled {
			return err
		}
	}
	return ctx.Err()
}

// useMapLane links to an agent that nobody has addressed before, writes to it, and leaves it empty.
func (v *venue) useMapLane(ctx context.Context, who *visitor) error {
	count := who.random.IntN(1000)
	cart, err := downlink.OpenMap[string, int](ctx, v.agents, fmt.Sprint("/unit/u", who.random.Uint64()), "cart")
	if err != nil {
		return err
	}
	defer cart.Close()
	if err := cart.Put(ctx, "milk", count); err != nil {
		return err
	}
	got, _, err := cart.Get("milk")
	return cmp.Or(err, wantEqual(got, count), cart.Remove(ctx, "milk"))
}
