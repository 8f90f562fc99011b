package connector

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/leatstream/leat/internal/recordio"
)

const (
	hiddenMark = "***"
	// A secret shorter than shortSecret is hidden only as a whole word, or little else would be left.
	shortSecret = 6
	// A value in a query is taken for a secret, whatever its name, from this length on.
	longValue = 12
)

var (
	urlUser       = regexp.MustCompile(`(?s)://(.*)@`)
	sensitiveName = regexp.MustCompile(`(?i)pass(w|phrase|$)|pwd|secret|token|(api|access|private|^).?key$|auth($|oriz|[_-])|sig(nature)?$|credential`)
	onlyReference = regexp.MustCompile(`^(?i:bearer |basic |token |\w+=)?` + markedReference.String() + `$`)
	// A webhook's token is a long part of its path.
	tokenInPath = regexp.MustCompile(`^[\w:-]{20,}$`)
	plainHeader = regexp.MustCompile(`(?i)^(accept.*|content-.*|user-agent|cache-control|connection|host)$`)
)

// A hider takes secrets out of text. It is safe to share, and its zero value is ready.
type hider struct {
	mu      sync.Mutex
	forms   map[string]bool
	pattern *regexp.Regexp // of forms, or nil if that is yet to be made
}

// add hides a secret, in each way that programs write it.
func (h *hider) add(secret string) {
	if secret = strings.TrimSpace(secret); secret == "" || onlyReference.MatchString(secret) {
		return
	}
	inJSON, _ := json.Marshal(secret) // any string can be encoded
	quoted := strconv.Quote(secret)
	forms := []string{
		secret, quoted[1 : len(quoted)-1], string(inJSON[1 : len(inJSON)-1]),
		url.QueryEscape(secret), url.PathEscape(secret), escapeInURL(secret), url.User(secret).String(),
		base64.RawStdEncoding.EncodeToString([]byte(secret)),
	}
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= shortSecret {
			forms = append(forms, line, string(recordio.AppendEscaped(nil, []byte(line))))
		}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.forms == nil {
		h.forms = map[string]bool{}
	}
	for _, form := range forms {
		if form = strings.ToValidUTF8(form, "\uFFFD"); !h.forms[form] {
			h.forms[form], h.pattern = true, nil
		}
	}
}

// addFromURL hides the password, token and query of what may be a URL, even a broken one.
func (h *hider) addFromURL(text string) {
	if !strings.Contains(text, "://") {
		return
	}
	if match := urlUser.FindStringSubmatch(text); match != nil {
		user, password, found := strings.Cut(match[1], ":")
		if !found {
			password = user
		}
		h.addEscaped(password)
		h.add(base64.StdEncoding.EncodeToString([]byte(unescaped(user) + ":" + unescaped(match[1][min(len(user)+1, len(match[1])):]))))
	}
	address, query, _ := strings.Cut(text, "?")
	for i, part := range strings.Split(address, "/") {
		if i > 2 && tokenInPath.MatchString(part) && strings.ContainsAny(part, "0123456789") {
			h.add(part)
		}
	}
	for item := range strings.SplitSeq(query, "&") {
		h.addEscaped(item)
		if name, value, _ := strings.Cut(item, "="); len(value) >= longValue || sensitiveName.MatchString(name) {
			h.addEscaped(value)
		}
	}
}

func (h *hider) addEscaped(text string) {
	h.add(text)
	h.add(unescaped(text))
}

func unescaped(text string) string {
	plain, _ := url.PathUnescape(text)
	return cmp.Or(plain, text)
}

// addFromHeader hides a header's value, and the token that follows a word such as Bearer.
func (h *hider) addFromHeader(name, value string) {
	if words := strings.Fields(value); len(words) > 0 && !plainHeader.MatchString(strings.TrimSpace(name)) {
		h.add(value)
		h.add(words[len(words)-1])
	}
}

func (h *hider) text(text string) string {
	h.mu.Lock()
	if h.pattern == nil && len(h.forms) > 0 {
		h.pattern = patternOf(slices.Collect(maps.Keys(h.forms)))
	}
	pattern := h.pattern
	h.mu.Unlock()
	if pattern == nil {
		return text
	}
	return pattern.ReplaceAllLiteralString(text, hiddenMark)
}

var wordOnly = regexp.MustCompile(`^\w(.*\w)?$`)

func patternOf(forms []string) *regexp.Regexp {
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) }) // one may hold another
	for i, form := range forms {
		if forms[i] = regexp.QuoteMeta(form); len(form) < shortSecret && wordOnly.MatchString(form) {
			forms[i] = `\b` + forms[i] + `\b`
		}
	}
	return regexp.MustCompile(strings.Join(forms, "|"))
}

// error returns one that says the same without the secrets.
func (h *hider) error(err error) error {
	if err == nil {
		return nil
	}
	return hiddenError{h.text(err.Error()), err}
}

type hiddenError struct {
	text  string
	cause error
}

func (e hiddenError) Error() string { return e.text }
func (e hiddenError) Unwrap() error { return e.cause }

// A hidingHandler logs without secrets.
type hidingHandler struct {
	slog.Handler
	hider *hider
}

func (h hidingHandler) Handle(ctx context.Context, record slog.Record) error {
	hidden := slog.NewRecord(record.Time, record.Level, h.hider.text(record.Message), record.PC)
	for attr := range record.Attrs {
		hidden.AddAttrs(h.hide(attr))
	}
	return h.Handler.Handle(ctx, hidden)
}

func (h hidingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	hidden := make([]slog.Attr, len(attrs))
	for i, attr := range attrs {
		hidden[i] = h.hide(attr)
	}
	return hidingHandler{h.Handler.WithAttrs(hidden), h.hider}
}

func (h hidingHandler) WithGroup(name string) slog.Handler {
	return hidingHandler{h.Handler.WithGroup(name), h.hider}
}

func (h hidingHandler) hide(attr slog.Attr) slog.Attr {
	value := attr.Value.Resolve()
	if bytes, ok := value.Any().([]byte); ok {
		return slog.String(attr.Key, h.hider.text(string(bytes)))
	}
	if kind := value.Kind(); kind == slog.KindString || kind == slog.KindAny || kind == slog.KindGroup {
		return slog.String(attr.Key, h.hider.text(fmt.Sprint(value.Any())))
	}
	return attr
}
