package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// leat has one setup: a single producer, and every default.
func (l *lab) leat() system {
	defaults := setup{name: "its defaults", producers: 1, start: func(ctx context.Context, dir string, s shape) (broker, error) {
		return l.startLeat(ctx, dir, s)
	}}
	return system{name: leatColumn, bulk: []setup{defaults}, oneAtATime: defaults}
}

type leatNode struct {
	load.LeatTopic
	server  *server
	address string
}

// startLeat starts a node and creates the topic.
func (l *lab) startLeat(ctx context.Context, dir string, s shape, options ...client.TopicOption) (*leatNode, error) {
	node, err := l.startLeatNode(ctx, dir)
	if err != nil {
		return nil, err
	}
	options = append(options, client.Replicas(s.replicas))
	if s.durability == buffered {
		options = append(options, client.Buffered())
	}
	if err := node.Client.Admin().CreateTopic(ctx, topicName, options...); err != nil {
		node.close()
		return nil, err
	}
	return node, nil
}

// startLeatNode starts a node with whatever an earlier one has left in dir.
func (l *lab) startLeatNode(ctx context.Context, dir string) (*leatNode, error) {
	server, line, err := l.startServer(ctx, dir, leatTool, `"addr":`,
		"server", "--data-dir", "data", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	var ready struct{ Addr string }
	if err := json.Unmarshal([]byte(line), &ready); err != nil {
		server.kill()
		return nil, fmt.Errorf("leat printed %q: %w", line, err)
	}
	c, err := client.Connect(ctx, client.Addresses(ready.Addr))
	if err != nil {
		server.kill()
		return nil, err
	}
	return &leatNode{LeatTopic: load.LeatTopic{Client: c, Name: topicName}, server: server, address: ready.Addr}, nil
}

func (n *leatNode) close() {
	n.Client.Close()
	n.server.kill()
}

// command returns a leat command that talks to this node.
func (n *leatNode) command(ctx context.Context, args ...string) *exec.Cmd {
	return command(ctx, n.server.cmd.Path, append(args, "--cluster", n.address)...)
}

// withLeat returns a trial that takes one figure from a node with an empty topic.
func (l *lab) withLeat(s shape, figure func(ctx context.Context, dir string, node *leatNode) (float64, error), options ...client.TopicOption) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		node, err := l.startLeat(ctx, dir, s, options...)
		if err != nil {
			return nil, err
		}
		defer node.close()
		value, err := figure(ctx, dir, node)
		return []float64{value}, err
	}
}

// withRecords is withLeat, for a topic that has enough records to time a reader.
func (l *lab) withRecords(s shape, figure func(context.Context, *leatNode, *load.Manifest) (float64, error)) trialFunc {
	return l.withLeat(s, func(ctx context.Context, _ string, node *leatNode) (float64, error) {
		manifest, _, err := l.produce(ctx, node, workloadOf(l.runBytes/4, s.size))
		if err != nil {
			return 0, err
		}
		return figure(ctx, node, manifest)
	})
}

// plainConsumeBaseline is the Go client reading the records of withRecords.
func (l *lab) plainConsumeBaseline(s shape) trial {
	return trial{baselineColumn, l.withRecords(s, func(ctx context.Context, node *leatNode, manifest *load.Manifest) (float64, error) {
		return l.consume(ctx, node, manifest)
	})}
}
