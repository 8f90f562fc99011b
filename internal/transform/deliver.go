package transform

import "github.com/leatstream/leat/internal/batch"

// deliver turns the last parcel into a Result for a prefix of in. This is where
// results get their headers back, and tombstones their place.
func (c *Chain) deliver(in []batch.Record) (Result, error) {
	last := &c.parcels[len(c.stages)]
	results, n, room := reuse(c.results, maxIdleRecords), 0, MaxResultBytes
	for ; n < len(in) && c.consumed < last.end; n++ {
		group, start := last.group(c.consumed), len(results)
		results = appendResults(results, &in[n], group)
		for i := start; i < len(results) && room >= 0; i++ {
			room -= results[i].MaxEncodedSize()
		}
		if room < 0 && n == 0 {
			return Result{}, &StepError{Step: c.lastName(), Offset: in[0].Offset, Reason: ErrOutputLimit.Error()}
		} else if room < 0 {
			results = results[:start]
			break
		}
		last.drop(len(group))
		c.consumed++
	}
	c.results = results

	if c.consumed < last.end {
		return Result{Records: results, Consumed: n}, nil
	}
	last.pending = false
	return Result{Records: results, Consumed: n, Failure: last.failure}, last.fatal
}

func appendResults(dst []batch.Record, source *batch.Record, group []Record) []batch.Record {
	if source.Value == nil {
		return append(dst, *source)
	}
	for i := range group {
		dst = append(dst, *source)
		result := &dst[len(dst)-1]
		result.Key, result.Value = group[i].Key, group[i].Value
	}
	return dst
}

func (c *Chain) lastName() string {
	if len(c.stages) == 0 {
		return ""
	}
	return c.stages[len(c.stages)-1].name
}
