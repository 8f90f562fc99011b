package main

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/load"
)

const topicPrefix = "numbered-"

func numberedTopic(i int) string { return fmt.Sprint(topicPrefix, i) }

// forEachTopic does something for so many numbered topics, several at a time.
func forEachTopic(topics int, do func(name string) error) error {
	var doing errgroup.Group
	doing.SetLimit(16)
	for i := range topics {
		doing.Go(func() error { return do(numberedTopic(i)) })
	}
	return doing.Wait()
}

// An estate is a node whose many topics each have a record and a consumer's position.
type estate struct {
	*lab
	dir    string
	node   *leatNode
	topics int
}

// An adminCall is made several times, and its figure is the median.
type adminCall struct {
	name string
	// ofAll marks one that deals with every topic, and so is timed for each topic.
	ofAll bool
	times int
	call  func(ctx context.Context, e *estate, spareTopic string) error
}

var adminCalls = []adminCall{
	{"fill", true, 1, fillEstate},
	{"create", false, 49, func(ctx context.Context, e *estate, spare string) error { return e.admin().CreateTopic(ctx, spare) }},
	{"alter", false, 49, func(ctx context.Context, e *estate, spare string) error {
		return e.admin().AlterTopic(ctx, spare, client.RetentionTime(time.Hour))
	}},
	{"describe", false, 49, func(ctx context.Context, e *estate, spare string) error {
		partitions, err := e.admin().Partitions(ctx, spare)
		return cmp.Or(err, wantCount(len(partitions), 1))
	}},
	{"delete", false, 49, func(ctx context.Context, e *estate, spare string) error { return e.admin().DeleteTopic(ctx, spare) }},
	{"list", true, 5, listedBy((*client.Admin).Topics)},
	{"partition-list", true, 5, listedBy((*client.Admin).TopicStates)},
	{"consumer-list", true, 5, listedBy((*client.Admin).Consumers)},
	{"cluster-status", true, 5, func(ctx context.Context, e *estate, _ string) error {
		health, err := e.admin().Health(ctx)
		return cmp.Or(err, wantCount(len(health.Problems), 0))
	}},
	{"cli/create", false, 5, commandOnSpare("topic", "create")},
	{"cli/alter", false, 5, commandOnSpare("topic", "alter", "--retention-time", "1h", "--force")},
	{"cli/describe", false, 5, commandOnSpare("topic", "describe")},
	{"cli/delete", false, 5, commandOnSpare("topic", "delete")},
	{"cli/list", true, 3, listedByCommand("topic", "list")},
	{"cli/partition-list", true, 3, listedByCommand("partition", "list")},
	{"cli/consumer-list", true, 3, listedByCommand("consumer", "list")},
	{"cli/cluster-status", true, 3, func(ctx context.Context, e *estate, _ string) error {
		return runCommand(e.node.command(ctx, "cluster", "status"))
	}},
	{"metrics", true, 3, scrapeEstate},
	{"restart", true, 1, restartEstate},
	{"delete-all", true, 1, emptyEstate},
}

// admin compares the calls on a node that has ten times the usual topics with those on one that has the usual.
func (l *lab) admin(usual int) scenario {
	sc := scenario{trials: []trial{{leatColumn, l.timeAdminCalls(10 * usual)}, {baselineColumn, l.timeAdminCalls(usual)}}, once: true}
	for _, c := range adminCalls {
		name := fmt.Sprintf("way/admin/%d-topics/%s", 10*usual, c.name)
		if c.ofAll {
			name += "/per-topic"
		}
		sc.rows = append(sc.rows, row{name: name, unit: microseconds, baseline: fmt.Sprint(usual, " topics")})
	}
	return sc
}

func (l *lab) timeAdminCalls(topics int) trialFunc {
	return func(ctx context.Context, dir string) (figures []float64, err error) {
		e := &estate{lab: l, dir: dir, topics: topics}
		if e.node, err = l.startLeatNode(ctx, dir, access{}); err != nil {
			return nil, err
		}
		defer func() { e.node.close() }()
		for _, c := range adminCalls {
			if err := l.settle(); err != nil {
				return nil, err
			}
			var costs []float64
			for i := range c.times {
				elapsed, err := timed(func() error { return c.call(ctx, e, fmt.Sprint("spare-", i)) })
				if err != nil {
					return nil, fmt.Errorf("%s: %w", c.name, err)
				}
				if costs = append(costs, microsecondsOf(elapsed)); c.ofAll {
					costs[i] /= float64(topics)
				}
			}
			figures = append(figures, median(costs))
		}
		return figures, nil
	}
}

func (e *estate) admin() *client.Admin { return e.node.Client.Admin() }

func wantCount(got, want int) error {
	if got != want {
		return fmt.Errorf("%d are listed, not %d", got, want)
	}
	return nil
}

func fillEstate(ctx context.Context, e *estate, _ string) error {
	first := e.draw(order, smallSynced.size, 1)
	return forEachTopic(e.topics, func(name string) error {
		if err := e.admin().CreateTopic(ctx, name); err != nil {
			return err
		}
		topic := load.LeatTopic{Client: e.node.Client, Name: name, InGroup: true}
		want := first.expect(appendLine)
		return cmp.Or(first.produce(ctx, topic), topic.Consume(ctx, want.line), want.finish())
	})
}

func listedBy[T any](list func(*client.Admin, context.Context) ([]T, error)) func(context.Context, *estate, string) error {
	return func(ctx context.Context, e *estate, _ string) error {
		all, err := list(e.admin(), ctx)
		return cmp.Or(err, wantCount(len(all), e.topics))
	}
}

func commandOnSpare(args ...string) func(context.Context, *estate, string) error {
	return func(ctx context.Context, e *estate, spare string) error {
		return runCommand(e.node.command(ctx, slices.Concat(args, []string{spare})...))
	}
}

func listedByCommand(args ...string) func(context.Context, *estate, string) error {
	return func(ctx context.Context, e *estate, _ string) error {
		var printed bytes.Buffer
		cmd := e.node.command(ctx, args...)
		cmd.Stdout = &printed
		return cmp.Or(runCommand(cmd), wantCount(bytes.Count(printed.Bytes(), []byte(topicPrefix)), e.topics))
	}
}

func scrapeEstate(ctx context.Context, e *estate, _ string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+e.node.http+"/metrics", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	return cmp.Or(err, wantCount(bytes.Count(metrics, []byte(`leat_stored_bytes{topic="`+topicPrefix)), e.topics))
}

// restartEstate runs from a SIGTERM until every topic shows its record again.
func restartEstate(ctx context.Context, e *estate, _ string) error {
	if err := e.node.servers[0].end(syscall.SIGTERM); err != nil {
		return err
	}
	node, err := e.startLeatNode(ctx, e.dir, access{})
	if err != nil {
		return err
	}
	e.node.close()
	e.node = node
	return keepTrying(ctx, func() error {
		states, err := e.admin().TopicStates(ctx)
		states = slices.DeleteFunc(states, func(s client.TopicState) bool { return s.Partitions[0].EndOffset != 1 })
		return cmp.Or(err, wantCount(len(states), e.topics))
	})
}

// emptyEstate runs until no log has a folder left.
func emptyEstate(ctx context.Context, e *estate, _ string) error {
	if err := forEachTopic(e.topics, func(name string) error { return e.admin().DeleteTopic(ctx, name) }); err != nil {
		return err
	}
	return e.node.servers[0].await(func() (bool, error) {
		left, err := filepath.Glob(filepath.Join(e.dir, "data/logs/*-0"))
		return len(left) == 0, err
	})
}
