package cli

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
	"go.yaml.in/yaml/v3"

	"github.com/leatstream/leat/internal/config"
)

// updateProfiles rewrites the profiles file. A lock keeps two updates from
// losing each other, and a rename keeps readers from seeing half of one.
func updateProfiles(ctx context.Context, change func(*config.Profiles) error) error {
	path, err := config.ProfilesPath()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(filepath.Dir(path), "profiles.lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()

	profiles, err := config.LoadProfiles()
	if err != nil {
		return err
	}
	if err := change(&profiles); err != nil {
		return err
	}
	text, err := yaml.Marshal(profiles)
	if err != nil {
		return err
	}
	return renameio.WriteFile(path, text, 0o600)
}
