package wire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A Reason is a kind of failure. It matches every Error of its kind in errors.Is.
type Reason leatv1.Reason

// The reasons are explained in error.proto.
const (
	Invalid          = Reason(leatv1.Reason_REASON_INVALID)
	Denied           = Reason(leatv1.Reason_REASON_DENIED)
	Unavailable      = Reason(leatv1.Reason_REASON_UNAVAILABLE)
	OutcomeUnknown   = Reason(leatv1.Reason_REASON_OUTCOME_UNKNOWN)
	NotLeader        = Reason(leatv1.Reason_REASON_NOT_LEADER)
	TopicNotFound    = Reason(leatv1.Reason_REASON_TOPIC_NOT_FOUND)
	TopicExists      = Reason(leatv1.Reason_REASON_TOPIC_EXISTS)
	ModuleNotFound   = Reason(leatv1.Reason_REASON_MODULE_NOT_FOUND)
	ModuleExists     = Reason(leatv1.Reason_REASON_MODULE_EXISTS)
	InvalidModule    = Reason(leatv1.Reason_REASON_INVALID_MODULE)
	MalformedBatch   = Reason(leatv1.Reason_REASON_MALFORMED_BATCH)
	TooLarge         = Reason(leatv1.Reason_REASON_TOO_LARGE)
	Nonconforming    = Reason(leatv1.Reason_REASON_NONCONFORMING)
	SequenceGap      = Reason(leatv1.Reason_REASON_SEQUENCE_GAP)
	UnknownProducer  = Reason(leatv1.Reason_REASON_UNKNOWN_PRODUCER)
	ProducerFenced   = Reason(leatv1.Reason_REASON_PRODUCER_FENCED)
	DiskFull         = Reason(leatv1.Reason_REASON_DISK_FULL)
	Corrupt          = Reason(leatv1.Reason_REASON_CORRUPT)
	OffsetOutOfRange = Reason(leatv1.Reason_REASON_OFFSET_OUT_OF_RANGE)
	Diverged         = Reason(leatv1.Reason_REASON_DIVERGED)
	TransformFailed  = Reason(leatv1.Reason_REASON_TRANSFORM_FAILED)
	WrongIdentity    = Reason(leatv1.Reason_REASON_WRONG_IDENTITY)
	Overtaken        = Reason(leatv1.Reason_REASON_OVERTAKEN)
	ConsumerFenced   = Reason(leatv1.Reason_REASON_CONSUMER_FENCED)
	ConsumerNotFound = Reason(leatv1.Reason_REASON_CONSUMER_NOT_FOUND)
	ConsumerActive   = Reason(leatv1.Reason_REASON_CONSUMER_ACTIVE)
	Unauthenticated  = Reason(leatv1.Reason_REASON_UNAUTHENTICATED)
	TokenNotFound    = Reason(leatv1.Reason_REASON_TOKEN_NOT_FOUND)
	TokenExists      = Reason(leatv1.Reason_REASON_TOKEN_EXISTS)
	Busy             = Reason(leatv1.Reason_REASON_BUSY)
	TaskNotFound     = Reason(leatv1.Reason_REASON_TASK_NOT_FOUND)
	TaskExists       = Reason(leatv1.Reason_REASON_TASK_EXISTS)
	SecretNotFound   = Reason(leatv1.Reason_REASON_SECRET_NOT_FOUND)
	TooSlow          = Reason(leatv1.Reason_REASON_TOO_SLOW)

	IncompatibleVersion = Reason(leatv1.Reason_REASON_INCOMPATIBLE_VERSION)

	DefinitionNotFound = Reason(leatv1.Reason_REASON_DEFINITION_NOT_FOUND)
	DefinitionExists   = Reason(leatv1.Reason_REASON_DEFINITION_EXISTS)
	Outdated           = Reason(leatv1.Reason_REASON_OUTDATED)

	SchemaNotFound     = Reason(leatv1.Reason_REASON_SCHEMA_NOT_FOUND)
	SubjectNotFound    = Reason(leatv1.Reason_REASON_SUBJECT_NOT_FOUND)
	VersionNotFound    = Reason(leatv1.Reason_REASON_VERSION_NOT_FOUND)
	InvalidSchema      = Reason(leatv1.Reason_REASON_INVALID_SCHEMA)
	InvalidSubject     = Reason(leatv1.Reason_REASON_INVALID_SUBJECT)
	IncompatibleSchema = Reason(leatv1.Reason_REASON_INCOMPATIBLE_SCHEMA)
	SchemaInUse        = Reason(leatv1.Reason_REASON_SCHEMA_IN_USE)
	RegistryRefused    = Reason(leatv1.Reason_REASON_REGISTRY_REFUSED)
	AlreadyDeleted     = Reason(leatv1.Reason_REASON_ALREADY_DELETED)
	NotDeleted         = Reason(leatv1.Reason_REASON_NOT_DELETED)
)

