package cli_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// call makes a row's request, through the SPU-only node if that serves it.
func (s *accessSite) call(caller accessCaller, operation, request string) error {
	ctx, cancel := context.WithCancel(s.Ctx)
	defer cancel()
	if !strings.HasPrefix(operation, "/") {
		return s.callRoute(ctx, caller, operation, request)
	}
	conn := caller.toController
	if slices.Contains(s.unit.Operations(), operation) {
		conn = caller.toUnit
	}
	if caller.token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+caller.token)
	}
	return wire.FromStatus(ctx, callRPC(ctx, conn, operation, request))
}

// callRPC sends one message, and returns the error of the call or the one in its first answer.
func callRPC(ctx context.Context, conn *grpc.ClientConn, operation, request string) error {
	found, err := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(operation[1:], "/", ".")))
	if err != nil {
		return err
	}
	method := found.(protoreflect.MethodDescriptor)
	in, out := newMessage(method.Input()), newMessage(method.Output())
	if err := protojson.Unmarshal([]byte(request), in); err != nil {
		return err
	}
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}, operation)
	if err != nil {
		return err
	}
	if err := cmp.Or(stream.SendMsg(in), stream.CloseSend()); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	for {
		if err := stream.RecvMsg(out); err != nil {
			return err
		}
		// A chain is accepted before its subscriptions are looked at.
		if consumed, ok := out.(*leatv1.ConsumeResponse); !ok || consumed.GetModuleHashes() == nil {
			return errorWithin(out)
		}
	}
}

func newMessage(descriptor protoreflect.MessageDescriptor) proto.Message {
	kind, _ := protoregistry.GlobalTypes.FindMessageByName(descriptor.FullName()) // a registered file has its types
	return kind.New().Interface()
}

func errorWithin(reply proto.Message) error {
	if committed, ok := reply.(*leatv1.CommitPositionsResponse); ok && len(committed.GetLost()) > 0 {
		return errors.New("the commit was lost")
	}
	return protorange.Range(reply.ProtoReflect(), func(path protopath.Values) error {
		if message, ok := path.Index(-1).Value.Interface().(protoreflect.Message); ok {
			if e, ok := message.Interface().(*leatv1.Error); ok {
				return wire.FromProto(e)
			}
		}
		return nil
	})
}

func (s *accessSite) callRoute(ctx context.Context, caller accessCaller, pattern, request string) error {
	method, _, hasMethod := strings.Cut(pattern, " ")
	if !hasMethod {
		method = http.MethodGet
	}
	path, body, _ := strings.Cut(request, " ")
	r, err := http.NewRequestWithContext(ctx, method, "https://"+s.unit.HTTPAddr()+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	if caller.token != "" {
		r.Header.Set("Authorization", "Bearer "+caller.token)
	}
	if pattern == "GET /" {
		maps.Copy(r.Header, http.Header{
			"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"}, "Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="},
		})
	}
	response, err := caller.web.RoundTrip(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	text, _ := io.ReadAll(response.Body)
	if reason, ok := map[int]wire.Reason{http.StatusUnauthorized: wire.Unauthenticated, http.StatusForbidden: wire.Denied}[response.StatusCode]; ok {
		return reason.Errorf("%s", text)
	}
	return fmt.Errorf("%s: %s", response.Status, text)
}
