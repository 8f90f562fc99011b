package main

import (
	"context"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/leatstream/leat/internal/load"
)

// A pacedSink has one producer, which sends each record when it is due, or at once if it is late.
type pacedSink struct {
	load.Sink
	perSecond int
	// flushes is for a client that sends only what it is told to wait for.
	flushes bool
	began   time.Time
}

func (s *pacedSink) due(n int) time.Time {
	return s.began.Add(time.Duration(n) * time.Second / time.Duration(s.perSecond))
}

func (s *pacedSink) Producer(ctx context.Context) (load.Producer, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("timerfd_create", err)
	}
	p := &pacedProducer{sink: s, fd: fd, timer: os.NewFile(uintptr(fd), "timer")}
	if p.Producer, err = s.Sink.Producer(ctx); err != nil {
		p.timer.Close()
		return nil, err
	}
	s.began = time.Now()
	return p, nil
}

type pacedProducer struct {
	load.Producer
	sink *pacedSink
	// The timer is the kernel's, since Go's own sleeps are up to a millisecond late.
	fd    int
	timer *os.File

	sent    int
	horizon time.Time // all that is due by then goes before the next wait
}

func (p *pacedProducer) Send(ctx context.Context, key, value []byte) error {
	if due := p.sink.due(p.sent); due.After(p.horizon) {
		if err := p.await(ctx, due); err != nil {
			return err
		}
		p.horizon = time.Now()
	}
	p.sent++
	return p.Producer.Send(ctx, key, value)
}

func (p *pacedProducer) await(ctx context.Context, due time.Time) error {
	if p.sink.flushes {
		if err := p.Flush(ctx); err != nil {
			return err
		}
	}
	wait := time.Until(due)
	if wait <= 0 {
		return nil
	}
	if err := unix.TimerfdSettime(p.fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(wait))}, nil); err != nil {
		return os.NewSyscallError("timerfd_settime", err)
	}
	_, err := p.timer.Read(make([]byte, 8))
	return err
}

func (p *pacedProducer) Close() {
	p.timer.Close()
	p.Producer.Close()
}
