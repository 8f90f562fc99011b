package spec_test

import (
	"testing"

	"github.com/leatstream/leat/internal/agent/spec"
)

const sample = `name: unit
node: /unit/:id
lanes:
  publish: {type: command, topic: unit-events}   # a command becomes a record
  shoppingCart: {type: map}
  latest:
    type: value
    feed: {topic: readings, id: station, value: stock.bikes}
---
name: city
node: /city
lanes:
  cart: {type: map, from: {node: /unit/0, lane: shoppingCart}}
  units: {type: join, from: {node: /unit/:id, lane: latest}}
  total: {type: value, from: {lane: units}, reduce: sum}
`

func TestSampleIsRead(t *testing.T) {
	types, err := spec.Parse([]byte(sample))
	if err != nil {
		t.Fatal(err)
	}
	if err := spec.Check(types); err != nil {
		t.Fatal(err)
	}
}
