package policy

import (
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/proto"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// MaxSubjectLength has room for the subject of any topic's values.
const MaxSubjectLength = MaxNameLength + len("-value")

// latestVersion stands in a request for a subject's highest.
const latestVersion = -1

// checkSubjectName also refuses the two names that no URL can hold.
func checkSubjectName(subject string) error {
	if subject == "" || subject == "." || subject == ".." || len(subject) > MaxSubjectLength || strings.ContainsFunc(subject, unicode.IsControl) {
		return wire.InvalidSubject.Errorf(`subject %s is not a valid name: use 1 to %d bytes with no control characters, other than "." and ".."`,
			quote(subject), MaxSubjectLength)
	}
	return nil
}

// TopicOfSubject returns the topic for whose values or keys serializers use a subject, if there can be one.
func TopicOfSubject(subject string) (topic string, ok bool) {
	if topic, ok = strings.CutSuffix(subject, "-value"); !ok {
		topic, ok = strings.CutSuffix(subject, "-key")
	}
	return topic, ok && CheckTopicName(topic) == nil
}

// allVersions has a subject's deleted versions too, and may be empty.
func allVersions(r store.Reader, subject string) []*leatv1.SchemaVersion {
	return schemaVersions.List(r, subject+subjectEnd)
}

// visible leaves out the deleted versions, unless they are wanted.
func visible(versions []*leatv1.SchemaVersion, deleted bool) []*leatv1.SchemaVersion {
	if deleted {
		return versions
	}
	return slices.DeleteFunc(slices.Clone(versions), (*leatv1.SchemaVersion).GetDeleted)
}

// subjectVersions returns at least one version, or wire.SubjectNotFound.
func subjectVersions(r store.Reader, subject string, deleted bool) ([]*leatv1.SchemaVersion, error) {
	versions := visible(allVersions(r, subject), deleted)
	if len(versions) == 0 {
		return nil, wire.SubjectNotFound.Errorf("subject %s not found: `leat schema list` shows the names, and `leat schema create` adds one", quote(subject))
	}
	return versions, nil
}

// findVersion takes zero for the latest too.
func findVersion(r store.Reader, subject string, number int32, deleted bool) (*leatv1.SchemaVersion, error) {
	if version, ok := schemaVersions.Get(r, versionName(subject, number)); ok && (deleted || !version.GetDeleted()) {
		return version, nil
	}
	versions, err := subjectVersions(r, subject, deleted)
	if err != nil {
		return nil, err
	}
	latest := versions[len(versions)-1]
	if number != 0 && number != latestVersion {
		return nil, wire.VersionNotFound.Errorf("subject %q has no version %d, and its latest is %d", subject, number, latest.GetVersion())
	}
	return latest, nil
}

// changeRegistry goes with every change to the registry, so that a Registration knows when it is stale.
func changeRegistry(txn *store.Txn, change func(*scv1.Registry)) {
	registry := registryOf(txn)
	registry.Changes++
	change(registry)
	registries.Put(txn, "", registry)
}

func registryOf(r store.Reader) *scv1.Registry {
	if registry, ok := registries.Get(r, ""); ok {
		return registry
	}
	return new(scv1.Registry)
}

// DeleteSchemaVersions deletes live versions, or forgets deleted ones.
func DeleteSchemaVersions(txn *store.Txn, req *leatv1.DeleteSchemaVersionsRequest) (*leatv1.DeleteSchemaVersionsResponse, error) {
	return once(txn, req, req.GetSubject(), func() (*leatv1.DeleteSchemaVersionsResponse, error) {
		doomed, err := versionsToDelete(txn, req)
		if err != nil {
			return nil, err
		}
		if err := checkWritable(req.GetSubject(), effectiveSettings(txn, req.GetSubject())); err != nil {
			return nil, err
		}
		if !req.GetPermanent() && len(doomed) == len(visible(allVersions(txn, req.GetSubject()), false)) {
			if err := checkUnbound(txn, req.GetSubject()); err != nil {
				return nil, err
			}
		}
		resp := new(leatv1.DeleteSchemaVersionsResponse)
		for _, version := range doomed {
			resp.Versions = append(resp.Versions, version.GetVersion())
		}
		goes := func(v *leatv1.SchemaVersion) bool {
			_, found := slices.BinarySearch(resp.Versions, v.GetVersion())
			return found && v.GetSubject() == req.GetSubject()
		}
		for _, version := range doomed {
			// A deleted referrer can still be had by ID, so what it needs must stay.
			if staying := slices.DeleteFunc(visible(referrersOf(txn, version), req.GetPermanent()), goes); len(staying) > 0 {
				return nil, wire.SchemaInUse.Errorf("version %d of subject %q refers to version %d of %q: delete it first, in the same way",
					staying[0].GetVersion(), staying[0].GetSubject(), version.GetVersion(), version.GetSubject())
			}
		}
		changeRegistry(txn, func(registry *scv1.Registry) {
			if req.GetPermanent() {
				forgetVersions(txn, registry, doomed)
				return
			}
			for _, version := range doomed {
				version.Deleted = true
				schemaVersions.Put(txn, nameOfVersion(version), version)
			}
		})
		return resp, nil
	})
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

// forgetVersions takes versions of one subject. Schemas, and the subject's settings, go with their last.
func forgetVersions(txn *store.Txn, registry *scv1.Registry, doomed []*leatv1.SchemaVersion) {
	lost := map[int32]int{}
	for _, version := range doomed {
		lost[version.GetSchemaId()]++
	}
	for _, version := range doomed {
		id := version.GetSchemaId()
		schemaVersions.Delete(txn, nameOfVersion(version))
		schemaUses.Delete(txn, schemaName(id)+nameOfVersion(version))
		if n := lost[id]; n > 0 && len(schemaUses.Names(txn, schemaName(id), n+1)) == n {
			registry.SchemaBytes -= int64(forgetSchema(txn, id))
		}
		delete(lost, id)
	}
	registry.Versions -= int64(len(doomed))
	if subject := doomed[0].GetSubject(); len(allVersions(txn, subject)) == len(doomed) {
		schemaSettings.Delete(txn, subject)
	}
}

func forgetSchema(txn *store.Txn, id int32) (size int) {
	name := schemaName(id)
	schema, _ := schemas.Get(txn, name)
	entry, _ := schemaEntries.Get(txn, name)
	schemas.Delete(txn, name)
	schemaEntries.Delete(txn, name)
	schemaDigests.Delete(txn, entry.GetNormalized()+name)
	schemaPrints.Delete(txn, printName(entry.GetFingerprint())+name)
	for _, reference := range schema.GetReferences() {
		schemaReferrers.Delete(txn, versionName(reference.GetSubject(), reference.GetVersion())+name)
	}
	return proto.Size(schema)
}
