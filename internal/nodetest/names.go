package nodetest

import (
	"encoding/binary"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro"
)

// A Name is the ID of an Avro schema whose one field is the string "name".
type Name int32

// RegisterNames registers such a schema under the subject "names".
func (g Guard) RegisterNames(admin *client.Admin) Name {
	version, err := admin.RegisterSchema(g.Ctx, "names", `{"type":"record","name":"Person","fields":[{"name":"name","type":"string"}]}`)
	g.Must(err)
	return Name(version.ID)
}

// BindNames also binds Topic to that subject.
func (g Guard) BindNames(admin *client.Admin) Name {
	name := g.RegisterNames(admin)
	g.Must(admin.AlterTopic(g.Ctx, Topic, client.BindSchema("names")))
	return name
}

// Of returns a Confluent-framed value.
func (n Name) Of(name string) string {
	return string(binary.AppendVarint(avro.AppendConfluent(nil, int32(n)), int64(len(name)))) + name
}
