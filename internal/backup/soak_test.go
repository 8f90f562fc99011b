//go:build soak

package backup_test

import (
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/backup"
	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/leattest"
)

func TestSoakTenThousandTrimmedPartitionsWithPositions(t *testing.T) {
	const partitions, records = 10_000, 60_000
	start := func() *site {
		g := nodetest.NewGuard(t, 20*time.Minute)
		user, err := leattest.Start(t).Connect(g.Ctx, client.Timeout(5*time.Minute))
		g.Must(err)
		t.Cleanup(func() { g.Must(user.Close()) })
		return &site{&nodetest.Cluster{Guard: g}, t, user, user.Admin()}
	}
	from, dir := start(), t.TempDir()
	from.create("t", client.Partitions(partitions))
	var all []client.Record
	for i := range records {
		all = append(all, client.Record{Key: fmt.Append(nil, i), Value: []byte("v")})
	}
	from.produce("t", all)
	same(t, "records", len(from.read("t", client.Named("reader"))), records)
	from.Must(from.admin.Truncate(from.Ctx, "t", client.EndOffset))
	from.produce("t", all)

	began := time.Now()
	_, err := backup.Create(from.Ctx, from.user, dir, io.Discard)
	from.Must(err)
	t.Log("the backup took", time.Since(began))
	to := start()
	began = time.Now()
	to.restore(dir)
	t.Log("the restore took", time.Since(began))
	same(t, "bounds", to.bounds("t"), from.bounds("t"))
	same(t, "records after the positions", len(to.read("t", client.Named("reader"))), records)
}