func (r Reason) Error() string {
	name := strings.TrimPrefix(leatv1.Reason(r).String(), "REASON_")
	return strings.ToLower(strings.ReplaceAll(name, "_", " "))
}

// Is makes Busy and TooSlow kinds of Unavailable, Nonconforming a kind of Invalid, and a missing
// subject or version kinds of SchemaNotFound.
func (r Reason) Is(target error) bool {
	return (r == Busy || r == TooSlow) && target == error(Unavailable) ||
		r == Nonconforming && target == error(Invalid) ||
		(r == SubjectNotFound || r == VersionNotFound) && target == error(SchemaNotFound)
}

// ReasonName is an error's reason as one word, such as "topic_not_found".
func ReasonName(err error) string {
	return strings.ReplaceAll(Reason(ToProto(err).GetReason()).Error(), " ", "_")
}

// Errorf returns an error of this kind.
func (r Reason) Errorf(format string, args ...any) error {
	return &Error{Reason: r, Message: fmt.Sprintf(format, args...)}
}

func (r Reason) code() codes.Code {
	switch r {
	case Invalid, InvalidModule, MalformedBatch, TooLarge, Nonconforming, InvalidSchema, InvalidSubject:
		return codes.InvalidArgument
	case Unauthenticated:
		return codes.Unauthenticated
	case Denied:
		return codes.PermissionDenied
	case Unavailable, NotLeader, OutcomeUnknown, Busy, TooSlow:
		return codes.Unavailable
	case TopicNotFound, DefinitionNotFound, ModuleNotFound, ConsumerNotFound, TokenNotFound, TaskNotFound, SecretNotFound,
		SchemaNotFound, SubjectNotFound, VersionNotFound, AlreadyDeleted:
		return codes.NotFound
	case TopicExists, DefinitionExists, ModuleExists, TokenExists, TaskExists:
		return codes.AlreadyExists
	case SequenceGap, UnknownProducer, ProducerFenced, Diverged, WrongIdentity, ConsumerFenced, ConsumerActive,
		IncompatibleSchema, SchemaInUse, RegistryRefused, NotDeleted, IncompatibleVersion:
		return codes.FailedPrecondition
	case DiskFull:
		return codes.ResourceExhausted
	case Corrupt:
		return codes.DataLoss
	case OffsetOutOfRange, Overtaken:
		return codes.OutOfRange
	case TransformFailed, Outdated:
		return codes.Aborted
	default:
		return codes.Internal
	}
}

// An Error is a failure that keeps its reason across gRPC.
type Error struct {
	Reason  Reason
	Message string
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Reason }

// GRPCStatus lets a handler return the error as it is.
func (e *Error) GRPCStatus() *status.Status {
	detail := ToProto(e)
	plain := status.New(e.Reason.code(), detail.GetMessage())
	if detailed, err := plain.WithDetails(detail); err == nil {
		return detailed
	}
	return plain
}

// ToProto turns an error into an item of a reply. A message may quote a user's
// bytes, and protobuf refuses a string that is not UTF-8.
func ToProto(err error) *leatv1.Error {
	var reason Reason
	errors.As(err, &reason)
	return &leatv1.Error{Reason: leatv1.Reason(reason), Message: strings.ToValidUTF8(err.Error(), "\uFFFD")}
}

// FromProto undoes ToProto. It returns nil for nil.
func FromProto(e *leatv1.Error) error {
	if e == nil {
		return nil
	}
	return &Error{Reason: Reason(e.GetReason()), Message: e.GetMessage()}
}

// FromStatus turns the error of a gRPC call back into the one that the handler
// returned. A broken connection becomes Unavailable, which then says nothing
// about whether the call took effect.
func FromStatus(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	s := status.Convert(err)
	for _, detail := range s.Details() {
		if e, ok := detail.(*leatv1.Error); ok {
			return FromProto(e)
		}
	}
	if deadline, ok := ctx.Deadline(); ok && !deadline.After(time.Now()) {
		<-ctx.Done() // gRPC can see a deadline pass before the context's timer has run
	}
	switch code := s.Code(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case code == codes.DeadlineExceeded:
		return context.DeadlineExceeded
	case code == codes.Unavailable, code == codes.Canceled:
		return Unavailable.Errorf("%s", s.Message())
	default:
		return err
	}
}

// Passing reports whether an error is one that a later attempt may get past.
func Passing(err error) bool {
	return errors.Is(err, Unavailable) || errors.Is(err, NotLeader) || errors.Is(err, OutcomeUnknown)
}
