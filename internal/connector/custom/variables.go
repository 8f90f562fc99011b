package custom

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/leatstream/leat/internal/connector"
)

// loadsCode matches the variables by which loaders, shells, interpreters and common libraries
// are told to run other code or read other files.
var loadsCode = regexp.MustCompile(`(?i)^(` + strings.Join([]string{
	// Families.
	`_*(LD|DYLD|GLIBC|GCONV|MALLOC|LC|XDG|BASH|ZSH|JAVA|JDK|JVM|NPM|YARN|DENO|BUN|GEM|BUNDLE|LUA|PHP|R|ERL|ELIXIR|JULIA|` +
		`DOTNET|CORECLR|COR|COMPLUS|MONO|OPENSSL|GNUTLS|GTK|GIO|QT|GUILE|PIP|UV|CONDA|LEAT)_.*`,
	`(PYTHON|PERL|RUBY|TCL|KRB5|LESS).*`,
	`GIT_(CONFIG|SSH|EXEC|EXTERNAL|PROXY|TRACE|ALLOW|WORK|OBJECT|ALTERNATE).*|NODE_(EXTRA|REPL|V8|ICU|COMPILE|REDIRECT).*`,
	// Names of places, options and commands.
	`.*(PATH|HOME|OPTS|ASKPASS|EDITOR|PAGER|SHELL|PRELOAD|DIR|DIRS|_FILE|CONF|CONFIG)`,
	`.*_(OPTIONS|COMMAND|CMD|RSH|LIB|LIBS|PLUGINS|BUNDLE|RC)`,
	`ENV|IFS|PS[0-4]|BASHOPTS|GLOBIGNORE|EXECIGNORE|POSIXLY_CORRECT|VISUAL|BROWSER|PHPRC|WGETRC|PSQLRC|INPUTRC|NETRC|` +
		`TERMINFO|TERMCAP|HOSTALIASES|LOCALDOMAIN|VIRTUAL_ENV|GODEBUG|GOFLAGS|GOROOT|MAKEFLAGS|MAKEFILES|CC|CXX|PGSSL(KEY|CERT|ROOTCERT|CRL)`,
}, "|") + `)$`)

// environment returns the secrets and a fixed PATH, and nothing of this process's.
func environment(secrets map[string]string) ([]string, error) {
	variables := []string{"PATH=/usr/local/bin:/usr/bin:/bin"}
	for _, name := range slices.Sorted(maps.Keys(secrets)) {
		if err := checkVariable(name, secrets[name]); err != nil {
			return nil, err
		}
		variables = append(variables, name+"="+secrets[name])
	}
	return variables, nil
}

// checkVariable refuses a secret that cannot safely be in a program's environment.
func checkVariable(name, value string) error {
	switch {
	case !connector.IsSecretName(name):
		return fmt.Errorf("secret %q cannot be an environment variable; name it with letters, digits and _", name)
	case loadsCode.MatchString(name):
		return fmt.Errorf("a variable named like secret %q can make a program load other code or files; rename it, or make it a parameter", name)
	case strings.Contains(value, "\x00"):
		return fmt.Errorf("secret %q has a zero byte, which an environment variable cannot hold", name)
	}
	return nil
}
