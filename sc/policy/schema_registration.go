package policy

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// A Registration is what a request to register a schema comes to, as long as the registry
// does not change. Working that out takes parsing, so it is done before the transaction.
type Registration struct {
	request  *leatv1.RegisterSchemaRequest
	registry *scv1.Registry

	refusal   error
	version   *leatv1.SchemaVersion
	exists    bool       // the version does
	candidate *candidate // if the schema is new
}

// NewRegistration decides on a request. A refusal waits for RegisterSchema, since the
// request may be the retry of one that succeeded.
func NewRegistration(ctx context.Context, view store.View, req *leatv1.RegisterSchemaRequest) *Registration {
	g := &Registration{request: req, registry: registryOf(view)}
	g.refusal = g.decide(ctx, view)
	return g
}

// Exists reports whether the subject has the schema already.
func (g *Registration) Exists() bool { return g.exists }

// RegisterSchema carries out a registration. It returns nil if the registry has changed
// since that was decided on: make another.
func RegisterSchema(txn *store.Txn, g *Registration) (*leatv1.SchemaVersion, error) {
	if g.exists {
		return g.version, nil // every producer asks at its start, which is worth no receipt
	}
	return once(txn, g.request, g.request.GetSubject(), func() (*leatv1.SchemaVersion, error) {
		if registryOf(txn).GetChanges() != g.registry.GetChanges() {
			return nil, nil
		}
		if g.refusal != nil {
			return nil, g.refusal
		}
		if Restoring(txn) { // it began after the call did, and may need the ID
			return nil, ErrRestoring
		}
		id := g.version.GetSchemaId()
		schemaVersions.Put(txn, nameOfVersion(g.version), g.version)
		schemaUses.Put(txn, schemaName(id)+nameOfVersion(g.version), new(emptypb.Empty))
		changeRegistry(txn, func(registry *scv1.Registry) {
			registry.Versions++
			if g.candidate != nil {
				registry.HighestId = max(registry.HighestId, id)
				registry.SchemaBytes += int64(proto.Size(g.candidate.schema))
				keepSchema(txn, g.candidate.schema, g.candidate.entry)
			}
		})
		return g.version, nil
	})
}

func keepSchema(txn *store.Txn, schema *leatv1.Schema, entry *scv1.SchemaEntry) {
	name, id := schemaName(schema.GetId()), wrapperspb.Int32(schema.GetId())
	schemas.Put(txn, name, schema)
	schemaEntries.Put(txn, name, entry)
	schemaDigests.Put(txn, entry.GetNormalized()+name, entry)
	schemaPrints.Put(txn, printName(entry.GetFingerprint())+name, id)
	for _, reference := range schema.GetReferences() {
		schemaReferrers.Put(txn, versionName(reference.GetSubject(), reference.GetVersion())+name, id)
	}
}

func (g *Registration) decide(ctx context.Context, view store.View) error {
	req, subject := g.request, g.request.GetSubject()
	settings := effectiveSettings(view, subject)
	if err := cmp.Or(checkSubjectName(subject), checkWritable(subject, settings), checkImport(req, settings.GetMode())); err != nil {
		return err
	}
	c, err := newCandidate(view, req.GetSchema(), req.GetNormalize(), false)
	if err != nil {
		return err
	}
	ids, err := g.usableIDs(view, c)
	if err != nil {
		return err
	}
	all := allVersions(view, subject)
	live := visible(all, false)
	named := slices.DeleteFunc(slices.Clone(live), func(v *leatv1.SchemaVersion) bool {
		return req.GetVersion() != 0 && v.GetVersion() != req.GetVersion()
	})
	if g.version = lastWith(named, ids); g.version != nil {
		g.exists = true
		return nil
	}
	g.version = &leatv1.SchemaVersion{Subject: subject}
	if g.version.Version, err = g.newVersion(all); err != nil {
		return err
	}
	if len(ids) > 0 {
		g.version.SchemaId = ids[0]
	} else {
		id := cmp.Or(req.GetSchema().GetId(), g.registry.GetHighestId()+1)
		g.candidate, g.version.SchemaId, c.schema.Id, c.entry.Id = c, id, id, id
	}
	if err := g.checkRoom(len(all)); err != nil || req.GetImported() {
		return err
	}
	problems, err := c.problems(ctx, view, levels[settings.GetCompatibility()], live)
	if len(problems) > 0 {
		return wire.IncompatibleSchema.Errorf("the schema is incompatible with subject %q, whose level is %s: %s", subject, settings.GetCompatibility(), problems[0])
	}
	return err
}

