package client

import (
	"testing"

	"google.golang.org/protobuf/proto"
)

// FuzzBookmark checks that any marks that can be read are written as they were.
func FuzzBookmark(f *testing.F) {
	f.Add([]byte("\x13\x01\x05\x00\x10\x01\x20\x00\x08\x04"))
	f.Fuzz(func(t *testing.T, list []byte) {
		read := &bookmark{marks: map[int]mark{}}
		if _, _ = parseBookmark(string(list)); len(list) > 64 || !read.readMarks(list) {
			return
		}
		again, err := parseBookmark(string(newTrail(new(Consumer), 1, read.marks).appendBookmark(nil, pace{})))
		if err != nil || len(again.marks) != len(read.marks) {
			t.Fatalf("got %v, %v; want %v", again, err, read)
		}
		for partition, want := range read.marks {
			if got := again.marks[partition]; got.outputs != want.outputs || !proto.Equal(got.position, want.position) {
				t.Fatalf("partition %d has %v, want %v", partition, got, want)
			}
		}
	})
}
