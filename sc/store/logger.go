package store

import (
	"bytes"
	"context"
	"log/slog"
	"slices"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// raftLogger sends raft's lines to logger. Raft warns of routine things, such as
// an election, so only its errors rise above the debug level.
func raftLogger(logger *slog.Logger) hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Level: hclog.Info, Output: raftLines{logger}, DisableTime: true})
}

// routine marks the errors that need nobody's attention, or that the transport reports
// once for each outage.
var routine = []string{errNoAnswer.Error(), raft.ErrLogNotFound.Error(), raft.ErrNothingNewToSnapshot.Error(), "peer has newer term"}

type raftLines struct{ logger *slog.Logger }

func (w raftLines) Write(line []byte) (int, error) { return w.LevelWrite(hclog.Info, line) }

func (w raftLines) LevelWrite(raftLevel hclog.Level, line []byte) (int, error) {
	level := slog.LevelDebug
	if raftLevel >= hclog.Error && !slices.ContainsFunc(routine, func(mark string) bool { return bytes.Contains(line, []byte(mark)) }) {
		level = slog.LevelWarn
	}
	_, text, _ := bytes.Cut(line, []byte("]")) // a line starts with its level, in brackets
	w.logger.Log(context.Background(), level, "raft: "+string(bytes.TrimSpace(text)))
	return len(line), nil
}