func checkImport(req *leatv1.RegisterSchemaRequest, mode string) error {
	id, version := req.GetSchema().GetId(), req.GetVersion()
	switch {
	case min(id, version) < 0 || max(id, version) > MaxChosenNumber:
		return wire.RegistryRefused.Errorf("an ID or a version that is chosen must be from 1 to %d", MaxChosenNumber)
	case req.GetImported() && mode != modeImport:
		return wire.RegistryRefused.Errorf("subject %q is not in IMPORT mode: set that first, or leave out the ID", req.GetSubject())
	case id == 0 && mode == modeImport:
		return wire.RegistryRefused.Errorf("subject %q is in IMPORT mode: give the schema an ID, or set the mode to READWRITE", req.GetSubject())
	}
	return nil
}

// usableIDs returns those of the stored schemas that will do for the request.
func (g *Registration) usableIDs(view store.View, c *candidate) ([]int32, error) {
	ids, chosen := c.ids(view), g.request.GetSchema().GetId()
	if chosen == 0 {
		return ids, nil
	}
	if slices.Contains(ids, chosen) {
		return []int32{chosen}, nil
	}
	if _, taken := schemaEntries.Get(view, schemaName(chosen)); taken {
		return nil, wire.RegistryRefused.Errorf("ID %d belongs to another schema, which `leat schema get %[1]d` shows: choose another", chosen)
	}
	// Stored records and running streams go by the ID alone.
	if grave, ok := schemaGraves.Get(view, schemaName(chosen)); ok && grave.GetValue() != c.entry.GetNormalized() && !g.request.GetImported() {
		return nil, wire.RegistryRefused.Errorf("ID %d has belonged to another schema, whose records would be misread: choose another, or import it by REST in IMPORT mode", chosen)
	}
	return nil, nil
}

func (g *Registration) newVersion(all []*leatv1.SchemaVersion) (int32, error) {
	next, chosen := int32(1), g.request.GetVersion()
	if len(all) > 0 {
		next += all[len(all)-1].GetVersion()
	}
	switch {
	case slices.ContainsFunc(all, func(v *leatv1.SchemaVersion) bool { return v.GetVersion() == chosen }):
		return 0, wire.RegistryRefused.Errorf("subject %q has a version %d already: choose another", g.request.GetSubject(), chosen)
	case chosen != 0 && chosen != next && !g.request.GetImported():
		return 0, wire.RegistryRefused.Errorf("the next version of subject %q is %d, and only an import may make version %d", g.request.GetSubject(), next, chosen)
	}
	return cmp.Or(chosen, next), nil
}

func (g *Registration) checkRoom(subjectVersions int) error {
	size := g.registry.GetSchemaBytes()
	if g.candidate != nil {
		size += int64(proto.Size(g.candidate.schema))
	}
	switch {
	case subjectVersions >= MaxSubjectVersions:
		return wire.RegistryRefused.Errorf("a subject may have %d versions: delete some of %q permanently first", MaxSubjectVersions, g.request.GetSubject())
	case g.registry.GetVersions() >= MaxVersions || size > MaxRegistryBytes:
		return wire.RegistryRefused.Errorf("the registry holds up to %d versions and %s of schemas: delete some permanently first",
			MaxVersions, humanize.IBytes(MaxRegistryBytes))
	case max(g.version.GetSchemaId(), g.version.GetVersion()) == math.MaxInt32:
		return wire.RegistryRefused.Errorf("the IDs, or this subject's version numbers, have run out: choose one that is free")
	}
	return nil
}
