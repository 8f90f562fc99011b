package cli_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/wasmtest"
)

func TestAChainHoldsBackNoLineOfASlowPipe(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	consumer := s.command("consume", "t", "-B").start()
	producer, trial := s.command("produce", "t", "--sm", "array-map-json"), s.command("sm", "test", "--sm", "array-map-json")
	for writer, reader := range map[*process]*process{producer: consumer, trial: trial} {
		in := writer.pipeIn()
		writer.start()
		write(t, in, "[1,2]\n[3")
		reader.stdout.await(`^1\n2\n$`)
		write(t, in, "]\nbad\n") // and the pipe stays open
		reader.stdout.await(`^1\n2\n3\n$`)
		writer.wantExit(1, "failed on line 3")
	}
	consumer.signal(os.Interrupt)
	consumer.wantExit(0)
}

func TestAFanOutOnProduceIsSplitIntoLegalBatches(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	var input, want strings.Builder
	for i := range 100 {
		line := fmt.Sprintf("%01024d\n", i)
		input.WriteString(line)
		want.WriteString(strings.Repeat(line, 100))
	}
	s.run("produce", "t", "-f", s.file(input.String()), "--smartmodule-path", s.file(string(wasmtest.Repeat(t))), "-e", "times=100")
	wantText(t, s.run("consume", "t", "-Bd"), want.String())
}
