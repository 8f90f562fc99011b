package limit_test

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/limit"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A drip is a body that comes in pieces with a pause before each. Unless it ends, it
// then goes on with a zero at a time.
type drip struct {
	pieces [][]byte
	pause  time.Duration
	ends   bool

	midPiece bool
}

func (d *drip) Read(p []byte) (int, error) {
	if len(d.pieces) == 0 && d.ends {
		return 0, io.EOF
	} else if len(d.pieces) == 0 {
		d.pieces = [][]byte{{0}}
	}
	if !d.midPiece {
		time.Sleep(d.pause) // being slow is its job
	}
	n := copy(p, d.pieces[0])
	d.pieces[0] = d.pieces[0][n:]
	if d.midPiece = len(d.pieces[0]) > 0; !d.midPiece {
		d.pieces = d.pieces[1:]
	}
	return n, nil
}

func header(size int) []byte { return binary.BigEndian.AppendUint32([]byte{0}, uint32(size)) }

// call sends a gRPC request as it lies in body, and returns the message of its status.
func (r rig) call(method string, body io.Reader) string {
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	request, err := http.NewRequestWithContext(r.Ctx, http.MethodPost, "http://"+r.Node.Addr()+method, body)
	r.Must(err)
	request.Header.Set("Content-Type", "application/grpc")
	response, err := transport.RoundTrip(request)
	r.Must(err)
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	r.Must(err)
	message, err := url.PathUnescape(response.Header.Get("Grpc-Message") + response.Trailer.Get("Grpc-Message"))
	r.Must(err)
	return message
}

func TestBadRequestsAreRefusedBeforeTheyEnd(t *testing.T) {
	r := start(t, limit.Limits{Patience: time.Second})
	const unary, stream, slow = "/leat.v1.Admin/ListTopics", "/leat.v1.Data/Produce", "less than the limit of 64 KiB in 1s"
	var calls sync.WaitGroup
	defer calls.Wait()
	for name, c := range map[string]struct {
		method, want string
		body         io.Reader
	}{
		"too large":            {unary, "may have 1.0 MiB", bytes.NewReader(header(1<<20 + 1))},
		"a probe too large":    {"/grpc.health.v1.Health/Check", "may have 1.0 KiB", bytes.NewReader(header(1025))},
		"a batch too large":    {stream, "may have 66 MiB", bytes.NewReader(header(66<<20 + 1))},
		"compressed":           {stream, "no compressed", bytes.NewReader([]byte{1, 0, 0, 0, 0})},
		"cut short":            {stream, "without a whole request", bytes.NewReader(header(1))},
		"two for one":          {unary, "takes one request", bytes.NewReader(append(header(0), header(0)...))},
		"not protobuf":         {unary, "cannot be decoded", bytes.NewReader(append(header(1), 0xff))},
		"a request that lags":  {unary, slow, &drip{pause: 2 * brief}},
		"a header that drips":  {stream, slow, &drip{pause: 2 * brief}},
		"a message that drips": {stream, slow, &drip{pieces: [][]byte{header(1 << 20)}, pause: brief / 10}},
	} {
		calls.Go(func() {
			if got := r.call(c.method, c.body); !strings.Contains(got, c.want) {
				t.Errorf("%s: got %q, want %q", name, got, c.want)
			}
		})
	}
	r.wantReply("POST", "", &drip{pause: brief / 10}, http.StatusRequestTimeout, slow)
	untilClosed(t, open(t, "127.0.0.1", r.Node.HTTPAddr(), healthRequest))
	untilClosed(t, open(t, "127.0.0.1", r.Node.HTTPAddr(), "POST /topics/none/records HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"))
	r.Want()(r.Read(r.client))
	calls.Wait()
	r.wantRefusals(0, 3, 4)
}

func TestFairUploadsAndQuietStreamsOutlastPatience(t *testing.T) {
	const patience, pieces = 2 * time.Second, 25
	r := start(t, limit.Limits{Patience: patience})
	quiet, follower := r.subscribe(r.Ctx, r.dial()), r.request("GET", "follow=true&format=raw", nil) //nolint:bodyclose // at the end of the test
	fair := func(data []byte) io.Reader {
		return &drip{pieces: slices.Collect(slices.Chunk(data, len(data)/pieces)), pause: patience / 20, ends: true}
	}
	value := values(1, pieces*64<<10)[0]
	message, err := proto.Marshal(&leatv1.CreateModuleRequest{Name: "m", Wasm: []byte(value)})
	r.Must(err)
	answer := make(chan string)
	go func() {
		answer <- r.call("/leat.v1.Admin/CreateModule", fair(append(header(len(message)), message...)))
	}()
	r.wantReply("POST", "", fair([]byte(value)), http.StatusOK, `"stored":1`)
	if got := <-answer; !strings.Contains(strings.ToLower(got), "webassembly") {
		t.Errorf("the module was not looked at: %q", got)
	}
	r.Must(r.receive(quiet))
	if line, err := bufio.NewReader(follower.Body).ReadString('\n'); line != value+"\n" {
		t.Errorf("the follower got %.40q, %v", line, err)
	}
}

func TestEntriesAreCountedBeforeTheyAreDecoded(t *testing.T) {
	r := start(t, limit.Limits{})
	stream, err := leatv1.NewDataClient(r.dial()).Consume(r.Ctx)
	r.Must(err)
	nested := &leatv1.Subscription{Route: &leatv1.Route{}}
	r.Must(stream.Send(&leatv1.ConsumeRequest{Subscribe: slices.Repeat([]*leatv1.Subscription{nested}, 1<<17+1)}))
	wantError(t, r.receive(stream), wire.TooLarge, "may have 262144 entries, and this has 262146")
	r.wantRefusals(0, 1, 0)
}

func TestHeadersAreLimited(t *testing.T) {
	r := start(t, limit.Limits{})
	padding := strings.Repeat("x", 2*limit.MaxHeaderBytes)
	if reply := untilClosed(t, open(t, "127.0.0.1", r.Node.HTTPAddr(), healthRequest+"Padding: "+padding+"\r\n\r\n")); !strings.Contains(reply, "431") {
		t.Errorf("HTTP got %q", reply)
	}
	_, err := grpc_health_v1.NewHealthClient(r.dial()).Check(metadata.AppendToOutgoingContext(r.Ctx, "padding", padding), &grpc_health_v1.HealthCheckRequest{})
	if err == nil || !strings.Contains(err.Error(), "32768") {
		t.Errorf("gRPC got %v", err)
	}
}

func TestAStrangerIsRefusedBeforeItsRequestIsRead(t *testing.T) {
	s := startSecured(t, limit.Limits{Patience: time.Hour, StrangerTime: time.Hour})
	for _, method := range []string{"/leat.v1.Admin/CreateModule", "/leat.v1.Data/Produce", "/leat.v1.Peer/Register"} {
		// It never sends one.
		stream, err := s.stranger().NewStream(s.Ctx, &grpc.StreamDesc{ClientStreams: true}, method)
		s.Must(err)
		wantError(t, wire.FromStatus(s.Ctx, stream.RecvMsg(new(leatv1.Error))), wire.Unauthenticated)
	}
	_, err := leatv1.NewAdminClient(s.stranger()).CreateModule(s.Ctx, &leatv1.CreateModuleRequest{Wasm: make([]byte, 2<<20)})
	wantError(t, wire.FromStatus(s.Ctx, err), wire.Unauthenticated)
}
