package backup

import (
	"fmt"
	"io"

	"github.com/leatstream/leat/internal/batch"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// A logWriter puts the parts of a partition's copy in its file.
type logWriter struct {
	dir      string
	progress io.Writer

	log     Log
	file    *file // nil until there is a batch
	failure error // the writer's own, which is not to be taken for the cluster's
}

// take keeps its first failure. The copier may try again, as it cannot tell one that
// comes with a timeout from the cluster's, and nothing may be written then.
func (w *logWriter) take(part *leatv1.ExportLogResponse, batches []byte) error {
	if w.failure == nil {
		w.failure = w.write(part, batches)
	}
	return w.failure
}

func (w *logWriter) write(part *leatv1.ExportLogResponse, batches []byte) (err error) {
	l, copied := &w.log, part.GetCopy()
	if part.GetAfresh() && w.file != nil {
		l.End, err = 0, w.file.empty()
	} else if w.file == nil && len(batches) > 0 {
		w.file, err = createFile(w.dir, l.fileName())
	}
	if err != nil || w.file == nil {
		return err
	}
	if end, err := checkBatches(batches, l.End); err != nil {
		return fmt.Errorf("it was damaged on its way: %w", err)
	} else if end != copied.GetEnd() {
		return fmt.Errorf("its leader sent batches up to offset %d, and not %d", end, copied.GetEnd())
	}
	l.Start, l.End, l.Epoch = copied.GetStart(), copied.GetEnd(), copied.GetLeaderEpoch()
	compaction := copied.GetCompaction()
	l.Dropped, l.Clean, l.Reach = compaction.GetDropped(), compaction.GetClean(), compaction.GetReach()
	_, err = io.MultiWriter(w.file, w.progress).Write(batches)
	return err
}

// checkBatches returns the end of batches that are whole, and follow on from an offset.
func checkBatches(batches []byte, from int64) (end int64, err error) {
	for end = from; len(batches) > 0; {
		var b batch.Batch
		if b, batches, err = batch.Cut(batches); err == nil {
			err = b.Verify()
		}
		if err != nil {
			return end, fmt.Errorf("at offset %d: %w", end, err)
		} else if b.BaseOffset() != end {
			return end, fmt.Errorf("offset %d is where %d should be", b.BaseOffset(), end)
		}
		end = b.NextOffset()
	}
	return end, nil
}
