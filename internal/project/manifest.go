package project

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// ManifestFile is the name of the file that describes a module.
const ManifestFile = "SmartModule.toml"

// Manifest is what a SmartModule.toml says of its module. Only Name is always set.
type Manifest struct {
	Name, Group, Version, Description string
	Params                            []Param
}

// Param is a parameter that a module takes.
type Param struct {
	Name, Description string
	Optional          bool
}

// Reference returns group/name@version, without the parts that m lacks.
func (m Manifest) Reference() string {
	return strings.TrimSuffix(strings.TrimPrefix(m.Group+"/", "/")+m.Name+"@"+m.Version, "@")
}

// placeholder is what Fluvio's generator writes for the author to replace. Fluvio checks
// no parameters, so many published modules still declare it, though none needs it.
var placeholder = Param{Name: "input", Description: "input description"}

// ReadManifest reads a SmartModule.toml.
func ReadManifest(path string) (Manifest, error) {
	var file struct {
		Package struct {
			Name, Group, Version, Description string

			APIVersion, License, Repository, Visibility any // only Fluvio uses these
		}
		Params []Param
	}
	known := []string{"package", "params", "name", "group", "version", "description", "optional"}
	if err := readTOML(path, &file, known); err != nil {
		return Manifest{}, err
	}
	var checked struct {
		Package struct {
			Name, Group word
			Version     version
		}
	}
	if err := readTOML(path, &checked, nil); err != nil {
		return Manifest{}, err
	}
	p := file.Package
	m := Manifest{
		Name: p.Name, Group: p.Group, Version: p.Version, Description: p.Description,
		Params: slices.DeleteFunc(file.Params, func(p Param) bool { return p == placeholder }),
	}
	if err := m.check(); err != nil {
		return Manifest{}, fmt.Errorf("%s: %w", path, err)
	}
	return m, nil
}

func (m Manifest) check() error {
	if m.Name == "" {
		return errors.New(`package.name is missing; put name = "..." under [package]`)
	}
	declared := map[string]bool{}
	for i, p := range m.Params {
		switch {
		case p.Name == "":
			return fmt.Errorf(`params.name is missing; put name = "..." under [[params]] number %d`, i+1)
		case declared[p.Name]:
			return fmt.Errorf("the parameter %q is declared twice; remove one [[params]]", p.Name)
		}
		declared[p.Name] = true
	}
	return nil
}

var (
	wordPattern    = regexp.MustCompile(`^(\w[\w.-]*)?$`)
	versionPattern = regexp.MustCompile(`^\d+\.\d+\.\d+([-+][\w.+-]+)?$`)
)

// word and version check a value as it is decoded, while its line is known. They take a
// pass of their own, since the decoder would also hand them numbers, and lose the line.
type (
	word    struct{}
	version struct{}
)

func (*word) UnmarshalText(text []byte) error {
	if !wordPattern.Match(text) {
		return fmt.Errorf("%q is not a name; use letters and digits, with any '-', '_' or '.' between them", text)
	}
	return nil
}

func (*version) UnmarshalText(text []byte) error {
	if !versionPattern.Match(text) {
		return fmt.Errorf(`%q is not a version such as "0.1.0"`, text)
	}
	return nil
}
