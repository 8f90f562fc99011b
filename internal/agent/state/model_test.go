package state_test

import (
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/spec"
	"github.com/leatstream/leat/internal/agent/state"
)

// written are the values that parameters take in writes, and everyID has one more.
var (
	written = []string{"a", "b%2F"}
	everyID = []string{"a", "b%2F", "never"}
)

// A content is a lane's entries, or its value under the key "".
type content = map[string]string

// A model works every lane out afresh from its definition.
type model struct {
	types  []spec.Type
	stored map[[2]string]content
}

func (m *model) write(w state.Write) {
	at := [2]string{w.Node, w.Lane}
	if m.stored[at] == nil {
		m.stored[at] = content{}
	}
	if m.stored[at][w.Key] = w.Value; w.Remove || !w.Keyed && w.Value == "" {
		delete(m.stored[at], w.Key)
	}
}

// nodes returns the URIs of a pattern in which the parameters that are not bound take each of ids.
func nodes(pattern spec.Pattern, bound map[string]string, ids []string) []string {
	uris := []string{""}
	for _, s := range pattern {
		choices := ids
		if !s.Param {
			choices = []string{s.Text}
		} else if id, ok := bound[s.Text]; ok {
			choices = []string{id}
		}
		var longer []string
		for _, uri := range uris {
			for _, choice := range choices {
				longer = append(longer, uri+"/"+choice)
			}
		}
		uris = longer
	}
	return uris
}

// lane returns what a lane has, and what clients see of it.
func (m *model) lane(node, name string) (has, shown content, keyed bool) {
	t := m.types[slices.IndexFunc(m.types, func(t spec.Type) bool { return t.Node.Matches(node) })]
	l := t.Lane(name)
	if l.From == nil {
		has = m.stored[[2]string{node, name}]
		return has, has, l.Kind.Keyed()
	}
	bound := map[string]string{}
	for i, id := range strings.Split(node, "/")[1:] {
		if t.Node[i].Param {
			bound[t.Node[i].Text] = id
		}
	}
	sources := nodes(l.From.Node, bound, everyID)
	switch {
	case l.Kind == spec.Join:
		has = m.join(sources, l.From.Lane)
		return has, has, true
	case l.Reduce == "":
		return m.lane(sources[0], l.From.Lane)
	}
	members, _, _ := m.lane(sources[0], l.From.Lane)
	if result := reduce(l.Reduce, slices.Collect(maps.Values(members))); result != "" {
		shown = content{"": result}
	}
	if len(members) > 0 {
		has = shown
	}
	return has, shown, false
}

func (m *model) join(sources []string, lane string) content {
	joined := content{}
	for _, source := range sources {
		has, _, keyed := m.lane(source, lane)
		for keyText, value := range has {
			name := source
			if key := must(recon.Parse(keyText)); key.Kind() == recon.KindText {
				name += "/" + key.Text()
			} else if keyed {
				name += "#" + keyText
			}
			joined[recon.Text(name).String()] = value
		}
	}
	return joined
}

func reduce(how spec.Reduction, members []string) string {
	var numbers []*big.Rat
	sum := new(big.Rat)
	for _, member := range members {
		if must(recon.Parse(member)).Kind() == recon.KindNumber {
			number, _ := new(big.Rat).SetString(member)
			numbers = append(numbers, number)
			sum.Add(sum, number)
		}
	}
	places, _ := sum.FloatPrec()
	switch {
	case how == spec.Count:
		return fmt.Sprint(len(members))
	case how == spec.Sum:
		return decimal(sum, places)
	case len(numbers) == 0:
		return ""
	case how == spec.Min:
		return decimal(slices.MinFunc(numbers, (*big.Rat).Cmp), recon.MaxDigits)
	case how == spec.Max:
		return decimal(slices.MaxFunc(numbers, (*big.Rat).Cmp), recon.MaxDigits)
	}
	return decimal(sum.Quo(sum, big.NewRat(int64(len(numbers)), 1)), min(places+16, recon.MaxDigits))
}

func decimal(r *big.Rat, places int) string { return must(recon.Number(r.FloatString(places))).Text() }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
