package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

// leat has one setup: a single producer, and every default.
func (l *lab) leat() system {
	defaults := setup{name: "its defaults", producers: 1, start: func(ctx context.Context, dir string, s shape) (broker, error) {
		return l.startLeat(ctx, dir, s)
	}}
	return system{name: leatColumn, tools: []tool{leatTool}, bulk: []setup{defaults}, steady: []setup{defaults}, oneAtATime: defaults}
}

// leatReady is in the line that a node prints once it serves.
const leatReady = `"addr":`

// A leatNode is a node or a cluster, and a client of it.
type leatNode struct {
	load.LeatTopic
	servers servers // in order of ID
	address string  // of the first
	http    string  // likewise
	access  access
}

// startLeat starts a node for each replica, and creates the topic.
func (l *lab) startLeat(ctx context.Context, dir string, s shape, options ...client.TopicOption) (node *leatNode, err error) {
	var a access
	if s.secured {
		if a, err = issueCredentials(dir); err != nil {
			return nil, err
		}
	}
	if s.replicas == 1 {
		node, err = l.startLeatNode(ctx, dir, a)
	} else {
		node, err = l.startLeatCluster(ctx, dir, s.replicas, a)
	}
	if err != nil {
		return nil, err
	}
	if err := createTopic(ctx, node.LeatTopic, s, options...); err != nil {
		node.close()
		return nil, err
	}
	if s.zstd {
		node.Compression = client.Zstd
	}
	return node, nil
}

func createTopic(ctx context.Context, topic load.LeatTopic, s shape, options ...client.TopicOption) error {
	options = append([]client.TopicOption{client.Partitions(s.partitionCount()), client.Replicas(s.replicas)}, options...)
	if s.durability == buffered {
		options = append(options, client.Buffered())
	}
	return topic.Client.Admin().CreateTopic(ctx, topic.Name, options...)
}

// startLeatNode starts a node with whatever an earlier one has left in dir.
func (l *lab) startLeatNode(ctx context.Context, dir string, a access) (*leatNode, error) {
	server, line, err := l.startServer(ctx, dir, leatTool, leatReady, leatArgs(anyPort, anyPort, a)...)
	if err != nil {
		return nil, err
	}
	var ready struct{ Addr, HTTP string }
	if err := json.Unmarshal([]byte(line), &ready); err != nil {
		server.kill()
		return nil, fmt.Errorf("leat printed %q: %w", line, err)
	}
	return connectToLeat(ctx, servers{server}, a, ready.HTTP, ready.Addr)
}

// startLeatCluster forms a new cluster of n nodes.
func (l *lab) startLeatCluster(ctx context.Context, dir string, n int, a access) (*leatNode, error) {
	addresses, err := freeAddresses(2 * n)
	if err != nil {
		return nil, err
	}
	// A port that one node picked for itself might be one that another is given.
	peers, web := addresses[:n], addresses[n:]
	all, err := l.startServers(ctx, dir, leatTool, leatReady, n, func(i int, _ string) ([]string, error) {
		return append(leatArgs(peers[i], web[i], a), "--id", fmt.Sprint(i+1), "--peers", strings.Join(peers, ",")), nil
	})
	if err != nil {
		return nil, err
	}
	return connectToLeat(ctx, all, a, web[0], peers...)
}

func leatArgs(listen, http string, a access) []string {
	args := []string{"server", "--data-dir", "data", "--listen", listen, "--http", http}
	if a.credentials != "" {
		args = append(args, "--credentials", a.credentials)
	}
	return args
}

// connectToLeat kills the servers if it fails.
func connectToLeat(ctx context.Context, all servers, a access, http string, addresses ...string) (*leatNode, error) {
	c, err := client.Connect(ctx, client.Addresses(addresses...), client.TLS(a.tls), client.Token(a.token))
	if err != nil {
		all.kill()
		return nil, err
	}
	return &leatNode{LeatTopic: load.LeatTopic{Client: c, Name: topicName}, servers: all, address: addresses[0], http: http, access: a}, nil
}

func (n *leatNode) processes() servers { return n.servers }

func (n *leatNode) another(ctx context.Context) (broker, error) {
	other, err := connectToLeat(ctx, nil, n.access, n.http, n.address)
	if err != nil {
		return nil, err
	}
	other.Compression = n.Compression
	return other, nil
}

func (n *leatNode) follow(ctx context.Context, each func(value []byte) error) error {
	topic := n.LeatTopic
	topic.Follow = true
	return topic.Consume(ctx, each)
}

func (n *leatNode) close() {
	n.Client.Close()
	n.servers.kill()
}

// command returns a leat command that talks to this node.
func (n *leatNode) command(ctx context.Context, args ...string) *exec.Cmd {
	return command(ctx, n.servers[0].cmd.Path, append(args, "--cluster", n.address)...)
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
