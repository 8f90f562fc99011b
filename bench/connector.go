package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// startConnector returns once `leat connector run` has logged a line.
func (n *leatNode) startConnector(ctx context.Context, dir, kind, parameters string) (*server, error) {
	config := fmt.Appendf(nil, "{name: bench, type: %s, topic: %s, parameters: {%s}}", kind, topicName, parameters)
	if err := os.WriteFile(filepath.Join(dir, "connector.yml"), config, 0o600); err != nil {
		return nil, err
	}
	cmd := n.command(ctx, "connector", "run", "-c", "connector.yml")
	cmd.Env = append(os.Environ(), "LEAT_HOME=home")
	connector, _, err := startCommand(cmd, dir, "connector", "")
	return connector, err
}

// awaitRecords waits until a source has stored so many.
func (s *server) awaitRecords(ctx context.Context, node *leatNode, count int64) error {
	for {
		if stored, err := node.Stored(ctx); err != nil || stored >= count {
			return err
		}
		select {
		case <-time.After(5 * time.Millisecond):
		case <-s.exited:
			return fmt.Errorf("the source ended: %s", s.cmd.ProcessState)
		}
	}
}
