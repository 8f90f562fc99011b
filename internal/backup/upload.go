package backup

import (
	"context"
	"fmt"
	"io"
	"iter"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	leatv1 "github.com/leatstream/leat/proto/leat/v1"
)

// chunksAhead of the committed offset keep the disks busy, and let no follower fall far behind.
const chunksAhead = 8

// An upload is a log on its way to its leader.
type upload struct {
	log      *Log
	target   *client.TopicCopier
	progress io.Writer

	end   int64 // of the leader's log, as last heard
	shown int64 // the offset up to which progress has been told
}

// send goes through the chunks once, and skips what the leader has.
func (u *upload) send(ctx context.Context, chunks iter.Seq2[[]byte, error]) (done bool, err error) {
	l := u.log
	var bases []int64 // of the latest chunks
	for chunk, err := range chunks {
		if err != nil {
			return false, err
		}
		base, end := batch.Batch(chunk).BaseOffset(), batch.End(chunk)
		bases = append(bases[max(len(bases)-chunksAhead+1, 0):], base)
		for u.end < end || end == l.End && !done {
			if u.end < base {
				return false, nil
			}
			request := &leatv1.ImportLogRequest{
				Partition: l.Partition, Batches: skipBatches(chunk, u.end), CommitBelow: bases[0],
				Compaction: &leatv1.Compaction{Dropped: l.Dropped, Clean: l.Clean, Reach: l.Reach},
			}
			if end == l.End {
				request.CommitBelow, request.Start = end, l.Start
			}
			before := u.end
			if u.end, err = u.target.ImportLog(ctx, request); err != nil {
				return false, err
			}
			if done = end == l.End && u.end == end; !done && u.end == before || u.end > l.End {
				return false, fmt.Errorf("its leader has a log that ends at offset %d, which is no part of the backup", u.end)
			}
		}
		if end > u.shown {
			u.shown = end
			if _, err := u.progress.Write(chunk); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}
