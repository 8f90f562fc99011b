package backup

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/leatstream/leat/internal/batch"
)

// FuzzVerify gives files checksums that match, so that what lies behind those is reached.
func FuzzVerify(f *testing.F) {
	f.Add([]byte(batch.Empty(0, 3, 1)), []byte("\x07\x0a\x05topic"), int64(3))
	dir := f.TempDir() // a process tries one input at a time
	f.Fuzz(func(t *testing.T, batches, resources []byte, end int64) {
		b := &Backup{&Manifest{Logs: []Log{{End: end}}}, dir}
		write := func(name string, contents *Contents, data []byte) {
			_, _ = contents.Write(data)
			path := filepath.Join(dir, name)
			_ = os.Remove(path) // a file that is overwritten waits for the disk
			if err := os.WriteFile(path, data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write(b.Logs[0].fileName(), &b.Logs[0].Contents, batches)
		write(metadataName, &b.Metadata, resources)
		write(positionsName, &b.Positions, nil)
		_, err := b.Verify(t.Context(), io.Discard)
		if got, fault := checkBatches(batches, 0); err == nil && (fault != nil || got != end) {
			t.Fatalf("a log that ends at %d, with %v, passes for one that ends at %d", got, fault, end)
		}
		if _, err := decodeManifest(resources); err == nil && len(resources) < len(`{"format":1}`) {
			t.Fatalf("%q passes for a manifest", resources)
		}
	})
}
