package policy

import (
	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	"github.com/leatstream/leat/sc/store"
)

// A subject that a topic is bound to always has a live version. These two checks keep it so.

func checkBinding(r store.Reader, topic string, c *leatv1.TopicConfig) error {
	subject := c.GetSchemaSubject()
	if subject == "" {
		return nil
	}
	if err := checkSubjectName(subject); err != nil {
		return err
	}
	if len(visible(allVersions(r, subject), false)) == 0 {
		return wire.SubjectNotFound.Errorf("topic %q cannot be bound to subject %q, which does not exist: `leat schema list` shows the names, and `leat schema create` adds one",
			topic, subject)
	}
	return nil
}

// checkUnbound is for a subject that would lose its last live version.
func checkUnbound(r store.Reader, subject string) error {
	for _, topic := range Topics(r) {
		if topic.GetConfig().GetSchemaSubject() == subject {
			return wire.SchemaInUse.Errorf("subject %q must keep a version while topic %q is bound to it: first run `leat topic alter %[2]s --schema ''`",
				subject, topic.GetName())
		}
	}
	return nil
}
