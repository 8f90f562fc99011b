package node_test

import (
	"context"
	"net"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/credentials/certtest"
)

// A wideListener is on loopback, and says that it is on all interfaces.
type wideListener struct{ net.Listener }

func (l wideListener) Addr() net.Addr {
	return &net.TCPAddr{IP: net.IPv4zero, Port: l.Listener.Addr().(*net.TCPAddr).Port}
}

func TestWhatANodeOnAllInterfacesAdvertises(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct{ certified, advertise, host, says string }{
		"the one among its peers":  {certified: "203.0.113.9 127.0.0.1", host: "127.0.0.1"},
		"its only host":            {certified: "203.0.113.1 127.0.0.1", host: "203.0.113.1", says: "not an address of this machine"},
		"none of several":          {certified: "203.0.113.1 203.0.113.2", says: "pass --advertise HOST:"},
		"what it is told":          {certified: "203.0.113.1 203.0.113.2", advertise: "203.0.113.2", host: "203.0.113.2"},
		"what it is told, warning": {certified: "203.0.113.1", advertise: "203.0.113.2", host: "203.0.113.2", says: "does not cover an advertised address"},
	} {
		t.Run(name, func(t *testing.T) {
			s, ca := newSite(t, both), certtest.NewCA(t)
			s.equip(1, ca.Node(func(h *certtest.Holder) {
				h.IPAddresses = nil
				for ip := range strings.FieldsSeq(test.certified) {
					h.IPAddresses = append(h.IPAddresses, net.ParseIP(ip))
				}
			}), ca)
			m := s.at(1)
			loopback := m.Config.Listen
			_, port, _ := net.SplitHostPort(loopback)
			_, httpPort, _ := net.SplitHostPort(m.Config.HTTP)
			m.Config.Listener = func(ctx context.Context, address string) (net.Listener, error) {
				listener, err := m.Host.Listen(ctx, "127.0.0.1"+address[strings.LastIndex(address, ":"):])
				return wideListener{listener}, err
			}
			m.Config.Listen = ":" + port
			m.Config.Dialer = func(ctx context.Context, _ string) (net.Conn, error) { return m.Host.Dial(ctx, loopback) }
			if test.advertise != "" {
				m.Config.Advertise = test.advertise + ":" + port
			} else if test.host == "127.0.0.1" {
				m.Config.Peers = []string{loopback}
			}

			running, err := m.start(s.Ctx)
			if test.host == "" {
				if err == nil || !strings.Contains(err.Error(), test.says) {
					t.Fatalf("got %v", err)
				}
				return
			}
			s.Must(err)
			if running.Addr() != test.host+":"+port || running.HTTPAddr() != test.host+":"+httpPort {
				t.Errorf("it advertises %s and %s", running.Addr(), running.HTTPAddr())
			}
			if log := s.log.String(); !strings.Contains(log, test.says) || test.says == "" && strings.Contains(log, "certificate") {
				t.Error("the log is not as it should be")
			}
		})
	}
}

func TestANodeAdvertisesTheNameThatItListensOnIfOnlyThatIsCertified(t *testing.T) {
	s, ca := newSite(t, both), certtest.NewCA(t)
	s.equip(1, ca.Node(func(h *certtest.Holder) { h.IPAddresses, h.DNSNames = nil, []string{"localhost"} }), ca)
	m := s.at(1)
	m.Config.Listen = strings.Replace(m.Config.Listen, "127.0.0.1", "localhost", 1)
	running, err := m.start(s.Ctx)
	s.Must(err)
	if running.Addr() != m.Config.Listen || !strings.HasPrefix(running.HTTPAddr(), "localhost:") {
		t.Errorf("it advertises %s and %s", running.Addr(), running.HTTPAddr())
	}
}
