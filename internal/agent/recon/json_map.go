package recon

import (
	"bufio"
	"io"
	"iter"
)

// WriteMapJSON writes a map lane's entries, given as canonical text, as AppendJSON would a record
// of them. It parses one at a time. An absent key is null.
func WriteMapJSON(to io.Writer, entries iter.Seq2[string, string]) error {
	out, i := bufio.NewWriter(to), 0
	_ = out.WriteByte('{') // it keeps its first error
	for keyText, valueText := range entries {
		member, err := out.AvailableBuffer(), error(nil)
		if i > 0 {
			member = append(member, ',')
		}
		var item Item
		if item.Key, err = Parse(keyText); err != nil {
			return err
		}
		if item.Value, err = Parse(valueText); err != nil {
			return err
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
