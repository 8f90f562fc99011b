package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/avro/binding"
	"github.com/leatstream/leat/internal/transform/catalog/remote"
)

// avroDecoding is the step that consume --avro puts first.
func avroDecoding() client.Step {
	return client.Step{Module: "avro-decode", Params: map[string]string{"framing": "confluent"}}
}

// avroEncoding is the step that produce --avro puts last.
func avroEncoding(ctx context.Context, admin *client.Admin, name string) (client.Step, error) {
	topic, err := admin.Topic(ctx, name)
	if err != nil {
		return client.Step{}, err
	}
	if topic.SchemaSubject == "" {
		return client.Step{}, fmt.Errorf("--avro needs a topic that is bound to a subject, and %q is not; run `leat topic alter %[1]s --schema SUBJECT`, "+
			"or use --smartmodule avro-encode -e writer-schema=SUBJECT", name)
	}
	// By ID, since a subject's name may itself look like an ID or end in a version.
	latest, err := admin.SchemaBySubject(ctx, topic.SchemaSubject, client.LatestVersion)
	return client.Step{Module: "avro-encode", Params: map[string]string{"framing": "confluent", "writer-schema": strconv.Itoa(latest.ID)}}, err
}

func newValidator(c *client.Client) *binding.Validator {
	return binding.New(remote.Schemas(c), func(ctx context.Context, subject string) ([]int32, error) {
		versions, err := c.Admin().SubjectVersions(ctx, subject)
		return convert(versions, func(v client.SchemaVersion) int32 { return int32(v.ID) }), err
	})
}
