package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
)

// A corpus appends one JSON value of about the given size, as a shop might publish it.
type corpus func(to []byte, r *rand.Rand, size int) []byte

// corpusBytes is enough that no branch predictor learns the records by heart.
const corpusBytes = 4 << 20

// lines returns the same values every time, one on each line, and their number.
func (c corpus) lines(size recordSize, bytes int64) (lines []byte, count int64) {
	r := rand.New(rand.NewPCG(1, uint64(size)))
	for ; int64(len(lines)) < bytes; count++ {
		lines = append(c(lines, r, int(size)), '\n')
	}
	return lines, count
}

var (
	users    = []string{"ada", "grace", "linus", "margaret", "søren", "yuki", "amara", "joão", "wei", "fatima"}
	statuses = []string{"paid", "shipped", "pending", "refunded"}
	words    = []string{
		"please", "leave", "at", "the", "back", "door", "call", "before", "9", "gift", "wrap", "it", "no", "invoice",
		"flat", "12b", "thanks!", "café", "after", "17:30", "neighbour", "has", "a", "key", `\"blue\"`, `gate\n`,
	}
	// One order in three has one of these somewhere in its note, for the patterns to find.
	remarks = []string{"URGENT", "Fragile", "damaged", "jo@mail.com", "k.li@shop.org", "078-05-1120"}
)

// order is an object with a list of items and a note. In a large one, the list is three quarters.
func order(to []byte, r *rand.Rand, size int) []byte {
	start := len(to)
	to = fmt.Appendf(to, `{"id":%d,"user":"%s","status":"%s","items":`, r.IntN(1e6), pick(r, users), pick(r, statuses))
	to = items(to, r, size*3/4-(len(to)-start))
	to = append(to, `,"note":"`...)
	return append(note(to, r, size-(len(to)-start)), `"}`...)
}

// items is an array of at least one small object.
func items(to []byte, r *rand.Rand, size int) []byte {
	const itemBytes = 38
	end := len(to) + size - r.IntN(itemBytes)
	for separator := '['; separator == '[' || len(to) < end; separator = ',' {
		// Never a whole number, which JSON libraries spell in different ways.
		price := float64(100*r.IntN(200)+1+r.IntN(99)) / 100
		to = fmt.Appendf(to, `%c{"sku":"%c%d","qty":%d,"price":`, separator, 'A'+r.IntN(26), r.IntN(1000), 1+r.IntN(12))
		to = append(strconv.AppendFloat(to, price, 'f', -1, 64), '}')
	}
	return append(to, ']')
}

func note(to []byte, r *rand.Rand, size int) []byte {
	const wordBytes = 5
	length := max(size-wordBytes, 1)
	end, remarkAt := len(to)+length, len(to)+r.IntN(3*length)
	for len(to) < end {
		word := pick(r, words)
		if remarkAt < min(len(to)+len(word)+1, end) {
			word, remarkAt = pick(r, remarks), end
		}
		to = append(append(to, word...), ' ')
	}
	return to[:len(to)-1]
}

// orderFields are an order's members, each as it is spelled.
type orderFields struct{ ID, User, Status, Items, Note json.RawMessage }

func fieldsOf(order []byte) orderFields { return mustDecode[orderFields](order) }

// mustDecode is for JSON that was made here.
func mustDecode[T any](text []byte) (decoded T) {
	if err := json.Unmarshal(text, &decoded); err != nil {
		panic(err)
	}
	return decoded
}

func pick(r *rand.Rand, choices []string) string { return choices[r.IntN(len(choices))] }
