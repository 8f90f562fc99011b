package cli

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/leatstream/leat/client"
)

// chainFlags choose the SmartModule that records pass through.
type chainFlags struct {
	chosen  []moduleChoice
	params  map[string]string
	initial []byte
}

// A moduleChoice is one use of a flag that names a module.
type moduleChoice struct {
	flag, name string
	kind       string // what the module must be, if the flag says
}

func (c *chainFlags) addFlags(a *app, cmd *cobra.Command) {
	flags := cmd.Flags()
	addChoice := func(flag, kind, usage string, complete cobra.CompletionFunc) {
		flags.Var(optionFlag(&c.chosen, parseText, func(name string) moduleChoice { return moduleChoice{flag, name, kind} }), flag, usage)
		completeFlag(cmd, flag, complete)
	}
	stored := a.completeNames(modules())
	addChoice("smartmodule", "", "pass records through the stored SmartModule `NAME`; also --sm", stored)
	addChoice("smartmodule-path", "", "pass records through the SmartModule in this `FILE`", completeWASMFiles())
	for _, kind := range []string{"filter", "map", "filter-map", "array-map", "aggregate"} {
		addChoice(kind, kind, "pass records through this "+kind+" `MODULE`, a file or else a stored name", stored)
	}
	flags.VarP(setter(c.addParam), "params", "e", "give the module the parameter `KEY=VALUE`; may be repeated")
	flags.Var(parsed(&c.initial, parseBytes), "aggregate-initial", "start an aggregate from this `VALUE`")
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

func (c *chainFlags) check(cmd *cobra.Command) error {
	if len(c.chosen) > 1 {
		return usageErrorf("--%s %s and --%s %s cannot be used together; choose one module",
			c.chosen[0].flag, c.chosen[0].name, c.chosen[1].flag, c.chosen[1].name)
	}
	for _, flag := range []string{"params", "aggregate-initial"} {
		if len(c.chosen) == 0 && cmd.Flags().Changed(flag) {
			return usageErrorf("--%s needs a module; name one with --smartmodule or --smartmodule-path", flag)
		}
	}
	if c.initial != nil && cmp.Or(c.chosen[0].kind, "aggregate") != "aggregate" {
		return conflict("aggregate-initial", c.chosen[0].flag)
	}
	return nil
}

// steps returns the chain, with any module that is a file read in.
func (c *chainFlags) steps() ([]client.Step, error) {
	if len(c.chosen) == 0 {
		return nil, nil
	}
	choice := c.chosen[0]
	step := client.Step{Module: choice.name, Kind: choice.kind, Params: c.params, Initial: c.initial}
	if c.initial != nil {
		step.Kind = "aggregate" // any other kind would ignore it
	}
	var err error
	if choice.isFile() {
		step.WASM, err = readModule(choice.name)
	}
	return []client.Step{step}, err
}

func (m moduleChoice) isFile() bool {
	if m.kind == "" {
		return m.flag == "smartmodule-path"
	}
	info, err := os.Stat(m.name)
	return err == nil && info.Mode().IsRegular()
}
