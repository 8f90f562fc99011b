package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
)

// A digest stands for a series of values, in order.
type digest struct {
	count int64
	crc   uint32
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (d *digest) add(value []byte) error {
	d.count++
	d.crc = crc32.Update(d.crc, castagnoli, value)
	return nil
}

// addJSON disregards the order of keys.
func (d *digest) addJSON(value []byte) error {
	var decoded any
	if err := json.Unmarshal(value, &decoded); err != nil {
		return fmt.Errorf("%q is not JSON: %w", value, err)
	}
	sorted, _ := json.Marshal(decoded) // it was just decoded
	return d.add(sorted)
}

// An unorderedDigest stands for some values in any order.
type unorderedDigest struct{ count, sum int64 }

func (d *unorderedDigest) add(value []byte) error {
	d.count++
	d.sum += int64(crc32.Checksum(value, castagnoli))
	return nil
}

// An agreement holds all the runs of a scenario, whatever their column, to the results of the first.
type agreement struct{ first digest }

func (a *agreement) check(got digest) error {
	switch {
	case got.count == 0:
		return errors.New("there are no results")
	case a.first.count == 0:
		a.first = got
	case got != a.first:
		return fmt.Errorf("the results are %+v, and those of an earlier run were %+v", got, a.first)
	}
	return nil
}
