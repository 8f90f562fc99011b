package client

import (
	"errors"
	"fmt"

	"github.com/leatstream/leat/internal/wire"
)

// Test for these with errors.Is. The errors returned have fuller messages.
var (
	// ErrUnavailable means that the cluster, or a partition's leader, did not answer in time.
	ErrUnavailable error = wire.Unavailable
	// ErrBusy is the ErrUnavailable of a node that is at one of its limits.
	ErrBusy error = wire.Busy
	// ErrOutcomeUnknown means that a write may or may not have taken effect. A
	// failed write whose error is not this one has had no effect, and will have none.
	ErrOutcomeUnknown error = wire.OutcomeUnknown
	// ErrInvalid means that a name or setting breaks a rule.
	ErrInvalid error = wire.Invalid
	// ErrUnauthenticated means that the client has no token, or one that is wrong or
	// revoked. Nothing is tried again after it.
	ErrUnauthenticated error = wire.Unauthenticated
	// ErrTokenNotFound means that no token has the name.
	ErrTokenNotFound error = wire.TokenNotFound
	// ErrTokenExists means that a new token's name is taken.
	ErrTokenExists error = wire.TokenExists
	// ErrDenied means that the caller lacks a right.
	ErrDenied error = wire.Denied
	// ErrTLS means that only one of the client and a node speaks TLS, or that the
	// node's certificate cannot be accepted.
	ErrTLS = wire.ErrTLS
	// ErrTopicNotFound means that a topic never existed, or has been deleted.
	ErrTopicNotFound error = wire.TopicNotFound
	// ErrTopicExists means that a new topic's name is taken.
	ErrTopicExists error = wire.TopicExists
	// ErrModuleNotFound means that no SmartModule has the name.
	ErrModuleNotFound error = wire.ModuleNotFound
	// ErrModuleExists means that a new SmartModule's name is taken.
	ErrModuleExists error = wire.ModuleExists
	// ErrInvalidModule means that bytes are not a SmartModule, or not of the kind asked for.
	ErrInvalidModule error = wire.InvalidModule
	// ErrTooLarge means that a record or module is over a size limit.
	ErrTooLarge error = wire.TooLarge
	// ErrNonconforming is the ErrInvalid of a value that does not conform to the subject
	// that its topic is bound to.
	ErrNonconforming error = wire.Nonconforming
	// ErrDiskFull means that a node refuses writes until it has room again.
	ErrDiskFull error = wire.DiskFull
	// ErrProducerExpired means that a partition has forgotten a producer that was still retrying.
	ErrProducerExpired error = wire.UnknownProducer
	// ErrCorrupt means that the next records are damaged.
	ErrCorrupt error = wire.Corrupt
	// ErrOffsetOutOfRange means that a consumer asked for an offset outside the partition.
	ErrOffsetOutOfRange error = wire.OffsetOutOfRange
	// ErrDiverged means that a partition no longer holds the records that a consumer has read.
	ErrDiverged error = wire.Diverged
	// ErrOvertaken means that compaction has dropped a tombstone that a consumer has
	// yet to read. It must forget what it has read, and start again from the beginning.
	ErrOvertaken error = wire.Overtaken
	// ErrConsumerFenced means that a partition has passed to another consumer of the
	// same name or group, so that this one can no longer store a position for it.
	ErrConsumerFenced error = wire.ConsumerFenced
	// ErrConsumerNotFound means that no position is stored under a name.
	ErrConsumerNotFound error = wire.ConsumerNotFound
	// ErrConsumerActive means that a name is in use by a running consumer.
	ErrConsumerActive error = wire.ConsumerActive
	// ErrTransformFailed means that a SmartModule refused a record, trapped or passed a limit.
	ErrTransformFailed error = wire.TransformFailed
	// ErrTaskNotFound means that no task of a kind has the name.
	ErrTaskNotFound error = wire.TaskNotFound
	// ErrTaskExists means that a new task's name is taken.
	ErrTaskExists error = wire.TaskExists
	// ErrSecretNotFound means that no secret has the name.
	ErrSecretNotFound error = wire.SecretNotFound
	// ErrSchemaNotFound means that the registry has no such schema, subject or version.
	ErrSchemaNotFound error = wire.SchemaNotFound
	// ErrSubjectNotFound is the ErrSchemaNotFound of a subject that has no version at all.
	ErrSubjectNotFound error = wire.SubjectNotFound
	// ErrInvalidSchema means that a text is not an Avro schema, or that a reference leads nowhere.
	ErrInvalidSchema error = wire.InvalidSchema
	// ErrInvalidSubject means that no subject may have the name.
	ErrInvalidSubject error = wire.InvalidSubject
	// ErrIncompatibleSchema means that a schema breaks its subject's compatibility level.
	ErrIncompatibleSchema error = wire.IncompatibleSchema
	// ErrSchemaInUse means that another schema refers to a version, or that a topic is bound to its subject.
	ErrSchemaInUse error = wire.SchemaInUse
	// ErrRegistryRefused means that the registry's mode forbids a change, that the ID or
	// version asked for is taken, or that the registry is full.
	ErrRegistryRefused error = wire.RegistryRefused
	// ErrAlreadyDeleted means that a subject or version has been deleted, though not purged.
	ErrAlreadyDeleted error = wire.AlreadyDeleted
	// ErrNotDeleted means that a subject or version is live, and so cannot be purged.
	ErrNotDeleted error = wire.NotDeleted
	// ErrDefinitionNotFound means that no definition of a kind has the name.
	ErrDefinitionNotFound error = wire.DefinitionNotFound
	// ErrDefinitionExists means that a new definition's name is taken.
	ErrDefinitionExists error = wire.DefinitionExists
	// ErrOutdated means that the definitions have changed since they were listed.
	ErrOutdated error = wire.Outdated
	// ErrProducerFenced means that a task's assignment is over, so that it can no longer write.
	ErrProducerFenced error = wire.ProducerFenced
	// ErrOtherTopic is the ErrInvalid of a bookmark from another topic, or from a deleted namesake.
	ErrOtherTopic = errors.New("the position is in another topic")
	// ErrClosed means that the client, producer or consumer has been closed.
	ErrClosed = errors.New("closed")
)

// A DeliveryError says that records which a producer had accepted were not
// acknowledged. It is an ErrOutcomeUnknown if any of them may have been stored.
type DeliveryError struct {
	// NotStored counts the records that certainly are not in the topic.
	NotStored int
	// Unknown counts the records that may be.
	Unknown int
	// Cause is the first thing that went wrong.
	Cause error
}

func (e *DeliveryError) Error() string {
	what := fmt.Sprintf("%d records were", e.NotStored+e.Unknown)
	if e.NotStored+e.Unknown == 1 {
		what = "1 record was"
	}
	if e.Unknown == 0 {
		return fmt.Sprintf("%s not stored: %v", what, e.Cause)
	}
	return fmt.Sprintf("%s not acknowledged, of which %d may be stored: %v", what, e.Unknown, e.Cause)
}

func (e *DeliveryError) Unwrap() []error {
	if e.Unknown == 0 {
		return []error{e.Cause}
	}
	return []error{e.Cause, ErrOutcomeUnknown}
}

func unknown(cause error) error {
	if errors.Is(cause, ErrOutcomeUnknown) {
		return cause
	}
	return fmt.Errorf("%w: %w", ErrOutcomeUnknown, cause)
}

// gaveUp is why retries ended, with what the last attempt ran into.
func gaveUp(cause, last error) error {
	if last == nil || errors.Is(last, cause) {
		return cause
	}
	return fmt.Errorf("%w (%v)", cause, last)
}
