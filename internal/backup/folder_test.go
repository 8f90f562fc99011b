package backup_test

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/backup"
)

func smallBackup(t *testing.T) (s *site, dir string) {
	s = newSite(t, 1)
	s.create("t")
	s.produce("t", keyed("a=1"))
	s.read("t", client.Named("reader"))
	return s, s.backUp()
}

func verify(ctx context.Context, dir string) error {
	saved, err := backup.Open(dir)
	if err == nil {
		_, err = saved.Verify(ctx, io.Discard)
	}
	return err
}

func TestOnlyItsOwnerCanReadABackup(t *testing.T) {
	t.Parallel()
	s, _ := smallBackup(t)
	dir := t.TempDir()
	s.Must(os.Chmod(dir, 0o755))
	_, err := backup.Create(s.Ctx, s.user, dir, io.Discard)
	s.Must(err)
	s.Must(filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		s.Must(err)
		same(t, path, info.Mode().Perm(), map[bool]fs.FileMode{true: 0o700, false: 0o600}[info.IsDir()])
		return nil
	}))
}

func TestAnInterruptedBackupIsKnownAsOne(t *testing.T) {
	t.Parallel()
	s, _ := smallBackup(t)
	dir := t.TempDir()
	ctx, interrupt := context.WithCancel(s.Ctx)
	_, err := backup.Create(ctx, s.user, dir, hook(interrupt))
	wantError(t, err, "the backup is incomplete")
	wantError(t, verify(s.Ctx, dir), "interrupted")
}

func TestDamageAnywhereIsNamed(t *testing.T) {
	t.Parallel()
	s, dir := smallBackup(t)
	files, err := os.ReadDir(dir)
	s.Must(err)
	same(t, "files", len(files), 4)
	for _, file := range files {
		path := filepath.Join(dir, file.Name())
		whole, err := os.ReadFile(path)
		s.Must(err)
		damaged := [][]byte{nil, whole[:len(whole)/2], append(slices.Clone(whole), 'x')}
		for at := 0; at < len(whole); at += 3 {
			flipped := slices.Clone(whole)
			flipped[at] ^= 1
			damaged = append(damaged, flipped)
		}
		for _, data := range damaged {
			s.Must(os.WriteFile(path, data, 0o600))
			wantError(t, verify(s.Ctx, dir), file.Name())
		}
		s.Must(os.Remove(path))
		wantError(t, verify(s.Ctx, dir), file.Name())
		s.Must(os.WriteFile(path, whole, 0o600))
	}
	s.Must(verify(s.Ctx, dir))
}

func TestAManifestMayHaveBeenThroughAnEditorButNotALaterRelease(t *testing.T) {
	t.Parallel()
	s, dir := smallBackup(t)
	path := filepath.Join(dir, "manifest.json")
	whole, err := os.ReadFile(path)
	s.Must(err)
	s.Must(os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(whole, []byte("\n"), []byte("\r\n"))...), 0o600))
	s.Must(verify(s.Ctx, dir))
	s.Must(os.WriteFile(path, bytes.Replace(whole, []byte(`"format": 1`), []byte(`"format": 2`), 1), 0o600))
	wantError(t, verify(s.Ctx, dir), "format 2", "use a later one")
}
