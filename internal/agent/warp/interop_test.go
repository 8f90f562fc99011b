//go:build interop

package warp_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"os"
	"os/exec"
	"reflect"
	"strconv"
	"testing"

	"github.com/leatstream/leat/internal/agent/recon"
	"github.com/leatstream/leat/internal/agent/recon/recontest"
	"github.com/leatstream/leat/internal/agent/warp"
)

// TestInteropSwimReadsOurEnvelopes has npm's @swim/warp parse every tag, and bodies of every shape.
func TestInteropSwimReadsOurEnvelopes(t *testing.T) {
	var sent []warp.Envelope
	add := func(tag warp.Tag, body recon.Value) {
		sent = append(sent, warp.Envelope{Tag: tag, Node: "/unit/0", Lane: "shoppingCart", Body: body})
	}
	for _, tag := range []warp.Tag{warp.Link, warp.Linked, warp.Sync, warp.Synced, warp.Unlink, warp.Unlinked, warp.Event, warp.Command} {
		add(tag, recon.Value{})
	}
	add(warp.Unlinked, warp.NodeNotFound)
	add(warp.Unlinked, warp.LaneNotFound)
	for _, tag := range []warp.Tag{warp.Auth, warp.Authed, warp.Deauth, warp.Deauthed} {
		sent = append(sent, warp.Envelope{Tag: tag}, warp.Envelope{Tag: tag, Body: recon.Record(recon.Slot("token", recon.Text("t")))})
	}
	plain := len(sent) // these Swim also prints without loss
	values := recontest.Values(3)
	for seed := range 500 {
		key, value := values.Example(2*seed), values.Example(2*seed+1)
		add(warp.Event, value)
		add(warp.Command, value)
		add(warp.Event, warp.Change{Op: warp.Remove, Key: key}.Body())
		if value.Kind() != recon.KindExtant {
			add(warp.Event, warp.Change{Op: warp.Update, Key: key, Value: value}.Body())
		}
	}

	var input []byte
	for _, e := range sent {
		input = append(warp.Append(input, e), '\n')
	}
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/swim")); err != nil {
		t.Fatal(err)
	}
	run(t, folder, nil, "npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
	replies := json.NewDecoder(bytes.NewReader(run(t, folder, input, "node", "read.js")))
	for i, e := range sent {
		var got struct {
			Tag                     warp.Tag
			Node, Lane, Text, Error string
			Body                    any
		}
		if err := replies.Decode(&got); err != nil {
			t.Fatal(err)
		}
		if got.Tag != e.Tag || got.Node != e.Node || got.Lane != e.Lane || !reflect.DeepEqual(got.Body, describe(e.Body)) {
			t.Errorf("Swim reads %s as %+v", warp.Append(nil, e), got)
		}
		if i >= plain {
			continue
		}
		if back, err := warp.Parse(got.Text); err != nil || !bytes.Equal(warp.Append(nil, back), warp.Append(nil, e)) {
			t.Errorf("Swim's %s is read as %+v, %v", got.Text, back, err)
		}
	}
}

func run(t *testing.T, folder string, input []byte, program string, args ...string) []byte {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = folder, bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v", program, err)
	}
	return output
}

// describe is the function of that name in read.js.
func describe(v recon.Value) any {
	switch v.Kind() {
	case recon.KindBool:
		return v.Text() == "true"
	case recon.KindNumber:
		f, _ := strconv.ParseFloat(v.Text(), 64)
		return f
	case recon.KindText:
		return v.Text()
	case recon.KindData:
		return map[string]any{"data": base64.StdEncoding.EncodeToString([]byte(v.Text()))}
	case recon.KindRecord:
		items := []any{}
		for _, item := range v.Items() {
			switch value := describe(item.Value); {
			case item.IsAttr:
				items = append(items, map[string]any{"attr": describe(item.Key), "value": value})
			case item.IsPlain():
				items = append(items, value)
			default:
				items = append(items, map[string]any{"key": describe(item.Key), "value": value})
			}
		}
		return items
	}
	return nil
}
