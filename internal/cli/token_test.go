package cli_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestCreatingListingAndRevokingTokens(t *testing.T) {
	t.Parallel()
	s, dir := newShell(t), t.TempDir()
	s.run("cluster", "init", "--hosts", "node.test", "--out", dir)
	_, node := s.server("--ephemeral", "--credentials", filepath.Join(dir, "node.test"))
	s.run("profile", "add", "admin", node.Addr, "--from", filepath.Join(dir, "admin.yaml"))
	s.setenv("LEAT_CLUSTER", "")

	s.expect("token create app", 2, `needs a right: pass --read`)
	s.expect("token create app --read [", 1, `"\[" is not a pattern`)
	token := s.run("token", "create", "app", "--read", "a-*", "--read", "b,c", "--write", "t")
	if !regexp.MustCompile(`\Aleat_[0-9a-f]{64}\n\z`).MatchString(token) {
		t.Fatalf("standard output had %q", token)
	}
	s.expect("token create app --admin", 1, `"app" already exists`)
	listed := s.run("token", "list")
	if !regexp.MustCompile(`\ATOKEN +ADMIN +MONITOR +READ +WRITE +CREATED\nadmin +true +false +- +- +\S+\napp +false +false +a-\*,b,c +t +\S+\n\z`).MatchString(listed) {
		t.Errorf("the list is\n%s", listed)
	}

	asApp := " --token-file " + s.file(token)
	s.expect("token list"+asApp, 1, `app may not manage the cluster`)
	s.expect("token revoke "+strings.TrimSpace(token), 1, "\\Aleat: that is a token, and its name is needed: `leat token list` shows the names\n\\z")
	s.expect("token revoke app", 0, `token "app" revoked`)
	s.expect("token revoke app", 1, `token "app" not found`)
	s.expect("topic list"+asApp, 1, `wrong or has been revoked`)
	s.expect("token revoke admin", 1, `last admin token.*--force`)
	s.expect("token revoke admin --force", 0)
	s.expect("token list", 1, `wrong or has been revoked`)
}
