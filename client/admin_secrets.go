package client

import (
	"context"
	"crypto/rand"
	"time"

	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A SecretInfo is what a cluster tells of a secret. Its value cannot be had again.
type SecretInfo struct {
	Name    string
	Updated time.Time
	// Uses is how many tasks need it.
	Uses int
}

// SetSecret stores a secret. If its value changes, the tasks that need it restart.
func (a *Admin) SetSecret(ctx context.Context, name, value string) error {
	_, err := command(ctx, a.client, leatv1.AdminClient.SetSecret, &leatv1.SetSecretRequest{RequestId: rand.Text(), Name: name, Value: []byte(value)})
	return err
}

// Secrets lists the secrets by name.
func (a *Admin) Secrets(ctx context.Context) ([]SecretInfo, error) {
	response, err := query(ctx, a.client, leatv1.AdminClient.ListSecrets, &leatv1.ListSecretsRequest{})
	return convert(response.GetSecrets(), func(s *leatv1.Secret) SecretInfo {
		return SecretInfo{s.GetName(), time.UnixMilli(s.GetUpdatedUnixMs()), int(s.GetUses())}
	}), err
}

// DeleteSecret returns ErrSecretNotFound, or ErrInvalid if a task needs the secret.
func (a *Admin) DeleteSecret(ctx context.Context, name string) error {
	_, err := command(ctx, a.client, leatv1.AdminClient.DeleteSecret, &leatv1.DeleteSecretRequest{RequestId: rand.Text(), Name: name})
	return err
}
