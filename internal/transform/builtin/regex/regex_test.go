package regex_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/transform/builtin/regex"
)

func matcher(t testing.TB, expr string) *regex.Matcher {
	t.Helper()
	pattern, err := regex.Compile(expr)
	if err != nil {
		t.Fatalf("%#q: %v", expr, err)
	}
	return pattern.NewMatcher()
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// randomPattern avoids what package regexp reads as ASCII only, but for \b, with which
// randomText has no letter beyond ASCII.
func randomPattern(random *rand.Rand, depth int) string {
	var expr strings.Builder
	for range 1 + random.IntN(4) {
		if depth > 0 && random.IntN(4) == 0 {
			fmt.Fprintf(&expr, "(%s%s|%s)", pick(random, "", "?:", "?i:", "?m:", "?s:"), randomPattern(random, depth-1), randomPattern(random, depth-1))
		} else {
			expr.WriteString(pick(random, "a", "b", "k", "Q", "Z", "ab", "QZ", "bakQ", "é", "€", "𝄞", `\n`, " ", ".", "[ab]", "[QZ]", "[^a]",
				"[é-ü]", "[aé€]", `\pL`, `\x{fffd}`, "(?i:k)", "(?i:é)", "^", "$", `\b`, `\B`, "(?m:^)", "(?m:$)", "()"))
		}
		expr.WriteString(pick(random, "", "", "", "", "", "", "", "*", "+", "?", "{2}", "{1,3}", "*?"))
	}
	return expr.String()
}

func randomText(random *rand.Rand, asciiWords bool) []byte {
	pieces := []string{"a", "b", "k", "K", "Q", "Z", "ab", "QZ", "bakQ", " ", "\n", "€", "𝄞", "\xff", "\x80", "\xe2\x82", "\ufffd", strings.Repeat("-", 37)}
	if !asciiWords {
		pieces = append(pieces, "é", "É", "\u212a")
	}
	var text []byte
	for range random.IntN(1 << random.IntN(7)) {
		text = append(text, pick(random, pieces...)...)
	}
	return text
}

func agree(t *testing.T, seed uint64) {
	random := rand.New(rand.NewPCG(seed, 0))
	expr := randomPattern(random, 2)
	if random.IntN(4) == 0 {
		expr += "|" + randomPattern(random, 1)
	}
	ours, theirs := matcher(t, expr), regexp.MustCompile(expr)
	for range 30 {
		text := randomText(random, strings.Contains(strings.ToLower(expr), `\b`))
		if got, err := ours.Match(t.Context(), text); err != nil || got != theirs.Match(text) {
			t.Fatalf("seed %d: %#q on %q: %v, %v", seed, expr, text, got, err)
		}
	}
}

func TestAgreesWithPackageRegexp(t *testing.T) {
	for seed := range uint64(500) {
		agree(t, seed)
	}
}

func FuzzAgreesWithPackageRegexp(f *testing.F) {
	f.Add(uint64(0))
	f.Fuzz(agree)
}

func FuzzAnyPattern(f *testing.F) {
	f.Add(`(?i)[]a-c[:digit:]]+\Q[\E|^x{2,}$`, []byte("B1["))
	differs := regexp.MustCompile(`\\[dswbDSWBu]`)
	f.Fuzz(func(t *testing.T, expr string, text []byte) {
		ours, err := regex.Compile(expr)
		if err != nil {
			return
		}
		got, err := ours.NewMatcher().Match(t.Context(), text)
		if err == nil && !differs.MatchString(expr) && got != regexp.MustCompile(expr).Match(text) {
			t.Fatalf("%#q on %q: %v", expr, text, got)
		}
	})
}

func TestReadsPatternsAsRustDoes(t *testing.T) {
	for _, c := range []struct{ expr, match, miss string }{
		{`^\d+$`, "4٢", "4²"},
		{`^\w+$`, "Zoë_名前e\u0301", "a-b"},
		{`^[\w-]+$`, "é-a", "é a"},
		{`^[^\W\d]$`, "é", "٢"},
		{`(?i)^\W$`, "€", "k"},
		{`a\sb`, "a\u00a0b", "a\u200bb"},
		{`^\S\D$`, "éé", "\u2003é"},
		{`\bcaf\b`, "un caf!", "un café"},
		{`\Bé`, "café", "un é"},
		{`\u00e9\u{20AC}`, "é€", "e€"},
		{`\\d`, `\d`, "1"},
		{`[]\d]`, "]", "d"},
		{`cat`, "\xff\xfe\x00cat", "c\xffat"},
	} {
		m := matcher(t, c.expr)
		for text, want := range map[string]bool{c.match: true, c.miss: false} {
			if got, err := m.Match(t.Context(), []byte(text)); got != want || err != nil {
				t.Errorf("%#q on %q: %v, %v", c.expr, text, got, err)
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	for expr, want := range map[string]string{
		`(\w`:                            "missing closing ) in `(\\w`",
		`(?=a)`:                          "unsupported Perl syntax",
		`[a-z&&[^b]]`:                    "`&&`",
		`[[a]b]`:                         "nested",
		`\<a`:                            "not supported",
		`\b{start}a`:                     "not supported",
		"\xff":                           "UTF-8",
		strings.Repeat("a", 65<<10):      "64 KiB",
		strings.Repeat("a{1000}", 101):   "100000 parts",
		strings.Repeat(`\pL`, 257):       "256 classes",
		strings.Repeat(`(?i)[B-𞥂]`, 257): "256 classes",
	} {
		if _, err := regex.Compile(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want %q", expr, err, want)
		}
	}
}

// coinFlips leads a pattern that counts back from an a into ever new states.
func coinFlips(n int) []byte {
	random, text := rand.New(rand.NewPCG(1, 1)), make([]byte, n)
	for i := range text {
		text[i] = "ab"[random.IntN(2)]
	}
	return text
}

func TestMatchesPastAFullCache(t *testing.T) {
	m := matcher(t, `a[ab]{40}[^ab]`)
	for last, want := range map[string]bool{"a": true, "b": false} {
		text := append(coinFlips(60_000), last+strings.Repeat("b", 40)+"c"...)
		if got, err := m.Match(t.Context(), text); got != want || err != nil {
			t.Errorf("after %s: %v, %v", last, got, err)
		}
	}
}

func TestACostlySearchCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := matcher(t, `a[ab]{1000}[^ab]`).Match(ctx, coinFlips(1<<20)); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func BenchmarkMatch(b *testing.B) {
	record := []byte(`{"id":48213,"user":"maria.lopez","fact":"A dog can hear sounds four times as far away as people do","length":57,"level":"info"} `)
	for _, expr := range []string{`[Cc]at`, `timeout`, `(?i)error|warn|fatal`, `\d{3}-\d{4}`, `^\{"id":9`, `"debug"\}$`,
		`\w+@\w+\.com`, `\bcat\b`, `user.*admin`, `[a-z]{20}`, `people`} {
		for _, size := range []int{128, 5 << 10} {
			b.Run(fmt.Sprintf("%s/%d", expr, size), func(b *testing.B) {
				m, text, ctx := matcher(b, expr), bytes.Repeat(record, 41)[:size], b.Context()
				b.SetBytes(int64(size))
				for b.Loop() {
					if _, err := m.Match(ctx, text); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
