package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/config"
)

// A topicSpec is a topic as a command line, or the files that it names, ask for it.
type topicSpec struct {
	name    string
	options []client.TopicOption
	dryRun  bool

	configFile, assignmentFile string
}

type topicAction bool

const (
	creating topicAction = true
	altering topicAction = false
)

func addTopicFlags(cmd *cobra.Command, action topicAction) *topicSpec {
	spec, flags := &topicSpec{}, cmd.Flags()
	for _, s := range topicSettings() {
		if action == creating && s.initial != "" {
			s.usage += " (default " + s.initial + ")"
		}
		flags.VarP(setter(spec.set(s)), s.flag, s.shorthand, s.usage)
		completeFlag(cmd, s.flag, completeWords(s.choices...))
	}
	compact := flags.Lookup("compact")
	compact.Value, compact.NoOptDefVal, compact.DefValue = switchSetter{compact.Value}, "true", "false"
	if action == creating {
		flags.VarP(parsed(&spec.assignmentFile, parseText), "replica-assignment", "f",
			"place the partitions as this JSON `FILE` says, such as [{\"id\": 0, \"replicas\": [1, 2]}]")
	}
	addConfigFlag(cmd, &spec.configFile, "take the name and all settings from this YAML `FILE`")
	flags.BoolVarP(&spec.dryRun, "dry-run", "d", false, "have the cluster check it, and change nothing")
	addFlagAliases(cmd, map[string]string{"replicas": "replication", "compression": "compression-type"})
	return spec
}

func (spec *topicSpec) set(s topicSetting) func(string) error {
	return func(text string) error {
		option, err := s.parse(text)
		if err == nil {
			spec.options = append(spec.options, option)
		}
		return err
	}
}

// withAdmin is app.withAdmin, once the spec is complete.
func (spec *topicSpec) withAdmin(a *app, action adminAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := spec.complete(cmd, args); err != nil {
			return cannotRead(err)
		}
		return a.withAdmin(action)(cmd, args)
	}
}

func (spec *topicSpec) complete(cmd *cobra.Command, args []string) error {
	if spec.configFile != "" {
		if len(args) > 0 {
			return usageErrorf("NAME and --config cannot be used together; the file names the topic")
		}
		for _, s := range append(topicSettings(), topicSetting{flag: "replica-assignment"}) {
			if err := atMostOne(cmd, "config", s.flag); err != nil {
				return err
			}
		}
		return spec.read(func(shape config.Shape) error { return config.ReadShaped(spec.configFile, shape) })
	}
	if len(args) == 0 {
		return usageErrorf("NAME is missing; %s", seeHelp(cmd))
	}
	spec.name = args[0]
	if spec.assignmentFile == "" {
		return nil
	}
	var assigned assignment
	if err := config.ReadShaped(spec.assignmentFile, assigned.shape()); err != nil {
		return err
	}
	return spec.assign(spec.assignmentFile, assigned)
}

// read gives into the shape of a config. That is Fluvio's, in which leat's own settings have keys too.
func (spec *topicSpec) read(into func(config.Shape) error) error {
	var assigned assignment
	sections := map[string]config.Keys{
		"meta": {"name": config.Value(func(text string) error { spec.name = text; return nil })},
		"partition": {
			"maps": assigned.shape(),
			// Either way is how leat places replicas, as no node has a rack.
			"ignore-rack-assignment": config.Value(each(oneOf("true", "false"), func(string) {}).Set),
		},
		"retention":   {},
		"compression": {},
		"schema":      {},
	}
	for _, s := range topicSettings() {
		sections[s.section][s.key] = config.Value(spec.set(s))
	}
	file := config.Keys{"version": config.Value(func(string) error { return nil }), "deduplication": unsupportedKey}
	for name, keys := range sections {
		file[name] = keys
	}
	switch err := into(file); {
	case err != nil:
		return err
	case spec.name == "":
		return fmt.Errorf("%s: the topic has no name; add \"meta: {name: NAME}\"", spec.configFile)
	case len(assigned) > 0:
		return spec.assign(spec.configFile, assigned)
	}
	return nil
}

const unsupportedKey = config.Refused("is not supported by this version of leat")

// An assignment is a list of partitions' nodes, in the order of a file.
type assignment []*assignedPartition

type assignedPartition struct {
	id    *int
	nodes []int
}

func (a *assignment) shape() config.Shape {
	return config.List(func() config.Shape {
		p := &assignedPartition{}
		*a = append(*a, p)
		return config.Keys{
			"id":       config.Value(optional(&p.id, parsePartition).Set),
			"replicas": config.List(func() config.Shape { return config.Value(listed(&p.nodes, parseNodeID).Set) }),
			"mirror":   unsupportedKey,
		}
	})
}

func (spec *topicSpec) assign(file string, assigned assignment) error {
	nodes, err := assigned.byPartition()
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	spec.options = append(spec.options, client.ReplicaAssignment(nodes))
	return nil
}

func (a assignment) byPartition() ([][]int, error) {
	if len(a) == 0 || slices.ContainsFunc(a, func(p *assignedPartition) bool { return p.id == nil || len(p.nodes) == 0 }) {
		return nil, errors.New(`each partition needs an id and replicas, as in [{"id": 0, "replicas": [1, 2]}]`)
	}
	slices.SortFunc(a, func(p, q *assignedPartition) int { return cmp.Compare(*p.id, *q.id) })
	for i, p := range a {
		if *p.id != i {
			return nil, fmt.Errorf("partition %d is not assigned exactly once; number them from 0, with no gap", min(i, *p.id))
		}
	}
	return convert(a, func(p *assignedPartition) []int { return p.nodes }), nil
}
