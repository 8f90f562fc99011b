package builtin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/avro/schemas"
)

const (
	writerSchema = "writer-schema"
	readerSchema = "reader-schema"
	// avroBurstBytes spreads the chain's bookkeeping over many small datums.
	avroBurstBytes = 16 << 10
)

var (
	unionsParam   = Param{Name: "unions", Description: "plain (the default), or tagged for {\"type\": value}", Optional: true}
	registryParam = Param{Name: RegistryParam, Description: "the URL of a schema registry other than the cluster's", Optional: true}
)

var errNoRegistry = errors.New("there is no cluster to ask for schemas; start one, name a registry, or give the schema as JSON")

// RegistryParam is the parameter by which a built-in names an outside registry.
const RegistryParam = "registry"

// avroParams reads the parameters of one stream's step.
type avroParams struct {
	given      map[string]string
	registries schemas.Registries
	framing    avro.Framing
	unions     avro.Unions
	source     *schemas.Source   // once it is needed
	fixed      map[string]string // as in Binding
}

func readAvroParams(given map[string]string, registries schemas.Registries, usual avro.Framing) (p *avroParams, err error) {
	p = &avroParams{given: given, registries: registries, fixed: map[string]string{}}
	if p.framing, err = avro.ParseFraming(cmp.Or(given["framing"], string(usual))); err != nil {
		return nil, badParam("framing", err)
	}
	if p.unions, err = avro.ParseUnions(cmp.Or(given["unions"], string(avro.Plain))); err != nil {
		return nil, badParam("unions", err)
	}
	if url, named := given[RegistryParam]; named {
		if p.source, err = registries.Outside.Source(url); err != nil {
			return nil, badParam(RegistryParam, err)
		}
	}
	return p, nil
}

func (p *avroParams) needSource() error {
	if p.source = cmp.Or(p.source, p.registries.Cluster); p.source == nil {
		return errNoRegistry
	}
	return nil
}

// schema returns the schema that a parameter names. Its ID is zero if it is given as JSON,
// and it is all zero if it is not given.
func (p *avroParams) schema(ctx context.Context, param string) (schemas.Schema, error) {
	text, given := p.given[param]
	if !given {
		return schemas.Schema{}, nil
	}
	if text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff")); isInline(text) {
		parsed, err := avro.ParseWritten(text)
		if err != nil {
			return schemas.Schema{}, badParam(param, err)
		}
		return schemas.Schema{Schema: parsed}, nil
	}
	ref, err := schemas.ParseRef(text)
	if err != nil {
		return schemas.Schema{}, badParam(param, err)
	}
	schema, err := p.find(ctx, ref)
	if err != nil && path.Ext(text) == ".avsc" {
		err = fmt.Errorf("%w; to use a file, give its contents and not its name", err)
	}
	if err != nil {
		return schemas.Schema{}, fmt.Errorf("cannot get the %s: %w", param, err)
	}
	if ref.Subject != "" {
		p.fixed[param] = strconv.Itoa(int(schema.ID))
	}
	return schema, nil
}

// isInline also takes a file with something before its JSON, so that the error is about that.
func isInline(text string) bool {
	return strings.IndexAny(text, `{["`) == 0 || strings.Contains(text, "\n")
}

func (p *avroParams) find(ctx context.Context, ref schemas.Ref) (schemas.Schema, error) {
	if err := p.needSource(); err != nil {
		return schemas.Schema{}, err
	}
	return p.source.Await(ctx, ref, time.Now(), schemas.Patience, func(error) {})
}
