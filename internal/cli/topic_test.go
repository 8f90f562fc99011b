package cli_test

import "testing"

func TestRemovingRecordsAsksOnATerminal(t *testing.T) {
	t.Parallel()
	s := newShellWithTopic(t)
	s.produce("kept\n")
	s.answer("n\n", "topic truncate t --before end").wantExit(1, `Remove every record from topic "t"\?`, "nothing was removed")
	s.answer("n\n", "topic alter t --retention-time 1h --compact").wantExit(1,
		"remove records older than 1h and all but the latest record of each key", "nothing was changed")
	s.answer("y\n", "topic alter t --retention-time 1h").wantExit(0, `\(retention time from forever to 1h\)`)
	s.terminal("topic", "alter", "t", "--retention-time", "2h").wantExit(0, "from 1h to 2h")
	wantText(t, s.run("consume", "t", "-Bd"), "kept\n")

	s.answer("y\n", "topic truncate t --before end").wantExit(0, "removed every record")
	wantText(t, s.run("consume", "t", "-Bd"), "")
}
