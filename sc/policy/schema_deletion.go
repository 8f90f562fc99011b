package policy

import (
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

const (
	// A step of a purge has room for so many writes with the longest names. A version
	// takes up to writesPerVersion, and one more for each reference of its schema.
	writesPerPurgeStep = 1400
	writesPerVersion   = 8
	// maxGraves bounds the forgotten schemas whose IDs are kept from others. The lowest go first.
	maxGraves = MaxVersions
)

// DeleteSchemaVersions deletes live versions, or forgets deleted ones. Forgetting may take several
// transactions: until it is done, call it again with the versions that it has returned as gone.
func DeleteSchemaVersions(txn *store.Txn, req *leatv1.DeleteSchemaVersionsRequest, gone []int32) (versions []int32, done bool, err error) {
	resp, err := once(txn, req, req.GetSubject(), func() (*leatv1.DeleteSchemaVersionsResponse, error) {
		view := txn.Unguarded() // changeRegistry guards all that the registry has
		doomed, err := versionsToDelete(view, req)
		if err == nil {
			err = checkDeletion(txn, req, doomed)
		}
		if err != nil {
			return nil, err
		}
		step := doomed
		changeRegistry(txn, func(registry *scv1.Registry) {
			if req.GetPermanent() {
				step = purgeStep(view, doomed)
				forgetVersions(txn, registry, step)
				return
			}
			for _, version := range doomed {
				version.Deleted = true
				schemaVersions.Put(txn, nameOfVersion(version), version)
			}
		})
		if versions = append(numbersOf(step), gone...); len(step) < len(doomed) {
			return nil, nil
		}
		return &leatv1.DeleteSchemaVersionsResponse{Versions: versions}, nil
	})
	if resp != nil {
		versions = resp.GetVersions()
	}
	return versions, resp != nil, err
}

func numbersOf(versions []*leatv1.SchemaVersion) (numbers []int32) {
	for _, version := range versions {
		numbers = append(numbers, version.GetVersion())
	}
	return numbers
}

func versionsToDelete(r store.Reader, req *leatv1.DeleteSchemaVersionsRequest) ([]*leatv1.SchemaVersion, error) {
	subject, number := req.GetSubject(), req.GetVersion()
	named, err := subjectVersions(r, subject, true)
	if err != nil {
		return nil, err
	}
	what := "subject"
	if number != 0 {
		version, err := findVersion(r, subject, number, number != latestVersion || req.GetPermanent())
		if err != nil {
			return nil, err
		}
		named, what = []*leatv1.SchemaVersion{version}, "that version of subject"
	}
	switch live := visible(named, false); {
	case req.GetPermanent() && len(live) > 0:
		return nil, wire.NotDeleted.Errorf("%s %q is live: delete it before deleting it permanently", what, subject)
	case req.GetPermanent():
		return named, nil
	case len(live) == 0:
		return nil, wire.AlreadyDeleted.Errorf("%s %q has been deleted already, and can now only be deleted permanently", what, subject)
	default:
		return live, nil
	}
}

func checkDeletion(txn *store.Txn, req *leatv1.DeleteSchemaVersionsRequest, doomed []*leatv1.SchemaVersion) error {
	view, subject, numbers := txn.Unguarded(), req.GetSubject(), numbersOf(doomed)
	if err := checkWritable(subject, effectiveSettings(view, subject)); err != nil {
		return err
	}
	if !req.GetPermanent() && len(doomed) == len(visible(allVersions(view, subject), false)) {
		if err := checkUnbound(txn, subject); err != nil {
			return err
		}
	}
	goes := func(v *leatv1.SchemaVersion) bool {
		_, found := slices.BinarySearch(numbers, v.GetVersion())
		return found && v.GetSubject() == subject
	}
	for _, version := range doomed {
		// A deleted referrer can still be had by ID, so what it needs must stay.
		if staying := slices.DeleteFunc(visible(referrersOf(view, version), req.GetPermanent()), goes); len(staying) > 0 {
			return wire.SchemaInUse.Errorf("version %d of subject %q refers to version %d of %q: delete it first, in the same way",
				staying[0].GetVersion(), staying[0].GetSubject(), version.GetVersion(), subject)
		}
	}
	return nil
}

// purgeStep returns those that one transaction can forget: the newest, which may refer to the others.
func purgeStep(view store.View, doomed []*leatv1.SchemaVersion) []*leatv1.SchemaVersion {
	writes := 0
	for i, version := range slices.Backward(doomed) {
		schema, _ := schemas.Get(view, schemaName(version.GetSchemaId()))
		if writes += writesPerVersion + len(schema.GetReferences()); writes > writesPerPurgeStep {
			return doomed[i+1:]
		}
	}
	return doomed
}

// forgetVersions takes versions of one subject. Schemas, and the subject's settings, go with their last.
func forgetVersions(txn *store.Txn, registry *scv1.Registry, doomed []*leatv1.SchemaVersion) {
	view, lost := txn.Unguarded(), map[int32]int{}
	graves := schemaGraves.Names(view, "", -1)
	for _, name := range graves[:max(len(graves)+len(doomed)-maxGraves, 0)] {
		schemaGraves.Delete(txn, name)
	}
	for _, version := range doomed {
		lost[version.GetSchemaId()]++
	}
	for _, version := range doomed {
		id := version.GetSchemaId()
		schemaVersions.Delete(txn, nameOfVersion(version))
		schemaUses.Delete(txn, schemaName(id)+nameOfVersion(version))
		if n := lost[id]; n > 0 && len(schemaUses.Names(view, schemaName(id), n+1)) == n {
			registry.SchemaBytes -= int64(forgetSchema(txn, id))
		}
		delete(lost, id)
	}
	registry.Versions -= int64(len(doomed))
	if subject := doomed[0].GetSubject(); len(allVersions(view, subject)) == len(doomed) {
		schemaSettings.Delete(txn, subject)
	}
}

func forgetSchema(txn *store.Txn, id int32) (size int) {
	name := schemaName(id)
	schema, _ := schemas.Get(txn.Unguarded(), name)
	entry, _ := schemaEntries.Get(txn.Unguarded(), name)
	schemas.Delete(txn, name)
	schemaEntries.Delete(txn, name)
	schemaDigests.Delete(txn, entry.GetNormalized()+name)
	schemaPrints.Delete(txn, printName(entry.GetFingerprint())+name)
	schemaGraves.Put(txn, name, wrapperspb.String(entry.GetNormalized()))
	for _, reference := range schema.GetReferences() {
		schemaReferrers.Delete(txn, versionName(reference.GetSubject(), reference.GetVersion())+name)
	}
	return proto.Size(schema)
}
