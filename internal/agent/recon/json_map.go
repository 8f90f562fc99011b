package recon

import (
	"bufio"
	"cmp"
	"io"
	"iter"
)

// WriteMapJSON writes a map lane's entries, given as canonical text, as AppendJSON would a record
// of them. It parses one at a time. An absent key is null.
func WriteMapJSON(to io.Writer, entries iter.Seq2[string, string]) error {
	out, i := bufio.NewWriter(to), 0
	_ = out.WriteByte('{') // it keeps its first error
	for keyText, valueText := range entries {
		key, keyErr := Parse(keyText)
		value, err := Parse(valueText)
		if err = cmp.Or(keyErr, err); err != nil {
			return err
		}
		member, item := out.AvailableBuffer(), Item{Key: key, Value: value}
		if i > 0 {
			member = append(member, ',')
		}
		item.Key.kind = max(item.Key.kind, KindExtant)
		if _, err := out.Write(appendMember(member, memberName(i, &item), &item)); err != nil {
			return err
		}
		i++
	}
	_ = out.WriteByte('}')
	return out.Flush()
}
