package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/batch"
	"github.com/leatstream/leat/internal/recordio"
	"github.com/leatstream/leat/internal/wire"
)

const (
	maxMembers = 256
	// replyBytes is about the most that a member is given at once.
	replyBytes = 1 << 20
)

var (
	errEnough   = errors.New("the reply is due")
	errNoMember = wire.ConsumerFenced.Errorf(`the ack is out of date, or from another node; leave out "ack" to join again, and get what was not acknowledged`)
)

// A member is a consumer in a group, which the node keeps between its caller's requests.
// It belongs to one request at a time, or else is parked.
type member struct {
	id       string
	terms    terms
	consumer *client.Consumer
	release  func()
	parked   chan struct{} // to receive from it is to take the member
	closed   chan struct{}

	replies      int
	ack, earlier string // of the latest reply, and of the one before
	reply        []byte

	records []client.Record // of the reply in the making
	enough  func()
}

func (m *member) options(absence time.Duration) []client.ConsumerOption {
	return []client.ConsumerOption{
		client.Group(m.terms.group), client.ManualCommit(), client.HandOverWithin(absence),
		client.OnIdle(func() {
			if len(m.records) > 0 {
				m.enough()
			}
		}),
		// This also has a partition wait for the next request, and so for its ack, before it moves.
		client.OnRevoked(func(partitions []int) {
			m.records = slices.DeleteFunc(m.records, func(r client.Record) bool { return slices.Contains(partitions, r.Partition) })
		}),
	}
}

// fetch makes the next reply. It returns an error only if there is no record before it.
func (m *member) fetch(ctx context.Context, count int, wait time.Duration) error {
	ctx, cancel := context.WithTimeoutCause(ctx, wait, errEnough)
	defer cancel()
	m.enough = cancel
	size := 0
	for record, err := range m.consumer.Records(ctx) {
		if err != nil {
			if len(m.records) > 0 || errors.Is(err, errEnough) || errors.Is(err, context.Canceled) {
				break
			}
			return err
		}
		m.records = append(m.records, record)
		size += (&batch.Record{Key: record.Key, Value: record.Value, Headers: record.Headers}).MaxEncodedSize()
		if (len(m.records) >= count || size >= replyBytes) && !m.consumer.MoreOutputs() {
			break
		}
	}
	m.replies++
	m.earlier, m.ack = m.ack, fmt.Sprintf("%s.%d", m.id, m.replies)
	m.reply, m.records = jsonLines(m.records), nil
	return nil
}

func jsonLines(records []client.Record) []byte {
	var text bytes.Buffer
	out := recordio.NewWriter(&text, recordio.JSONLines(), "\n")
	for i := range records {
		_ = out.Write(&records[i]) // neither the layout nor the buffer fails
	}
	_ = out.Flush()
	return text.Bytes()
}

func (m *member) close() error {
	defer close(m.closed)
	defer m.release()
	return m.consumer.Close()
}

// members are a node's, by ID.
type members struct {
	mu   sync.Mutex
	byID map[string]*member
}

// add returns a member that has yet to join.
func (ms *members) add(t terms) (*member, error) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	if len(ms.byID) == maxMembers {
		return nil, wire.Unavailable.Errorf("this node has its limit of %d members of groups; go on with an ack, or try another node", maxMembers)
	}
	m := &member{id: rand.Text(), terms: t, parked: make(chan struct{}), closed: make(chan struct{})}
	ms.byID[m.id] = m
	return m, nil
}

func (ms *members) remove(m *member) {
	ms.mu.Lock()
	defer ms.mu.Unlock()
	delete(ms.byID, m.id)
}

// take waits for the member that gave an ack.
func (ms *members) take(ctx context.Context, ack string, t terms) (*member, error) {
	id, _, _ := strings.Cut(ack, ".")
	ms.mu.Lock()
	m := ms.byID[id]
	ms.mu.Unlock()
	switch {
	case m == nil || m.terms.token != t.token:
		return nil, errNoMember
	case m.terms.topic != t.topic || m.terms.group != t.group || t.settings != "" && m.terms.settings != t.settings:
		return nil, wire.Invalid.Errorf("the ack is of another topic, group, start or chain; keep those as they were in the first request")
	}
	select {
	case <-m.parked:
		return m, nil
	case <-m.closed:
		return nil, errNoMember
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
