package main

import (
	"context"
	"time"
)

// A way is an interface by which records go in or out.
type way struct {
	name string
	// usual is a count of records, for the default of -bytes.
	usual int64
	move  move
}

var ways = []way{
	{"produce/lines", 500_000, producedAs(appendLine)},
	{"produce/key-separator", 400_000, producedAs(appendKeyedLine, "--key-separator", "=")},
	{"produce/jsonl", 150_000, producedAs(appendKeyedJSONLine, "-I", "jsonl")},
	{"produce/raw", 20_000, producedWhole}, // ten times as many nearly fill a record
	{"consume/raw", 500_000, printedAs(appendLine, "-O", "raw")},
	{"consume/dynamic", 500_000, printedAs(appendLine, "-O", "dynamic")},
	{"consume/text", 500_000, printedAs(appendLine, "-O", "text")},
	{"consume/jsonl", 200_000, printedAsLines(appendLine, valuesOfJSONLines, "-O", "jsonl")},
	{"consume/json", 60_000, printedAs(appendIndented, "-O", "json")},
	{"consume/table", 20_000, printedAsLines(appendCells, cellsOfRows, "-O", "table")},
	{"consume/binary", 60_000, printedAs(appendDump, "-O", "binary")},
	{"consume/template", 400_000, printedAsLines(appendLine, valuesOfTemplate, "-F", template)},
	{"http/in/lines", 400_000, postedAs("lines", appendLine)},
	{"http/in/jsonl", 150_000, postedAs("jsonl", appendKeyedJSONLine)},
	{"http/out/raw", 500_000, gotRaw},
	{"http/out/jsonl", 200_000, readBy(httpLines)},
	{"http/out/sse", 150_000, gotAsEvents},
	{"records/in/stream", 400_000, writtenBy(recordsStreamed)},
	{"records/in/unary", 250_000, writtenBy(recordsUnary)},
	{"records/out", 300_000, readBy(recordsStreamed)},
	{"group", 500_000, readInGroup},
	{"builtin/regex-filter", 500_000, through(wordsTask, unchanged, linesThatMatch(wordsTask.params["regex"]))},
	{"builtin/jolt", 200_000, through(reshapeTask, unchanged, appendReshaped)},
	{"builtin/array-map-json", 300_000, through(task{builtin: "array-map-json"}, appendItems, appendEachItem)},
	{"builtin/json-sql", 200_000, through(jsonSQLTask, unchanged, appendInsert)},
	{"builtin/xml-to-json", 100_000, through(task{builtin: "xml-to-json"}, appendXML, appendXMLAsJSON)},
	{"builtin/avro-decode", 300_000, decodeAvro},
	{"builtin/avro-encode", 150_000, encodeAvro},
	{"module/go", 200_000, through(goFilterTask, unchanged, linesThatMatch(filterTask.params["text"]))},
	{"module/rust", 200_000, through(filterTask, unchanged, linesThatMatch(filterTask.params["text"]))},
	{"connector/http-source", 400_000, httpSource},
	{"connector/http-sink", 1500, httpSink},
	{"connector/mqtt-source", 5000, mqttJob{qos: 1}.source},
	{"connector/sql-sink/postgres", 30_000, sqlJob{database: "postgres"}.sink},
	{"connector/sql-sink/sqlite", 30_000, sqlJob{database: "sqlite"}.sink},
	{"connector/file-source", 400_000, fileSource},
	{"connector/file-sink", 300_000, fileSink},
	{"connector/custom-source", 400_000, customSource},
	{"connector/custom-sink", 300_000, customSink},
	{"avro/produce", 100_000, produceAsAvro},
	{"avro/consume", 300_000, consumeAsJSON},
	{"warp/commands", 30_000, commandOrders},
	{"warp/sync", 10_000, syncCart},
}

const smallCount = 100

// ways lists the scenarios whose rows begin with way/.
func (l *lab) ways() (all []scenario) {
	l.logf("orders are drawn from the seed %d", l.seed)
	for _, w := range ways {
		small := func(ctx context.Context, dir string) ([]float64, error) {
			var elapsed time.Duration
			err := l.onTrip(ctx, dir, smallSynced.size, smallCount, func(t *trip) (err error) {
				elapsed, err = w.move(ctx, t)
				return err
			})
			return []float64{millisecondsOf(elapsed)}, err
		}
		usual := l.scaled(w.usual)
		all = append(all, scenario{
			rows:   []row{{name: "way/" + w.name + "/small", unit: milliseconds}},
			trials: []trial{{leatColumn, small}},
		}, scenario{
			rows:   []row{{name: "way/" + w.name + "/10x", unit: recordsPerSecond, baseline: "the usual count"}},
			trials: []trial{{leatColumn, l.ratesOf(smallSynced.size, 10*usual, w.move)}, {baselineColumn, l.ratesOf(smallSynced.size, usual, w.move)}},
		})
	}
	return append(all, l.admin(int(l.scaled(1000))))
}

// scaled keeps a usual count in proportion to -bytes.
func (l *lab) scaled(usual int64) int64 { return max(usual*l.runBytes/(4<<30), 2) }
