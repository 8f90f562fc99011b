// Package warp reads and prints the envelopes of WARP, Swim's protocol for Web Agents, and the bodies of map lanes.
package warp

import (
	"bytes"

	"github.com/leatstream/leat/internal/agent/recon"
)

// Subprotocol is WARP's name in a WebSocket handshake.
const Subprotocol = "warp0"

// Tag says what an envelope is for.
type Tag string

// The tags that a client sends.
const (
	Link    Tag = "link"
	Sync    Tag = "sync"
	Unlink  Tag = "unlink"
	Command Tag = "command"
	Auth    Tag = "auth"
	Deauth  Tag = "deauth"
)

// The tags that a server sends.
const (
	Linked   Tag = "linked"
	Synced   Tag = "synced"
	Unlinked Tag = "unlinked"
	Event    Tag = "event"
	Authed   Tag = "authed"
	Deauthed Tag = "deauthed"
)

// The bodies of an Unlinked that refuses a link.
var (
	NodeNotFound = recon.Record(recon.Attr("nodeNotFound", recon.Extant()))
	LaneNotFound = recon.Record(recon.Attr("laneNotFound", recon.Extant()))
)

// addressed reports whether envelopes with this tag name a node and a lane.
func (t Tag) addressed() bool {
	switch t {
	case Link, Sync, Unlink, Command, Linked, Synced, Unlinked, Event:
		return true
	}
	return false
}

func (t Tag) known() bool {
	return t.addressed() || t == Auth || t == Deauth || t == Authed || t == Deauthed
}

// Envelope is one message. The headers prio and rate, which are only hints, are not kept.
type Envelope struct {
	Tag        Tag
	Node, Lane string // as the sender spelled them; empty for Auth, Deauth and their replies
	Body       recon.Value
}

// Append appends e as a message. An extant body is sent as none.
func Append(dst []byte, e Envelope) []byte {
	dst = AppendHead(dst, e.Tag, e.Node, e.Lane)
	if !e.Tag.addressed() && e.Body.Kind() != recon.KindRecord && e.Body.Kind() > recon.KindExtant {
		dst = append(dst, ' ')
	}
	if e.Tag != Command {
		return recon.AppendAfterAttr(dst, e.Body.String())
	}
	body := e.Body
	if items := body.Items(); body.Tag() == string(Update) && items[0].Value.Kind() != recon.KindExtant {
		dst, body = recon.Append(dst, recon.Record(items[0])), recon.Block(items[1:])
	}
	text := recon.Append(nil, body)
	if bytes.HasPrefix(text, []byte(`{"`)) { // it might pass for JSON, where "@a" would be an attribute
		return append(append(append(dst, '{'), text...), '}')
	}
	return recon.AppendAfterAttr(dst, text)
}

// AppendHead appends an envelope up to its body. With recon.AppendAfterAttr, AppendUpdate and AppendRemove, it makes
// events of values that are already printed.
func AppendHead(dst []byte, tag Tag, node, lane string) []byte {
	dst = append(append(dst, '@'), tag...)
	if !tag.addressed() {
		return dst
	}
	dst = recon.AppendText(append(dst, "(node:"...), node)
	dst = recon.AppendText(append(dst, ",lane:"...), lane)
	return append(dst, ')')
}
