package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/leatstream/leat/internal/load"
)

// An inputFile is a load.Sink that writes a command's standard input.
type inputFile struct {
	dir    string
	encode encoding
}

func appendLine(to, value []byte) []byte { return append(append(to, value...), '\n') }

// appendXADD writes Redis's own protocol, as `redis-cli --pipe` asks.
func appendXADD(to, value []byte) []byte {
	words := []string{"XADD", topicName, redisNextID, redisField, string(value)}
	to = fmt.Appendf(to, "*%d\r\n", len(words))
	for _, word := range words {
		to = fmt.Appendf(to, "$%d\r\n%s\r\n", len(word), word)
	}
	return to
}

func (f inputFile) path() string { return filepath.Join(f.dir, "input") }

func (f inputFile) Producer(context.Context) (load.Producer, error) {
	file, err := os.Create(f.path())
	return &inputWriter{inputFile: f, file: file, buffer: bufio.NewWriterSize(file, 1<<20)}, err
}

type inputWriter struct {
	inputFile
	file   *os.File
	buffer *bufio.Writer
}

func (w *inputWriter) Send(ctx context.Context, _, value []byte) error {
	_, err := w.buffer.Write(w.encode(w.buffer.AvailableBuffer(), value))
	return cmp.Or(err, ctx.Err())
}

func (w *inputWriter) Flush(context.Context) error { return w.buffer.Flush() }

func (w *inputWriter) Close() { w.file.Close() }
