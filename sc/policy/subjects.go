package policy

import (
	"slices"
	"strings"
	"unicode"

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
