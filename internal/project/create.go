package project

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/tools/txtar"

	"github.com/leatstream/leat/smartmodule"
)

//go:embed templates
var templates embed.FS

// Kinds are the kinds of module that [Create] can start.
func Kinds() []string { return []string{"filter", "map", "filter-map", "array-map", "aggregate"} }

// Create starts a project in dir, which it makes if need be. It writes nothing if
// dir holds a project or any file that it would write.
func Create(dir string, language Language, kind string) (*Project, error) {
	absDir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	files, err := startingFiles(absDir, language, kind)
	if err != nil {
		return nil, err
	}
	if err := checkRoom(dir, files); err != nil {
		return nil, err
	}
	for _, file := range files {
		name := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return nil, cannot("create", err)
		}
		if err := os.WriteFile(name, file.Data, 0o666); err != nil {
			return nil, cannot("write", err)
		}
	}
	return Open(dir)
}

func checkRoom(dir string, files []txtar.File) error {
	if _, err := Open(dir); err == nil {
		return fmt.Errorf("%s already holds a project; choose a new folder", dir)
	}
	for _, file := range files {
		name := filepath.Join(dir, file.Name)
		if _, err := os.Lstat(name); err == nil {
			return fmt.Errorf("%s already exists; move it, or choose a new folder", name)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return cannot("create", err)
		}
	}
	return nil
}

// startingFiles joins the templates for a language and a kind. The kind's manifest is
// only its own part, which follows the part that all share.
func startingFiles(absDir string, language Language, kind string) ([]txtar.File, error) {
	var text []byte
	for _, name := range []string{"package.txtar", "params/" + kind + ".toml", string(language) + "/project.txtar", string(language) + "/" + kind + ".txtar"} {
		part, err := templates.ReadFile("templates/" + name)
		if err != nil {
			return nil, fmt.Errorf("there is no template for a %s module in %s", kind, language)
		}
		text = append(text, part...)
	}
	files := txtar.Parse([]byte(strings.ReplaceAll(string(text), "{{name}}", nameAfter(absDir)))).Files
	if language != Go {
		return files, nil
	}
	if underGoWorkspace(absDir) {
		files = append(files, txtar.File{Name: "go.work", Data: []byte(ownWorkspace)})
	}
	sdk, err := sdkFiles()
	return append(files, sdk...), err
}

const ownWorkspace = `// This hides the go.work of a folder above. To join that one, delete this and run: go work use .
go 1.26.0

use .
`

func underGoWorkspace(absDir string) bool {
	parent := filepath.Dir(absDir)
	_, err := os.Stat(filepath.Join(parent, "go.work"))
	return parent != absDir && (err == nil || underGoWorkspace(parent))
}

// sdkFiles is the SDK without its tests, and without the file that embeds it.
func sdkFiles() (files []txtar.File, err error) {
	err = fs.WalkDir(smartmodule.Source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == "source.go" || strings.HasSuffix(name, "_test.go") {
			return err
		}
		data, err := smartmodule.Source.ReadFile(name)
		files = append(files, txtar.File{Name: path.Join("sdk/smartmodule", name), Data: data})
		return err
	})
	return files, err
}
