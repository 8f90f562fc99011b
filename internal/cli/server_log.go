package cli

import (
	"context"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/grpc/grpclog"
)

// logSettings say how a node logs. The zero value is text, from the info level up.
type logSettings struct {
	json  bool
	level slog.Level
}

func (l *logSettings) addFlags(cmd *cobra.Command) {
	addChoiceFlag(cmd, "log-format", "", "write the log in this `FORMAT`: text (the default) or json",
		func(format string) { l.json = format == "json" }, "text", "json")
	addChoiceFlag(cmd, "log-level", "", "log from this `LEVEL` up: debug, info (the default), warn or error",
		func(level string) { _ = l.level.UnmarshalText([]byte(level)) }, "debug", "info", "warn", "error") // slog knows all four
}

// install returns a logger that also gets what libraries log. It comes before any use of gRPC.
func (l *logSettings) install(to io.Writer) *slog.Logger {
	options := &slog.HandlerOptions{Level: l.level}
	log := slog.New(slog.NewTextHandler(to, options))
	if l.json {
		log = slog.New(slog.NewJSONHandler(to, options))
	}
	slog.SetDefault(log)
	grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, grpcLines{log}, io.Discard))
	return log
}

// grpcLines takes gRPC's warnings and errors, as "DATE TIME SEVERITY: text". It warns
// of routine things, such as each attempt to reach a node that is down.
type grpcLines struct{ log *slog.Logger }

func (g grpcLines) Write(line []byte) (int, error) {
	head, text, _ := strings.Cut(string(line), ": ")
	level := slog.LevelError
	if strings.HasSuffix(head, "WARNING") {
		level = slog.LevelDebug
	}
	g.log.Log(context.Background(), level, "grpc: "+strings.TrimSpace(text))
	return len(line), nil
}
