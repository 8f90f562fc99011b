package policy

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/avro"
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// maxProblems is how many incompatibilities are worth finding.
const maxProblems = 10

// A candidate is a caller's schema, parsed. What makes one takes a View, since parsing
// inside a transaction would hold up every other.
type candidate struct {
	schema    *leatv1.Schema // as it would be stored, but for its ID
	entry     *scv1.SchemaEntry
	parsed    *avro.Schema
	normalize bool
}

// newCandidate lets the schema refer to deleted versions if deleted is set.
func newCandidate(view store.View, given *leatv1.Schema, normalize, deleted bool) (*candidate, error) {
	if len(given.GetReferences()) > MaxReferences {
		return nil, errTooManyReferences
	}
	schema := &leatv1.Schema{Text: given.GetText()}
	for _, reference := range given.GetReferences() {
		version, err := findVersion(view, reference.GetSubject(), reference.GetVersion(), deleted && reference.GetVersion() > 0)
		if err != nil {
			return nil, wire.InvalidSchema.Errorf("the reference %s leads nowhere: %v", quote(reference.GetName()), err)
		}
		schema.References = append(schema.References,
			&leatv1.SchemaReference{Name: reference.GetName(), Subject: version.GetSubject(), Version: version.GetVersion()})
	}
	parsed, err := parseSchema(view, schema)
	if err != nil {
		return nil, err
	}
	if schema.Text = parsed.Compact(); normalize {
		schema.Text = parsed.Normalized()
	}
	if size := proto.Size(schema); size > MaxSchemaBytes {
		return nil, wire.TooLarge.Errorf("the schema takes %d bytes without its white space, and may take %s: move some types to schemas that it refers to",
			size, humanize.IBytes(MaxSchemaBytes))
	}
	entry := &scv1.SchemaEntry{
		Compact:     schemaDigest(schema.Text, schema.References),
		Normalized:  schemaDigest(parsed.Normalized(), schema.References),
		Fingerprint: parsed.Fingerprint(),
	}
	return &candidate{schema, entry, parsed, normalize}, nil
}

func parseSchema(view store.View, schema *leatv1.Schema) (*avro.Schema, error) {
	texts, err := dependencies(view, schema)
	if err != nil {
		return nil, err
	}
	parsed, err := avro.Parse(schema.GetText(), texts...)
	switch {
	case errors.Is(err, avro.ErrSchemaTooLarge):
		return nil, wire.TooLarge.Errorf("%v", err)
	case err != nil:
		return nil, wire.InvalidSchema.Errorf("invalid schema: %.1000v", err)
	}
	return parsed, nil
}

func schemaDigest(text string, references []*leatv1.SchemaReference) string {
	hash := sha256.New()
	for _, reference := range references {
		fmt.Fprintf(hash, "%q %q %d\n", reference.GetName(), reference.GetSubject(), reference.GetVersion())
	}
	fmt.Fprintf(hash, "\n%s", text)
	return hex.EncodeToString(hash.Sum(nil))
}

// ids returns those of the stored schemas that are the same as the candidate, lowest first.
func (c *candidate) ids(view store.View) (ids []int32) {
	for _, entry := range schemaDigests.List(view, c.entry.GetNormalized()) {
		if c.normalize || entry.GetCompact() == c.entry.GetCompact() {
			ids = append(ids, entry.GetId())
		}
	}
	return ids
}

// lastWith returns the last of the versions whose schema has one of the IDs, or nil.
func lastWith(versions []*leatv1.SchemaVersion, ids []int32) *leatv1.SchemaVersion {
	for _, version := range slices.Backward(versions) {
		if slices.Contains(ids, version.GetSchemaId()) {
			return version
		}
	}
	return nil
}

// problems compares the candidate with versions of one subject, as the subject's level asks.
func (c *candidate) problems(ctx context.Context, view store.View, level level, versions []*leatv1.SchemaVersion) (problems []string, err error) {
	if !level.backward && !level.forward {
		return nil, nil
	}
	for _, version := range slices.Backward(versions) {
		if ctx.Err() != nil {
			return nil, wire.Unavailable.Errorf("the call ended while its schema was being checked: %v", context.Cause(ctx))
		}
		stored, err := schemaByID(view, version.GetSchemaId())
		if err != nil {
			return nil, err
		}
		old, err := parseSchema(view, stored)
		if err != nil {
			return nil, err
		}
		if level.backward {
			if err := avro.CheckCompatibility(old, c.parsed); err != nil {
				problems = append(problems, fmt.Sprintf("it cannot read data of version %d: %.1000v", version.GetVersion(), err))
			}
		}
		if level.forward {
			if err := avro.CheckCompatibility(c.parsed, old); err != nil {
				problems = append(problems, fmt.Sprintf("version %d cannot read its data: %.1000v", version.GetVersion(), err))
			}
		}
		if !level.transitive || len(problems) >= maxProblems {
			break
		}
	}
	return problems, nil
}

// CheckSchema returns what makes a schema incompatible with its subject, or with one version.
func CheckSchema(ctx context.Context, view store.View, req *leatv1.CheckSchemaRequest) ([]string, error) {
	subject := req.GetSubject()
	if err := checkSubjectName(subject); err != nil {
		return nil, err
	}
	c, err := newCandidate(view, req.GetSchema(), false, false)
	if err != nil {
		return nil, err
	}
	versions := visible(allVersions(view, subject), false)
	switch number := req.GetVersion(); {
	case number == 0 && lastWith(versions, c.ids(view)) != nil, number == latestVersion && len(versions) == 0:
		return nil, nil
	case number != 0:
		version, err := findVersion(view, subject, number, false)
		if err != nil {
			return nil, err
		}
		versions = []*leatv1.SchemaVersion{version}
	}
	return c.problems(ctx, view, levels[effectiveSettings(view, subject).GetCompatibility()], versions)
}

// DescribeRegistration finds the version of a subject that has a schema.
func DescribeRegistration(view store.View, req *leatv1.DescribeRegistrationRequest) (*leatv1.DescribeRegistrationResponse, error) {
	versions, err := subjectVersions(view, req.GetSubject(), req.GetDeleted())
	if err != nil {
		return nil, err
	}
	c, err := newCandidate(view, req.GetSchema(), req.GetNormalize(), true)
	if err != nil {
		return nil, err
	}
	version := lastWith(versions, c.ids(view))
	if version == nil {
		return nil, wire.SchemaNotFound.Errorf("no version of subject %q has that schema: register it first", req.GetSubject())
	}
	schema, err := schemaByID(view, version.GetSchemaId())
	return &leatv1.DescribeRegistrationResponse{Schema: schema, Version: version}, err
}
