package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/downlink"
)

// agentTypes takes what else the lane "latest" says.
const agentTypes = `
name: unit
node: /unit/:id
lanes:
  latest: {type: value, %s}
  cart: {type: map}
  publish: {type: command, topic: ` + topicName + `}
---
name: city
node: /city
lanes:
  units: {type: join, from: {node: /unit/:id, lane: latest}}
  total: {type: value, from: {lane: units}, reduce: sum}
  most: {type: value, from: {lane: units}, reduce: max}
`

const (
	fedLane = "feed: {topic: " + topicName + ", id: station, value: stock.bikes}"
	// runBytesPerUpdate gives about a million updates to the default of -bytes.
	runBytesPerUpdate = 4 << 10
	fewMembers        = 1000
	fewMembersName    = "1,000 members"
)

func (l *lab) agents() []scenario {
	count := l.runBytes / runBytesPerUpdate
	return slices.Concat([]scenario{{
		rows: []row{
			{name: "agents/feed/100000-members", unit: recordsPerSecond, baseline: fewMembersName},
			{name: "agents/memory/100000-members", unit: megabytes, baseline: fewMembersName},
		},
		trials: []trial{{leatColumn, l.feedBacklog(newUpdates(100_000, count))}, {baselineColumn, l.feedBacklog(newUpdates(fewMembers, count))}},
	}, {
		rows:   []row{{name: "agents/update-cost/1000000-members", unit: microseconds, baseline: fewMembersName}},
		trials: []trial{{leatColumn, l.updateCost(newUpdates(1_000_000, count))}, {baselineColumn, l.updateCost(newUpdates(fewMembers, count))}},
		once:   true,
	}}, l.downlinks(count/8), l.warpSockets(newUpdates(fewMembers, count/4)))
}

// updates are numbered from 1. Each sets a member to its own number, and they go round the members.
type updates struct{ members, count int64 }

func newUpdates(members, count int64) updates { return updates{min(members, count), count} }

// member scatters the updates, so that no cache has the next one's.
func (u updates) member(number int64) int64 { return number * 1_000_003 % u.members }

// sum is the members' after the last update, and greater than any before it.
func (u updates) sum() int64 { return u.members * (2*u.count - u.members + 1) / 2 }

// produce writes those after a number, as JSON.
func (u updates) produce(ctx context.Context, node *leatNode, after int64) error {
	producer, err := node.Client.Producer(ctx, topicName)
	if err != nil {
		return err
	}
	var value []byte
	padding := bytes.Repeat([]byte("x"), int(smallSynced.size))
	for number := after + 1; number <= u.count && err == nil; number++ {
		value = fmt.Appendf(value[:0], `{"station":"s%d","stock":{"bikes":%d,"docks":12},"note":"`, u.member(number), number)
		value = append(append(value, padding[len(value)+2:]...), `"}`...)
		err = producer.Send(ctx, client.Record{Value: value})
	}
	return errors.Join(err, producer.Close(ctx))
}

// awaitSum returns once the city's total has every update.
func (u updates) awaitSum(ctx context.Context, node *leatNode) error {
	c, err := downlink.Connect(ctx, downlink.Addresses(node.http))
	if err != nil {
		return err
	}
	defer c.Close()
	total, err := downlink.OpenValue[int64](ctx, c, "/city", "total")
	if err != nil {
		return err
	}
	for update, err := range total.Updates(ctx) {
		if err != nil || update.New == u.sum() {
			return err
		}
		if update.New > u.sum() {
			return fmt.Errorf("the total is %d, past the %d of all the updates", update.New, u.sum())
		}
	}
	return total.Err()
}

func (n *leatNode) createAgents(ctx context.Context, dir, latest string) error {
	path := filepath.Join(dir, "agents.yaml")
	if err := os.WriteFile(path, fmt.Appendf(nil, agentTypes, latest), 0o600); err != nil {
		return err
	}
	cmd := n.command(ctx, "agent", "create", "-c", path)
	cmd.Env = append(os.Environ(), "LEAT_HOME="+filepath.Join(dir, "home"))
	return runCommand(cmd)
}

// withAgents is withLeat, for a node that has the agent types.
func (l *lab) withAgents(latest string, figure func(context.Context, *leatNode) (float64, error)) trialFunc {
	return l.withLeat(smallSynced, func(ctx context.Context, dir string, node *leatNode) (float64, error) {
		if err := errors.Join(node.createAgents(ctx, dir, latest), l.settle()); err != nil {
			return 0, err
		}
		return figure(ctx, node)
	})
}

// feedBacklog takes a feed's rate, and the node's peak memory.
func (l *lab) feedBacklog(u updates) trialFunc {
	return func(ctx context.Context, dir string) ([]float64, error) {
		node, err := l.startLeat(ctx, dir, smallSynced)
		if err != nil {
			return nil, err
		}
		defer node.close()
		if err := errors.Join(u.produce(ctx, node, 0), l.prepareToWrite(u.count*int64(smallSynced.size))); err != nil {
			return nil, err
		}
		start := time.Now()
		if err := node.createAgents(ctx, dir, fedLane); err != nil {
			return nil, err
		}
		if err := u.awaitSum(ctx, node); err != nil {
			return nil, err
		}
		rate := float64(u.count) / time.Since(start).Seconds()
		peak, err := node.servers[0].residentMB(residentPeak)
		return []float64{rate, peak}, err
	}
}

// updateCost is the node's CPU time for an update of a member that has a value already.
func (l *lab) updateCost(measured updates) trialFunc {
	return l.withAgents(fedLane, func(ctx context.Context, node *leatNode) (float64, error) {
		feed := func(u updates, after int64) (time.Duration, error) {
			if err := u.produce(ctx, node, after); err != nil {
				return 0, err
			}
			if err := u.awaitSum(ctx, node); err != nil {
				return 0, err
			}
			return node.servers[0].cpuTime()
		}
		before, err := feed(updates{measured.members, measured.members}, 0)
		if err != nil {
			return 0, err
		}
		after, err := feed(updates{measured.members, measured.members + measured.count}, measured.members)
		return microsecondsOf(after-before) / float64(measured.count), err
	})
}
