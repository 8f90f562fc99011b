package feed_test

import (
	"testing"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/agent/feed"
)

func BenchmarkRecordToWrite(b *testing.B) {
	toWrite := feed.MapperOf(parse(b, "/u/:id", "{type: value, feed: {topic: in, id: station, value: stock.bikes}}"))
	record := client.Record{Value: []byte(`{"station":"s12345","stock":{"bikes":17,"docks":20}}`)}
	b.ReportAllocs()
	for b.Loop() {
		write, err := toWrite(&record)
		if err != nil {
			b.Fatal(err)
		}
		write.Record()
	}
}
