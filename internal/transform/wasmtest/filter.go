package wasmtest

import (
	_ "embed"
	"strings"
	"text/template"
)

// Trigger is the value that sets off a faulty filter. Until then it keeps every record.
const Trigger = "boom"

var (
	//go:embed filter.wat.tmpl
	filterText     string
	filterTemplate = template.Must(template.New("filter").Parse(filterText))
)

// Filter describes a filter in pieces of WebAssembly text. The zero Filter keeps
// every record. The pieces may use the first 64 KiB of memory.
type Filter struct {
	Legacy    bool   // it answers the version probe as a legacy module does
	Export    string // its function's name, if it is to pass for another kind
	Imports   string // beside $copy_records
	Fields    string // more functions, globals, tables and data
	Alloc     string // runs at the start of alloc, which has $len
	OnTrigger string // runs for a value that ends in Trigger
	Keep      string // leaves whether to keep a record; it has the record as $at, the input as $in and $len, and $version
}

// Wasm returns the filter's binary.
func (f Filter) Wasm() []byte {
	var text strings.Builder
	if err := filterTemplate.Execute(&text, f); err != nil {
		panic(err)
	}
	return Assemble(text.String())
}
