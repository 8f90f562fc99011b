package limit

import (
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/leatstream/leat/internal/wire"
)

// entryBytes is about what an entry takes once decoded, though it may be 2 on the wire.
const entryBytes = 128

// A size bounds a request. Its entries are its messages, and the items of its lists.
type size struct{ bytes, entries int }

var (
	ordinarySize = size{1 << 20, 1 << 15}
	probeSize    = size{1 << 10, 16}
	largerSizes  = map[string]size{
		"/leat.v1.Admin/CreateModule": {wire.MaxModuleSize + 1<<20, 1 << 15},
		"/leat.v1.Data/Produce":       {wire.MaxRequestSize, 1 << 16},
		"/leat.v1.Data/ImportLog":     {wire.MaxRequestSize, 1 << 15},
		"/leat.v1.Data/Consume":       {wire.MaxRequestSize, 1 << 18},
		"/leat.v1.Records/Send":       {wire.MaxRequestSize, 1 << 15},
		"/leat.v1.Records/SendStream": {wire.MaxRequestSize, 1 << 15},
		"/leat.v1.Records/Fetch":      {4 << 20, 1 << 15},
		"/leat.v1.Records/Subscribe":  {4 << 20, 1 << 15},
		"/leat.v1.Records/Commit":     {4 << 20, 1 << 15},
	}
)

// A method is what a call's requests are held to.
type method struct {
	size
	name      string
	request   shape
	single    bool // it has one request
	lasting   bool // its replies go on
	ofService bool
}

// methods has a *method for each full name that has been called and has a proto.
var methods sync.Map

func methodNamed(name string) *method {
	if m, ok := methods.Load(name); ok {
		return m.(*method)
	}
	m := &method{name: name, size: ordinarySize}
	if larger, ok := largerSizes[name]; ok {
		m.size = larger
	} else if strings.HasPrefix(name, "/grpc.health.") {
		m.size = probeSize
	}
	found, _ := protoregistry.GlobalFiles.FindDescriptorByName(protoreflect.FullName(strings.ReplaceAll(name[1:], "/", ".")))
	if d, ok := found.(protoreflect.MethodDescriptor); ok {
		m.request, m.single, m.lasting = shapeOf(d.Input()), !d.IsStreamingClient(), d.IsStreamingServer()
		m.ofService = d.Parent().Name() == "Records"
		methods.Store(name, m)
	}
	return m
}

// A shape has, by field number, the shape of each field that is an entry.
type shape []shape

// shapeOf is for messages that do not hold their own kind.
func shapeOf(message protoreflect.MessageDescriptor) shape {
	s, fields := shape{}, message.Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		for len(s) <= int(field.Number()) {
			s = append(s, nil)
		}
		switch inner := field.Message(); {
		case inner != nil && inner.Name() == "ProducerRecord": // its service reads these where they lie
		case inner != nil:
			s[field.Number()] = shapeOf(inner)
		case field.IsList():
			s[field.Number()] = shape{}
		}
	}
	return s
}

// count returns the entries of an encoded message, as far as it is well formed.
func (s shape) count(data []byte) (entries int) {
	for len(s) > 0 && len(data) > 0 {
		number, kind, tagSize := protowire.ConsumeTag(data)
		if tagSize < 0 {
			break
		}
		valueSize := protowire.ConsumeFieldValue(number, kind, data[tagSize:])
		if valueSize < 0 {
			break
		}
		if int(number) < len(s) && s[number] != nil && kind == protowire.BytesType {
			value, _ := protowire.ConsumeBytes(data[tagSize:])
			entries += 1 + s[number].count(value)
		}
		data = data[tagSize+valueSize:]
	}
	return entries
}
