package credentials_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/credentials"
)

// hosts has each text's spelling, or "" if it is refused.
var hosts = map[string]string{
	"A.Example.com.": "a.example.com", "leat_1": "leat_1", "1a": "1a", "192.0.2.1": "192.0.2.1",
	"[FD00:0::1]": "fd00::1", "::1": "::1", "::ffff:192.0.2.1": "192.0.2.1",

	"": "", ".": "", "..": "", "../a": "", "a/b": "", "a..b": "", "-a": "", "a b": "", "a\n": "", "*.a": "", "bücher": "", "[a]": "",
	"192.0.2.256": "", "192.0.2": "", "0.0.0.0": "", "::": "", "fe80::1%eth0": "", "::ffff:192.0.2.1%/": "", strings.Repeat("a", 64): "",
}

func TestParseHost(t *testing.T) {
	for text, want := range hosts {
		if host, err := credentials.ParseHost(text); host.String() != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, host, err)
		}
	}
}

func FuzzParseHost(f *testing.F) {
	for text := range hosts {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		host, err := credentials.ParseHost(text)
		if err != nil {
			return
		}
		if folder := host.Folder(); !filepath.IsLocal(folder) || strings.ContainsAny(folder, `/\: `) || strings.IndexAny(folder, ".-") == 0 {
			t.Errorf("%q has the folder %q", text, folder)
		}
		if again, err := credentials.ParseHost(host.String()); again != host {
			t.Errorf("%q became %q, then %q, %v", text, host, again, err)
		}
	})
}
