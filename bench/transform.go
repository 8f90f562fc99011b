package main

import (
	"context"
	"os"
	"strings"

	"github.com/leatstream/leat/client"
)

// A task is a transform, and the records that it is for.
type task struct {
	name   string
	corpus corpus
	params map[string]string
	// guest is what Fluvio's engine runs. So does leat's, unless there is a builtin.
	guest   tool
	builtin string
}

var (
	filterTask   = task{name: "filter", corpus: order, guest: filterTool, params: map[string]string{"text": `"refunded"`}}
	jsonMapTask  = task{name: "json-map", corpus: order, guest: benchGuest("reshape")}
	arrayMapTask = task{name: "array-map", corpus: items, guest: benchGuest("elements")}

	reshapeTask = joltTask("reshape", "jolt", reshapeSpec)
	literalTask = regexTask("literal", `"status":"refunded"`)
	wordsTask   = regexTask("words", `(?i)urgent|fragile|damaged`)

	guestTasks   = []task{filterTask, jsonMapTask, arrayMapTask}
	builtinTasks = []task{
		reshapeTask,
		joltTask("wildcards", "jolt", wildcardsSpec),
		joltTask("redact", "jolt", redactSpec),
		joltTask("reshape-by-hand", "reshape", reshapeSpec),
		literalTask,
		wordsTask,
		regexTask("email", `[a-z0-9.]+@[a-z]+\.(com|org)`),
		regexTask("digits", `\d{3}-\d{2}-\d{4}`),
	}
)

const (
	reshapeSpec = `[
		{"operation": "shift", "spec": {"id": "number", "user": "customer.name", "note": "customer.remark", "status": "state", "items": "lines"}},
		{"operation": "default", "spec": {"currency": "EUR"}}]`
	wildcardsSpec = `[
		{"operation": "shift", "spec": {"items": {"*": {"sku": "lines[&(1)].product", "qty": "lines[&(1)].count"}}, "*": "order.&(0)"}}]`
	redactSpec = `[
		{"operation": "remove", "spec": {"user": "", "note": ""}},
		{"operation": "default", "spec": {"redacted": true}}]`
)

func joltTask(name, guest, spec string) task {
	return task{name: "jolt/" + name, corpus: order, builtin: "jolt", guest: benchGuest(guest), params: map[string]string{"spec": spec}}
}

func regexTask(name, pattern string) task {
	return task{name: "regex-filter/" + name, corpus: order, builtin: "regex-filter", guest: benchGuest("regex"), params: map[string]string{"regex": pattern}}
}

// transforms lists the scenarios whose rows begin with transform/.
func (l *lab) transforms() (all []scenario) {
	atBothSizes := func(measure func(task, recordSize) scenario, tasks []task) {
		for _, t := range tasks {
			all = append(all, measure(t, 128), measure(t, 5<<10))
		}
	}
	atBothSizes(l.oneCore, guestTasks)
	if len(l.cpus) > 1 {
		atBothSizes(l.twoCores, guestTasks)
	}
	atBothSizes(l.oneCore, builtinTasks)
	return append(all,
		l.newStream(filterTask),
		l.longStream(),
		l.besideStreams(smallSynced),
		l.besideStreams(smallReplicated),
		l.endToEnd("filter", filterTask),
		l.endToEnd("built-ins", literalTask, reshapeTask),
	)
}

func transformRow(parts ...string) string { return "transform/" + strings.Join(parts, "/") }

// chainOf stores the tasks' modules where they are not built in, and returns a step for each.
func (l *lab) chainOf(ctx context.Context, node *leatNode, tasks []task, options ...client.ModuleOption) (chain []client.Step, err error) {
	for _, t := range tasks {
		step := client.Step{Module: t.builtin, Params: t.params}
		if t.builtin == "" {
			step.Module = t.guest.name
			if err := l.upload(ctx, node, t.guest, options...); err != nil {
				return nil, err
			}
		}
		chain = append(chain, step)
	}
	return chain, nil
}

func (l *lab) upload(ctx context.Context, node *leatNode, guest tool, options ...client.ModuleOption) error {
	path, err := l.tools.path(ctx, guest)
	if err != nil {
		return err
	}
	wasm, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return node.Client.Admin().CreateModule(ctx, guest.name, wasm, options...)
}
