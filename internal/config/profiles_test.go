package config_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/leatstream/leat/internal/config"
)

func TestClusterAddresses(t *testing.T) {
	const profiles = "profiles: {a: {addresses: ['one:1', '[::1]:2']}, empty: {}, odd: {addresses: [one]}}\n"
	for _, test := range []struct{ variable, file, want string }{
		{"", "", config.DefaultAddress},
		{"", profiles, config.DefaultAddress},
		{"", profiles + "current: a", "one:1 [::1]:2"},
		{"x:1, y:2", "not even YAML: [", "x:1 y:2"},
		{" x:1 y:2 ,z:3\n", "", "x:1 y:2 z:3"},
		{"x:1,", "", `LEAT_CLUSTER: "" is not an address`},
		{"http://x:1", "", `LEAT_CLUSTER: "http://x:1" is not an address`},
		{"x:65536", "", `LEAT_CLUSTER: "x:65536" is not an address`},
		{"", profiles + "current: b", `current is "b", but no profile has that name`},
		{"", profiles + "current: empty", `profile "empty" has no addresses`},
		{"", profiles + "current: odd", `profile "odd": "one" is not an address`},
	} {
		t.Setenv("LEAT_CLUSTER", test.variable)
		t.Setenv("LEAT_HOME", filepath.Dir(writeFile(t, "profiles.yaml", test.file)))
		access, err := config.FindAccess(nil, "")
		addresses := access.Addresses
		if err == nil && strings.Join(addresses, " ") != test.want || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %q, %v", test, addresses, err)
		}
	}
}

func TestAClientNeedsNoHomeFolder(t *testing.T) {
	for _, variable := range []string{"LEAT_CLUSTER", "LEAT_HOME", "HOME", "USERPROFILE"} {
		t.Setenv(variable, "")
	}
	if access, err := config.FindAccess(nil, ""); err != nil || access.Addresses[0] != config.DefaultAddress {
		t.Errorf("got %q, %v", access.Addresses, err)
	}
}
