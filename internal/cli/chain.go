package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
	"github.com/leatstream/leat/internal/chains"
)

// chainFlags choose the SmartModules that records pass through.
type chainFlags struct {
	chosen      []moduleChoice
	params      map[string]string
	initial     []byte
	initialFile string
	onError     chains.OnError
	avro        bool // the command adds a step of its own
}

// A moduleChoice is one use of a flag that names a module, or a whole chain.
type moduleChoice struct {
	flag, name string
	kind       string       // what the module must be, if the flag says
	step       *client.Step // of a --transforms-line
}

// chainFlagAliases are Fluvio's other spellings, now and in the past.
func chainFlagAliases() map[string]string {
	return map[string]string{
		"sm": "smartmodule", "sm_path": "smartmodule-path", "extra-params": "params", "a-init": "aggregate-initial",
		"transforms-file": "transforms", "transform": "transforms-line",
	}
}

// addFlags also has the command's flags answer to these further aliases.
func (c *chainFlags) addFlags(a *app, cmd *cobra.Command, aliases map[string]string) {
	flags := cmd.Flags()
	addChoice := func(flag, shorthand, kind, usage string, complete cobra.CompletionFunc) {
		flags.VarP(optionFlag(&c.chosen, parseText, func(name string) moduleChoice { return moduleChoice{flag: flag, name: name, kind: kind} }), flag, shorthand, usage)
		completeFlag(cmd, flag, complete)
	}
	stored := a.completeModules
	addChoice("smartmodule", "", "", "pass records through the stored or built-in SmartModule `NAME`; also --sm", stored)
	addChoice("smartmodule-path", "", "", "pass records through the SmartModule in this `FILE`", completeFiles("wasm"))
	for _, kind := range []string{"filter", "map", "filter-map", "array-map", "aggregate"} {
		addChoice(kind, "", kind, "pass records through this "+kind+" `MODULE`, a file or else a name", stored)
	}
	flags.VarP(setter(c.addParam), "params", "e", "give the module the parameter `KEY=VALUE`; may be repeated")
	flags.Var(parsed(&c.initial, parseBytes), "aggregate-initial", "start an aggregate from this `VALUE`")
	flags.Var(parsed(&c.initialFile, parseText), "initial", "start an aggregate from the contents of this `FILE`")
	addChoice("transforms", "t", "", "pass records through the chain in this YAML `FILE`", completeFiles("yaml", "yml", "json"))
	flags.Var(optionFlag(&c.chosen, chains.ParseLine, func(step client.Step) moduleChoice {
		return moduleChoice{flag: "transforms-line", name: step.Module, step: &step}
	}), "transforms-line", "add a step to the chain, as this `JSON`: {\"uses\":NAME,\"with\":{...}}; may be repeated")
	flags.Var(parsed(&c.onError, chains.ParseOnError), "on-error", "follow this `POLICY` for a record that a module refuses: fail (default), skip or dead-letter:TOPIC")
	completeFlag(cmd, "on-error", cobra.FixedCompletions([]string{"fail", "skip", "dead-letter:"}, cobra.ShellCompDirectiveNoFileComp|cobra.ShellCompDirectiveNoSpace))

	all := chainFlagAliases()
	maps.Copy(all, aliases)
	addFlagAliases(cmd, all)
}

func (c *chainFlags) addParam(text string) error {
	param, err := parseKeyValue(text)
	if err != nil {
		return err
	}
	if _, repeated := c.params[param.key]; repeated {
		return fmt.Errorf("%q is given twice", param.key)
	}
	if c.params == nil {
		c.params = map[string]string{}
	}
	c.params[param.key] = param.value
	return nil
}

func (c *chainFlags) given() bool { return len(c.chosen) > 0 }

// check is for a command that has no module unless a flag names one.
func (c *chainFlags) check(cmd *cobra.Command) error {
	for _, flag := range []string{"params", "aggregate-initial", "initial", "on-error"} {
		if !c.given() && cmd.Flags().Changed(flag) && (flag != "on-error" || !c.avro) {
			return usageErrorf("--%s needs a module; name one with --smartmodule or --smartmodule-path", flag)
		}
	}
	return c.checkTogether(cmd)
}

func (c *chainFlags) checkTogether(cmd *cobra.Command) error {
	if err := atMostOne(cmd, "aggregate-initial", "initial"); err != nil || !c.given() {
		return err
	}
	first := c.chosen[0]
	for _, other := range c.chosen[1:] {
		if first.step == nil || other.step == nil {
			return usageErrorf("--%s %s and --%s %s cannot be used together; choose one, or list several steps in one --transforms file",
				first.flag, first.name, other.flag, other.name)
		}
	}
	isChain := first.flag == "transforms" || first.step != nil
	if isChain && c.params != nil {
		return usageErrorf("--params and --%s cannot be used together; give each step its parameters under \"with\"", first.flag)
	}
	for _, flag := range []string{"aggregate-initial", "initial"} {
		if cmd.Flags().Changed(flag) && (isChain || cmp.Or(first.kind, "aggregate") != "aggregate") {
			return conflict(flag, first.flag)
		}
	}
	return nil
}

// steps returns the chain, with the files that it names read in.
func (c *chainFlags) steps() ([]client.Step, error) {
	if !c.given() {
		return nil, nil
	}
	choice := c.chosen[0]
	switch {
	case choice.step != nil:
		return convert(c.chosen, func(line moduleChoice) client.Step { return *line.step }), nil
	case choice.flag == "transforms":
		return readTransforms(choice.name)
	}
	step := client.Step{Module: choice.name, Kind: choice.kind}
	if choice.isFile() {
		var err error
		if step.WASM, err = readModule(choice.name); err != nil {
			return nil, err
		}
	}
	return c.only(step)
}

// only returns a chain of one step, which takes the parameters and the first accumulator.
func (c *chainFlags) only(step client.Step) ([]client.Step, error) {
	step.Params, step.Initial = c.params, c.initial
	if c.initialFile != "" {
		var err error
		if step.Initial, err = os.ReadFile(c.initialFile); err != nil {
			return nil, advise(cannotRead(err), "--initial takes a file, and --aggregate-initial a value")
		}
	}
	if step.Initial != nil {
		step.Kind = "aggregate" // any other kind would ignore it
	}
	return []client.Step{step}, nil
}

func readTransforms(path string) ([]client.Step, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, cannotRead(err)
	}
	steps, err := chains.ParseFile(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return steps, nil
}

func (m moduleChoice) isFile() bool {
	if m.kind == "" {
		return m.flag == "smartmodule-path"
	}
	info, err := os.Stat(m.name)
	return err == nil && info.Mode().IsRegular()
}
