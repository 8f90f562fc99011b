package schemas

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A Ref names a registered schema: by ID, by Subject, or else by Fingerprint.
type Ref struct {
	ID      int32
	Subject string
	Version int32 // of Subject; zero is the latest
	// Fingerprint is the CRC-64-AVRO of the canonical form, if ByFingerprint.
	Fingerprint   uint64
	ByFingerprint bool
}

// ParseRef reads an ID or SUBJECT[:VERSION]. A subject that would be mistaken for either
// is written with its version, or with ":latest".
func ParseRef(text string) (ref Ref, err error) {
	if isNumber(text) {
		ref.ID, err = parseNumber("ID", text)
		return ref, err
	}
	ref.Subject = text
	if i := strings.LastIndexByte(text, ':'); i >= 0 {
		if version := text[i+1:]; version == "latest" {
			ref.Subject = text[:i]
		} else if isNumber(version) {
			ref.Subject = text[:i]
			ref.Version, err = parseNumber("version", version)
		}
	}
	if ref.Subject == "" {
		return Ref{}, errors.New("it names no schema; give an ID or SUBJECT[:VERSION]")
	}
	return ref, err
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

func parseNumber(what, text string) (int32, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("there is no %s %.20s; they count from 1", what, text)
	}
	return int32(n), nil
}

// String is for messages.
func (r Ref) String() string {
	switch {
	case r.ByFingerprint:
		return fmt.Sprintf("schema with fingerprint %016x", r.Fingerprint)
	case r.Subject == "":
		return fmt.Sprintf("schema with ID %d", r.ID)
	case r.Version == 0:
		return fmt.Sprintf("subject %.256q", r.Subject)
	default:
		return fmt.Sprintf("version %d of subject %.256q", r.Version, r.Subject)
	}
}
