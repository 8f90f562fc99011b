package main

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// through stores the orders in one encoding, and reads them through a task that must give the lines of another.
func through(job task, stored, results encoding) move {
	return func(ctx context.Context, t *trip) (time.Duration, error) {
		return t.timeTask(ctx, job, t.orders.as(stored), t.orders.expect(results))
	}
}

func (t *trip) timeTask(ctx context.Context, job task, stored series, want *expectation) (_ time.Duration, err error) {
	if t.node.Chain, err = t.chainOf(ctx, t.node, []task{job}); err != nil {
		return 0, err
	}
	return t.timeOut(ctx, stored, want, func() error { return t.node.Consume(ctx, want.line) })
}

var (
	goFilterTask = task{guest: goFilterTool, params: filterTask.params}
	jsonSQLTask  = task{builtin: "json-sql", params: map[string]string{"mapping": `{"table": "orders", "map-columns": {
		"id": {"json-key": "id", "value": {"type": "bigint"}},
		"customer": {"json-key": "user", "value": {"type": "text"}},
		"sku": {"json-key": "items.0.sku", "value": {"type": "text"}}}}`}}
)

func unchanged(to, order []byte) []byte { return append(to, order...) }

func linesThatMatch(pattern string) encoding {
	compiled := regexp.MustCompile(pattern)
	return func(to, order []byte) []byte {
		if !compiled.Match(order) {
			return to
		}
		return appendLine(to, order)
	}
}

func appendReshaped(to, order []byte) []byte {
	f := fieldsOf(order)
	return fmt.Appendf(to, `{"number":%s,"customer":{"name":%s,"remark":%s},"state":%s,"lines":%s,"currency":"EUR"}`+"\n", f.ID, f.User, f.Note, f.Status, f.Items)
}

func appendItems(to, order []byte) []byte { return append(to, fieldsOf(order).Items...) }

func appendEachItem(to, order []byte) []byte {
	for _, item := range mustDecode[[]json.RawMessage](fieldsOf(order).Items) {
		to = appendLine(to, item)
	}
	return to
}

type itemFields struct{ SKU, Qty, Price json.RawMessage }

func appendInsert(to, order []byte) []byte {
	f := fieldsOf(order)
	return fmt.Appendf(to, `{"Insert":{"table":"orders","values":[{"column":"id","raw_value":"%s","type":"BigInt"},`+
		`{"column":"customer","raw_value":%s,"type":"Text"},{"column":"sku","raw_value":%s,"type":"Text"}]}}`+"\n",
		f.ID, f.User, mustDecode[[]itemFields](f.Items)[0].SKU)
}

// appendXML begins a note with "re: ", so that none is taken for a number.
func appendXML(to, order []byte) []byte {
	f := fieldsOf(order)
	to = fmt.Appendf(to, `<order id="%s" status=%s><user>%s</user>`, f.ID, f.Status, mustDecode[string](f.User))
	for _, item := range mustDecode[[]itemFields](f.Items) {
		to = fmt.Appendf(to, `<item sku=%s qty="%s">%s</item>`, item.SKU, item.Qty, item.Price)
	}
	var note bytes.Buffer
	xml.Escape(&note, []byte(mustDecode[string](f.Note)))
	return fmt.Appendf(to, `<note>re: %s</note></order>`, &note)
}

func appendXMLAsJSON(to, order []byte) []byte {
	f := fieldsOf(order)
	var items []string
	for _, item := range mustDecode[[]itemFields](f.Items) {
		items = append(items, fmt.Sprintf(`{"@sku":%s,"@qty":%s,"#text":%s}`, item.SKU, item.Qty, item.Price))
	}
	gathered := strings.Join(items, ",")
	if len(items) > 1 {
		gathered = "[" + gathered + "]"
	}
	return fmt.Appendf(to, `{"order":{"@id":%s,"@status":%s,"user":%s,"item":%s,"note":"re: %s}}`+"\n", f.ID, f.Status, f.User, gathered, f.Note[1:])
}
