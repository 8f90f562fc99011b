package http

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/leatstream/leat/internal/connector"
)

// saveEvery spares the disk and the controllers. An ID that is out of date only repeats events.
const saveEvery = time.Second

// An eventPlace is how far a stream of server-sent events has got.
type eventPlace struct {
	// retry is the server's wait before reconnecting, or zero.
	retry time.Duration
	// sent is the ID of the last event that was given to the outlet.
	sent string

	mu            sync.Mutex // is for the rest, which Flush's callbacks change
	stored, saved string
	savedAt       time.Time
	path          string
	handOn        func(id string) // to a successor on another node
}

// streamOf returns an endpoint without its credentials, which change while the stream stays the same.
func streamOf(endpoint url.URL) string {
	items := slices.DeleteFunc(strings.Split(endpoint.RawQuery, "&"), func(item string) bool {
		name, _, _ := strings.Cut(item, "=")
		return connector.NamesCredential(name)
	})
	endpoint.User, endpoint.RawQuery = nil, strings.Join(items, "&")
	return endpoint.String()
}

// load goes on from an earlier run with the same stream.
func (p *eventPlace) load(env *connector.Env, endpoint url.URL) error {
	name := fmt.Sprintf("last-event-id-%.8x", sha256.Sum256([]byte(streamOf(endpoint))))
	p.path, p.handOn = filepath.Join(env.StateDir, name), func(id string) { env.KeepPlace(name + id) }
	id, err := os.ReadFile(p.path)
	if errors.Is(err, fs.ErrNotExist) {
		if inherited, ok := strings.CutPrefix(env.Place(), name); ok {
			p.stored, p.saved = inherited, inherited
		}
		return nil
	}
	p.stored, p.saved = string(id), string(id)
	return err
}

// header starts a request, for which whatever was sent and not stored is still to come.
func (p *eventPlace) header() http.Header {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sent = p.stored; p.sent == "" {
		return nil
	}
	return http.Header{"Last-Event-Id": {p.sent}}
}

// keep notes an ID that is stored.
func (p *eventPlace) keep(id string) error {
	p.mu.Lock()
	p.stored = id
	p.mu.Unlock()
	return p.save(saveEvery)
}

// save writes the stored ID down, unless the last was written less than so long ago.
func (p *eventPlace) save(unlessWithin time.Duration) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stored == p.saved || time.Since(p.savedAt) < unlessWithin {
		return nil
	}
	p.handOn(p.stored)
	err := os.MkdirAll(filepath.Dir(p.path), 0o700)
	if err == nil {
		err = renameio.WriteFile(p.path, []byte(p.stored), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot save the last event's ID: %w", err)
	}
	p.saved, p.savedAt = p.stored, time.Now()
	return nil
}
