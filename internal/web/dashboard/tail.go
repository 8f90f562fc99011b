package dashboard

import (
	"context"
	"encoding/hex"
	"net/url"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/wire"
)

// A tail is a sample, so that a busy topic costs no more to watch than a quiet one.
const (
	tailPartitions = 8
	tailRecords    = 12
	shownBytes     = 1024
)

type recordRow struct {
	Partition    int
	Offset, Time int64
	Key, Value   *excerpt
}

// An excerpt is the beginning of a key or a value.
type excerpt struct {
	Text string
	Hex  bool `json:",omitempty"`
	// More is how many bytes are left out.
	More int `json:",omitempty"`
}

func excerptOf(data []byte) *excerpt {
	if data == nil {
		return nil
	}
	shown := data[:min(len(data), shownBytes)]
	for len(shown) < len(data) && len(shown) > shownBytes-utf8.UTFMax && !utf8.RuneStart(data[len(shown)]) {
		shown = shown[:len(shown)-1]
	}
	unprintable := func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }
	if text := string(shown); utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable) {
		return &excerpt{Text: text, More: len(data) - len(shown)}
	}
	shown = shown[:min(len(shown), shownBytes/2)]
	return &excerpt{Text: hex.EncodeToString(shown), Hex: true, More: len(data) - len(shown)}
}

// tailView has the latest records of some partitions.
func tailView(ctx context.Context, c *client.Client, query url.Values) (any, error) {
	var partitions []int
	for _, text := range query["partition"] {
		partition, err := strconv.Atoi(text)
		if err != nil {
			return nil, wire.Invalid.Errorf("%.64q is not a partition's number", text)
		}
		partitions = append(partitions, partition)
	}
	if len(partitions) == 0 || len(partitions) > tailPartitions {
		return nil, wire.Invalid.Errorf("a tail takes 1 to %d partitions", tailPartitions)
	}
	count, err := strconv.Atoi(query.Get("records"))
	if err != nil || count < 1 {
		return nil, wire.Invalid.Errorf("%.64q is not a number of records", query.Get("records"))
	}
	options := []client.ConsumerOption{client.OnlyPartitions(partitions...), client.FromEnd(int64(min(count, tailRecords))), client.StopAtEnd()}
	if query.Get("avro") == "true" { // what came before the topic was bound is left out
		options = append(options, client.Transform("avro-decode", nil), client.SkipErrors(nil))
	}
	consumer, err := c.Consumer(ctx, query.Get("name"), options...)
	if err != nil {
		return nil, err
	}
	defer consumer.Close()
	records := []recordRow{}
	for r, err := range consumer.Records(ctx) {
		if err != nil {
			return nil, err
		}
		records = append(records, recordRow{r.Partition, r.Offset, r.Time.UnixMilli(), excerptOf(r.Key), excerptOf(r.Value)})
	}
	return records, nil
}
