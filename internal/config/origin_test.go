package config_test

import (
	"testing"

	"github.com/leatstream/leat/internal/config"
)

func TestAnOriginIsSpelledAsBrowsersDo(t *testing.T) {
	for text, want := range map[string]string{
		"http://localhost:8080": "http://localhost:8080", "HTTPS://Example.com:443/": "https://example.com",
		"http://[::1]:80": "http://[::1]", "https://example.com:80": "https://example.com:80",
		"": "", "*": "", "null": "", "example.com": "", "localhost:8080": "", "https://*.example.com": "", "file://x": "", "ws://example.com": "",
		"https://example.com/page": "", "https://example.com?a": "", "https://me@example.com": "", "https://bücher.example": "", "http://:80": "",
	} {
		if got, err := config.ParseOrigin(text); got != want || (err == nil) != (want != "") {
			t.Errorf("%q gave %q and %v, want %q", text, got, err, want)
		}
	}
}
