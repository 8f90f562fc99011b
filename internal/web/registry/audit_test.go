package registry_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/leatstream/leat/internal/nodetest"
	"github.com/leatstream/leat/leattest"
)

func TestOnlyRegistrationsThatChangeSomethingAreLogged(t *testing.T) {
	t.Parallel()
	g := nodetest.NewGuard(t, nodetest.Patience)
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	g.Must(err)
	t.Cleanup(func() { g.Must(log.Close()) })
	admin := leattest.Start(t, leattest.Logger(slog.New(slog.NewTextHandler(log, nil)))).Client().Admin()
	for range 2 {
		_, err := admin.RegisterSchema(g.Ctx, "s", `"int"`)
		g.Must(err)
	}
	_, err = admin.DeleteSubject(g.Ctx, "s")
	g.Must(err)
	text, err := os.ReadFile(log.Name())
	g.Must(err)
	var operations []string
	for _, match := range regexp.MustCompile(`operation=(\w+).* subject=s`).FindAllStringSubmatch(string(text), -1) {
		operations = append(operations, match[1])
	}
	equal(t, operations, []string{"RegisterSchema", "DeleteSchemaVersions"})
}
