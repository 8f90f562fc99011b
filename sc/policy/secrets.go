package policy

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/dustin/go-humanize"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/leatstream/leat/internal/wire"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
	scv1 "github.com/leatstream/leat/sc/proto/leat/sc/v1"
	"github.com/leatstream/leat/sc/store"
)

// MaxSecrets bounds a cluster's secrets, and MaxSecretBytes the value of one.
const (
	MaxSecrets     = 1000
	MaxSecretBytes = 16 << 10
)

var secretPattern = regexp.MustCompile(`^\w[\w.-]{0,127}$`)

// checkSecretName does not quote the name, which may be a value in the wrong place.
func checkSecretName(name string) error {
	if !secretPattern.MatchString(name) {
		return wire.Invalid.Errorf("that is not a valid name for a secret: use up to 128 of A-Z a-z 0-9 . _ - and begin with neither . nor -")
	}
	return nil
}

func checkSecretExists(r store.Reader, name string) error {
	if err := checkSecretName(name); err != nil {
		return err
	}
	if _, ok := secrets.Get(r, name); !ok {
		return wire.SecretNotFound.Errorf("secret %q not found: `leat secret list` shows the names, and `leat secret set` adds one", name)
	}
	return nil
}

// Secrets describes every secret, by name.
func Secrets(r store.Reader) (all []*leatv1.Secret) {
	uses := map[string]int32{}
	for _, spec := range taskSpecs.List(r, "") {
		for _, name := range spec.GetSecrets() {
			uses[name]++
		}
	}
	for _, secret := range secrets.List(r, "") {
		all = append(all, &leatv1.Secret{Name: secret.GetName(), UpdatedUnixMs: secret.GetUpdatedUnixMs(), Uses: uses[secret.GetName()]})
	}
	return all
}

// SetSecret stores a secret. A new value has a new version, so AssignTasks restarts its tasks.
func SetSecret(txn *store.Txn, req *leatv1.SetSecretRequest, nowMs int64) error {
	name := req.GetName()
	return doOnce(txn, req, name, func() error {
		if err := checkSecretName(name); err != nil {
			return err
		}
		switch old, exists := secretValues.Get(txn, name); {
		case len(req.GetValue()) > MaxSecretBytes:
			return wire.TooLarge.Errorf("a secret may have %s, and %q has %d bytes", humanize.IBytes(MaxSecretBytes), name, len(req.GetValue()))
		case exists && bytes.Equal(old.GetValue(), req.GetValue()):
			return nil
		case !exists && len(secrets.Names(txn, "", MaxSecrets)) >= MaxSecrets:
			return wire.Invalid.Errorf("a cluster may have %d secrets: delete one first", MaxSecrets)
		}
		secrets.Put(txn, name, &scv1.Secret{Name: name, Version: specVersions.add(txn, 1), UpdatedUnixMs: nowMs})
		secretValues.Put(txn, name, wrapperspb.Bytes(req.GetValue()))
		return nil
	})
}

// DeleteSecret forgets a secret that no task needs.
func DeleteSecret(txn *store.Txn, req *leatv1.DeleteSecretRequest) error {
	name := req.GetName()
	return doOnce(txn, req, name, func() error {
		if err := checkSecretExists(txn, name); err != nil {
			return err
		}
		for _, spec := range taskSpecs.List(txn, "") {
			if slices.Contains(spec.GetSecrets(), name) {
				return wire.Invalid.Errorf("secret %q is in use: update or delete %s %q first", name, spec.GetKind(), spec.GetName())
			}
		}
		secrets.Delete(txn, name)
		secretValues.Delete(txn, name)
		return nil
	})
}
